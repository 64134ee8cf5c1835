// Package pool is the local [codemode.Executor]. It runs each program in a fresh isolate, in a child process that it
// starts, watches and replaces. Tools run in the caller's process, and so do the clocks.
//
// Importing it is all the set-up that a program or a test needs.
package pool

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/capacity"
	"github.com/codemode/codemode/internal/dispatch"
	_ "github.com/codemode/codemode/internal/sandbox/worker/embedded" // lets this executable be the QuickJS worker
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/telemetry/spans"
	"github.com/codemode/codemode/internal/workerproto"
)

// A Pool runs programs on this machine. Its methods may be called from many goroutines at once.
type Pool struct {
	config    Config
	tracer    trace.Tracer // nil if there are no spans
	queue     *capacity.Queue
	workers   *workerSet
	retained  *retained
	closing   chan struct{}
	closeOnce sync.Once
}

var _ codemode.Executor = (*Pool)(nil)

func init() {
	capacity.Of = func(p any) capacity.Shared { return capacity.Shared{Queue: p.(*Pool).queue} }
}

// New returns a pool, which must be closed. It does not wait for workers. Its error is a *[codemode.Fault].
func New(config Config) (*Pool, error) {
	config, err := config.settled()
	if err != nil {
		return nil, err
	}
	p := &Pool{config: config, closing: make(chan struct{})}
	p.tracer = spans.Tracer(config.TracerProvider)
	p.queue = capacity.NewQueue(capacity.QueueConfig{
		Slots: config.MaxWorkers, Size: config.QueueSize, Timeout: config.QueueTimeout, Closing: p.closing, ErrClosed: errClosed,
	})
	p.workers = newWorkerSet(&p.config, p.closing)
	p.retained = &retained{config: &p.config, isClosed: p.isClosed, executions: map[string]*execution{}}
	return p, nil
}

// Execute runs one program. See [codemode.Executor].
func (p *Pool) Execute(ctx context.Context, req codemode.Request) (result codemode.Result, err error) {
	r, err := p.newRun(ctx)
	if err != nil {
		return r.result, err
	}
	defer r.trace("execute")(&result, &err)
	if r.settings, err = newSettings(&req, p.config.Limits); err != nil {
		return r.result, err
	}
	var fits bool
	if r.message, fits = r.runMessage(&req, p.workers.hasSpareCores(1)); !fits {
		r.result.Error = &codemode.Error{Kind: codemode.KindPayload, Name: "RangeError", Message: "The source is over the payload limit of " + size.Format(r.limits.Payload)}
		return r.result, nil
	}
	slot, err := r.enter()
	if err != nil {
		return r.result, err
	}
	defer r.leave(slot)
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
	r := &run{pool: p, kind: workerproto.TypeRun, news: make(chan struct{}, 1)}
	r.host, r.ctx = dispatch.TakeHost(ctx)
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

// trace starts the run's span, and returns what ends it. A daemon has made that span already.
func (r *run) trace(method string) func(*codemode.Result, *error) {
	var span trace.Span
	if r.host == nil {
		r.ctx, span = spans.StartRequest(r.ctx, r.pool.tracer, trace.SpanKindInternal, method, string(r.pool.config.Engine))
	}
	return func(result *codemode.Result, err *error) {
		if span != nil {
			spans.EndRequest(span, spans.Outcome(result.Error, *err), result.Stats.ToolCalls)
		}
	}
}

// enter waits in the queue for a slot.
func (r *run) enter() (*capacity.Slot, error) {
	caller := capacity.Caller{Identity: codemode.Identity(r.ctx), Depth: r.depth}
	if host := r.host; host != nil {
		caller.Bytes, caller.IsBehind = host.RequestBytes, host.IsBehind
		if host.OnAdmitted != nil {
			arrived := time.Now()
			defer func() { host.OnAdmitted(time.Since(arrived)) }()
		}
	}
	return r.pool.queue.Enter(r.ctx, caller)
}

func (r *run) leave(slot *capacity.Slot) {
	if r.host != nil && r.host.OnEnded != nil {
		r.host.OnEnded(len(r.result.Value))
	}
	slot.Leave()
}
