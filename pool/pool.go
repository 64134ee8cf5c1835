package pool

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/capacity"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/journal"
	_ "github.com/codemode/codemode/internal/sandbox/worker/embedded" // lets this executable be the QuickJS worker
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/telemetry/spans"
	"github.com/codemode/codemode/internal/workerproto"
)

// A Pool runs programs on this machine. Its methods may be called from many goroutines at once.
type Pool struct {
	config    Config
	sizing    sizing
	tracer    trace.Tracer // nil if there are no spans
	budget    *capacity.Budget
	journals  journal.Memory
	queue     *capacity.Queue
	workers   *workerSet
	kept      *keptGuests
	closing   chan struct{}
	closeOnce sync.Once

	lastRun atomic.Uint32 // numbers runs for the workers
	waiting atomic.Int64  // the runs whose guests wait
	moves   atomic.Uint64

	withoutHistory atomic.Pointer[run] // see needsHistory
}

var _ codemode.Executor = (*Pool)(nil)

func init() {
	capacity.Of = func(p any) capacity.Shared {
		return capacity.Shared{Queue: p.(*Pool).queue, Budget: p.(*Pool).budget}
	}
}

// New returns a pool, which must be closed. It does not wait for workers. Its error is a *[codemode.Fault].
func New(config Config) (*Pool, error) {
	config, sized, err := config.settled()
	if err != nil {
		return nil, err
	}
	p := &Pool{config: config, sizing: sized, closing: make(chan struct{})}
	p.tracer = spans.Tracer(config.TracerProvider)
	p.budget = capacity.NewBudget(config.MemoryBudget)
	p.journals = journal.Memory{Budget: config.MemoryBudget, Count: func(bytes int64) { p.budget.Charge(capacity.Journals, bytes) }}
	p.queue = capacity.NewQueue(p.queueConfig())
	p.kept = newKeptGuests(p)
	p.workers = newWorkerSet(p)
	p.budget.OnFree = func() {
		p.queue.Reconsider()
		p.workers.reconsider()
	}
	return p, nil
}

func (p *Pool) queueConfig() capacity.QueueConfig {
	config := capacity.QueueConfig{
		Slots: p.config.MaxRuns, Size: p.config.QueueSize, Timeout: p.config.QueueTimeout, Closing: p.closing, ErrClosed: errClosed,
	}
	if !p.sizing.workerForEachRun {
		reservation := p.budget.Reservation(workerproto.Growth(p.config.Limits.Memory))
		config.Starting = 2 * p.sizing.usualWorkers
		config.HasRoom = func() bool {
			return p.budget.RoomForRuns(reservation) > p.budget.Held(capacity.Journals) || p.budget.Held(capacity.Runs) == 0
		}
	}
	return config
}

// Execute runs one program. See [codemode.Executor].
func (p *Pool) Execute(ctx context.Context, req codemode.Request) (result codemode.Result, err error) {
	tape, ctx := journal.Take(ctx, &p.journals)
	r, err := p.newRun(ctx)
	if err != nil {
		return r.result, err
	}
	if tape == nil || tape.Recorder != nil { // rebuilding a session is no run of the caller's
		defer r.trace("execute")(&result, &err)
	}
	r.settings, err = newSettings(&req, tape, &p.config)
	if err != nil {
		return r.result, err
	}
	if r.sourceBytes > r.limits.Payload {
		r.result.Error = &codemode.Error{Kind: codemode.KindPayload, Name: "RangeError", Message: "The source is over the payload limit of " + size.Format(r.limits.Payload)}
		return r.result, nil
	}
	defer p.withoutHistory.CompareAndSwap(r, nil)
	if err := r.loadJournal(tape); err != nil {
		return r.result, err
	}
	deadline := time.Now().Add(p.config.QueueTimeout)
	slot, err := r.enter()
	if err != nil {
		return r.result, err
	}
	defer r.leave(slot)
	if tape != nil && tape.Execution != "" {
		slot.Started()
		return r.continueSession(tape.Execution, req.OnLog)
	}

	r.guest = &guest{pool: p, memory: r.limits.Memory}
	for started := false; !started; { // a worker that has died since it was ready has run nothing
		w, err := p.workers.take(r.ctx, &want{memory: r.limits.Memory, deadline: deadline})
		if err != nil {
			return r.result, err
		}
		started = r.startIn(w)
	}
	slot.Started()
	defer func() { // even if OnLog panics, or the guest would be kept for nobody
		if r.isKept() {
			result.Execution = p.kept.add(r.guest, r.settings)
		}
	}()
	return r.wait(req.OnLog)
}

// newRun returns a run that has a result even with an error.
func (p *Pool) newRun(ctx context.Context) (*run, error) {
	r := &run{pool: p, news: make(chan struct{}, 1)}
	r.calls.arguments.Open(p.budget, capacity.Arguments) // before any worker's reader can see the run
	r.calls.replies.Open(p.budget, capacity.Replies)
	r.host, r.ctx = dispatch.TakeHost(ctx)
	r.result = codemode.Result{Logs: []codemode.Log{}, Stats: codemode.Stats{Engine: string(p.config.Engine)}}
	if p.isClosed() {
		return r, errClosed()
	}
	r.depth, _ = ctx.Value(depthKey{p}).(int)
	if r.depth > p.config.MaxDepth {
		return r, fault.Invalid("runs may nest %d deep in tool calls, and no deeper", p.config.MaxDepth)
	}
	for r.id == 0 { // to a worker, zero is no run
		r.id = p.lastRun.Add(1)
	}
	return r, ctx.Err()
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

// enter waits in the queue for a slot, and counts the run against the budget.
func (r *run) enter() (*capacity.Slot, error) {
	caller := capacity.Caller{Identity: codemode.Identity(r.ctx), Depth: r.depth}
	if host := r.host; host != nil {
		caller.Bytes, caller.IsBehind = host.RequestBytes, host.IsBehind
		if host.OnAdmitted != nil {
			arrived := time.Now()
			defer func() { host.OnAdmitted(time.Since(arrived)) }()
		}
	}
	slot, err := r.pool.queue.Enter(r.ctx, caller)
	if err == nil {
		r.charge(runOverhead + capacity.OnHeap(int(max(r.sourceBytes, caller.Bytes))))
	}
	return slot, err
}

func (r *run) leave(slot *capacity.Slot) {
	if r.host != nil && r.host.OnEnded != nil {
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

func errClosed() error { return fault.New(codemode.FaultClosed, "the pool is closed") }

// Close ends the runs in progress, and returns once every worker is gone. It cancels the contexts of tools that are
// still running, but does not wait for them. It may be called more than once, and returns nil.
func (p *Pool) Close() error {
	p.closeOnce.Do(func() { close(p.closing) })
	p.kept.close()
	p.workers.close()
	return nil
}
