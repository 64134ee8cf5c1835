package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/daemonproto"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/size"
)

// parentKey finds, in a tool's context, the call that a run started from there is nested in.
type parentKey struct{ client *Client }

type parentCall struct {
	connection *connection
	id         int64
}

func (c *connection) callTool(message daemonproto.Message) error {
	var params daemonproto.CallTool
	if err := json.Unmarshal(message.Params, &params); err != nil {
		return err
	}
	e := c.find(params.Run)
	if e == nil {
		return nil // its run was cancelled, and the daemon will hear of that
	}
	e.mu.Lock()
	ticket := e.pipeline.Admit(codemode.Call{
		Provider: params.Provider, Tool: params.Tool, Args: params.Args, Index: e.toolCalls,
		Place: params.Index, Run: params.RunID, Key: params.Key, Approved: params.Approved, Raw: params.Raw,
	})
	e.toolCalls++
	e.mu.Unlock()
	limits := e.settings.limits(c)
	c.serve(e, message.ID, params.Trace, func() { ticket.Finish(false) }, func(ctx context.Context) (any, error) {
		reply, err := ticket.Serve(ctx)
		switch {
		case errors.Is(err, codemode.ErrPause) && c.has(daemonproto.FeatureCalls):
			return daemonproto.Reply{Pause: true}, nil
		case err != nil && ticket.Done():
			return nil, unusable(fmt.Sprint(err))
		case err != nil || len(reply) == 0:
			return daemonproto.Reply{}, err
		}
		checked, err := jsonx.Check(reply, limits.Nesting)
		if err != nil {
			return nil, unusable("The reply cannot be passed on: " + err.Error())
		}
		return daemonproto.Reply{Value: checked.Text}, nil
	})
	return nil
}

// unusable is the error of a call whose tool has done its work, but whose reply the guest cannot have.
func unusable(message string) error { return &codemode.ToolError{Message: message, Unknown: true} }

func (c *connection) fetch(message daemonproto.Message) error {
	var params daemonproto.Fetch
	if err := json.Unmarshal(message.Params, &params); err != nil {
		return err
	}
	e := c.find(params.Run)
	if e == nil {
		return nil
	}
	c.serve(e, message.ID, params.Trace, func() {}, func(ctx context.Context) (any, error) {
		if e.settings.fetch == nil {
			return nil, errors.New("Network access is disabled for this execution")
		}
		response, err := e.settings.fetch(ctx, params.Request)
		response.StatusText, response.Headers = asText(response.StatusText), slices.Clone(response.Headers)
		for i, header := range response.Headers {
			response.Headers[i][1] = asText(header[1])
		}
		return response, err
	})
	return nil
}

// asText makes a character of each byte of what is not UTF-8, as a pool does. JSON would lose those bytes.
func asText(header string) string {
	if utf8.ValidString(header) {
		return header
	}
	return jsonx.Widen(header)
}

// serve answers a request of the daemon's on a goroutine of its own, and then calls finish.
func (c *connection) serve(e *exchange, id json.RawMessage, trace daemonproto.Trace, finish func(), work func(context.Context) (any, error)) {
	ctx, cancel := context.WithCancel(context.WithValue(trace.Continue(e.ctx), parentKey{c.client}, parentCall{c, number(id)}))
	c.mu.Lock()
	c.calls[number(id)] = cancel
	c.mu.Unlock()
	e.mu.Lock()
	e.calls++
	e.mu.Unlock()
	go func() {
		defer finish()
		var result any
		err := errors.New("The call ended without a reply")
		defer func() { // even if a tool calls runtime.Goexit
			if cause := recover(); cause != nil {
				err = fmt.Errorf("%v", cause)
			}
			// After a cancellation the guest must not hear of it first, and turn it into a result.
			c.takeCall(number(id))
			if ctx.Err() == nil {
				c.post(ctx, c.reply(e, id, result, err))
			}
		}()
		if ctx.Err() == nil {
			result, err = work(ctx)
		}
	}()
}

func (c *connection) reply(e *exchange, id json.RawMessage, result any, err error) []byte {
	limits := e.settings.limits(c)
	failed := func(err error) []byte {
		failure, _ := dispatch.FailureOf(err, limits.Nesting)
		return daemonproto.ErrorResponse(id, daemonproto.Error{
			Code: daemonproto.CodeFailed, Message: failure.Message, Data: failure.Data, ToolCode: failure.Code, Outcome: failure.Outcome,
		})
	}
	var message []byte
	if err != nil {
		message = failed(err)
	} else {
		message = daemonproto.Response(id, result)
	}
	switch {
	case int64(len(message)) <= c.daemon.MaxMessageBytes:
		return message
	case int64(len(message)) > limits.Payload:
		return failed(unusable("The reply is over the payload limit of " + size.Format(limits.Payload)))
	}
	return failed(unusable("The reply is over the daemon's message limit of " + size.Format(c.daemon.MaxMessageBytes)))
}

// takeCall forgets a call, and returns what cancels it if it was still being served.
func (c *connection) takeCall(id int64) context.CancelFunc {
	c.mu.Lock()
	defer c.mu.Unlock()
	cancel := c.calls[id]
	delete(c.calls, id)
	return cancel
}
