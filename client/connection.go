package client

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/daemonproto"
	"github.com/codemode/codemode/internal/fault"
)

// A daemon from which nothing comes for two of these, not even a pong, is taken to be gone.
const pingEvery = 20 * time.Second

// A connection is one WebSocket.
type connection struct {
	client *Client
	socket *websocket.Conn
	ctx    context.Context // ends when the connection has, with the reason
	drop   context.CancelCauseFunc
	daemon daemonproto.Description
	out    chan []byte

	lastID   atomic.Int64
	heard    atomic.Bool   // a message has come since watch last looked
	draining atomic.Bool   // the daemon takes no more runs here
	lost     chan struct{} // closed once the last message has been handled

	mu        sync.Mutex
	exchanges map[int64]*exchange          // our requests that await their responses
	calls     map[int64]context.CancelFunc // the daemon's requests that are being served
}

func dial(client *Client) (*connection, error) {
	config := &client.config
	ctx, cancel := context.WithTimeout(client.ctx, config.ConnectTimeout)
	defer cancel()
	//nolint:bodyclose // the library does
	socket, response, err := websocket.Dial(ctx, config.URL, &websocket.DialOptions{HTTPClient: config.HTTPClient, HTTPHeader: config.Header})
	c := &connection{
		client: client, socket: socket, out: make(chan []byte), lost: make(chan struct{}),
		exchanges: map[int64]*exchange{}, calls: map[int64]context.CancelFunc{},
	}
	if err == nil {
		err = c.initialize(ctx)
		if err != nil {
			_ = socket.CloseNow()
		}
	}
	_, isFault := errors.AsType[*codemode.Fault](err)
	switch {
	case err == nil:
	case client.ctx.Err() != nil:
		return nil, errClosed()
	case isFault:
		return nil, err
	case response != nil && response.StatusCode != http.StatusSwitchingProtocols:
		return nil, refusal(response)
	default:
		return nil, fault.New(codemode.FaultUnavailable, "the daemon was not reached: %v", err)
	}
	c.ctx, c.drop = context.WithCancelCause(client.ctx)
	go c.read()
	go c.write()
	go c.watch()
	return c, nil
}

// initialize makes the first request, before the reader and the writer have started.
func (c *connection) initialize(ctx context.Context) error {
	c.socket.SetReadLimit(16 << 20)
	request := daemonproto.Request(0, daemonproto.MethodInitialize, daemonproto.Initialize{Protocol: daemonproto.Version})
	if err := c.socket.Write(ctx, websocket.MessageText, request); err != nil {
		return err
	}
	_, data, err := c.socket.Read(ctx)
	if err != nil {
		return err
	}
	message, problem := daemonproto.Parse(data)
	switch {
	case message.Method == daemonproto.MethodDraining:
		return fault.New(codemode.FaultUnavailable, "the daemon is draining")
	case problem == nil && message.Error != nil:
		return failureOf(message.Error).Fault
	case problem != nil || json.Unmarshal(message.Result, &c.daemon) != nil || c.daemon.Protocol != daemonproto.Version:
		return fault.Invalid("what answered does not speak version %d of the daemon's protocol", daemonproto.Version)
	}
	// JSON can spell a byte with six.
	c.socket.SetReadLimit(max(c.daemon.MaxResponseBytes, 6*c.daemon.Limits.Payload, 6*c.daemon.Limits.Console) + 1<<20)
	return nil
}

// refusal is the fault for an upgrade that the daemon, or a proxy before it, has refused.
func refusal(response *http.Response) *codemode.Fault {
	var failure daemonproto.Failure
	reason := ""
	if body, _ := io.ReadAll(response.Body); json.Unmarshal(body, &failure) == nil && failure.Fault != nil {
		reason = ": " + failure.Fault.Message
	}
	code := codemode.FaultInvalidRequest
	switch status := response.StatusCode; {
	case status == http.StatusTooManyRequests:
		code = codemode.FaultQueueOverflow
	case status >= http.StatusInternalServerError:
		code = codemode.FaultUnavailable
	}
	return fault.New(code, "the connection was refused with %s%s", response.Status, reason)
}

