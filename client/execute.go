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
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/toolset"
)

// settings are what this process serves to a run. They are checked here, whatever the daemon has checked.
type settings struct {
	// response, if not nil, takes one that is no run's result.
	response any

	tools  *toolset.Set
	fetch  func(context.Context, codemode.FetchRequest) (codemode.FetchResponse, error)
	native bool
	asked  codemode.Limits
	source string // the program
}

func newSettings(req *codemode.Request) (*settings, error) {
	if req.Outbound.Fetch != nil && req.Outbound.Native {
		return nil, fault.Invalid("outbound is either served by the caller or native, not both")
	}
	tools, err := toolset.New(req)
	return &settings{tools: tools, fetch: req.Outbound.Fetch, native: req.Outbound.Native, asked: req.Limits, source: req.Code}, err
}

// limits returns those that the client itself acts on.
func (g *settings) limits(on *connection) codemode.Limits {
	return codemode.Limits{Payload: cmp.Or(g.asked.Payload, on.daemon.Limits.Payload), Nesting: cmp.Or(g.asked.Nesting, on.daemon.Limits.Nesting)}
}

// Execute runs one program. See [codemode.Executor].
//
// If ctx has an OpenTelemetry span, the daemon continues its trace. A run started from inside a tool ends, at the
// latest, with the run that called the tool.
func (c *Client) Execute(ctx context.Context, req codemode.Request) (codemode.Result, error) {
	return c.run(ctx, &req, func(params daemonproto.Execute) (string, any) { return daemonproto.MethodExecute, params })
}

// run sends a request for a run, and serves its calls. message makes the method and its parameters of those of execute.
func (c *Client) run(ctx context.Context, req *codemode.Request, message func(daemonproto.Execute) (string, any)) (codemode.Result, error) {
	result := codemode.Result{Logs: []codemode.Log{}}
	granted, err := newSettings(req)
	if err != nil {
		return result, err
	}
	err = c.send(ctx, func(on *connection, parent int64) error {
		params, source, err := on.executeParams(req, granted)
		if err != nil {
			return err
		}
		params.Delivery = daemonproto.Delivery{Owner: daemonproto.OwnerOf(ctx), StreamLogs: true, Parent: parent, Trace: daemonproto.TraceOf(ctx)}
		method, sent := message(params)
		result, err = on.exchange(ctx, method, sent, granted, req.OnLog)
		if result.Execution != "" {
			c.retained.keep(result.Execution, granted, on.daemon.RetainTimeoutMs.Duration())
		}
		_, isTooLarge := errors.AsType[errTooLarge](err)
		if payload := granted.limits(on).Payload; isTooLarge && source > payload {
			result.Error = &codemode.Error{Kind: codemode.KindPayload, Name: "RangeError", Message: "The source is over the payload limit of " + size.Format(payload)}
			return nil
		}
		return err
	})
	if len(result.Files) > 0 && req.Files.Dir != "" {
		c.copyFiles(ctx, req, &result)
	}
	return result, err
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
		params.Delivery = daemonproto.Delivery{Owner: daemonproto.OwnerOf(ctx), StreamLogs: true, Parent: parent, Trace: daemonproto.TraceOf(ctx)}
		params.Args, err = toolset.Arguments(invocation.Args, granted.limits(on).Nesting)
		if err != nil {
			return err
		}
		result, err = on.exchange(ctx, daemonproto.MethodInvoke, params, granted, invocation.OnLog)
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
	granted, err := newSettings(&req)
	if err == nil {
		c.retained.keep(execution, granted, 0)
	}
	return err
}

// Release ends a retained execution. See [codemode.Executor].
func (c *Client) Release(ctx context.Context, execution string) error {
	err := c.send(ctx, func(on *connection, _ int64) error {
		_, err := on.exchange(ctx, daemonproto.MethodRelease, daemonproto.Release{Execution: execution, Owner: daemonproto.OwnerOf(ctx)}, noSettings(), nil)
		return err
	})
	if err == nil {
		c.retained.forget(execution)
	}
	return err
}

func noSettings() *settings { return &settings{tools: &toolset.Set{}} }

// retained are the settings of the executions that this client can serve. The daemon does not say when it ends one, and
// another client may keep one alive, so those that have idled too long here are forgotten only once there are many.
type retained struct {
	mu      sync.Mutex
	byID    map[string]*keptSettings
	timeout time.Duration // the daemon's
	sweepAt int
}

type keptSettings struct {
	*settings
	lastUsed time.Time
}

// keep leaves the timeout as it was if it is given zero.
func (r *retained) keep(execution string, granted *settings, timeout time.Duration) {
	const many = 256
	r.mu.Lock()
	defer r.mu.Unlock()
	r.timeout = cmp.Or(timeout, r.timeout, time.Hour)
	if r.byID == nil {
		r.byID = map[string]*keptSettings{}
	}
	if len(r.byID) >= max(r.sweepAt, many) {
		maps.DeleteFunc(r.byID, func(_ string, kept *keptSettings) bool { return time.Since(kept.lastUsed)/4 > r.timeout })
		r.sweepAt = 2 * len(r.byID)
	}
	r.byID[execution] = &keptSettings{granted, time.Now()}
}

func (r *retained) find(execution string) *settings {
	r.mu.Lock()
	defer r.mu.Unlock()
	if kept := r.byID[execution]; kept != nil {
		kept.lastUsed = time.Now()
		return kept.settings
	}
	unknown := noSettings()
	unknown.native = true // for all that this client knows
	return unknown
}

func (r *retained) forget(execution string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byID, execution)
}
