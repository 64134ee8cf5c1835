package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode"
)

// ServerOptions shape what a client sees. A zero field means its default.
type ServerOptions struct {
	// Limits are the executor's own.
	Limits codemode.Limits

	// Outbound is granted to each program.
	Outbound codemode.Outbound

	// OutputTokens bounds the text of one answer. It may not be under MinOutputTokens.
	OutputTokens int

	// InlineTokens is the most that all declarations may take to be put in the description of execute.
	InlineTokens int

	// ConfirmTimeout is how long one run may wait for a person in all, beyond its timeout.
	ConfirmTimeout time.Duration
}

// The defaults of ServerOptions, and its one lower bound.
const (
	DefaultOutputTokens   = 6000
	DefaultInlineTokens   = 4000
	DefaultConfirmTimeout = 10 * time.Minute
	MinOutputTokens       = 250
)

// bytesPerToken is the usual estimate. Each model has a tokenizer of its own.
const bytesPerToken = 4

// A Server offers the tools search and execute.
type Server struct {
	gateway  *Gateway
	executor codemode.Executor
	options  ServerOptions
	mcp      *mcp.Server
	life     context.Context
	stop     context.CancelFunc

	mu        sync.Mutex
	described string
	listed    bool
}

// NewServer returns the gateway's server. A gateway has one at most.
func (g *Gateway) NewServer(executor codemode.Executor, options ServerOptions) *Server {
	options.Limits.Timeout = cmp.Or(options.Limits.Timeout, codemode.DefaultLimits().Timeout)
	options.OutputTokens = cmp.Or(options.OutputTokens, DefaultOutputTokens)
	options.InlineTokens = cmp.Or(options.InlineTokens, DefaultInlineTokens)
	options.ConfirmTimeout = cmp.Or(options.ConfirmTimeout, DefaultConfirmTimeout)
	s := &Server{gateway: g, executor: executor, options: options}
	s.life, s.stop = context.WithCancel(context.Background())
	s.mcp = mcp.NewServer(&mcp.Implementation{Name: "codemode", Version: g.options.Version}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}},
		// In later versions a server asks a question by ending the call, to be called again, and clients do that only
		// a few times for one call. A program may have any number of questions.
		SupportedProtocolVersions: []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"},
	})
	s.mcp.AddTool(&mcp.Tool{
		Name: "search", Description: searchDescription, InputSchema: json.RawMessage(searchSchema),
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)},
	}, s.search)
	s.publish(false)
	s.mcp.AddReceivingMiddleware(s.settling)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.onChange = func() { s.publish(false) }
	return s
}

// settling lets a client connect at once, and has it wait for the servers only when it needs their tools.
func (s *Server) settling(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.life, cancel)()
		if method == "tools/list" || method == "tools/call" {
			s.gateway.Settle(ctx)
		}
		if method == "tools/list" {
			s.publish(true)
		}
		return next(ctx, method, req)
	}
}

// publish brings the description of execute up to date, which tells clients. Changes are held back until one has
// asked for the list, or each server's start would be announced.
func (s *Server) publish(asked bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listed = s.listed || asked; !s.listed && s.described != "" {
		return
	}
	if description := s.describe(s.gateway.current()); description != s.described {
		s.described = description
		s.mcp.AddTool(&mcp.Tool{Name: "execute", Description: description, InputSchema: json.RawMessage(executeSchema)}, s.execute)
	}
}

func (s *Server) search(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	var q query
	if err := decodeArguments(searchSchema, call.Params.Arguments, &q); err != nil {
		return textResult("Invalid argument for search: "+err.Error(), true), nil
	}
	return textResult(s.gateway.current().answer(q, s.options.OutputTokens*bytesPerToken), false), nil
}

func textResult(text string, isError bool) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, IsError: isError}
}

func (s *Server) execute(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	var input struct{ Code string }
	if err := decodeArguments(executeSchema, call.Params.Arguments, &input); err != nil {
		return textResult("Invalid argument for execute: "+err.Error(), true), nil
	}
	req := codemode.Request{Code: input.Code, Outbound: s.options.Outbound}
	r := &run{ledger: &ledger{}, progress: newProgress(ctx, call)}
	running, timeout := context.WithCancelCause(ctx)
	defer timeout(nil)
	if canAsk(call) && s.gateway.mayAsk() {
		p := newPerson(call.Session, r.progress, &s.options, timeout)
		defer p.dismiss()
		req.Limits, r.confirm = p.limits(), p.confirm
	}
	s.gateway.grant(&req, r)
	result, err := s.executor.Execute(running, req)
	r.progress.finish()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil && running.Err() != nil {
		err = context.Cause(running)
	}
	return report(input.Code, result, err, r.ledger, s.options.OutputTokens*bytesPerToken), nil
}
