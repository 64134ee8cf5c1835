package pool

import (
	"context"
	"runtime"
	"slices"
	"time"
)

// A want is an admitted caller's wait for a worker.
type want struct {
	memory  int64
	since   time.Time // zero until it has had to wait for a worker to reset
	worker  *worker
	err     error
	retried bool // a signal has ended a worker that was starting for it
	met     chan struct{}
}

// take returns a ready worker that can give a run that much memory.
func (s *workerSet) take(ctx context.Context, memory int64) (*worker, error) {
	wanted := &want{memory: memory, met: make(chan struct{})}
	s.mu.Lock()
	s.wants = append(s.wants, wanted)
	s.match()
	s.mu.Unlock()

	var err error
	select {
	case <-wanted.met:
		return wanted.worker, wanted.err
	case <-ctx.Done():
		err = ctx.Err()
	case <-s.closing:
		err = errClosed()
	}
	s.mu.Lock()
	s.wants = slices.DeleteFunc(s.wants, func(other *want) bool { return other == wanted })
	s.mu.Unlock()
	if wanted.worker != nil {
		s.giveBack(wanted.worker)
	}
	return nil, err
}

// giveBack takes a worker that was not used after all.
func (s *workerSet) giveBack(w *worker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w.runs--
	s.runs--
	if w.phase == busy {
		s.rest(w)
	}
}

// fits reports whether a worker's kernel cap leaves a run the room that its limit promises. What the process has kept
// from earlier runs counts against that cap.
func (w *worker) fits(memory int64) bool {
	return memory <= w.maxMemory && memory >= w.grown.MinMemory
}

// match gives idle workers to those who want one. For the rest it counts on the workers that are about to be ready,
// and starts more only if those are too few.
func (s *workerSet) match() {
	if s.closed || len(s.wants) == 0 {
		return
	}
	var coming []*worker
	launching := 0
	s.wants = slices.DeleteFunc(s.wants, s.meet)
	for _, w := range s.all {
		if w.phase == starting {
			launching++
		}
		if w.phase == starting || w.phase == resetting {
			coming = append(coming, w)
		}
	}
	for _, wanted := range s.wants {
		if i := slices.IndexFunc(coming, func(w *worker) bool { return w.fits(wanted.memory) }); i >= 0 {
			if coming[i].phase == resetting && wanted.since.IsZero() {
				wanted.since = time.Now()
			}
			coming = slices.Delete(coming, i, i+1)
			continue
		}
		// Starting takes a core. With more at once, none would be ready sooner, and a busy one may come free first.
		if launching++; launching > runtime.GOMAXPROCS(0)+1 {
			return
		}
		// No spare worker fits, so the new one takes the place of one.
		if spare := slices.Concat(s.idle, coming); len(spare) > 0 {
			s.dismiss(spare[0], ExitMemoryRetired)
			coming = slices.DeleteFunc(coming, func(w *worker) bool { return w == spare[0] })
		}
		s.spawn(wanted.memory)
	}
}

func (s *workerSet) meet(wanted *want) bool {
	for i, w := range slices.Backward(s.idle) {
		if !w.fits(wanted.memory) {
			continue
		}
		s.idle = slices.Delete(s.idle, i, i+1)
		w.phase, wanted.worker = busy, w
		s.runs++
		if w.runs++; w.runs >= s.config.RetireAfter {
			s.retire(w, ExitRetired)
		}
		s.weighWait(wanted)
		close(wanted.met)
		return true
	}
	return false
}

// weighWait starts a spare worker once callers in a row have spent a while waiting for isolates to be made. Workers
// then take turns, and make their isolates on other cores. A wait outside the range below is a mere hand-over, or
// a worker recovering from a bound.
func (s *workerSet) weighWait(met *want) {
	const shortest, longest, tolerated = 300 * time.Microsecond, 10 * time.Millisecond, 12 * time.Millisecond
	if met.since.IsZero() {
		s.waited = 0
		return
	}
	if wait := time.Since(met.since); wait > shortest && wait < longest {
		s.waited += wait
	} else {
		s.waited = 0
	}
	if s.waited > tolerated {
		s.waited = 0
		if s.count(starting) == 0 && s.count(resetting)+1 < runtime.GOMAXPROCS(0) && s.count(idle, busy, resetting) < s.config.MaxWorkers {
			s.spawn(met.memory)
		}
	}
}
