// Package mcpserver is the gateway: a toolkit over a file's MCP servers, offered as an MCP server of its own.
package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/toolkit/catalog"
	"github.com/codemode/codemode/internal/toolkit/policy"
	mcpprovider "github.com/codemode/codemode/providers/mcp"
)

// A Gateway holds a file's servers. Its methods may be called from many goroutines at once.
type Gateway struct {
	*mcpprovider.Servers
	options mcpprovider.Options
	catalog *catalog.Catalog
}

// New returns the gateway over servers that were started with those options. Closing it closes them.
func New(servers *mcpprovider.Servers, options mcpprovider.Options) *Gateway {
	options.Payload = cmp.Or(options.Payload, codemode.DefaultLimits().Payload)
	return &Gateway{Servers: servers, options: options, catalog: catalog.New(policy.Policy{}, servers)}
}

// Grant adds a provider for each server to a request, and the built-in one unless the request has a provider of that name.
// The request must have no Dispatch. Unless the run can be resumed, the servers' calls that need approval are refused.
func (g *Gateway) Grant(request *codemode.Request, canResume bool) {
	before := len(request.Providers)
	g.catalog.Grant(request, g.catalog.Current(), nil)
	if canResume {
		return
	}
	added := slices.Clone(request.Providers[before:])
	refuse := catalog.RefuseApprovals("there is nobody to ask, which takes --store, or `codemode mcp` and a client that supports elicitation")
	request.Stages = append(slices.Clip(request.Stages), func(ctx context.Context, call codemode.Call, next codemode.Handler) (json.RawMessage, error) {
		if slices.ContainsFunc(added, func(p codemode.Provider) bool { return p.Name == call.Provider }) {
			return refuse(ctx, call, next)
		}
		return next(ctx, call)
	})
}

// Declarations waits until each server has started or failed to, and declares the tools of those that have.
func (g *Gateway) Declarations(ctx context.Context) (text string, complete bool) {
	g.Wait(ctx)
	snapshot := g.catalog.Current()
	return snapshot.Declarations(), len(snapshot.Unavailable) == 0
}
