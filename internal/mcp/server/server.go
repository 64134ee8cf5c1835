package mcpserver

import (
	"cmp"
	"context"
	"time"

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
		// There are no prompts. But the SDK answers prompts/list, and a server must declare what it answers.
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}, Prompts: &mcp.PromptCapabilities{}},
	})
	life, stop := context.WithCancel(context.Background())
	mcptool.Add(life, server, kit, &mcptool.Options{ConfirmTimeout: options.ConfirmTimeout})
	return &Server{gateway: g, mcp: server, stop: stop}
}
