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
	"github.com/codemode/codemode/internal/httpx"
	"github.com/codemode/codemode/internal/journal"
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
		Provider: params.Provider, Tool: params.Tool, Args: params.Args,
		Place: params.Index, Run: params.RunID, Key: params.Key, Approved: params.Approved, Raw: params.Raw,
	})
	ticket.Doubts = params.Doubts
	e.toolCalls++
	e.mu.Unlock()
	c.serve(e, message.ID, params.Trace, ticket, func(ctx context.Context) (any, *journal.Entry) {
		reply, pause := ticket.Serve(ctx)
		switch {
		case pause != nil:
			return daemonproto.Reply{Pause: true}, nil
		case reply.Failure() != nil:
			return nil, reply
		case reply.Outcome == codemode.OutcomeOK:
			return daemonproto.Reply{Value: reply.Body}, nil
		case reply.Outcome == codemode.OutcomeDenied: // and a stage has answered in its place
			reply.Outcome = codemode.OutcomeError
		}
		return daemonproto.Reply{Value: reply.Body, Outcome: reply.Outcome}, nil
	})
	return nil
}

func (c *connection) fetch(message daemonproto.Message) error {
	var params daemonproto.Fetch
	if err := json.Unmarshal(message.Params, &params); err != nil {
		return err
	}
	e := c.find(params.Run)
	if e == nil {
		return nil
	}
	ticket := e.pipeline.AdmitFetch(httpx.IsSafe(params.Request.Method))
	c.serve(e, message.ID, params.Trace, ticket, func(ctx context.Context) (any, *journal.Entry) {
		var response codemode.FetchResponse
		reply := ticket.ServeFetch(ctx, func(ctx context.Context, _ dispatch.Sender) (_ string, _ []byte, err error) {
			if e.settings.fetch == nil {
				return "", nil, dispatch.NotSent("Network access is disabled for this execution")
			}
			response, err = e.settings.fetch(ctx, params.Request)
			return "", nil, err
		})
		if reply.Failure() != nil {
			return nil, reply
		}
		response.StatusText, response.Headers = asText(response.StatusText), slices.Clone(response.Headers)
		for i, header := range response.Headers {
			response.Headers[i][1] = asText(header[1])
		}
		return response, nil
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

// serve answers a request of the daemon's on a goroutine of its own. work returns either the result or the failure.
func (c *connection) serve(e *exchange, id json.RawMessage, trace daemonproto.Trace, ticket *dispatch.Ticket, work func(context.Context) (any, *journal.Entry)) {
	ctx, cancel := context.WithCancel(context.WithValue(trace.Continue(e.ctx), parentKey{c.client}, parentCall{c, number(id)}))
	c.mu.Lock()
	c.calls[number(id)] = cancel
	c.mu.Unlock()
	e.mu.Lock()
	e.calls++
	e.mu.Unlock()
	go func() {
		defer ticket.Finish(false)
		var result any
		var failed *journal.Entry
		defer func() { // even if a tool calls runtime.Goexit
			if cause := recover(); cause != nil {
				failed = ticket.Fail(fmt.Errorf("%v", cause))
			} else if result == nil && failed == nil {
				failed = ticket.Fail(errors.New("The call ended without a reply"))
			}
			// After a cancellation the guest must not hear of it first, and turn it into a result.
			c.takeCall(number(id))
			if ctx.Err() == nil {
				c.post(ctx, c.reply(e, ticket, id, result, failed))
			}
		}()
		result, failed = work(ctx)
	}()
}

// reply encodes an answer, or why the daemon would not read it.
func (c *connection) reply(e *exchange, ticket *dispatch.Ticket, id json.RawMessage, result any, failed *journal.Entry) []byte {
	var message []byte
	if failed != nil {
		message = errorResponse(id, failed)
	} else {
		message = daemonproto.Response(id, result)
	}
	limit := c.daemon.MaxMessageBytes
	if int64(len(message)) <= limit {
		return message
	}
	tooLarge := errors.New("The reply is over the daemon's message limit of " + size.Format(limit))
	if payload := e.pipeline.Limits.Payload; int64(len(message)) > payload {
		tooLarge = errors.New("The reply is over the payload limit of " + size.Format(payload))
	}
	return errorResponse(id, ticket.Fail(tooLarge))
}

func errorResponse(id json.RawMessage, failed *journal.Entry) []byte {
	failure := failed.Failure()
	return daemonproto.ErrorResponse(id, daemonproto.Error{
		Code: daemonproto.CodeFailed, Message: failure.Message, Data: failure.Data, ToolCode: failure.Code, Outcome: failed.Outcome,
	})
}

// takeCall forgets a call, and returns what cancels it if it was still being served.
func (c *connection) takeCall(id int64) context.CancelFunc {
	c.mu.Lock()
	defer c.mu.Unlock()
	cancel := c.calls[id]
	delete(c.calls, id)
	return cancel
}
