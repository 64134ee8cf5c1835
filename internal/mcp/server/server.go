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

// A call is answered before the 60 s after which most clients give up, and its run goes on. An endless loop ends before that.
const (
	DefaultYieldAfter     = 50 * time.Second
	DefaultTimeout        = 30 * time.Minute
	DefaultComputeTimeout = 45 * time.Second
)

// A Server offers the toolkit's tools, in every revision of MCP that the SDK has.
type Server struct {
	gateway *Gateway
	mcp     *mcp.Server
	stop    context.CancelFunc
}

// NewServer returns the gateway's server, which must be served once. The servers become the only source of config.
func (g *Gateway) NewServer(executor codemode.Executor, config toolkit.Config, options mcptool.Options) (*Server, error) {
	config.Limits.Timeout = cmp.Or(config.Limits.Timeout, DefaultTimeout)
	config.Limits.ComputeTimeout = cmp.Or(config.Limits.ComputeTimeout, min(DefaultComputeTimeout, config.Limits.Timeout))
	config.YieldAfter = cmp.Or(config.YieldAfter, DefaultYieldAfter)
	config.Sources = []toolkit.Source{g.Servers}
	kit, err := toolkit.New(executor, config)
	if err != nil {
		return nil, err
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "codemode", Version: cmp.Or(g.options.Version, "unknown")}, &mcp.ServerOptions{
		Instructions: kit.Instructions(),
		// There are no prompts. But the SDK answers prompts/list, and a server must declare what it answers.
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}, Prompts: &mcp.PromptCapabilities{}},
	})
	life, stop := context.WithCancel(context.Background())
	mcptool.Add(life, server, kit, &options)
	// The runs must end before the servers do, or they would fail and could not be resumed.
	return &Server{gateway: g, mcp: server, stop: func() { stop(); kit.Interrupt() }}, nil
}
