package daemon

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync/atomic"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/daemonproto"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/limits"
	"github.com/codemode/codemode/internal/toolset"
)

// maxProviders bounds the work of checking their names, which is done outside any limit.
const maxProviders = 1024

// A scope says whose each provider of a request is. A nil *scope has only the caller's.
type scope struct {
	own      []string // the names of those that the daemon granted
	dispatch bool     // the daemon's own calls go to the Dispatch that Config.Grant set
}

func (s *scope) isOwn(provider string) bool { return s != nil && slices.Contains(s.own, provider) }

// passesTurn is true of the calls that must be seen in order: those sent to the caller, and those that are numbered
// for the daemon's own Dispatch.
func (s *scope) passesTurn(provider string) bool { return !s.isOwn(provider) || s.dispatch }

// request turns what a caller asks for into what the pool is asked for, if the operator allows it. A retained
// execution outlives its connection, so nothing in the outcome refers to one: each call finds its run in its context.
func (r *run) request(ctx context.Context, params *daemonproto.Execute) (req codemode.Request, err error) {
	d := r.daemon
	if params.Code == nil {
		return req, fault.Invalid(`the request has no "code"`)
	}
	if len(params.Providers) > maxProviders {
		return req, fault.Invalid("a request may have at most %d providers", maxProviders)
	}
	req = codemode.Request{
		Code: *params.Code, Modules: params.Modules, Inputs: params.Inputs, Limits: codemode.Limits(params.Limits),
		RetainHandles: params.RetainHandles, RichValues: params.RichValues, RecordCalls: params.RecordCalls,
		RunID: params.RunID, Session: params.Session, RetryOf: params.RetryOf,
	}
	if err := limits.CheckCeilings(req.Limits, d.ceilings()); err != nil {
		return req, err
	}
	req.Outbound, err = d.outbound(params.Outbound)
	if err != nil {
		return req, err
	}
	for _, declared := range params.Providers {
		req.Providers = append(req.Providers, remoteProvider(declared))
	}
	granted := d.grant(ctx, req.Providers)
	declared := func(p codemode.Provider, asked daemonproto.Provider) bool { return p.Name == asked.Name }
	if !slices.EqualFunc(granted.Providers[:min(len(granted.Providers), len(params.Providers))], params.Providers, declared) {
		return req, fault.Invalid("this daemon dropped a provider of the request: its Config.Grant may only append to them")
	}
	r.scope = &scope{dispatch: granted.Dispatch != nil}
	for _, own := range granted.Providers[len(params.Providers):] {
		r.scope.own = append(r.scope.own, own.Name)
	}
	req.Providers, req.Stages = granted.Providers, granted.Stages
	if params.RawDispatch || granted.Dispatch != nil {
		req.Dispatch = route(r.scope, granted.Dispatch, params.RawDispatch)
	}
	return req, nil
}

// route returns the Dispatch of a request for which the daemon, its caller or both have one of their own.
func route(s *scope, serveOwn codemode.Handler, raw bool) codemode.Handler {
	var ownCalls atomic.Int64
	return func(ctx context.Context, call codemode.Call) (json.RawMessage, error) {
		switch own := s.isOwn(call.Provider); {
		case own && serveOwn != nil:
			call.Index = int(ownCalls.Add(1)) - 1
			dispatch.PassTurn(ctx)
			return serveOwn(ctx, call)
		case !own && raw:
			return runOf(ctx).callTool(ctx, call)
		}
		return dispatch.CallTool(ctx)
	}
}

// grant returns a request with the caller's providers, followed by the daemon's own.
func (d *Daemon) grant(ctx context.Context, callers []codemode.Provider) codemode.Request {
	granted := codemode.Request{Providers: callers}
	if d.config.Grant != nil {
		d.config.Grant(ctx, &granted)
	}
	return granted
}

// remoteProvider returns a provider whose calls are sent to the caller of the run that makes them.
func remoteProvider(declared daemonproto.Provider) codemode.Provider {
	provider := codemode.Provider{Name: declared.Name, Description: declared.Description, Prelude: declared.Prelude, OrderWrites: declared.OrderWrites}
	provider.Tools = make([]codemode.Tool, len(declared.Tools))
	for i := range declared.Tools {
		provider.Tools[i] = declared.Tools[i].Native()
		provider.Tools[i].Call = callRemote
	}
	if declared.Dynamic {
		find := toolset.Finder(provider)
		provider.Find = func(ctx context.Context, name string) (codemode.Tool, error) {
			if tool, err := find(ctx, name); err == nil {
				return tool, nil
			}
			return codemode.Tool{Name: name, Call: callRemote}, nil
		}
	}
	return provider
}

func callRemote(ctx context.Context, _ []json.RawMessage) (json.RawMessage, error) {
	call, _ := codemode.CallFrom(ctx)
	return runOf(ctx).callTool(ctx, call)
}

func (d *Daemon) ceilings() codemode.Limits {
	limits := d.config.Pool.Limits
	limits.ComputeTimeout = cmp.Or(limits.ComputeTimeout, limits.Timeout)
	return limits
}
