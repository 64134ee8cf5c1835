package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/jsonx"
)

// A transport carries messages to a server, and hands those that come back to its connection.
type transport interface {
	// send returns once the message has left or, where the response comes on the same request, once that has ended.
	send(ctx context.Context, out *outgoing) error

	// close frees what the transport holds. It is called once.
	close()
}

// A connection is one life of a server: a process, or a session over HTTP.
type connection struct {
	server    *Server
	transport transport
	process   *process // nil for a remote server
	terms     atomic.Pointer[terms]

	life  context.Context
	end   context.CancelCauseFunc
	close func() // may be called many times, and returns once all is gone

	// retired says that new requests need another connection. Those in flight may still be answered.
	retired atomic.Bool

	// heard counts the messages from the server.
	heard atomic.Int64

	mu        sync.Mutex
	lastID    int64
	pending   map[int64]*exchange
	finished  chan struct{} // closed and replaced whenever a request leaves pending
	notified  int64         // lastID when a notification was last sent, until a later request is answered; else -1
	answering int           // the server's requests that are being answered
	probe     chan struct{} // not nil while the server is suspected of hanging; closed when that is settled

	// abandoned has, for each identity, when a call of it was last given up. The server may still ask about that call.
	abandoned map[string]time.Time
}

// An outgoing is a message on its way.
type outgoing struct {
	text   []byte
	method string      // empty for a response
	header http.Header // what the stateless revision mirrors of the params
	from   *exchange   // nil unless it is a request
}

// A request is what to ask of a server. Only method is needed.
type request struct {
	method     string
	params     object
	header     http.Header
	onProgress func(dispatch.Progress)
	// These are for a call of a tool.
	isWrite bool
	sender  dispatch.Sender
}

// An exchange is a request in flight.
type exchange struct {
	request
	id  int64
	ctx context.Context // the caller's
	// A request that is withdrawn can no longer be sent, so it is safe to send it elsewhere.
	delivery dispatch.Delivery

	once   sync.Once
	done   chan struct{}
	result json.RawMessage
	err    error
}

func (e *exchange) finish(result json.RawMessage, err error) {
	e.once.Do(func() {
		e.result, e.err = result, err
		close(e.done)
	})
}

func (e *exchange) isDone() bool {
	select {
	case <-e.done:
		return true
	default:
		return false
	}
}

// begin must be called just before a message's first byte may leave. If it returns false, none may.
func (out *outgoing) begin() bool {
	return out.from == nil || out.from.sender.Begin() && out.from.delivery.Begin()
}

// undo says that the server surely did not act on a message that had begun.
func (out *outgoing) undo() {
	if out.from != nil {
		out.from.delivery.Undo()
	}
}

var errClosed = errors.New("the connection was closed")

// An undeliveredError is that of a request on which the server surely did not act.
type undeliveredError struct{ error }

func (e undeliveredError) Unwrap() error { return e.error }

func newConnection(server *Server) *connection {
	c := &connection{server: server, pending: map[int64]*exchange{}, abandoned: map[string]time.Time{}, finished: make(chan struct{}), notified: -1}
	c.life, c.end = context.WithCancelCause(context.Background())
	c.terms.Store(&terms{})
	c.close = sync.OnceFunc(func() {
		c.retired.Store(true)
		c.transport.close()
		c.end(errClosed)
	})
	return c
}

func (c *connection) usable() bool { return !c.retired.Load() && c.life.Err() == nil }

// retire ends the connection once its requests in flight have ended.
func (c *connection) retire(cause error) {
	if c.retired.Swap(true) {
		return
	}
	go func() {
		c.awaitPending(c.life, func() bool { return len(c.pending) == 0 })
		c.end(retiredError{cause})
	}()
}

// A retiredError ends a connection that is being replaced, which is no news of the server's health.
type retiredError struct{ error }

func (e retiredError) Unwrap() error { return e.error }

// awaitPending waits until a condition on the pending requests holds, which is tested under the lock.
func (c *connection) awaitPending(ctx context.Context, holds func() bool) {
	for {
		c.mu.Lock()
		held, finished := holds(), c.finished
		c.mu.Unlock()
		if held {
			return
		}
		select {
		case <-finished:
		case <-ctx.Done():
			return
		}
	}
}

