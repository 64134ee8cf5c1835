package client

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/daemonproto"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/size"
)

// cancelPatience is how long a cancelled run waits for the daemon to confirm it, and so for its last logs.
const cancelPatience = 500 * time.Millisecond

// An exchange is one request to the daemon, with all that comes back about it.
type exchange struct {
	settings *settings
	ctx      context.Context // of its tools
	response chan daemonproto.Message
	news     chan struct{}
	pipeline dispatch.Pipeline

	mu               sync.Mutex
	logs             []codemode.Log
	calls, toolCalls int
}

// errTooLarge says that a request was not sent, because the daemon would not read it.
type errTooLarge struct{ *codemode.Fault }

func (e *exchange) log(logs []codemode.Log) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.logs = append(e.logs, logs...)
	select {
	case e.news <- struct{}{}:
	default:
	}
}

// exchange sends a request and serves it until it is answered. The result has its logs however it ends.
func (c *connection) exchange(ctx context.Context, method string, params any, granted *settings, onLog func(codemode.Log)) (codemode.Result, error) {
	result := codemode.Result{Logs: []codemode.Log{}, Stats: codemode.Stats{Engine: c.daemon.Engine}}
	id := c.lastID.Add(1)
	message := daemonproto.Request(id, method, params)
	if int64(len(message)) > c.daemon.MaxMessageBytes {
		return result, errTooLarge{fault.Invalid("the request is over the daemon's message limit of %s", size.Format(c.daemon.MaxMessageBytes))}
	}
	tools, stopTools := context.WithCancel(ctx)
	defer stopTools()
	defer context.AfterFunc(c.ctx, stopTools)()
	e := &exchange{settings: granted, ctx: tools, response: make(chan daemonproto.Message, 1), news: make(chan struct{}, 1), logs: result.Logs}
	e.pipeline = dispatch.Pipeline{Tools: granted.tools, Source: granted.source, Limits: granted.limits(c), CanPause: true, WritesArriveInOrder: true}
	e.pipeline.Warn = func(text string) { e.log([]codemode.Log{{Level: "warn", Text: text}}) }
	c.mu.Lock()
	c.exchanges[id] = e
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.exchanges, id)
	}()
	if !c.post(ctx, message) {
		if ctx.Err() != nil {
			return result, ctx.Err()
		}
		return result, c.errLost(false, 0, granted)
	}

	// This also cancels the run if onLog is slow, or panics.
	keep := context.AfterFunc(tools, func() {
		c.post(c.ctx, daemonproto.Notification(daemonproto.MethodCancel, daemonproto.Cancel{ID: strconv.AppendInt(nil, id, 10)}))
	})
	response, answered := c.await(ctx, e, onLog)
	if answered {
		keep()
	}
	for _, reminder := range e.pipeline.Reminders() {
		e.pipeline.Warn(reminder)
	}
	e.mu.Lock()
	logs, calls := e.logs, e.calls
	result.Stats.ToolCalls = e.toolCalls
	e.mu.Unlock()

	var err error
	switch {
	case answered && granted.response != nil && response.Error == nil:
		err = json.Unmarshal(response.Result, granted.response)
	case answered:
		err = c.decode(ctx, response, &result)
	case ctx.Err() != nil:
		err = ctx.Err()
	default:
		err = c.errLost(true, calls, granted)
	}
	result.Logs = logs
	return result, err
}

// await delivers logs until the response comes, the connection is lost, or a cancellation has gone unconfirmed.
func (c *connection) await(ctx context.Context, e *exchange, onLog func(codemode.Log)) (response daemonproto.Message, answered bool) {
	var patience <-chan time.Time
	for cancelled, delivered, ended := ctx.Done(), 0, false; !ended; {
		select {
		case response = <-e.response:
			answered, ended = true, true
		case <-e.news:
		case <-cancelled:
			cancelled, patience = nil, time.After(cancelPatience)
		case <-patience:
			ended = true
		case <-c.lost:
			ended = true
			if len(e.response) > 0 {
				response, answered = <-e.response, true
			}
		}
		e.mu.Lock()
		logs := e.logs
		e.mu.Unlock()
		for ; onLog != nil && delivered < len(logs); delivered++ {
			onLog(logs[delivered])
		}
	}
	return response, answered
}

func (c *connection) decode(ctx context.Context, response daemonproto.Message, result *codemode.Result) error {
	if response.Error == nil {
		if err := json.Unmarshal(response.Result, result); err != nil {
			return &codemode.Fault{Code: codemode.FaultUnavailable, Message: "the daemon's answer cannot be read: " + err.Error()}
		}
		return nil
	}
	failure := failureOf(response.Error)
	result.Calls, result.Fetches, result.RunID = failure.Calls, failure.Fetches, failure.Fault.RunID
	if failure.Stats.Engine != "" {
		result.Stats = failure.Stats
	}
	switch fault := failure.Fault; {
	case fault.Code == daemonproto.FaultCancelled && ctx.Err() != nil:
		return ctx.Err()
	case fault.Code == daemonproto.FaultCancelled: // it was nested in a run that has ended
		return context.Canceled
	case failure.Resend:
		return notBegun{fault}
	}
	return failure.Fault
}

// errLost is the error of a request whose connection has ended.
func (c *connection) errLost(sent bool, calls int, granted *settings) error {
	cause := context.Cause(c.ctx)
	fault := fault.New(codemode.FaultUnavailable, "the connection to the daemon was lost: %v", cause)
	switch {
	case c.client.ctx.Err() != nil:
		fault = errClosed()
	case !sent, calls == 0 && c.draining.Load() && websocket.CloseStatus(cause) == websocket.StatusGoingAway:
		return notBegun{fault}
	case granted.native || len(c.daemon.Providers) > 0:
		fault.Retryable = false
		fault.Message = fmt.Sprintf("%s. The run may have made calls that the daemon serves itself, which are not counted here", fault.Message)
	}
	fault.CallsDispatched = calls
	return fault
}
