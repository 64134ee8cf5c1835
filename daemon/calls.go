package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/daemonproto"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/httpx"
)

// A call is a request of the daemon's that a caller has yet to answer.
type call struct {
	run    *run
	ctx    context.Context // for runs nested in it
	answer chan daemonproto.Message
}

// callTool sends a tool call to the run's caller.
func (r *run) callTool(ctx context.Context, call codemode.Call, onWritten func()) (json.RawMessage, error) {
	var reply daemonproto.Reply
	err := r.ask(ctx, daemonproto.MethodCallTool, r.paramsOf(ctx, call), onWritten, &reply)
	switch {
	case err != nil:
	case reply.Pause:
		return nil, codemode.ErrPause
	case reply.Outcome == codemode.OutcomeError, reply.Outcome == codemode.OutcomeUnknown:
		dispatch.RemoteSender(ctx).Report(reply.Outcome)
	case reply.Outcome != "" && reply.Outcome != codemode.OutcomeOK:
		return nil, errUnusable(`its outcome is not "ok", "error" or "unknown"`)
	}
	return reply.Value, err
}

// checkTool asks the run's caller whether a call would need approval. Without an answer it is asked when its turn comes.
func (r *run) checkTool(ctx context.Context, call codemode.Call) dispatch.Forecast {
	var reply struct {
		Value dispatch.Forecast `json:"value"`
	}
	_ = r.ask(ctx, daemonproto.MethodCheckTool, r.paramsOf(ctx, call), nil, &reply)
	return reply.Value
}

func (r *run) paramsOf(ctx context.Context, call codemode.Call) daemonproto.CallTool {
	params := daemonproto.CallTool{
		Run: r.id, Provider: call.Provider, Tool: call.Tool, Args: call.Args, Trace: daemonproto.TraceOf(ctx),
		Index: call.Place, Key: call.Key, RunID: call.Run, Approved: call.Approved, Raw: call.Raw, Doubts: dispatch.DoubtsOf(ctx),
	}
	if call.Args == nil {
		params.Args = []json.RawMessage{}
	}
	return params
}

func (r *run) fetch(ctx context.Context, req codemode.FetchRequest) (response codemode.FetchResponse, err error) {
	if req.Headers == nil {
		req.Headers = [][2]string{}
	}
	err = r.ask(ctx, daemonproto.MethodFetch, daemonproto.Fetch{Run: r.id, Request: req, Trace: daemonproto.TraceOf(ctx)}, nil, &response)
	return response, err
}

// ask sends the run's caller a request, and decodes its result. onSent, if not nil, is called once it is written.
func (r *run) ask(ctx context.Context, method string, params any, onSent func(), result any) error {
	c := r.caller.connection
	id, pending := c.lastCall.Add(1), &call{r, ctx, make(chan daemonproto.Message, 1)}
	request := daemonproto.Request(id, method, params)
	c.mu.Lock()
	if r.ended {
		c.mu.Unlock()
		return dispatch.Failed(context.Canceled, false)
	}
	c.calls[id], r.calls[id] = pending, pending
	c.outbox.post(&message{data: request, onSent: onSent})
	c.mu.Unlock()

	select {
	case <-ctx.Done():
		c.mu.Lock()
		defer c.mu.Unlock()
		c.withdrawLocked(id)
		return ctx.Err()
	case answer := <-pending.answer:
		if answer.Error != nil {
			fetch, isFetch := params.(daemonproto.Fetch)
			return callersError(answer.Error, isFetch && !httpx.IsSafe(fetch.Request.Method))
		}
		if err := daemonproto.Decode("the result of "+method, answer.Result, result); err != nil {
			return errUnusable(faultOf(err, 0).Message)
		}
		return nil
	}
}

// callersError returns the error that a caller has answered with. A tool's is taken as deliberate unless it says otherwise.
// That of a fetch mostly comes from a network, so a write is then refused only if it says so.
func callersError(told *daemonproto.Error, isFetchThatWrites bool) error {
	switch {
	case told.Outcome == codemode.OutcomeDenied:
		return dispatch.Denied(told.Message)
	case told.Unexpected:
		return errors.New(told.Message)
	}
	isUnknown := told.Outcome == codemode.OutcomeUnknown || told.Outcome == "" && isFetchThatWrites
	return &codemode.ToolError{Message: told.Message, Data: told.Data, Code: told.ToolCode, Unknown: isUnknown}
}

// errUnusable has an unknown outcome, since the tool has most likely done its work.
func errUnusable(reason string) error {
	return &codemode.ToolError{Message: "The caller's reply cannot be used: " + reason, Unknown: true}
}

// takeLocked returns a call and forgets it, or returns nil if it is not in flight.
func (c *connection) takeLocked(id int64) *call {
	pending := c.calls[id]
	if pending != nil {
		delete(c.calls, id)
		delete(pending.run.calls, id)
	}
	return pending
}

// withdrawLocked tells the caller that a call is no longer wanted.
func (c *connection) withdrawLocked(id int64) {
	if c.takeLocked(id) != nil {
		c.send(daemonproto.Notification(daemonproto.MethodCancel, daemonproto.Cancel{ID: strconv.AppendInt(nil, id, 10)}))
	}
}

// answer hands a response to its call. One that comes too late, or was never asked for, is ignored.
func (c *connection) answer(response daemonproto.Message) {
	id, _ := strconv.ParseInt(string(response.ID), 10, 64) // no call has the id 0
	c.mu.Lock()
	defer c.mu.Unlock()
	if pending := c.takeLocked(id); pending != nil {
		pending.answer <- response
	}
}
