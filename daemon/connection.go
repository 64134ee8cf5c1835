package daemon

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/daemonproto"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/identity"
	"github.com/codemode/codemode/internal/size"
)

// A transport carries a connection's messages. One goroutine reads, and another writes and closes.
type transport interface {
	// next returns once a message has begun.
	next() (io.Reader, error)

	// write sends a message, and calls moved for each part of it that has gone.
	write(message []byte, moved func()) error

	close(closeFrame)
}

// A closeFrame says why the daemon closes a connection.
type closeFrame struct {
	status websocket.StatusCode
	reason string
}

// A connection is a caller that the daemon can call back.
type connection struct {
	caller
	daemon   *Daemon
	ctx      context.Context
	outbox   outbox
	lastCall atomic.Int64
	toolkits toolkits

	mu       sync.Mutex
	runs     map[string]*run // by the JSON of their id
	calls    map[int64]*call
	unqueued int64 // the bytes of the requests in progress that the queue does not count
	closing  bool  // it takes no more runs, and ends with the last
}

func (d *Daemon) newConnection(ctx context.Context, name string) *connection {
	c := &connection{daemon: d, runs: map[string]*run{}, calls: map[int64]*call{}}
	c.identity, c.connection = name, c
	c.ctx, c.account.drop = context.WithCancelCause(codemode.WithIdentity(ctx, name))
	c.outbox = outbox{backlog: d.backlog, account: &c.account, wake: make(chan struct{}, 1)}
	return c
}

// serve returns when the connection has ended, and with it its runs. The error is nil if it was the daemon that ended
// it in good order. read must return once the transport fails.
func (c *connection) serve(over transport, read func()) error {
	go read()
	done := errors.New("closed in good order")
	go func() {
		if err := c.outbox.deliver(c.ctx, over, c.daemon.config.IOTimeout); err != nil {
			c.account.drop(err)
		}
		c.account.drop(done)
	}()
	<-c.ctx.Done()
	cause := context.Cause(c.ctx)
	if errors.Is(cause, errSlowReader) {
		c.daemon.observer.reject(rejectedSlowReader, "identity", c.identity)
	}
	if errors.Is(cause, done) {
		return nil
	}
	return cause
}

// read handles messages until the transport fails. With patience, a message must be whole that long after it began.
func (c *connection) read(from transport, patience time.Duration) error {
	for c.ctx.Err() == nil {
		message, err := from.next()
		if err != nil {
			return err
		}
		if err := c.readMessage(message, patience); err != nil {
			return err
		}
	}
	return nil
}

func (c *connection) readMessage(in io.Reader, patience time.Duration) error {
	if patience > 0 {
		defer time.AfterFunc(patience, func() {
			c.daemon.observer.reject(rejectedHalfSent, "identity", c.identity)
			reason := fmt.Sprintf("a message was begun, and not finished within %v", patience)
			c.refuse(nil, daemonproto.CodeMalformed, reason)
			c.outbox.post(&message{last: &closeFrame{websocket.StatusPolicyViolation, reason}})
		}).Stop()
	}
	limit := c.daemon.config.MaxMessage
	data, err := io.ReadAll(io.LimitReader(in, limit+1))
	switch {
	case err != nil:
	case int64(len(data)) > limit:
		c.daemon.observer.rejected.Increment(rejectedOversized)
		c.discard(data, daemonproto.CodeMalformed, "the message is over the daemon's limit of "+size.Format(limit))
		_, err = io.Copy(io.Discard, in)
	case len(bytes.TrimSpace(data)) > 0 || patience > 0: // a stream may have blank lines
		c.handle(data)
	}
	return err
}

// discard fails whatever a message that cannot be used was meant for.
func (c *connection) discard(data []byte, code int, reason string) {
	switch id, isResponse := daemonproto.Salvage(data); {
	case isResponse && id != nil:
		c.answer(daemonproto.Message{ID: id, Error: &daemonproto.Error{Message: errUnusable(reason).Error(), Outcome: codemode.OutcomeUnknown}})
	default:
		c.refuse(id, code, reason)
	}
}

func (c *connection) send(data []byte) { c.outbox.post(&message{data: data}) }

func (c *connection) refuse(id json.RawMessage, code int, reason string) {
	problem := invalid("%s", reason).AsError()
	problem.Code = code
	c.send(daemonproto.ErrorResponse(id, problem))
}

func (c *connection) handle(data []byte) {
	message, problem := daemonproto.Parse(data)
	switch {
	case problem != nil:
		c.daemon.observer.rejected.Increment(rejectedMalformed)
		c.discard(data, problem.Code, problem.Message)
	case message.Method == "":
		c.answer(message)
		runtime.Gosched() // the call goes on at once on this thread, which the next read may block, and not once another has woken
	case message.ID == nil:
		c.notice(message)
	default:
		if err := c.request(message); err != nil {
			failure := daemonproto.Failure{Fault: faultOf(err, 0), Resend: fault.Is(err, codemode.FaultUnavailable)}
			c.send(daemonproto.ErrorResponse(message.ID, failure.AsError()))
		}
	}
}

