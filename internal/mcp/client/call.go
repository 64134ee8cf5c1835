package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/httpx"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
)

// Call calls a tool and returns its result as the server wrote it. Its error is fit for a guest, and says whether the call
// may have acted.
//
// A write is sent a second time only if the first surely did not reach the server, or was refused for a token that has been
// renewed since.
func (s *Server) Call(ctx context.Context, tool *codemode.Tool, argument json.RawMessage, sender dispatch.Sender) (json.RawMessage, error) {
	return s.use(ctx, !tool.ReadOnly, func(c *connection, listing *Listing) (json.RawMessage, error) {
		r := request{
			method:     methodCallTool,
			params:     object{"name": tool.Name, "arguments": argument},
			header:     callHeader(tool.Name, listing.mirrors[tool.Name], argument),
			onProgress: dispatch.AudienceOf(ctx).Progress,
			isWrite:    !tool.ReadOnly,
			sender:     sender,
		}
		if listing.tasks[tool.Name] {
			return c.callAsTask(ctx, r)
		}
		return c.complete(ctx, r)
	})
}

// ReadResource returns the result of resources/read. Its errors are like those of Call.
func (s *Server) ReadResource(ctx context.Context, uri string) (json.RawMessage, error) {
	return s.use(ctx, false, func(c *connection, _ *Listing) (json.RawMessage, error) {
		return c.complete(ctx, request{method: methodReadResource, params: object{"uri": uri}, header: nameHeader(uri)})
	})
}

// ListResources returns {resources, resourceTemplates}, each with all its pages. Its errors are like those of Call.
func (s *Server) ListResources(ctx context.Context) (json.RawMessage, error) {
	return s.use(ctx, false, func(c *connection, _ *Listing) (json.RawMessage, error) {
		lists := object{}
		for _, list := range [][2]string{{"resources/list", "resources"}, {"resources/templates/list", "resourceTemplates"}} {
			method, key := list[0], list[1]
			items, _, err := c.listAll(ctx, method, key)
			if err != nil {
				return nil, err
			}
			lists[key] = append([]json.RawMessage{}, items...) // never null
		}
		return jsonx.Marshal(lists), nil
	})
}

// use runs work on the current connection, and on a new one if that turns out to be gone before anything was delivered.
func (s *Server) use(ctx context.Context, isWrite bool, work func(*connection, *Listing) (json.RawMessage, error)) (json.RawMessage, error) {
	for retried := false; ; retried = true {
		c, listing, err := s.ready(ctx, callTolerance)
		if err != nil {
			return nil, dispatch.Failed(err, false)
		}
		result, err := work(c, listing)
		if err == nil {
			return result, nil
		}
		_, undelivered := errors.AsType[undeliveredError](err)
		_, lacksCredentials := errors.AsType[credentialsError](err)
		switch {
		case ctx.Err() != nil: // the run may go on, as when a stage has set a deadline
			return nil, dispatch.Failed(ctx.Err(), !undelivered)
		case lacksCredentials:
			return nil, dispatch.Failed(s.failure("was not called", err), false)
		case !undelivered:
			return nil, s.toolError(ctx, c, err, isWrite)
		case retried:
			return nil, dispatch.Failed(s.failure("is down", c.explain(err)), false)
		}
		c.retire(err)
	}
}

// toolError describes the failure of a request that reached the server, or may have.
func (s *Server) toolError(ctx context.Context, c *connection, err error, isWrite bool) error {
	_, unreadable := errors.AsType[unreadableError](err)
	_, wantsInput := errors.AsType[inputError](err)
	status, _ := errors.AsType[*statusError](err)
	rpc, _ := errors.AsType[*jsonrpc.Error](err)

	failure := &codemode.ToolError{Unknown: true}
	what := "failed, so the call's outcome is unknown"
	switch {
	case unreadable:
		what, rpc = "took the call, but its outcome is unknown", nil
	case wantsInput:
		what, failure.Unknown = "did not finish the call", isWrite
	case status != nil && !status.onlyCarriesRPCError():
		failure.Data, err = s.hideSecrets(status.data()), status
		if status.isRefusal() {
			what, failure.Unknown = "refused the call", false
		}
	case rpc != nil:
		failure.Data, err = s.hideSecrets(rpc.Data), fmt.Errorf("%s%s", rpc.Message, s.pagesToVisit(ctx, rpc))
		if status != nil || isRefusalCode(rpc.Code) || !isWrite {
			what, failure.Unknown = "failed the call", false
		}
	default:
		what, err = "did not reply, so the call's outcome is unknown", c.explain(err)
	}
	if rpc != nil {
		failure.Code = int(rpc.Code)
	}
	failure.Message = s.failure(what, err).Error()
	if status != nil {
		return dispatch.OfServer(failure)
	}
	return failure
}

// isRefusalCode reports whether a JSON-RPC error says that the request was not run. A timeout or an internal error does not.
func isRefusalCode(code int64) bool {
	return code == jsonrpc.CodeInvalidRequest || code == jsonrpc.CodeMethodNotFound || code == jsonrpc.CodeInvalidParams
}

func (e *statusError) isRefusal() bool { return httpx.Outcome(e.code, false) == codemode.OutcomeError }

// onlyCarriesRPCError reports whether the status adds nothing to the server's own answer to the request, as where the
// stateless revision gives each error a status.
func (e *statusError) onlyCarriesRPCError() bool {
	return e.addressed && e.isRefusal() && e.retryAfter < 0 && !isDenial(e) && e.code != http.StatusTooManyRequests
}

// pagesToVisit returns the end of a sentence with the pages that a server wants visited before it takes a call. They
// are shown to the person too, if there is one.
func (s *Server) pagesToVisit(ctx context.Context, refusal *jsonrpc.Error) (text string) {
	const most = 3
	if refusal.Code != mcp.CodeURLElicitationRequired {
		return ""
	}
	var data struct{ Elicitations []json.RawMessage }
	readLeniently(refusal.Data, &data)
	for _, params := range data.Elicitations[:min(len(data.Elicitations), most)] {
		var page struct{ Message, URL string }
		readLeniently(params, &page)
		text += fmt.Sprintf(" A person must open %s (%s), and then it can be called again.", names.Cut(page.URL, 2000), names.Shorten(page.Message))
		_, _ = s.elicit(ctx, params) // the call has failed whatever they do, and its error has the page
	}
	return text
}

// hideSecrets returns nil if the JSON does not survive that.
func (s *Server) hideSecrets(data json.RawMessage) json.RawMessage {
	hidden := json.RawMessage(s.Config.Secrets.Hide(string(data)))
	if !json.Valid(hidden) {
		return nil
	}
	return hidden
}