// roundTrip sends one request and waits for its response.
func (c *connection) roundTrip(ctx context.Context, r request) (json.RawMessage, error) {
	if ctx.Err() != nil {
		return nil, undeliveredError{context.Cause(ctx)}
	}
	e := c.register(ctx, r)
	defer c.unregister(e)

	// The response's stream outlives the wait for it by a moment, so that its HTTP connection can be used again.
	sending, stopSending := context.WithCancel(context.WithoutCancel(ctx))
	sent := make(chan struct{})
	out := c.outgoingOf(e)
	go func() {
		defer close(sent)
		defer stopSending()
		defer context.AfterFunc(c.life, stopSending)()
		err := c.transport.send(sending, out)
		if err != nil {
			e.finish(nil, err)
		}
	}()

	select {
	case <-e.done:
		time.AfterFunc(time.Second, stopSending)
	case <-c.life.Done():
		e.finish(nil, context.Cause(c.life))
	case <-ctx.Done():
		stopSending()
		if e.delivery.Withdraw() {
			return nil, undeliveredError{context.Cause(ctx)}
		}
		c.abandon(e, sent)
		return nil, context.Cause(ctx)
	}
	if e.err != nil && e.delivery.Withdraw() {
		return nil, undeliveredError{e.err}
	}
	return e.result, e.err
}

func (c *connection) register(ctx context.Context, r request) *exchange {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	e := &exchange{request: r, id: c.lastID, ctx: ctx, done: make(chan struct{})}
	c.pending[e.id] = e
	return e
}

func (c *connection) unregister(e *exchange) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.pending, e.id)
	close(c.finished)
	c.finished = make(chan struct{})
}

func (c *connection) outgoingOf(e *exchange) *outgoing {
	params := object{}
	for key, value := range e.params {
		params[key] = value
	}
	meta := c.metaOf(e)
	if len(meta) > 0 {
		params["_meta"] = meta
	}
	m := message{ID: strconv.AppendInt(nil, e.id, 10), Method: e.method, Params: jsonx.Marshal(params)}
	return &outgoing{text: m.encode(), method: e.method, header: e.header, from: e}
}

// abandon tells the server that nobody waits for a request any longer.
func (c *connection) abandon(e *exchange, sent <-chan struct{}) {
	if e.method == methodInitialize || e.method == methodDiscover {
		return
	}
	if e.method == methodCallTool {
		c.noteAbandoned(e)
	}
	if c.process != nil && e.method != methodListen {
		c.suspect()
	}
	if c.terms.Load().stateless() && c.process == nil {
		return // there, closing the request's stream has said it
	}
	go func() {
		<-sent
		ctx, cancel := context.WithTimeout(c.life, probeTimeout)
		defer cancel()
		_ = c.notify(ctx, "notifications/cancelled", object{"requestId": e.id}) // the server may ignore it anyway
	}()
}

func (c *connection) notify(ctx context.Context, method string, params object) error {
	c.mu.Lock()
	c.notified = c.lastID
	c.mu.Unlock()
	m := message{Method: method, Params: jsonx.Marshal(params)}
	return c.transport.send(ctx, &outgoing{text: m.encode(), method: method})
}

// explain adds to an error what a server's process has to say about it.
func (c *connection) explain(err error) error {
	if c.process == nil || isAnswer(err) {
		return err
	}
	if !errors.Is(err, errHung) && c.process.exitsWithin(500*time.Millisecond) {
		return fmt.Errorf("its process ended (%v)%s", c.process.state, c.process.output.quoted())
	}
	return fmt.Errorf("%w%s", err, c.process.output.quoted())
}

// sleep returns false if ctx ended first.
func sleep(ctx context.Context, duration time.Duration) bool {
	timer := time.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

// backoff returns the wait after some failures in a row: from 250 ms to 16 s.
func backoff(failures int) time.Duration {
	return 250 * time.Millisecond << min(failures, 6)
}
