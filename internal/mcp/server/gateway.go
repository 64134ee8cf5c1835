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

// Options are those of the servers.
type Options = mcpprovider.Options

// DefaultStartTimeout is that of [Options].
const DefaultStartTimeout = mcpprovider.DefaultStartTimeout

// A Gateway holds a file's servers. Its methods may be called from many goroutines at once.
type Gateway struct {
	*mcpprovider.Servers
	options Options
	catalog *catalog.Catalog
}

// Open starts the servers, all at once, and does not wait for them. The gateway must be closed.
func Open(configs []*mcpprovider.Server, options Options) *Gateway {
	return newGateway(mcpprovider.Start(configs, options), options)
}

// OpenFile is Open for the servers and APIs in a configuration file.
func OpenFile(path string, options Options) (*Gateway, error) {
	servers, err := mcpprovider.Open(path, options)
	if err != nil {
		return nil, err
	}
	return newGateway(servers, options), nil
}

func newGateway(servers *mcpprovider.Servers, options Options) *Gateway {
	options.Payload = cmp.Or(options.Payload, codemode.DefaultLimits().Payload)
	return &Gateway{Servers: servers, options: options, catalog: catalog.New(policy.Policy{}, servers)}
}

// GrantWithPausing adds a provider for each server to a request, and the built-in one unless the request has a provider
// of that name. The request must have no Dispatch.
func (g *Gateway) GrantWithPausing(request *codemode.Request) { g.grant(request) }

// Grant is GrantWithPausing for a run that nobody could resume. The servers' calls that need a person's confirmation are
// refused.
func (g *Gateway) Grant(request *codemode.Request) {
	isOurs := g.grant(request)
	refuse := catalog.RefuseApprovals("there is nobody to ask, which takes --store, or `codemode mcp` and a client that supports elicitation")
	request.Stages = append(slices.Clip(request.Stages), func(ctx context.Context, call codemode.Call, next codemode.Handler) (json.RawMessage, error) {
		if isOurs(call) {
			return refuse(ctx, call, next)
		}
		return next(ctx, call)
	})
}

func (g *Gateway) grant(request *codemode.Request) (isOurs func(codemode.Call) bool) {
	before := len(request.Providers)
	g.catalog.Grant(request, g.catalog.Current(), nil)
	added := slices.Clone(request.Providers[before:])
	isOurs = func(call codemode.Call) bool {
		return slices.ContainsFunc(added, func(p codemode.Provider) bool { return p.Name == call.Provider })
	}
	return isOurs
}

// Declarations waits until each server has started or failed to, and declares the tools of those that have.
func (g *Gateway) Declarations(ctx context.Context) (text string, complete bool) {
	g.Wait(ctx)
	snapshot := g.catalog.Current()
	return snapshot.Declarations(), len(snapshot.Unavailable) == 0
}
