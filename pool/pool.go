// Package pool is the local [codemode.Executor]. It runs each program in a fresh isolate, in a child process that it
// starts, watches and replaces. Tools run in the caller's process, and so do the clocks.
//
// Importing it is all the set-up that a program or a test needs.
package pool

import (
	"context"
	"sync"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	_ "github.com/codemode/codemode/internal/sandbox/worker/embedded" // lets this executable be the QuickJS worker
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/workerproto"
)

// A Pool runs programs on this machine. Its methods may be called from many goroutines at once.
type Pool struct {
	config    Config
	admission *admission
	workers   *workerSet
	retained  *retained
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
	p.admission, p.workers = newAdmission(&p.config, p.closing), newWorkerSet(&p.config, p.closing)
	p.retained = &retained{config: &p.config, isClosed: p.isClosed, executions: map[string]*execution{}}
	return p, nil
}

// Execute runs one program. See [codemode.Executor].
func (p *Pool) Execute(ctx context.Context, req codemode.Request) (result codemode.Result, err error) {
	r, err := p.newRun(ctx)
	if err != nil {
		return r.result, err
	}
	if r.settings, err = newSettings(&req, p.config.Limits); err != nil {
		return r.result, err
	}
	var fits bool
	if r.message, fits = r.runMessage(&req, p.workers.hasSpareCores(1)); !fits {
		r.result.Error = &codemode.Error{Kind: codemode.KindPayload, Name: "RangeError", Message: "The source is over the payload limit of " + size.Format(r.limits.Payload)}
		return r.result, nil
	}
	slot, err := p.admission.enter(ctx, r.depth)
	if err != nil {
		return r.result, err
	}
	defer p.admission.leave(slot)
	p.workers.running.Add(1)
	defer p.workers.running.Add(-1)
	for started := false; !started; {
		w, err := p.workers.take(ctx, r.limits.Memory)
		if err != nil {
			return r.result, err
		}
		started = r.start(w)
	}
	defer func() { // even if OnLog panics, or the worker would be kept for nobody
		if r.isKept() {
			result.Execution = p.retained.keep(r.worker, r.settings)
		}
	}()
	return r.wait(req.OnLog)
}

// newRun returns a run that has a result even with an error.
func (p *Pool) newRun(ctx context.Context) (*run, error) {
	r := &run{pool: p, ctx: ctx, kind: workerproto.TypeRun, news: make(chan struct{}, 1)}
	r.result = codemode.Result{Logs: []codemode.Log{}, Stats: codemode.Stats{Engine: string(p.config.Engine)}}
	if p.isClosed() {
		return r, errClosed()
	}
	if r.depth, _ = ctx.Value(depthKey{p}).(int); r.depth > p.config.MaxDepth {
		return r, dispatch.Invalid("runs may nest %d deep in tool calls, and no deeper", p.config.MaxDepth)
	}
	return r, ctx.Err()
}

func (p *Pool) isClosed() bool {
	select {
	case <-p.closing:
		return true
	default:
		return false
	}
}

// depthKey finds, in a tool's context, how deep a run started from there would be nested.
type depthKey struct{ pool *Pool }

func errClosed() error { return dispatch.Fault(codemode.FaultClosed, "the pool is closed") }

// Close ends the runs in progress, and returns once every worker is gone. It cancels the contexts of tools that are
// still running, but does not wait for them. It may be called more than once, and returns nil.
func (p *Pool) Close() error {
	p.closeOnce.Do(func() { close(p.closing) })
	p.retained.close()
	p.workers.close()
	return nil
}
