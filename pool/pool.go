package pool

import (
	"context"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"go.opentelemetry.io/otel/trace"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/capacity"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/runner"
	"github.com/codemode/codemode/internal/runstore"
	_ "github.com/codemode/codemode/internal/sandbox/worker/embedded" // lets this executable be the QuickJS worker
	"github.com/codemode/codemode/internal/telemetry/spans"
	"github.com/codemode/codemode/internal/workerproto"
)

// A Pool runs programs on this machine. Its methods may be called from many goroutines at once.
type Pool struct {
	config    Config
	sizing    sizing
	tracer    trace.Tracer // nil if there are no spans
	budget    *capacity.Budget
	queue     *capacity.Queue
	workers   *workerSet
	kept      *keptGuests
	totals    runstore.Store // of rules, for the runs that have no store
	pacers    *lru.Cache[pacerKey, *dispatch.Pacer]
	closing   chan struct{}
	closeOnce sync.Once

	lastRun atomic.Uint32 // numbers runs for the workers
	waiting atomic.Int64  // the runs whose guests wait
	moves   atomic.Uint64

	withoutHistory atomic.Pointer[run] // see needsHistory
}

var _ codemode.Executor = (*Pool)(nil)

// New returns a pool, which must be closed. It does not wait for workers. Its error is a *[codemode.Fault].
func New(config Config) (*Pool, error) {
	config, sized, err := config.settled()
	if err != nil {
		return nil, err
	}
	p := &Pool{config: config, sizing: sized, closing: make(chan struct{})}
	p.tracer = spans.Tracer(config.TracerProvider)
	p.budget = capacity.NewBudget(config.MemoryBudget)
	p.queue = capacity.NewQueue(p.queueConfig())
	p.kept = newKeptGuests(p)
	p.totals = runstore.NewMemory(maxTotalsBytes, func(int64) {})
	p.pacers, _ = lru.New[pacerKey, *dispatch.Pacer](maxPacers) // fails only for a size below 1
	p.workers = newWorkerSet(p)
	p.budget.OnFree = func() {
		p.queue.Reconsider()
		p.workers.reconsider()
	}
	return p, nil
}

func (p *Pool) queueConfig() capacity.QueueConfig {
	reservation := p.budget.Reservation(workerproto.Growth(p.config.Limits.Memory))
	return capacity.QueueConfig{
		Slots: p.config.MaxRuns, Size: p.config.QueueSize, Timeout: p.config.QueueTimeout, Starting: 2 * p.sizing.usualWorkers,
		HasRoom: func() bool {
			return p.budget.RoomForRuns(reservation) > p.budget.Held(capacity.Journals) || p.budget.Held(capacity.Runs) == 0
		},
		Closing: p.closing, ErrClosed: errClosed,
	}
}

// Execute runs one program. See [codemode.Executor].
func (p *Pool) Execute(ctx context.Context, request codemode.Request) (codemode.Result, error) {
	if request.RunID != "" || request.Session != "" || request.RetryOf != "" || request.RepeatWrites != "" || request.StopRepeats {
		return p.emptyResult(), fault.Invalid("a pool keeps no runs: for RunID, Session, RetryOf, RepeatWrites or StopRepeats, wrap it with durable.New")
	}
	return p.Runner().Run(ctx, runner.Spec{Request: request})
}

// Invoke calls a retained function. See [codemode.Executor].
func (p *Pool) Invoke(ctx context.Context, invocation codemode.Invocation) (codemode.Result, error) {
	return p.Runner().Invoke(ctx, invocation, runner.Host{})
}

func (p *Pool) emptyResult() codemode.Result {
	return codemode.Result{Logs: []codemode.Log{}, Stats: codemode.Stats{Engine: string(p.config.firstEngine())}}
}

func (p *Pool) nextRunID() (id uint32) {
	for id == 0 { // to a worker, zero is no run
		id = p.lastRun.Add(1)
	}
	return id
}

func (p *Pool) isClosed() bool {
	select {
	case <-p.closing:
		return true
	default:
		return false
	}
}

func errClosed() error { return fault.New(codemode.FaultClosed, "the pool is closed") }

// Close ends the runs in progress, and returns once every worker is gone. It cancels the contexts of tools that are
// still running, but does not wait for them. It may be called more than once, and returns nil.
func (p *Pool) Close() error {
	p.closeOnce.Do(func() { close(p.closing) })
	p.kept.close()
	p.workers.close()
	return nil
}

// maxTotalsBytes is room for the totals of tens of thousands of identities. Past it, a call that a rule counts is refused.
const maxTotalsBytes = 64 << 20
