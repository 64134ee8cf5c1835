package mcpserver

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/toolkit"
	"github.com/codemode/codemode/toolkit/mcptool"
)

// ServerOptions shape what a client sees. A zero field means its default.
type ServerOptions struct {
	// These are as in [toolkit.Config].
	Limits       codemode.Limits
	Outbound     codemode.Outbound
	OutputTokens int
	InlineTokens int
	HowToApprove func(runID string) string

	// ConfirmTimeout is how long one call may wait for a person in all.
	ConfirmTimeout time.Duration
}

// The defaults of ServerOptions, and its one lower bound.
const (
	DefaultOutputTokens   = toolkit.DefaultOutputTokens
	DefaultInlineTokens   = toolkit.DefaultInlineTokens
	DefaultConfirmTimeout = mcptool.DefaultConfirmTimeout
	MinOutputTokens       = toolkit.MinOutputTokens

	// DefaultTimeout ends a run before the 60 s after which most clients give up, and would lose the record of its calls.
	// The rest is for the wait for servers that are starting.
	DefaultTimeout = 50 * time.Second
)

// A Server offers the toolkit's tools, in every revision of MCP that the SDK has.
type Server struct {
	gateway *Gateway
	mcp     *mcp.Server
	stop    context.CancelFunc
	err     error // why it could not be made
}

// NewServer returns the gateway's server. It must be served, once, which fails if the options are wrong.
func (g *Gateway) NewServer(executor codemode.Executor, options ServerOptions) *Server {
	options.Limits.Timeout = cmp.Or(options.Limits.Timeout, DefaultTimeout)
	kit, err := toolkit.New(executor, toolkit.Config{
		Sources:      []toolkit.Source{g.Servers},
		Limits:       options.Limits,
		Outbound:     options.Outbound,
		OutputTokens: options.OutputTokens,
		InlineTokens: options.InlineTokens,
		HowToApprove: options.HowToApprove,
	})
	if err != nil {
		return &Server{err: err}
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "codemode", Version: cmp.Or(g.options.Version, "unknown")}, &mcp.ServerOptions{
		Instructions: kit.Instructions(),
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}},
	})
	server.AddReceivingMiddleware(onlyTools)
	life, stop := context.WithCancel(context.Background())
	mcptool.Add(life, server, kit, &mcptool.Options{ConfirmTimeout: options.ConfirmTimeout})
	return &Server{gateway: g, mcp: server, stop: stop}
}

// onlyTools refuses the methods of the capabilities that the gateway does not declare, as 2026-07-28 requires. Clients of
// earlier revisions ask for them all the same, and get empty lists.
func onlyTools(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		isOthers := strings.HasPrefix(method, "prompts/") || strings.HasPrefix(method, "resources/")
		versioned, ok := request.(interface{ ProtocolVersion() string })
		if isOthers && ok && versioned.ProtocolVersion() >= firstWithoutSessions {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "The gateway has only tools"}
		}
		return next(ctx, method, request)
	}
}
