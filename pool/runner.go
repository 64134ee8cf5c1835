package pool

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/capacity"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/runner"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/telemetry/spans"
)

// Runner is how the other packages of this module use the pool. It is not for use outside them.
func (p *Pool) Runner() runner.Runner { return poolRunner{p} }

type poolRunner struct{ *Pool }

func (p poolRunner) Executor() codemode.Executor { return p.Pool }
func (p poolRunner) Engine() string              { return string(p.config.firstEngine()) }
func (p poolRunner) Queue() *capacity.Queue      { return p.queue }
func (p poolRunner) Budget() *capacity.Budget    { return p.budget }

func (p poolRunner) Run(ctx context.Context, spec runner.Spec) (result codemode.Result, err error) {
	r, err := p.newRun(ctx, spec.Host)
	if err != nil {
		return r.result, err
	}
	if !spec.ReplayOnly { // rebuilding a session is no run of the caller's
		defer r.trace("execute")(&result, &err)
	}
	past, err := readPast(&spec)
	if err != nil {
		return r.result, err
	}
	r.settings, err = newSettings(&spec, past, &p.config)
	if err != nil {
		return r.result, err
	}
	if spec.ReplayOnly {
		r.result.Error = p.config.checkReplay(&spec, r.settings)
	}
	if r.result.Error != nil {
		return r.result, nil
	}
	if r.sourceBytes > r.limits.Payload {
		what := "The source is"
		if len(r.program.Inputs) > 0 {
			what = "The source and the inputs together are"
		}
		r.result.Error = &codemode.Error{Kind: codemode.KindPayload, Name: "RangeError", Message: what + " over the payload limit of " + size.Format(r.limits.Payload)}
		return r.result, nil
	}
	r.openFiles(&spec)
	r.chooseEngine(&spec)
	defer p.withoutHistory.CompareAndSwap(r, nil)
	if err := r.loadJournal(&spec, past); err != nil {
		return r.result, err
	}
	spec.Past, spec.Fold = nil, nil // a long journal is freed once it is replayed
	deadline := time.Now().Add(p.config.QueueTimeout)
	slot, err := r.enter()
	if err != nil {
		return r.result, err
	}
	defer r.leave(slot)
	if spec.Execution != "" {
		slot.Started()
		return r.continueSession(spec.Execution, spec.Request.OnLog)
	}

	started := r.startInPaused(spec.Paused, past)
	if !started {
		r.guest = &guest{pool: p.Pool, memory: r.limits.Memory, engine: r.engine}
	}
	for !started { // a worker that has died since it was ready has run nothing
		w, err := p.workers.take(r.ctx, &want{engine: r.engine, memory: r.limits.Memory, deadline: deadline})
		if errors.Is(err, errNoV8) {
			r.engine, r.guest.engine = QuickJS, QuickJS
			continue
		}
		if err != nil {
			return r.result, err
		}
		started = r.startIn(w)
	}
	slot.Started()
	defer func() { // even if OnLog panics, or the guest would be kept for nobody
		if r.isKept() {
			result.Execution = p.kept.add(r.guest, r.settings, r.isSuspended)
		}
	}()
	return r.wait(spec.Request.OnLog)
}

func (p poolRunner) Check(request *codemode.Request, past *journal.Run) error {
	if past.Program == nil {
		past = nil
	}
	_, err := newSettings(&runner.Spec{Request: *request}, past, &p.config)
	return err
}

// newRun returns a run that has a result even with an error.
func (p *Pool) newRun(ctx context.Context, host runner.Host) (*run, error) {
	r := &run{pool: p, ctx: ctx, host: host, result: p.emptyResult(), news: make(chan struct{}, 1)}
	r.calls.arguments.Open(p.budget, capacity.Arguments) // before any worker's reader can see the run
	r.calls.replies.Open(p.budget, capacity.Replies)
	if p.isClosed() {
		return r, errClosed()
	}
	r.depth, _ = ctx.Value(depthKey{p}).(int)
	if r.depth > p.config.MaxDepth {
		return r, fault.Invalid("runs may nest %d deep in tool calls, and no deeper", p.config.MaxDepth)
	}
	r.id = p.nextRunID()
	return r, ctx.Err()
}

// trace starts the run's span, and returns what ends it.
func (r *run) trace(method string) func(*codemode.Result, *error) {
	var span trace.Span
	if !r.host.HasSpan {
		r.ctx, span = spans.StartRequest(r.ctx, r.pool.tracer, trace.SpanKindInternal, method, string(r.pool.config.Engine))
	}
	return func(result *codemode.Result, err *error) {
		if span != nil {
			spans.EndRequest(span, spans.Outcome(result.Error, *err), result.Stats.ToolCalls)
		}
	}
}

// enter waits in the queue for a slot, and counts the run against the budget.
func (r *run) enter() (*capacity.Slot, error) {
	caller := capacity.Caller{Identity: codemode.Identity(r.ctx), Depth: r.depth, Bytes: r.host.RequestBytes}
	caller.IsBehind = func() bool {
		return r.host.IsBehind != nil && r.host.IsBehind() || r.pool.workers.hasItsShare(caller.Identity)
	}
	if r.host.OnAdmitted != nil {
		arrived := time.Now()
		defer func() { r.host.OnAdmitted(time.Since(arrived)) }()
	}
	slot, err := r.pool.queue.Enter(r.ctx, caller)
	if err == nil {
		r.charge(runOverhead + capacity.OnHeap(int(max(r.sourceBytes, caller.Bytes))))
	}
	return slot, err
}

func (r *run) leave(slot *capacity.Slot) {
	if r.host.OnEnded != nil {
		r.host.OnEnded(len(r.result.Value))
	}
	r.pool.budget.Release(capacity.Runs, r.charged.Swap(0))
	slot.Leave()
}

// charge counts bytes against the budget until the run leaves its slot.
func (r *run) charge(bytes int64) {
	r.charged.Add(bytes)
	r.pool.budget.Charge(capacity.Runs, bytes)
}

// depthKey finds, in a tool's context, how deep a run started from there would be nested.
type depthKey struct{ pool *Pool }
