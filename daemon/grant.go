package daemon

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/daemonproto"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/size"
)

// maxProviders bounds the work of checking their names, which is done outside any limit.
const maxProviders = 1024

// request turns what a caller asks for into what the pool is asked for, if the operator allows it. A retained
// execution outlives its connection, so nothing in the outcome refers to one: each call finds its run in its context.
func (d *Daemon) request(ctx context.Context, params *daemonproto.Execute) (req codemode.Request, err error) {
	if params.Code == nil {
		return req, dispatch.Invalid(`the request has no "code"`)
	}
	if len(params.Providers) > maxProviders {
		return req, dispatch.Invalid("a request may have at most %d providers", maxProviders)
	}
	req = codemode.Request{
		Code: *params.Code, Modules: params.Modules, Limits: params.Limits.Native(),
		RetainHandles: params.RetainHandles, RichValues: params.RichValues,
	}
	if err := checkCeilings(req.Limits, d.ceilings()); err != nil {
		return req, err
	}
	if req.Outbound, err = d.outbound(params.Outbound); err != nil {
		return req, err
	}
	for _, declared := range params.Providers {
		req.Providers = append(req.Providers, remoteProvider(declared))
	}
	granted := d.grant(ctx, req.Providers)
	declared := func(p codemode.Provider, asked daemonproto.Provider) bool { return p.Name == asked.Name }
	if !slices.EqualFunc(granted.Providers[:min(len(granted.Providers), len(params.Providers))], params.Providers, declared) {
		return req, dispatch.Invalid("this daemon dropped a provider of the request: its Config.Grant may only append to them")
	}
	own, serveOwn, raw := granted.Providers[len(req.Providers):], granted.Dispatch, params.RawDispatch
	req.Providers = granted.Providers
	tools, err := dispatch.NewTools(&codemode.Request{Providers: granted.Providers, Dispatch: serveOwn})
	if err != nil {
		return req, err
	}
	remote := tools
	if serveOwn != nil {
		remote, err = dispatch.NewTools(&codemode.Request{Providers: req.Providers[:len(params.Providers)]})
	}
	var ownCalls atomic.Int64
	req.Dispatch = func(ctx context.Context, call codemode.Call) (json.RawMessage, error) {
		r := runOf(ctx)
		return r.dispatch(ctx, call, func(ctx context.Context) (json.RawMessage, error) {
			switch {
			case slices.ContainsFunc(own, func(p codemode.Provider) bool { return p.Name == call.Provider }):
				call.Index = int(ownCalls.Add(1)) - 1
				passTurn(ctx)
				return tools.Dispatch(ctx, call)
			case raw:
				return r.callTool(ctx, call.Provider, call.Tool, call.Args)
			}
			return remote.Dispatch(ctx, call)
		})
	}
	return req, err
}

// grant returns a request with the caller's providers, followed by the daemon's own.
func (d *Daemon) grant(ctx context.Context, callers []codemode.Provider) codemode.Request {
	granted := codemode.Request{Providers: callers}
	if d.config.Grant != nil {
		d.config.Grant(ctx, &granted)
	}
	return granted
}

func remoteProvider(declared daemonproto.Provider) codemode.Provider {
	name := declared.Name
	provider := codemode.Provider{Name: name, Description: declared.Description, Prelude: declared.Prelude}
	for _, tool := range declared.Tools {
		provider.Tools = append(provider.Tools, codemode.Tool{
			Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema, OutputSchema: tool.OutputSchema,
			Call: func(ctx context.Context, args []json.RawMessage) (json.RawMessage, error) {
				return runOf(ctx).callTool(ctx, name, tool.Name, args)
			},
		})
	}
	return provider
}

func (d *Daemon) ceilings() codemode.Limits {
	limits := d.config.Pool.Limits
	limits.ComputeTimeout = cmp.Or(limits.ComputeTimeout, limits.Timeout)
	return limits
}

