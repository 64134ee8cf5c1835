package client

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/daemonproto"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/size"
)

// A grant is what this process serves to a run. It is checked here, whatever the daemon has checked.
type grant struct {
	tools  *dispatch.Tools
	fetch  func(context.Context, codemode.FetchRequest) (codemode.FetchResponse, error)
	native bool
	asked  codemode.Limits
}

func newGrant(req *codemode.Request) (*grant, error) {
	if req.Outbound.Fetch != nil && req.Outbound.Native {
		return nil, dispatch.Invalid("outbound is either served by the caller or native, not both")
	}
	tools, err := dispatch.NewTools(req)
	return &grant{tools, req.Outbound.Fetch, req.Outbound.Native, req.Limits}, err
}

// limits returns those that the client itself acts on.
func (g *grant) limits(on *connection) codemode.Limits {
	return codemode.Limits{Payload: cmp.Or(g.asked.Payload, on.daemon.Limits.Payload), Nesting: cmp.Or(g.asked.Nesting, on.daemon.Limits.Nesting)}
}

// Execute runs one program. See [codemode.Executor].
//
// If ctx has an OpenTelemetry span, the daemon continues its trace. A run started from inside a tool ends, at the
// latest, with the run that called the tool.
func (c *Client) Execute(ctx context.Context, req codemode.Request) (codemode.Result, error) {
	result := codemode.Result{Logs: []codemode.Log{}}
	granted, err := newGrant(&req)
	if err != nil {
		return result, err
	}
	params, source := executeParams(&req)
	err = c.send(ctx, func(on *connection, parent int64) (err error) {
		params.Delivery = daemonproto.Delivery{StreamLogs: true, Parent: parent, Trace: daemonproto.TraceOf(ctx)}
		result, err = on.exchange(ctx, daemonproto.MethodExecute, params, granted, req.OnLog)
		if result.Execution != "" {
			c.retained.keep(result.Execution, granted, on.daemon.RetainTimeoutMs.Duration())
		}
		tooLarge, isTooLarge := errors.AsType[errTooLarge](err)
		switch payload := granted.limits(on).Payload; {
		case isTooLarge && source > payload:
			result.Error = &codemode.Error{Kind: codemode.KindPayload, Name: "RangeError", Message: "The source is over the payload limit of " + size.Format(payload)}
			return nil
		case isTooLarge:
			return tooLarge.Fault
		}
		return err
	})
	return result, err
}

// executeParams also returns the bytes of source. It leaves out descriptions and schemas, which no run needs.
func executeParams(req *codemode.Request) (params daemonproto.Execute, source int64) {
	params = daemonproto.Execute{
		Code: &req.Code, RawDispatch: req.Dispatch != nil, Modules: req.Modules, Limits: daemonproto.LimitsOf(req.Limits),
		Outbound: daemonproto.Outbound{AllowHosts: req.Outbound.AllowHosts}, RichValues: req.RichValues, RetainHandles: req.RetainHandles,
	}
	if req.Outbound.Native {
		params.Outbound.Mode = daemonproto.OutboundNative
	} else if req.Outbound.Fetch != nil {
		params.Outbound.Mode = daemonproto.OutboundCaller
	}
	source = int64(len(req.Code))
	for _, provider := range req.Providers {
		declared := daemonproto.Provider{Name: provider.Name, Prelude: provider.Prelude}
		for _, tool := range provider.Tools {
			declared.Tools = append(declared.Tools, daemonproto.Tool{Name: tool.Name})
		}
		params.Providers, source = append(params.Providers, declared), source+int64(len(provider.Prelude))
	}
	for name, text := range req.Modules {
		source += int64(len(name) + len(text))
	}
	return params, source
}

// Invoke calls a retained function. See [codemode.Executor].
//
// The execution may be one that another client of the same identity started. Its calls come to this client, which
// refuses them unless [Client.Adopt] has said how to serve them.
func (c *Client) Invoke(ctx context.Context, invocation codemode.Invocation) (codemode.Result, error) {
	result := codemode.Result{Logs: []codemode.Log{}}
	granted := c.retained.find(invocation.Execution)
	params := daemonproto.Invoke{Execution: invocation.Execution, Handle: invocation.Handle.ID}
	err := c.send(ctx, func(on *connection, parent int64) (err error) {
		params.Delivery = daemonproto.Delivery{StreamLogs: true, Parent: parent, Trace: daemonproto.TraceOf(ctx)}
		if params.Args, err = dispatch.Arguments(invocation.Args, granted.limits(on).Nesting); err != nil {
			return err
		}
		result, err = on.exchange(ctx, daemonproto.MethodInvoke, params, granted, invocation.OnLog)
		if tooLarge, ok := errors.AsType[errTooLarge](err); ok {
			return tooLarge.Fault
		}
		return err
	})
	if fault, ok := errors.AsType[*codemode.Fault](err); err == nil && result.Execution == "" || ok && fault.Code == codemode.FaultUnknownExecution {
		c.retained.forget(invocation.Execution)
	}
	return result, err
}

// Adopt has this client serve the calls of an execution that another started, with the providers, the Dispatch and the
// outbound mode of req. What the program can name was settled when it began. The error is an INVALID_REQUEST.
func (c *Client) Adopt(execution string, req codemode.Request) error {
	granted, err := newGrant(&req)
	if err == nil {
		c.retained.keep(execution, granted, 0)
	}
	return err
}

// Release ends a retained execution. See [codemode.Executor].
func (c *Client) Release(ctx context.Context, execution string) error {
	err := c.send(ctx, func(on *connection, _ int64) error {
		_, err := on.exchange(ctx, daemonproto.MethodRelease, daemonproto.Release{Execution: execution}, noGrant(), nil)
		if tooLarge, ok := errors.AsType[errTooLarge](err); ok {
			return tooLarge.Fault
		}
		return err
	})
	if err == nil {
		c.retained.forget(execution)
	}
	return err
}

func noGrant() *grant { return &grant{tools: &dispatch.Tools{}} }

// retained are the grants of the executions that this client can serve. The daemon does not say when it ends one, and
// another client may keep one alive, so those that have idled too long here are forgotten only once there are many.
type retained struct {
	mu      sync.Mutex
	grants  map[string]*keptGrant
	timeout time.Duration // the daemon's
	sweepAt int
}

type keptGrant struct {
	*grant
	lastUsed time.Time
}

// keep leaves the timeout as it was if it is given zero.
func (r *retained) keep(execution string, granted *grant, timeout time.Duration) {
	const many = 256
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.timeout = cmp.Or(timeout, r.timeout, time.Hour); r.grants == nil {
		r.grants = map[string]*keptGrant{}
	}
	if len(r.grants) >= max(r.sweepAt, many) {
		maps.DeleteFunc(r.grants, func(_ string, kept *keptGrant) bool { return time.Since(kept.lastUsed)/4 > r.timeout })
		r.sweepAt = 2 * len(r.grants)
	}
	r.grants[execution] = &keptGrant{granted, time.Now()}
}

func (r *retained) find(execution string) *grant {
	r.mu.Lock()
	defer r.mu.Unlock()
	if kept := r.grants[execution]; kept != nil {
		kept.lastUsed = time.Now()
		return kept.grant
	}
	unknown := noGrant()
	unknown.native = true // for all that this client knows
	return unknown
}

func (r *retained) forget(execution string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.grants, execution)
}