func failureOf(problem *daemonproto.Error) (failure daemonproto.Failure) {
	if json.Unmarshal(problem.Data, &failure) != nil || failure.Fault == nil {
		return daemonproto.Failure{Fault: fault.Invalid("%s", problem.Message)}
	}
	return failure
}

func (c *connection) takesRuns() bool { return c.ctx.Err() == nil && !c.draining.Load() }

func (c *connection) read() {
	defer close(c.lost)
	defer c.socket.CloseNow() //nolint:errcheck // it has failed already
	for {
		_, data, err := c.socket.Read(c.ctx)
		if err == nil {
			c.heard.Store(true)
			err = c.handle(data)
		}
		if err != nil {
			c.drop(err)
			return
		}
	}
}

func (c *connection) write() {
	for {
		select {
		case message := <-c.out:
			if err := c.socket.Write(c.ctx, websocket.MessageText, message); err != nil {
				time.AfterFunc(time.Second, func() { c.drop(err) }) // the reader may yet find answers, and a better reason
				return
			}
		case <-c.ctx.Done():
			return
		}
	}
}

// watch pings a daemon that has been silent, and drops the connection if it stays so.
func (c *connection) watch() {
	for c.ctx.Err() == nil {
		ctx, cancel := context.WithTimeout(c.ctx, pingEvery)
		<-ctx.Done()
		cancel()
		heard := c.heard.Swap(false)
		if heard {
			continue
		}
		ctx, cancel = context.WithTimeout(c.ctx, pingEvery)
		err := c.socket.Ping(ctx)
		timedOut := errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil
		if timedOut && !c.heard.Load() { // a pong may be stuck behind a long message
			c.drop(errors.New("the daemon does not answer"))
		}
		cancel()
	}
}

// post hands a message to the writer, and reports whether it did before ctx or the connection ended.
func (c *connection) post(ctx context.Context, message []byte) bool {
	select {
	case c.out <- message:
		return true
	case <-ctx.Done():
	case <-c.ctx.Done():
	}
	return false
}

// handle takes one message, on the reader's goroutine, so it must not block. Its error ends the connection.
func (c *connection) handle(data []byte) error {
	message, problem := daemonproto.Parse(data)
	if problem != nil {
		return errors.New(problem.Message)
	}
	switch message.Method {
	case "": // a response
		if e := c.find(message.ID); e != nil {
			select {
			case e.response <- message:
			default: // a second response to one request
			}
		}
	case daemonproto.MethodLog:
		var params daemonproto.Log
		if err := json.Unmarshal(message.Params, &params); err != nil {
			return err
		}
		if e := c.find(params.Run); e != nil {
			e.log(params.Logs)
		}
	case daemonproto.MethodCallTool:
		return c.callTool(message)
	case daemonproto.MethodFetch:
		return c.fetch(message)
	case daemonproto.MethodCancel:
		var params daemonproto.Cancel
		if err := json.Unmarshal(message.Params, &params); err != nil {
			return err
		}
		if cancel := c.takeCall(number(params.ID)); cancel != nil {
			cancel()
		}
	case daemonproto.MethodDraining:
		c.draining.Store(true)
	default:
		if message.ID != nil {
			go c.post(c.ctx, daemonproto.ErrorResponse(message.ID, daemonproto.Error{Code: daemonproto.CodeNoMethod, Message: "there is no such method"}))
		}
	}
	return nil
}

// number reads an id. Neither side has a request with the id 0 once the connection is made.
func number(id json.RawMessage) int64 {
	n, _ := strconv.ParseInt(string(id), 10, 64)
	return n
}

func (c *connection) find(id json.RawMessage) *exchange {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.exchanges[number(id)]
}
