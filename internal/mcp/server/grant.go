package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/jsonx"
	mcpclient "github.com/codemode/codemode/internal/mcp/client"
	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
)

// Grant adds a provider for each server to a request, and the built-in one unless the request has a provider of that
// name. Its own providers and its own Dispatch go on working, as do providers that are added to it before it runs.
// Tools that need a person's confirmation are refused, since there is nobody to ask.
//
// Calls are put in order by their Index, which must count on through a retained execution's invocations, as the
// daemon's does.
func (g *Gateway) Grant(req *codemode.Request) { g.grant(req, &run{}) }

// A run is the gateway's state for one program.
type run struct {
	// These may be nil.
	confirm  func(ctx context.Context, tool *entry, argument json.RawMessage) error
	progress *progress
	ledger   *ledger

	order order
}

// A target is a call to a server.
type target struct {
	backend *backend
	tool    string
	args    []json.RawMessage
	raw     bool
}

func (g *Gateway) grant(req *codemode.Request, r *run) {
	own := req.Dispatch
	hasBuiltin := !slices.ContainsFunc(req.Providers, func(p codemode.Provider) bool { return p.Name == mcpconfig.Builtin })
	req.Providers = slices.Concat(req.Providers, g.current().providers())
	if hasBuiltin {
		req.Providers = append(req.Providers, g.builtin())
	}
	others := sync.OnceValues(func() (*dispatch.Tools, error) { return dispatch.NewTools(&codemode.Request{Providers: req.Providers}) })
	builtin := sync.OnceValues(func() (*dispatch.Tools, error) {
		return dispatch.NewTools(&codemode.Request{Providers: []codemode.Provider{g.builtin()}})
	})

	req.Dispatch = func(ctx context.Context, call codemode.Call) (json.RawMessage, error) {
		t := target{backend: g.backend(call.Provider), tool: call.Tool, args: call.Args}
		isBuiltin := hasBuiltin && call.Provider == mcpconfig.Builtin
		if isBuiltin && call.Tool == rawTool {
			t = g.rawTarget(call.Args)
		}
		p, err := r.order.enter(ctx, call.Index, t.backend)
		if err != nil {
			return nil, err
		}
		if t.backend != nil || isBuiltin {
			g.parse(call.Args, func() { t.args, call.Args = jsonx.Plain(t.args), jsonx.Plain(call.Args) })
		}
		serving := others
		switch {
		case t.backend != nil:
			return g.call(ctx, r, t, p)
		case isBuiltin:
			serving = builtin
		case own != nil:
			return own(ctx, call)
		}
		tools, err := serving()
		if err != nil {
			return nil, err
		}
		return tools.Dispatch(ctx, call)
	}
}

func (g *Gateway) backend(provider string) *backend {
	for _, b := range g.backends {
		if b.Config.Provider == provider {
			return b
		}
	}
	return nil
}

// call is where the policy is applied. It judges the server's latest listing, whatever the guest was told.
func (g *Gateway) call(ctx context.Context, r *run, t target, p place) (json.RawMessage, error) {
	leave := sync.OnceFunc(func() { go p.leave() })
	defer leave()
	listing, err := t.backend.Ready(ctx)
	if err != nil {
		return nil, err
	}
	g.mu.Lock()
	shelf := t.backend.shelfOf(listing)
	g.mu.Unlock()
	tool, err := shelf.find(ctx, t.tool)
	if err != nil {
		return nil, err
	}
	var argument json.RawMessage
	g.parse(t.args, func() { argument, err = tool.schema().Check(ctx, t.args) })
	if err != nil {
		return nil, fmt.Errorf("Invalid argument for %s, which was not called: %w", tool, err)
	}

	serial := !tool.ReadOnly && !t.backend.Config.Parallel
	if !serial {
		leave()
	} else if p.ahead != nil {
		select {
		case <-p.ahead:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	// The question comes before the server's lock, so that a slow answer holds up no other run.
	if tool.confirm {
		if err = errNobodyToAsk; r.confirm != nil {
			err = r.confirm(ctx, tool, argument)
		}
		if err != nil {
			return nil, fmt.Errorf("%s needs a person's confirmation, and was not called: %w", tool, err)
		}
	}
	if serial {
		select {
		case t.backend.writing <- struct{}{}:
			defer func() { <-t.backend.writing }()
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return r.send(ctx, t, tool, argument)
}

// parse runs work that builds a tree of the arguments. A tree may take twenty times the room of its text, so large
// ones are built one at a time.
func (g *Gateway) parse(args []json.RawMessage, work func()) {
	const large = 256 << 10
	total := 0
	for _, arg := range args {
		total += len(arg)
	}
	if total > large {
		g.parsing.Lock()
		defer g.parsing.Unlock()
	}
	work()
}

var errNobodyToAsk = errors.New("there is nobody to ask, which takes `codemode mcp` and a client that supports elicitation")

func (r *run) send(ctx context.Context, t target, tool *entry, argument json.RawMessage) (json.RawMessage, error) {
	record := r.ledger.open(tool, argument)
	result, err := t.backend.Call(ctx, tool.Name, argument, r.progress.follow())
	if err != nil {
		if ctx.Err() == nil && !errors.Is(err, mcpclient.ErrUnknownOutcome) {
			record(failed)
		}
		return nil, err
	}
	value, err := mcpclient.Unwrap(result)
	if err != nil {
		record(failed)
	} else {
		record(completed)
	}
	if t.raw {
		return result, nil
	}
	return value, err
}
