// Package pool is the local [codemode.Executor]. It runs each program in a fresh isolate, in a child process that it
// starts, watches and replaces. Tools run in the caller's process, and so do the clocks.
//
// Importing it is all the set-up that a program or a test needs.
package pool

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/outbound"
	"github.com/codemode/codemode/internal/request"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/wire"
	_ "github.com/codemode/codemode/internal/worker/embedded" // lets this executable be the QuickJS worker
)

// A Pool runs programs on this machine. Its methods may be called from many goroutines at once.
type Pool struct {
	config    Config
	admission *admission
	supply    *supply
	closing   chan struct{}
	closeOnce sync.Once
}

var _ codemode.Executor = (*Pool)(nil)

// New returns a pool, which must be closed. It does not wait for workers. Its error is a *[codemode.Fault].
func New(config Config) (*Pool, error) {
	config, err := config.settled()
	if err != nil {
		return nil, err
	}
	p := &Pool{config: config, closing: make(chan struct{})}
	p.admission, p.supply = newAdmission(&p.config, p.closing), newSupply(&p.config, p.closing)
	return p, nil
}

// Execute runs one program. See [codemode.Executor].
func (p *Pool) Execute(ctx context.Context, req codemode.Request) (codemode.Result, error) {
	r, err := p.newRun(ctx, &req)
	if err != nil || r.ended {
		return r.result, err
	}
	seat, err := p.admission.enter(ctx, r.depth)
	if err != nil {
		return r.result, err
	}
	defer p.admission.leave(seat)
	for {
		w, err := p.supply.take(ctx, r.limits.Memory)
		if err != nil {
			return r.result, err
		}
		if r.start(w) {
			return r.wait(req.OnLog)
		}
	}
}

// newRun checks a request. The run that it returns has a result even with an error, and may have ended already.
func (p *Pool) newRun(ctx context.Context, req *codemode.Request) (r *run, err error) {
	r = &run{pool: p, ctx: ctx, news: make(chan struct{}, 1)}
	r.result = codemode.Result{Logs: []codemode.Log{}, Stats: codemode.Stats{Engine: string(p.config.Engine)}}
	select {
	case <-p.closing:
		return r, errClosed()
	default:
	}
	if err := ctx.Err(); err != nil {
		return r, err
	}
	if r.depth, _ = ctx.Value(depthKey{p}).(int); r.depth > p.config.MaxDepth {
		return r, request.Invalid("runs may nest %d deep in tool calls, and no deeper", p.config.MaxDepth)
	}
	if r.limits, err = request.Limits(req.Limits, p.config.Limits); err != nil {
		return r, err
	}
	if r.tools, err = request.NewTools(req); err != nil {
		return r, err
	}
	if r.gate, err = outbound.New(req.Outbound, r.limits.Payload); err != nil {
		return r, err
	}
	r.nativeFetch = req.Outbound.Native
	if r.limits.ComputeTimeout >= r.limits.Timeout {
		r.limits.ComputeTimeout = 0
	}

	l := &r.limits
	message := wire.Run{
		Memory: l.Memory, Payload: l.Payload, Console: l.Console, Nesting: l.Nesting, Calls: l.Calls, CallsInFlight: l.CallsInFlight,
		CryptoKeys: l.CryptoKeys, RandomBytes: l.RandomBytes, Outbound: r.gate != nil,
		Drain: l.Drain, ReportIdle: l.ComputeTimeout > 0, Code: req.Code, Providers: r.tools.Declarations(),
	}
	total := len(req.Code)
	for _, provider := range req.Providers {
		if provider.Prelude != "" {
			message.Preludes = append(message.Preludes, wire.Source{Name: provider.Name, Text: provider.Prelude})
			total += len(provider.Prelude)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(req.Modules)) {
		if name == "" || name == "program" {
			return r, request.Invalid("a module may not be called %q", name)
		}
		message.Modules = append(message.Modules, wire.Source{Name: name, Text: req.Modules[name]})
		total += len(name) + len(req.Modules[name])
	}
	if int64(total) > l.Payload {
		r.ended = true
		r.result.Error = &codemode.Error{Kind: codemode.KindPayload, Name: "RangeError", Message: "The source is over the payload limit of " + size.Format(l.Payload)}
		return r, nil
	}
	r.message = wire.Encode(&message)
	return r, nil
}

// depthKey finds, in a tool's context, how deep a run started from there would be nested.
type depthKey struct{ pool *Pool }

func errClosed() error { return request.Fault(codemode.FaultClosed, "the pool is closed") }

// Close ends the runs in progress, and returns once every worker is gone. It cancels the contexts of tools that are
// still running, but does not wait for them. It may be called more than once, and returns nil.
func (p *Pool) Close() error {
	p.closeOnce.Do(func() { close(p.closing) })
	p.supply.close()
	return nil
}
