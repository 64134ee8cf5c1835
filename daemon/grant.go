package daemon

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/daemonproto"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/limits"
	"github.com/codemode/codemode/internal/toolset"
)

// maxProviders bounds the work of checking their names, which is done outside any limit.
const maxProviders = 1024

// A scope reports whether a provider is the caller's, and not one that the daemon has granted.
type scope func(provider string) bool

// request turns what a caller asks for into what the pool is asked for, if the operator allows it. A retained
// execution outlives its connection, so nothing in the outcome refers to one: calls take the way that each run's host has.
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
		StopRepeats: params.StopRepeats, RepeatWrites: params.RepeatWrites, Plan: params.Plan,
	}
	if err := limits.CheckCeilings(req.Limits, d.ceilings()); err != nil {
		return req, err
	}
	req.Outbound, err = d.outbound(params.Outbound)
	if err != nil {
		return req, err
	}
	req.Files, err = r.files(params.Files)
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
	if granted.Dispatch != nil {
		return req, fault.Invalid("this daemon's Config.Grant sets Dispatch: give each tool a Call, or use Stages")
	}
	own := providerNames(granted.Providers[len(params.Providers):])
	isCallers := func(provider string) bool { return !slices.Contains(own, provider) }
	r.scope, req.Providers, req.Stages = isCallers, granted.Providers, granted.Stages
	if params.RawDispatch {
		req.Dispatch = func(ctx context.Context, call codemode.Call) (json.RawMessage, error) {
			if isCallers(call.Provider) {
				return dispatch.CallRemote(ctx, call)
			}
			return dispatch.CallTool(ctx)
		}
	}
	return req, nil
}

func providerNames(providers []codemode.Provider) []string {
	all := []string{}
	for _, provider := range providers {
		all = append(all, provider.Name)
	}
	return all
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
	provider.Restrictions, provider.RateLimit = declared.Restrictions, declared.RateLimit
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
	return dispatch.CallRemote(ctx, call)
}

func (d *Daemon) ceilings() codemode.Limits {
	limits := d.config.Pool.Limits
	limits.ComputeTimeout = cmp.Or(limits.ComputeTimeout, limits.Timeout)
	return limits
}