func checkCeilings(l, most codemode.Limits) error {
	return cmp.Or(
		checkCeiling("timeout", l.Timeout, most.Timeout, nil),
		checkCeiling("compute timeout", l.ComputeTimeout, most.ComputeTimeout, nil),
		checkCeiling("grace", l.Grace, most.Grace, nil),
		checkCeiling("drain", l.Drain, most.Drain, nil),
		checkCeiling("memory", l.Memory, most.Memory, size.Format),
		checkCeiling("payload", l.Payload, most.Payload, size.Format),
		checkCeiling("console", l.Console, most.Console, size.Format),
		checkCeiling("nesting", l.Nesting, most.Nesting, nil),
		checkCeiling("calls", l.Calls, most.Calls, nil),
		checkCeiling("calls in flight", l.CallsInFlight, most.CallsInFlight, nil),
		checkCeiling("crypto keys", l.CryptoKeys, most.CryptoKeys, nil),
		checkCeiling("random bytes", l.RandomBytes, most.RandomBytes, nil),
	)
}

func checkCeiling[N ~int | ~int64](name string, asked, ceiling N, format func(N) string) error {
	if asked <= ceiling {
		return nil
	}
	if format == nil {
		format = func(n N) string { return fmt.Sprint(n) }
	}
	return dispatch.Invalid("the %s limit may be at most %s on this daemon, not %s", name, format(ceiling), format(asked))
}

func (d *Daemon) allowsNative() bool {
	return d.config.AllowPublicHosts || len(d.config.AllowHosts) > 0
}

func (d *Daemon) outbound(asked daemonproto.Outbound) (mode codemode.Outbound, err error) {
	if asked.Mode != daemonproto.OutboundNative && len(asked.AllowHosts) > 0 {
		return mode, dispatch.Invalid("allowed hosts apply only to native outbound, which is not turned on")
	}
	switch asked.Mode {
	case "", daemonproto.OutboundDisabled:
		return mode, nil
	case daemonproto.OutboundCaller:
		mode.Fetch = func(ctx context.Context, req codemode.FetchRequest) (codemode.FetchResponse, error) {
			return runOf(ctx).fetch(ctx, req)
		}
		return mode, nil
	case daemonproto.OutboundNative:
	default:
		return mode, dispatch.Invalid("there is no outbound mode %.40q: use disabled, caller or native", asked.Mode)
	}
	if !d.allowsNative() {
		return mode, dispatch.Invalid("native outbound is off on this daemon: its operator can allow it with --allow-host or --allow-public-hosts")
	}
	if i := slices.IndexFunc(asked.AllowHosts, func(entry string) bool { return !d.mayList(entry) }); i >= 0 {
		return mode, dispatch.Invalid("the host %.100q is not among those that this daemon allows", asked.AllowHosts[i])
	}
	mode = codemode.Outbound{Native: true, AllowHosts: asked.AllowHosts}
	if len(mode.AllowHosts) == 0 && !d.config.AllowPublicHosts {
		mode.AllowHosts = d.config.AllowHosts
	}
	return mode, nil
}

// mayList reports whether a caller may put an entry on its list of hosts. A list does not only narrow: to name a
// private address, localhost or the port of another protocol is to open it. So an entry that is not the operator's
// own must be one that plainly opens nothing.
func (d *Daemon) mayList(entry string) bool {
	listed := func(text string) bool {
		return slices.ContainsFunc(d.config.AllowHosts, func(allowed string) bool { return strings.EqualFold(allowed, text) })
	}
	host, port, err := net.SplitHostPort(entry)
	if err != nil {
		host = entry
	}
	isWeb := err != nil || port == "80" || port == "443"
	return listed(entry) || isWeb && (listed(host) || d.config.AllowPublicHosts && isPublicName(strings.ToLower(host)))
}

// isPublicName reports whether a host is a name in ASCII that is neither an address, in any spelling, nor localhost.
func isPublicName(host string) bool {
	last := host[strings.LastIndexByte(host, '.')+1:]
	return strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789.-") == "" && last != "" && last[0] >= 'a' && last != "localhost"
}
