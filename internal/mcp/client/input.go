package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/httpx"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
)

const methodElicit = "elicitation/create"

// answerRequest answers a request that origin led to or, if that is nil, one of the candidates.
func (c *connection) answerRequest(m *message, origin *exchange, candidates []*exchange) (json.RawMessage, error) {
	if m.Method != methodElicit {
		return c.server.provideInput(c.life, m.Method, m.Params)
	}
	cause, err := c.causeOf(origin, candidates)
	if err != nil {
		return nil, err
	}
	// The question is withdrawn when its call ends, as when the server tires of waiting.
	ctx, cancel := context.WithCancel(cause.ctx)
	defer cancel()
	go func() {
		select {
		case <-cause.done:
			cancel()
		case <-ctx.Done():
		}
	}()
	answer, err := c.server.provideInput(ctx, m.Method, m.Params)
	if err != nil && ctx.Err() == nil {
		c.server.warnRun(ctx, err)
	}
	return answer, err
}

// causeOf finds the call that a question belongs to, where the transport does not say. A question must not reach the
// wrong person, so calls of several runs get some time to end, until those of one run are left.
func (c *connection) causeOf(origin *exchange, candidates []*exchange) (*exchange, error) {
	const patience = 10 * time.Second
	if origin != nil {
		return origin, nil
	}
	ctx, cancel := context.WithTimeout(c.life, patience)
	defer cancel()
	c.awaitPending(ctx, func() bool {
		candidates = slices.DeleteFunc(candidates, func(e *exchange) bool {
			return e.isDone() || !slices.Contains([]string{methodCallTool, methodReadResource, methodTaskResult}, e.method)
		})
		return ofOneRun(candidates)
	})
	if len(candidates) == 0 {
		return nil, errors.New("there is no call in progress, and so nobody to ask")
	}
	if !ofOneRun(candidates) || c.abandonedByAnother(codemode.Identity(candidates[0].ctx)) {
		return nil, errors.New("calls of several runs are in progress, and it is not known whom to ask")
	}
	return slices.MinFunc(candidates, func(a, b *exchange) int { return cmp.Compare(a.id, b.id) }), nil
}

// abandonedFor is how long a server is taken to be still at work on a call that was given up.
const abandonedFor = time.Minute

func (c *connection) noteAbandoned(e *exchange) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.abandoned, func(_ string, at time.Time) bool { return time.Since(at) > abandonedFor })
	c.abandoned[codemode.Identity(e.ctx)] = time.Now()
}

func (c *connection) abandonedByAnother(identity string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for other, at := range c.abandoned {
		if other != identity && time.Since(at) <= abandonedFor {
			return true
		}
	}
	return false
}

func ofOneRun(exchanges []*exchange) bool {
	if len(exchanges) < 2 {
		return true
	}
	first, _ := codemode.CallFrom(exchanges[0].ctx)
	return first.Run != "" && !slices.ContainsFunc(exchanges, func(e *exchange) bool {
		call, _ := codemode.CallFrom(e.ctx)
		return call.Run != first.Run || codemode.Identity(e.ctx) != codemode.Identity(exchanges[0].ctx)
	})
}

// provideInput answers what a server asks of its client, in either revision's way of asking.
func (s *Server) provideInput(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	switch {
	case method == "ping":
		return json.RawMessage("{}"), nil
	case method == "roots/list" && len(s.Config.Roots) > 0:
		return s.listRoots(), nil
	case method == "roots/list":
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: `it needs roots: give it "roots" in the configuration`}
	case method == methodElicit:
		return s.elicit(ctx, params)
	}
	return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: fmt.Sprintf("%s is not supported", names.Shorten(method))}
}

func (s *Server) listRoots() json.RawMessage {
	var roots []object
	for _, uri := range s.Config.Roots {
		name, _ := url.PathUnescape(path.Base(uri)) // the name is optional
		roots = append(roots, object{"uri": uri, "name": name})
	}
	return jsonx.Marshal(object{"roots": roots})
}

func (s *Server) elicit(ctx context.Context, params json.RawMessage) (json.RawMessage, error) {
	var asked struct {
		Mode, Message, URL, ElicitationID string
		RequestedSchema                   json.RawMessage
	}
	readLeniently(params, &asked)
	question := dispatch.Elicitation{Server: s.Config.Name, Message: s.Config.Secrets.Hide(asked.Message)}
	page, _ := url.Parse(asked.URL)
	switch {
	case asked.Mode == "url" && !httpx.IsWeb(page):
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "the URL of an elicitation must be http or https"}
	case asked.Mode == "url":
		question.URL, question.ID = asked.URL, asked.ElicitationID
	case present(asked.RequestedSchema):
		question.Schema = asked.RequestedSchema
	default:
		question.Schema = json.RawMessage(`{"type":"object","properties":{}}`)
	}

	answer, err := s.ask(ctx, question)
	if err != nil {
		return nil, fmt.Errorf("its question %q went unanswered: %w", names.Shorten(question.Message), err)
	}
	if answer.Action != "accept" || question.URL != "" {
		return jsonx.Marshal(dispatch.Answer{Action: answer.Action}), nil
	}
	answer.Content, err = withDefaults(answer.Content, question.Schema)
	if err != nil {
		return nil, err
	}
	return jsonx.Marshal(answer), nil
}

// ask may run off the call's goroutine, where the executor would not catch a panic.
func (s *Server) ask(ctx context.Context, question dispatch.Elicitation) (answer dispatch.Answer, err error) {
	if s.options.Elicit == nil {
		return answer, dispatch.ErrNobodyToAsk
	}
	defer func() {
		cause := recover()
		if cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	answer, err = s.options.Elicit(ctx, question)
	if err == nil && !slices.Contains([]string{"accept", "decline", "cancel"}, answer.Action) {
		err = fmt.Errorf(`the answer's action is %q, not "accept", "decline" or "cancel"`, answer.Action)
	}
	return answer, err
}

func withDefaults(content, schema json.RawMessage) (json.RawMessage, error) {
	fields := map[string]json.RawMessage{}
	if present(content) && json.Unmarshal(content, &fields) != nil {
		return nil, errors.New("the answer's content is not a JSON object")
	}
	var form struct {
		Properties map[string]struct{ Default json.RawMessage }
	}
	readLeniently(schema, &form)
	for name, property := range form.Properties {
		if fields[name] == nil && present(property.Default) {
			fields[name] = property.Default
		}
	}
	return jsonx.Marshal(fields), nil
}
