package pool

import (
	"container/list"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/capacity"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/workerproto"
)

// A workerSet keeps the workers: it starts them, gives the ready ones to those who want one, and retires them.
type workerSet struct {
	pool        *Pool
	config      *Config
	sizing      sizing
	budget      *capacity.Budget
	executables map[Engine]executable
	heap        sharedHeap
	closing     <-chan struct{}
	goroutines  sync.WaitGroup
	cores       int
	created     time.Time
	inProgress  atomic.Int64 // the runs that have begun and not ended
	wanting     atomic.Int64 // the wants; it changes only under the lock

	// waitsAreLong is how the latest wait of any guest turned out, which is the best guess for a new guest's first.
	waitsAreLong atomic.Bool

	v8Failed atomic.Pointer[time.Time] // when that worker last failed to start, under Auto
	frozenBy frozenCounts

	mu            sync.Mutex
	frozen        []*worker // the longest frozen first
	hasHadTrial   bool      // since a new run last found room for its worst case, which a trial may have taken
	workWithoutV8 time.Duration
	lastWork      time.Time
	thawDue       time.Time // when a frozen worker goes before those who want one
	lastFresh     time.Time // when a new run last got a worker
	all           []*worker // all whose processes have not been reaped
	idle          []*worker // the ready ones, the latest last
	woken, fresh  list.List // of *want, oldest first
	reservations  int       // the workers that have memory set aside
	lastMet       map[Engine]time.Time
	lastFailure   time.Time // of a start that cost no want
	ticker        *time.Timer
	tickDue       time.Time // zero if the ticker is not set
	reaper        *time.Timer
	reaping       bool // the reaper is set
	closed        bool
	waited        time.Duration // by callers in a row, for workers to reset
	started       uint64
	runs          uint64
	exits         map[ExitReason]uint64
}

// A phase is where a worker is in its life, as the set sees it.
type phase int

const (
	starting    phase = iota // it has not yet been ready
	idle                     // it has a fresh isolate
	busy                     // a guest has it
	beingParked              // that guest has been asked to give it up
	pinned                   // that guest cannot move, and is parked in it
	frozen                   // its guest computes, and its process is stopped until its next turn
	stopping                 // its run has been cut short, and it will soon be idle or be killed
	resetting                // its guest is gone, and it will soon be idle
	ending
)

// workerStatus is what the set knows of a worker. The set's lock guards it.
type workerStatus struct {
	phase      phase
	phaseSince time.Time
	runs       int
	counted    bool        // runs counts the guest that it was given last
	reserved   int64       // for its guest to grow into
	trial      *time.Timer // nil if that is its worst case
	size       int64       // what the process itself counts for
	guestSize  int64       // what its guest counts for, while it is frozen or pinned
	thaw       thaw        // while it is frozen
	grown      workerproto.Ready
	retiring   ExitReason // why it is being replaced, if it is
	replaced   bool       // its replacement is ready
	replaces   *worker
}

func newWorkerSet(p *Pool) *workerSet {
	s := &workerSet{
		pool: p, config: &p.config, sizing: p.sizing, budget: p.budget, closing: p.closing,
		cores: runtime.GOMAXPROCS(0), created: time.Now(), exits: map[ExitReason]uint64{},
	}
	s.lastMet, s.frozenBy.counts = map[Engine]time.Time{}, map[string]int64{}
	s.executables = map[Engine]executable{s.config.firstEngine(): openExecutable(s.config.WorkerPath)}
	if s.config.Engine == Auto {
		s.executables[V8] = openExecutable(s.config.v8Path)
	}
	s.reaper, s.ticker = time.AfterFunc(time.Hour, s.reap), time.AfterFunc(time.Hour, s.tick)
	s.mu.Lock()
	defer s.mu.Unlock()
	for range min(s.config.MinWorkers, s.sizing.maxProcesses) {
		s.spawn(s.config.firstEngine(), s.config.Limits.Memory)
	}
	return s
}

// hasSpareCores reports whether each run could have a core at both ends of its pipes.
func (s *workerSet) hasSpareCores() bool {
	return 2*s.inProgress.Load() <= int64(s.cores) && s.wanting.Load() == 0
}

func (s *workerSet) hasRoomForProcess() bool { return len(s.all) < s.sizing.maxProcesses }

func (s *workerSet) spawn(engine Engine, memory int64) *worker {
	w := newWorker(s, engine, max(memory, s.config.Limits.Memory))
	s.resize(w, capacity.WorkerSize)
	s.all = append(s.all, w)
	s.started++
	s.goroutines.Go(w.live)
	return w
}

func (s *workerSet) resize(w *worker, size int64) {
	if size != w.size {
		s.budget.Charge(capacity.Workers, size-w.size)
		w.size = size
	}
}

func (s *workerSet) setPhase(w *worker, next phase) {
	if w.phase == frozen {
		s.unfreeze(w, next)
	}
	w.phase, w.phaseSince = next, time.Now()
}

// retire starts a worker's replacement. If there is no room for both, the worker ends first.
func (s *workerSet) retire(w *worker, why ExitReason) {
	if w.retiring != "" || s.closed {
		return
	}
	w.retiring = why
	if s.hasRoomForProcess() {
		s.spawn(w.engine, w.maxMemory).replaces = w
	} else {
		w.replaced = true
	}
}

// dismiss ends a worker that has no run.
func (s *workerSet) dismiss(w *worker, why ExitReason) {
	s.forget(w)
	w.kill(why, "")
}

