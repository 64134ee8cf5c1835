package pool

import (
	"errors"
	"log/slog"
	"math"
	"time"

	"github.com/codemode/codemode/internal/capacity"
	"github.com/codemode/codemode/internal/runner"
	"github.com/codemode/codemode/internal/workerproto"
)

// Under [Auto] a run begins on QuickJS. Once it has computed enough, its guest is dropped, and its history is replayed on V8. If
// that replay differs, the run goes back. Nothing is sent during a replay, so a move costs only time.

const (
	// worthStarting is the work for which a V8 worker is started, in runs that are at most recently apart. They go on meanwhile.
	worthStarting = 20 * time.Millisecond
	recently      = 10 * time.Second

	// worthCrowding is the work for which a run moves while many wait. On V8 it cannot give up its worker as cheaply.
	worthCrowding = 25 * time.Millisecond

	// mostAutoHistory bounds the history of a run that may still move, since many fetch their data before they compute.
	mostAutoHistory = 16 << 20

	// brokenFor is how long V8 is left alone after its worker could not start.
	brokenFor = time.Minute
)

// moving is a run's part in that.
type moving struct {
	engine Engine
	// moves counts its changes of engine. After one it can only go back, and after two it stays.
	moves int
	work  time.Duration // as its worker last reported
}

// chooseEngine begins a run where its journal was last written, if that is known.
func (r *run) chooseEngine(spec *runner.Spec) {
	r.engine = r.pool.config.firstEngine()
	if r.pool.config.Engine == Auto && spec.Engine == string(V8) && !r.pool.workers.isV8Broken() {
		r.engine = V8
	}
}

func (r *run) mayMove() bool {
	return r.pool.config.Engine == Auto && r.history != nil && r.moves == 0 && r.engine == QuickJS
}

// receiveBusy takes a worker's report of the microseconds that its guest has computed.
func (r *run) receiveBusy(reported uint32) {
	set, work := r.pool.workers, time.Duration(reported)*time.Microsecond
	if !r.mayMove() || r.said.answered || r.said.failure != nil || set.isV8Broken() {
		return
	}
	more := max(work-r.work, 0)
	r.work = work
	isCrowded := r.pool.waiting.Load() > int64(r.pool.sizing.usualWorkers)
	if reported == workerproto.MustMove || (!isCrowded || work >= worthCrowding) && set.hasV8(more, r.limits.Memory) {
		r.changeEngine()
	}
}

// triesOtherEngine is for a replay that has failed. It reports whether the run goes on.
func (r *run) triesOtherEngine() bool {
	const mostMoves = 2
	if r.pool.config.Engine != Auto || r.history == nil || r.moves == mostMoves || r.engine == QuickJS && r.pool.workers.isV8Broken() {
		return false
	}
	r.changeEngine()
	return true
}

// changeEngine must be called by whoever reads the worker's frames, or while the guest has no worker. Then none of the old guest's
// can reach the run.
func (r *run) changeEngine() {
	g := r.guest
	g.stopWaiting()
	g.unpark()
	g.leaveWorker()
	r.moves++
	r.engine = map[Engine]Engine{QuickJS: V8, V8: QuickJS}[r.engine]
	r.id = r.pool.nextRunID() // a worker remembers the number that it was told to stop
	r.result.Value, r.result.Lost, r.said = nil, nil, workerSaid{}
	g.state, g.engine = parked, r.engine
	g.wake()
}

// leaveWorker puts a guest whose run has ended in this one's place, to take what the worker still says, and discards that.
func (g *guest) leaveWorker() {
	w, r := g.worker, g.run.Load()
	if w == nil {
		return
	}
	left := &guest{pool: g.pool, state: g.state, worker: w, inWorker: true, running: g.running, lastRun: g.lastRun, parkAsked: g.parkAsked, mayDrop: g.mayDrop}
	over := &run{settings: r.settings, pool: g.pool, guest: left, ctx: r.ctx, state: ended}
	over.calls.arguments.Open(g.pool.budget, capacity.Arguments)
	over.calls.arguments.Close()
	left.run.Store(over)
	left.mu.Lock()
	defer left.mu.Unlock()
	w.guest.CompareAndSwap(g, left)
	left.discard(r.limits.Grace)
	g.worker, g.inWorker, g.parkAsked = nil, false, false
}

// hasV8 reports whether a V8 worker has started. If none has, it counts work that was done without one, and may start one.
func (s *workerSet) hasV8(work time.Duration, memory int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.countOf(V8, idle, busy, beingParked, stopping, resetting, pinned, frozen) > 0 {
		return true
	}
	if time.Since(s.lastWork) > recently {
		s.workWithoutV8 = 0
	}
	s.workWithoutV8, s.lastWork = s.workWithoutV8+work, time.Now()
	if s.workWithoutV8 >= worthStarting && !s.closed && s.countOf(V8, starting) == 0 && s.hasRoomForProcess() && s.budget.Fits(capacity.WorkerSize) {
		s.spawn(V8, memory)
	}
	return false
}

func (s *workerSet) isV8Broken() bool {
	since := s.v8Failed.Load()
	return since != nil && time.Since(*since) < brokenFor
}

// giveUpV8 sends the runs that wait for it back to QuickJS.
func (s *workerSet) giveUpV8(exit *WorkerExit) {
	if s.v8Failed.Swap(new(time.Now())) == nil {
		slog.Warn("codemode: the V8 worker could not start, so runs stay on QuickJS", "error", exit.Detail)
	}
	for _, wanted := range s.firstWants(math.MaxInt) {
		if wanted.engine == V8 && wanted.pinned == nil {
			s.settle(wanted, nil, errNoV8)
		}
	}
}

var errNoV8 = errors.New("the V8 worker could not start")