// notice takes a notification, to which JSON-RPC allows no answer.
func (c *connection) notice(message daemonproto.Message) {
	var params daemonproto.Cancel
	if message.Method != daemonproto.MethodCancel || json.Unmarshal(message.Params, &params) != nil {
		c.daemon.observer.rejected.Increment(rejectedMalformed)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := c.runs[string(params.ID)]; r != nil {
		r.cancel()
	}
}

// request answers a request or starts its run, unless it returns a fault to answer with.
func (c *connection) request(message daemonproto.Message) error {
	decode := func(target any) error { return daemonproto.Decode("params", message.Params, target) }
	r := &run{daemon: c.daemon, caller: &c.caller, method: message.Method, id: message.ID, bytes: len(message.Params), calls: map[int64]*call{}}
	switch message.Method {
	case daemonproto.MethodInitialize:
		var params daemonproto.Initialize
		if message.Params != nil && json.Unmarshal(message.Params, &params) != nil || params.Protocol != 0 && params.Protocol != daemonproto.Version {
			return fault.Invalid("this daemon speaks only version %d of the protocol", daemonproto.Version)
		}
		c.send(daemonproto.Response(message.ID, c.describe()))
	case daemonproto.MethodExecute, daemonproto.MethodResume, daemonproto.MethodCloseSession, daemonproto.MethodUndone, daemonproto.MethodReadFile:
		work, _, err := r.decodeJob("params", message.Params)
		if err != nil {
			return err
		}
		return c.start(r, work)
	case daemonproto.MethodPrepareToolkit, daemonproto.MethodDescribeToolkit, daemonproto.MethodCallToolkit,
		daemonproto.MethodResumeToolkit, daemonproto.MethodReleaseToolkit:
		work, err := r.decodeToolkitJob(message.Params)
		if err != nil {
			return err
		}
		return c.start(r, work)
	case daemonproto.MethodInvoke:
		var params daemonproto.Invoke
		if err := decode(&params); err != nil {
			return err
		}
		r.delivery = params.Delivery
		return c.start(r, func(ctx context.Context) (codemode.Result, error) { return r.invoke(ctx, &params) })
	case daemonproto.MethodRelease:
		var params daemonproto.Release
		if err := decode(&params); err != nil {
			return err
		}
		if err := c.daemon.release(params.Execution, identity.Under(c.identity, params.Identity)); err != nil {
			return err
		}
		c.send(daemonproto.Response(message.ID, struct{}{}))
	case daemonproto.MethodCancel:
		c.refuse(message.ID, daemonproto.CodeMalformed, "cancel is a notification: send it without an id of its own")
	default:
		c.refuse(message.ID, daemonproto.CodeNoMethod, fmt.Sprintf("there is no method %.40q: use initialize, execute, resume, closeSession, invoke, release or those of the toolkit", message.Method))
	}
	return nil
}

func (c *connection) describe() daemonproto.Description {
	d := c.daemon
	return daemonproto.Description{
		Protocol: daemonproto.Version, Version: d.config.Version, Engine: string(d.config.Pool.Engine), Identity: c.identity,
		Features: daemonproto.Features, Limits: daemonproto.Ceilings(d.ceilings()), MaxMessageBytes: d.config.MaxMessage, MaxResponseBytes: d.config.MaxResponse,
		RetainTimeoutMs: daemonproto.MillisOf(d.config.Pool.RetainTimeout), NativeOutbound: d.allowsNative(),
		Providers: providerNames(d.grant(c.ctx, nil).Providers), Packages: append([]string{}, d.pool.Packages()...),
	}
}

// start performs a run on a goroutine of its own.
func (c *connection) start(r *run, work func(context.Context) (codemode.Result, error)) error {
	const runOverhead = 16 << 10
	c.mu.Lock()
	defer c.mu.Unlock()
	ctx, weight := c.ctx, int64(0)
	if parent := c.calls[r.delivery.Parent]; parent != nil {
		ctx, r.nested = parent.ctx, true
	}
	if r.nested || r.method == daemonproto.MethodInvoke {
		weight = int64(r.bytes) + runOverhead
	} else if r.waitsForSession {
		weight = int64(r.bytes)
	}
	switch {
	case c.runs[string(r.id)] != nil:
		c.refuse(r.id, daemonproto.CodeMalformed, "a request with this id is still in progress")
		return nil
	case c.closing && !r.nested:
		c.daemon.observer.rejected.Increment(rejectedDraining)
		return errDraining()
	case weight > 0 && c.unqueued > c.daemon.config.MaxBacklog:
		return fault.New(codemode.FaultQueueOverflow, "this connection has too many invocations, nested runs and runs of sessions in progress")
	}
	ctx, r.cancel = context.WithCancel(ctx)
	c.runs[string(r.id)], c.unqueued = r, c.unqueued+weight
	go r.perform(ctx, work, func(o outcome) { c.finish(r, o, weight) })
	return nil
}

// finish sends the last messages about a run.
func (c *connection) finish(r *run, o outcome, weight int64) {
	var response []byte
	if o.failure.Fault != nil && r.response == nil {
		response = daemonproto.ErrorResponse(r.id, o.failure.AsError())
	} else {
		response = daemonproto.Response(r.id, r.answer(o))
	}
	last := &message{data: response}
	if r.settle != nil {
		stop := context.AfterFunc(c.ctx, func() { r.settle(false) })
		last.onSent = func() {
			stop()
			r.settle(true)
		}
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	r.ended = true
	r.cancel()
	for id := range r.calls {
		c.withdrawLocked(id)
	}
	c.outbox.post(last)
	c.unqueued -= weight
	delete(c.runs, string(r.id))
	c.closeIfDoneLocked()
}

func (c *connection) drain() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.send(daemonproto.Notification(daemonproto.MethodDraining, struct{}{}))
	c.closing = true
	c.closeIfDoneLocked()
}

// windDown closes the connection once its runs have ended, and cancels those that take longer than patience.
func (c *connection) windDown(patience time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closing = true
	c.closeIfDoneLocked()
	time.AfterFunc(patience, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, r := range c.runs {
			r.cancel()
		}
	})
}

func (c *connection) closeIfDoneLocked() {
	if c.closing && len(c.runs) == 0 {
		c.outbox.post(&message{last: &closeFrame{websocket.StatusGoingAway, "the daemon is draining"}})
	}
}