func (s *workerSet) forget(w *worker) {
	s.setPhase(w, ending)
	s.idle = slices.DeleteFunc(s.idle, func(other *worker) bool { return other == w })
}

// leaving is told that a worker's guest is over, or has moved. next is stopping or resetting.
func (s *workerSet) leaving(w *worker, next phase) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w.movableAt.Store(0)
	if w.phase >= busy && w.phase < next {
		s.setPhase(w, next)
	}
}

// stillBusy is told that a guest which was to be parked has had work since.
func (s *workerSet) stillBusy(w *worker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if w.phase == beingParked {
		s.setPhase(w, busy)
		s.match()
	}
}

// parkedInPlace is told that a guest keeps its worker, and will not compute until it is given it again.
func (s *workerSet) parkedInPlace(w *worker, size int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if w.phase == busy || w.phase == beingParked || w.phase == frozen {
		s.setPhase(w, pinned)
		w.guestSize = size
		s.unreserve(w)
		s.match()
	}
}

// ready is told that a worker has a fresh isolate.
func (s *workerSet) ready(w *worker, told workerproto.Ready) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if w.phase == ending {
		return
	}
	if old := w.replaces; old != nil {
		w.replaces, old.replaced = nil, true
		if old.phase == idle {
			s.dismiss(old, old.retiring)
		}
	}
	if w.phase != starting {
		w.grown = told
		const step = 1 << 20
		s.resize(w, capacity.WorkerSize+min(told.Residue, workerproto.Growth(w.maxMemory))/step*step)
	}
	if w.grown.Residue > s.config.RetireMemory {
		s.retire(w, ExitMemoryRetired)
	}
	s.rest(w)
}

func (s *workerSet) rest(w *worker) {
	s.unreserve(w)
	w.movableAt.Store(0)
	if w.replaced {
		s.dismiss(w, w.retiring)
	} else {
		s.setPhase(w, idle)
		s.idle = append(s.idle, w)
	}
	s.match()
	if !s.reaping && !s.closed {
		s.reaping = true
		s.reaper.Reset(s.config.IdleTimeout)
	}
}

// reap ends the workers that have idled too long, and sets itself for the next.
func (s *workerSet) reap() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reaping = false
	first := s.config.firstEngine()
	for _, w := range slices.Clone(s.idle) {
		if s.closed || w.engine == first && s.active(first) <= s.config.MinWorkers {
			continue
		}
		if left := s.config.IdleTimeout - time.Since(w.phaseSince); left > 0 {
			s.reaping = true
			s.reaper.Reset(left)
			return
		}
		s.dismiss(w, ExitIdle)
	}
}

func (s *workerSet) countOf(engine Engine, phases ...phase) (n int) {
	for _, w := range s.all {
		if w.engine == engine && slices.Contains(phases, w.phase) {
			n++
		}
	}
	return n
}

func (s *workerSet) count(phases ...phase) int {
	return s.countOf(QuickJS, phases...) + s.countOf(V8, phases...)
}

// active counts an engine's workers that serve, or will. One that a parked or frozen guest keeps to itself does not.
func (s *workerSet) active(engine Engine) int {
	return s.countOf(engine, starting, idle, busy, beingParked, stopping, resetting)
}

// exited is told that a worker's process is gone.
func (s *workerSet) exited(w *worker, exit *WorkerExit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	was := w.phase
	s.forget(w)
	s.unreserve(w)
	s.resize(w, 0)
	s.all = slices.DeleteFunc(s.all, func(other *worker) bool { return other == w })
	s.exits[exit.Reason]++
	exit.Runs = w.runs
	switch {
	case w.replaces != nil:
		w.replaces.retiring = "" // it serves on, and its next run tries again
	case s.closed || was == ending:
	case was == starting && w.engine != s.config.firstEngine():
		s.giveUpV8(exit)
	case w.engine != s.config.firstEngine():
	case was == starting:
		s.failOneWant(exit)
	case w.runs > 0 && s.countOf(w.engine, starting, idle, stopping, resetting) == 0, w.age() > time.Second && s.active(w.engine) < s.config.MinWorkers:
		s.spawn(s.config.firstEngine(), s.config.Limits.Memory)
	}
	s.match()
}

// failOneWant is for a worker that never became ready. Each such failure costs one want, so that a worker that can never
// start is not started for ever. A run that has begun is failed only if there is no other worker to wait for.
func (s *workerSet) failOneWant(exit *WorkerExit) {
	first := s.fresh.Front()
	if first == nil && s.active(s.config.firstEngine())+len(s.frozen) == 0 {
		first = s.woken.Front()
	}
	if first == nil {
		s.lastFailure = time.Now()
		return
	}
	wanted := first.Value.(*want)
	if exit.wasSignalled() && !wanted.retried {
		wanted.retried = true // match starts another worker
		return
	}
	s.settle(wanted, nil, fault.New(codemode.FaultUnavailable, "a worker could not start: %s", exit.Detail))
}

// wasSignalled reports whether the worker died of a signal that it ignores once it has started. That is the stopping
// of a whole service, and no fault of the worker's.
func (exit *WorkerExit) wasSignalled() bool {
	return exit.Detail == "signal: terminated" || exit.Detail == "signal: interrupt"
}

func (s *workerSet) close() {
	s.mu.Lock()
	s.closed = true
	s.reaper.Stop()
	s.ticker.Stop()
	for _, w := range s.all {
		s.dismiss(w, ExitClosed)
	}
	s.mu.Unlock()
	s.goroutines.Wait()
	for _, held := range s.executables {
		held.close()
	}
}
