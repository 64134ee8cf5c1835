package pool

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/workerproto"
)

// A workerSet keeps the workers: it starts them, matches the ready ones with admitted callers, and retires them.
type workerSet struct {
	config     *Config
	executable executable
	closing    <-chan struct{}
	goroutines sync.WaitGroup
	running    atomic.Int32 // the admitted callers
	cores      int32
	heap       sharedHeap

	mu      sync.Mutex
	all     []*worker // all whose processes have not been reaped
	idle    []*worker // the ready ones, the latest last
	wants   []*want   // oldest first
	reaper  *time.Timer
	reaping bool // the reaper is set
	closed  bool
	waited  time.Duration // by callers in a row, for workers to reset
	started uint64
	runs    uint64
	exits   map[ExitReason]uint64
}

// A phase is where a worker is in its life, as the set sees it.
type phase int

const (
	starting  phase = iota // it has not yet been ready
	idle                   // it has a fresh isolate
	busy                   // a caller has it
	resetting              // its run has ended, and it will soon be idle or be killed
	ending
)

// standing is what the set knows of a worker. The set's lock guards it.
type standing struct {
	phase     phase
	runs      int
	grown     workerproto.Ready
	idleSince time.Time
	retiring  ExitReason // why it is being replaced, if it is
	replaced  bool       // its replacement is ready
	replaces  *worker
}

func newWorkerSet(config *Config, closing <-chan struct{}) *workerSet {
	s := &workerSet{config: config, closing: closing, cores: int32(runtime.GOMAXPROCS(0)), exits: map[ExitReason]uint64{}}
	s.executable = openExecutable(config.WorkerPath)
	s.reaper = time.AfterFunc(time.Hour, s.reap)
	s.mu.Lock()
	defer s.mu.Unlock()
	for range config.MinWorkers {
		s.spawn(config.Limits.Memory)
	}
	return s
}

// hasSpareCores reports whether each run, with that many more, could have a core at both ends of its pipes.
func (s *workerSet) hasSpareCores(more int32) bool { return 2*(s.running.Load()+more) <= s.cores }

func (s *workerSet) spawn(memory int64) *worker {
	w := newWorker(s, max(memory, s.config.Limits.Memory))
	s.all = append(s.all, w)
	s.started++
	s.goroutines.Go(w.live)
	return w
}

// retire starts a worker's replacement.
func (s *workerSet) retire(w *worker, why ExitReason) {
	if w.retiring == "" && !s.closed {
		w.retiring = why
		s.spawn(w.maxMemory).replaces = w
	}
}

// dismiss ends a worker that has no run.
func (s *workerSet) dismiss(w *worker, why ExitReason) {
	s.forget(w)
	w.kill(why, "")
}

func (s *workerSet) forget(w *worker) {
	w.phase = ending
	s.idle = slices.DeleteFunc(s.idle, func(other *worker) bool { return other == w })
}

// resetting is told that a worker's run has ended.
func (s *workerSet) resetting(w *worker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if w.phase == busy {
		w.phase = resetting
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
		if w.replaces, old.replaced = nil, true; old.phase == idle {
			s.dismiss(old, old.retiring)
		}
	}
	if w.phase != starting {
		w.grown = told
	}
	if w.grown.Residue > s.config.RetireMemory {
		s.retire(w, ExitMemoryRetired)
	}
	s.rest(w)
}

func (s *workerSet) rest(w *worker) {
	if w.replaced {
		s.dismiss(w, w.retiring)
	} else {
		w.phase, w.idleSince = idle, time.Now()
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
	for s.reaping = false; !s.closed && len(s.idle) > 0 && s.count(starting, idle, busy, resetting) > s.config.MinWorkers; {
		if left := s.config.IdleTimeout - time.Since(s.idle[0].idleSince); left > 0 {
			s.reaping = true
			s.reaper.Reset(left)
			return
		}
		s.dismiss(s.idle[0], ExitIdle)
	}
}

func (s *workerSet) count(phases ...phase) (n int) {
	for _, w := range s.all {
		if slices.Contains(phases, w.phase) {
			n++
		}
	}
	return n
}

// exited is told that a worker's process is gone.
func (s *workerSet) exited(w *worker, exit *WorkerExit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	was := w.phase
	s.forget(w)
	s.all = slices.DeleteFunc(s.all, func(other *worker) bool { return other == w })
	s.exits[exit.Reason]++
	exit.Runs = w.runs
	switch {
	case w.replaces != nil:
		w.replaces.retiring = "" // it serves on, and its next run tries again
	case s.closed || was == ending:
	case was == starting && len(s.wants) > 0 && exit.wasSignalled() && !s.wants[0].retried:
		s.wants[0].retried = true // match starts another worker
	case was == starting && len(s.wants) > 0:
		// One caller for each failure, so that a worker that can never start is not started for ever.
		s.wants[0].err = dispatch.Fault(codemode.FaultUnavailable, "a worker could not start: %s", exit.Detail)
		close(s.wants[0].met)
		s.wants = s.wants[1:]
	case w.runs > 0 && s.count(starting, idle, resetting) == 0,
		was != starting && w.age() > time.Second && s.count(starting, idle, busy, resetting) < s.config.MinWorkers:
		s.spawn(s.config.Limits.Memory)
	}
	s.match()
}

func (s *workerSet) close() {
	s.mu.Lock()
	s.closed = true
	s.reaper.Stop()
	for _, w := range s.all {
		s.dismiss(w, ExitClosed)
	}
	s.mu.Unlock()
	s.goroutines.Wait()
	s.executable.close()
}
