package pool

import (
	"container/list"
	"context"
	"slices"
	"time"

	"github.com/codemode/codemode/internal/capacity"
	"github.com/codemode/codemode/internal/workerproto"
)

// A want is a wait for a worker, and for the memory to compute in it.
type want struct {
	engine   Engine
	memory   int64
	deadline time.Time // after which a new run gives up, unless a worker is on its way; zero for none
	probe    bool      // it will run nothing, so it needs no memory

	// These are for a guest that has been woken.
	guest    *guest
	pinned   *worker // the one that it is parked in, if any
	hasImage bool
	credit   int64 // what it counts for while parked, which is part of its reservation

	// The set's lock guards these.
	element *list.Element // nil once it is settled
	arrived time.Time
	since   time.Time // zero until it has had to wait for a worker to reset
	retried bool      // a signal has ended a worker that was starting for it
	worker  *worker
	err     error
	settled chan struct{} // for a new run
}

// lookAhead is how many wants are considered at once. There may be thousands, which mostly need the same.
const lookAhead = 32

// take returns a ready worker for a new run.
func (s *workerSet) take(ctx context.Context, wanted *want) (*worker, error) {
	wanted.settled = make(chan struct{})
	s.add(wanted)
	var err error
	select {
	case <-wanted.settled:
		return wanted.worker, wanted.err
	case <-ctx.Done():
		err = ctx.Err()
	case <-s.closing:
		err = errClosed()
	}
	s.withdraw(wanted)
	if wanted.worker != nil {
		s.giveBack(wanted.worker)
	}
	return nil, err
}

func (s *workerSet) listOf(wanted *want) *list.List {
	if wanted.guest != nil {
		return &s.woken
	}
	return &s.fresh
}

// add registers a want. A woken guest's attach is called once it is settled.
func (s *workerSet) add(wanted *want) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wanted.element, wanted.arrived = s.listOf(wanted).PushBack(wanted), time.Now()
	s.wanting.Add(1)
	s.match()
}

// withdraw does nothing if the want is settled.
func (s *workerSet) withdraw(wanted *want) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(wanted)
}

func (s *workerSet) remove(wanted *want) {
	if wanted.element != nil {
		s.listOf(wanted).Remove(wanted.element)
		wanted.element = nil
		s.wanting.Add(-1)
	}
}

func (s *workerSet) settle(wanted *want, w *worker, err error) {
	s.remove(wanted)
	wanted.worker, wanted.err = w, err
	if wanted.guest != nil {
		go wanted.guest.attach(w, err) // the guest's lock comes before ours
	} else {
		close(wanted.settled)
	}
}

// freshPatience is how long woken runs go before a new one. Runs that nap could else keep it out for ever.
const freshPatience = 100 * time.Millisecond

// firstWants returns up to n wants in the order in which they are served.
func (s *workerSet) firstWants(n int) []*want {
	first := make([]*want, 0, min(n, s.woken.Len()+s.fresh.Len()))
	fresh := s.fresh.Front()
	if fresh != nil && s.woken.Len() > 0 && time.Since(fresh.Value.(*want).arrived) > freshPatience && time.Since(s.lastFresh) > freshPatience/4 {
		first, fresh = append(first, fresh.Value.(*want)), fresh.Next()
	}
	for _, element := range []*list.Element{s.woken.Front(), fresh} {
		for ; element != nil && len(first) < n; element = element.Next() {
			first = append(first, element.Value.(*want))
		}
	}
	return first
}

// giveBack takes a worker that was not used after all.
func (s *workerSet) giveBack(w *worker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if w.counted {
		w.runs--
		s.runs--
	}
	if w.phase == busy || w.phase == beingParked || w.phase == frozen {
		s.rest(w)
	}
}

// reconsider is for when memory has come free, or a guest has begun to wait.
func (s *workerSet) reconsider() {
	if s.wanting.Load() > 0 {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.match()
	}
}

