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
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
)

// Call calls a tool and returns its result as the server wrote it. onProgress may be nil, and must not block. An error
// that is not ctx's is fit for a guest, and is a [codemode.ToolError] if the server was reached.
//
// A call is made a second time only if the first surely did not reach the server.
func (s *Server) Call(ctx context.Context, tool string, argument json.RawMessage, onProgress func(Progress)) (json.RawMessage, error) {
	return s.use(ctx, func(c *connection, listing *Listing) (json.RawMessage, error) {
		r := request{
			method:     methodCallTool,
			params:     object{"name": tool, "arguments": argument},
			header:     callHeader(tool, listing.mirrors[tool], argument),
			onProgress: onProgress,
		}
		if listing.tasks[tool] {
			return c.callAsTask(ctx, r)
		}
		return c.complete(ctx, r)
	})
}

// ReadResource returns the result of resources/read. Its errors are like those of Call.
func (s *Server) ReadResource(ctx context.Context, uri string) (json.RawMessage, error) {
	return s.use(ctx, func(c *connection, _ *Listing) (json.RawMessage, error) {
		return c.complete(ctx, request{method: methodReadResource, params: object{"uri": uri}, header: nameHeader(uri)})
	})
}

// ListResources returns {resources, resourceTemplates}, each with all its pages. Its errors are like those of Call.
func (s *Server) ListResources(ctx context.Context) (json.RawMessage, error) {
	return s.use(ctx, func(c *connection, _ *Listing) (json.RawMessage, error) {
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
func (s *Server) use(ctx context.Context, work func(*connection, *Listing) (json.RawMessage, error)) (json.RawMessage, error) {
	for retried := false; ; retried = true {
		c, listing, err := s.ready(ctx, callTolerance)
		if err != nil {
			return nil, err
		}
		result, err := work(c, listing)
		if err == nil {
			return result, nil
		}
		_, undelivered := errors.AsType[undeliveredError](err)
		_, lacksCredentials := errors.AsType[credentialsError](err)
		switch {
		case ctx.Err() != nil && undelivered:
			return nil, ctx.Err()
		case ctx.Err() != nil:
			return nil, abandonedError{ctx.Err()}
		case lacksCredentials:
			return nil, s.failure("was not called", err)
		case !undelivered:
			return nil, s.toolError(ctx, c, err)
		case retried:
			return nil, s.failure("is down", c.explain(err))
		}
		c.retire(err)
	}
}

// An abandonedError is the context's error for a call that had been sent. The run may go on, as when a stage has set a
// deadline, and then it must not take the call for one that did nothing.
type abandonedError struct{ error }

func (e abandonedError) Unwrap() []error {
	return []error{e.error, &codemode.ToolError{Message: e.Error(), Unknown: true}}
}

// toolError describes the failure of a request that reached the server, or may have.
func (s *Server) toolError(ctx context.Context, c *connection, err error) *codemode.ToolError {
	describe := func(what string, cause error) *codemode.ToolError {
		return &codemode.ToolError{Message: s.failure(what, cause).Error()}
	}
	_, unreadable := errors.AsType[unreadableError](err)
	_, wantsInput := errors.AsType[inputError](err)
	status, _ := errors.AsType[*statusError](err)
	refusal, _ := errors.AsType[*jsonrpc.Error](err)

	var failure *codemode.ToolError
	switch {
	case unreadable:
		failure = describe("took the call, but its outcome is unknown", err)
		failure.Unknown = true
	case wantsInput:
		failure = describe("did not finish the call", err)
	case status != nil && !status.onlyCarriesRPCError():
		failure = describe("refused the call", status)
		if status.code >= 500 {
			failure = describe("failed, so the call's outcome is unknown", status)
			failure.Unknown = true
		}
		failure.Data = s.hideSecrets(status.data())
	case refusal != nil:
		failure = describe("failed the call", fmt.Errorf("%s%s", refusal.Message, s.pagesToVisit(ctx, refusal)))
		failure.Data = s.hideSecrets(refusal.Data)
	default:
		failure = describe("did not reply, so the call's outcome is unknown", c.explain(err))
		failure.Unknown = true
	}
	if refusal != nil && !failure.Unknown {
		failure.Code = int(refusal.Code)
	}
	return failure
}

// onlyCarriesRPCError reports whether the status adds nothing to the server's own answer to the request, as where the
// stateless revision gives each error a status.
func (e *statusError) onlyCarriesRPCError() bool {
	return e.addressed && e.retryAfter < 0 && !isDenial(e) && e.code != http.StatusTooManyRequests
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
	hidden := json.RawMessage(s.secrets.Replace(string(data)))
	if !json.Valid(hidden) {
		return nil
	}
	return hidden
}