// offer says that a worker's guest waits, and may be moved from that time on.
func (s *workerSet) offer(w *worker, from time.Time) {
	w.movableAt.Store(int64(from.Sub(s.created)) + 1)
	s.reconsider()
}

// match gives workers to those who want one, and sees to it that there will be some for the rest.
func (s *workerSet) match() {
	if s.closed {
		return
	}
	isThawDue := s.shareTime()
	if s.wanting.Load() == 0 {
		return
	}
	if !isThawDue {
		s.meetFirstWants()
	}
	if s.wanting.Load() > 0 {
		s.provide()
	}
}

func (s *workerSet) meetFirstWants() {
	for i, wanted := range s.firstWants(lookAhead) {
		s.meet(wanted)
		// Those behind it would take the memory each time that it comes free.
		isOverdue := i == 0 && wanted.element != nil && time.Since(wanted.arrived) > freshPatience
		if isOverdue && (s.reservations > 0 || s.hasMemoryFor(wanted)) && !s.budget.Fits(2*s.reservation(wanted)+capacity.WorkerSize) {
			return
		}
	}
}

// fits reports whether a worker can serve a want. Its kernel cap must leave a run the room that its limit promises, and
// what the process has kept from earlier runs counts against that cap.
func (w *worker) fits(wanted *want) bool {
	if wanted.engine != w.engine || wanted.hasImage && w.phase != starting && w.cannotMove != "" {
		return false
	}
	return wanted.memory <= w.maxMemory && wanted.memory >= w.grown.MinMemory
}

func (s *workerSet) reservation(wanted *want) int64 {
	return s.budget.Reservation(workerproto.Growth(wanted.memory))
}

func (s *workerSet) claimOf(wanted *want) claim {
	return claim{worstCase: s.reservation(wanted), size: wanted.credit, isNew: wanted.guest == nil}
}

// mayCompute reports whether a want could be met, if there were that many more guests computing, and bytes set aside.
func (s *workerSet) mayCompute(wanted *want, guests int, bytes int64) bool {
	switch {
	case wanted.probe:
		return true
	case s.reservations+guests >= s.config.MaxWorkers:
		return false
	case guests > 0: // only a guest that computes alone gets less than its worst case
		return s.budget.Fits(s.reservation(wanted) - wanted.credit + bytes)
	}
	return s.roomFor(s.claimOf(wanted), bytes) > 0
}

// meet settles a want, if there is a worker for it now.
func (s *workerSet) meet(wanted *want) {
	w := wanted.pinned
	if w == nil {
		for _, candidate := range slices.Backward(s.idle) {
			if candidate.fits(wanted) {
				w = candidate
				break
			}
		}
	}
	if w == nil || w.phase == ending {
		return
	}
	if !wanted.probe {
		claimed := s.claimOf(wanted)
		room := s.roomFor(claimed, 0)
		if room == 0 || s.reservations >= s.config.MaxWorkers {
			return
		}
		s.reserve(w, claimed, room)
	}
	s.idle = slices.DeleteFunc(s.idle, func(other *worker) bool { return other == w })
	s.setPhase(w, busy)
	s.lastMet[w.engine] = w.phaseSince
	w.counted = wanted.guest == nil
	if w.counted {
		s.lastFresh = w.phaseSince
		s.runs++
		w.runs++
	}
	if w.runs >= s.config.RetireAfter {
		s.retire(w, ExitRetired)
	}
	s.weighWait(wanted)
	s.settle(wanted, w, nil)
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
	if s.waited <= tolerated {
		return
	}
	s.waited = 0
	most := min(s.config.MaxWorkers, s.sizing.usualWorkers)
	if s.count(starting) == 0 && s.countOf(met.engine, resetting)+1 < s.cores && s.active(met.engine) < most && s.hasRoomForProcess() {
		s.spawn(met.engine, met.memory)
	}
}
