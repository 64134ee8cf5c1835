package pool

import (
	"math"
	"slices"
	"time"

	"github.com/codemode/codemode/internal/capacity"
)

const (
	// stallAfter is how long the usual workers may all compute, with runs waiting, before one more is started.
	stallAfter = 25 * time.Millisecond

	// stopPatience is how long a worker that was told to stop counts as about to be free. Most stop at once, but one
	// that is stuck in a builtin takes its whole grace.
	stopPatience = 250 * time.Millisecond

	// keptPatience is how long a run waits for others to end before a kept guest is ended to make room for it.
	keptPatience = time.Second
)

// provide sees to the wants that no idle worker can meet. For each it counts on a worker that is about to be free, or
// starts one, or has a waiting guest give up its own. What none of that helps is left to the next tick.
func (s *workerSet) provide() {
	now := time.Now()
	coming := s.coming(now)
	guests, bytes := 0, int64(0) // that the wants before this one will add
	defer s.tickIn(stallAfter)
	for _, wanted := range s.firstWants(lookAhead) {
		allowed := s.mayCompute(wanted, guests, bytes)
		hasFew := s.active(wanted.engine) < s.sizing.usualWorkers
		i := slices.IndexFunc(coming, func(w *worker) bool {
			freesMemory := w.reserved > 0
			if w.phase == beingParked && allowed && hasFew && now.Sub(wanted.arrived) > stallAfter { // those before it have kept their workers
				return false
			}
			if wanted.pinned != nil || !allowed && w.engine != wanted.engine {
				return freesMemory
			}
			return (allowed || freesMemory) && w.fits(wanted)
		})
		if i >= 0 {
			if coming[i].phase == resetting && wanted.since.IsZero() {
				wanted.since = now
			}
			if coming[i].reserved == 0 {
				guests, bytes = guests+1, bytes+s.reservation(wanted)
			}
			coming = slices.Delete(coming, i, i+1)
			continue
		}

		// Starting takes a core. With more at once, none would be ready sooner, and a busy one may come free first.
		mayStart := wanted.pinned == nil && s.mayCompute(wanted, guests, bytes+capacity.WorkerSize)
		if mayStart && s.count(starting) > s.cores {
			return
		}
		spare := slices.DeleteFunc(slices.Concat(s.idle, coming), func(w *worker) bool { return w.engine != wanted.engine })
		if mayStart && len(spare) > 0 && spare[0].phase != beingParked {
			s.dismiss(spare[0], ExitMemoryRetired) // no spare worker fits, so a new one takes the place of one
			coming = slices.DeleteFunc(coming, func(w *worker) bool { return w == spare[0] })
		}
		canStart := wanted.pinned == nil && s.hasRoomForProcess() && now.Sub(s.lastFailure) > stopPatience
		mayStart = mayStart && canStart
		switch {
		case mayStart && hasFew:
		case canStart && len(s.frozen) > 0 && len(spare) == 0 && guests == 0 && s.budget.Fits(capacity.WorkerSize):
			// A guest that is frozen keeps its process, so the next one starts while that has its turn.
		case s.parkOne(now, func(w *worker) bool { return !allowed || w.engine == wanted.engine }):
			continue
		case guests == 0 && !s.hasMemoryFor(wanted) && now.Sub(wanted.arrived) >= stallAfter && s.freezeOne(now):
			s.tickIn(0)
			return
		case !mayStart || !s.isStalled(wanted, now, stallAfter) || s.count(starting) > 0:
			s.giveUpIfLate(wanted, now)
			return
		}
		s.spawn(wanted.engine, wanted.memory)
		guests, bytes = guests+1, bytes+s.reservation(wanted)
	}
}

// coming returns the workers that will most likely be ready soon.
func (s *workerSet) coming(now time.Time) (soon []*worker) {
	for _, w := range s.all {
		age := now.Sub(w.phaseSince)
		if w.phase == starting || w.phase == resetting || w.phase == stopping && age < stopPatience || w.phase == beingParked && age < stallAfter {
			soon = append(soon, w)
		}
	}
	return soon
}

func (s *workerSet) isStalled(wanted *want, now time.Time, patience time.Duration) bool {
	return now.Sub(s.lastMet[wanted.engine]) >= patience && now.Sub(wanted.arrived) >= patience
}

func (s *workerSet) giveUpIfLate(wanted *want, now time.Time) {
	if !wanted.deadline.IsZero() && now.After(wanted.deadline) && now.Sub(wanted.arrived) > stallAfter {
		s.settle(wanted, nil, s.pool.queue.ErrTimeout())
	}
}

// parkOne asks for the worker whose guest has waited longest, and reports whether there is one.
func (s *workerSet) parkOne(now time.Time, helps func(*worker) bool) bool {
	var chosen *worker
	earliest := int64(math.MaxInt64)
	for _, w := range s.all {
		if at := w.movableAt.Load(); w.phase == busy && at != 0 && at < earliest && helps(w) {
			chosen, earliest = w, at
		}
	}
	if chosen == nil {
		return false
	}
	if early := time.Duration(earliest-1) - now.Sub(s.created); early > 0 {
		s.tickIn(early)
		return false
	}
	chosen.movableAt.Store(0)
	g := chosen.guest.Load()
	if g == nil {
		return false
	}
	s.setPhase(chosen, beingParked)
	go g.park(chosen)
	return true
}

// tickIn has tick called after that long at the latest.
func (s *workerSet) tickIn(wait time.Duration) {
	if due := time.Now().Add(wait); s.tickDue.IsZero() || due.Before(s.tickDue) {
		s.tickDue = due
		s.ticker.Reset(wait)
	}
}

// tick does what only the passing of time can bring about.
func (s *workerSet) tick() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tickDue = time.Time{}
	now := time.Now()
	if first := s.firstWants(1); !s.closed && len(first) > 0 && s.isStalled(first[0], now, stallAfter) {
		s.relieve(first[0], now)
	}
	if oldest := s.fresh.Front(); oldest != nil && s.woken.Len() > 0 { // provide may never get as far as the new runs
		s.giveUpIfLate(oldest.Value.(*want), now)
	}
	s.match()
}

// relieve is for when no want has been met for a while. It frees what is held for nobody.
func (s *workerSet) relieve(first *want, now time.Time) {
	if s.count(starting, beingParked, ending) > 0 {
		return
	}
	needsProcess := s.needsProcess(first)
	lacksProcess := needsProcess && !s.hasRoomForProcess()
	if !lacksProcess && (s.hasMemoryFor(first) || s.reservations >= s.config.MaxWorkers) {
		return
	}

	// Of the idle workers one is worth keeping, and only if it is as small as a new one.
	for _, w := range s.idle {
		if len(s.idle) > 1 || w.size > capacity.WorkerSize || needsProcess {
			s.dismiss(w, ExitMemoryRetired)
			return
		}
	}

	// A large parked guest far back may be the only one that fits, since its size counts toward its reservation.
	if s.reservations == 0 {
		for _, wanted := range s.firstWants(math.MaxInt) {
			if s.hasMemoryFor(wanted) && (s.hasRoomForProcess() || !s.needsProcess(wanted)) {
				s.listOf(wanted).MoveToFront(wanted.element)
				s.meet(wanted)
				return
			}
		}
	}
	if s.reservations == 0 && s.thawOne(now) {
		return
	}
	keptIsTheCause := lacksProcess || s.budget.Fits(s.reservation(first)-first.credit-s.budget.Held(capacity.Kept))
	if s.reservations == 0 || keptIsTheCause && s.isStalled(first, now, keptPatience) {
		go s.pool.kept.makeRoom(lacksProcess) // its lock comes before ours
	}
}

func (s *workerSet) needsProcess(wanted *want) bool {
	return wanted.pinned == nil && !slices.ContainsFunc(s.idle, func(w *worker) bool { return w.fits(wanted) })
}

func (s *workerSet) hasMemoryFor(wanted *want) bool {
	if s.needsProcess(wanted) {
		return s.mayCompute(wanted, 0, capacity.WorkerSize)
	}
	return s.mayCompute(wanted, 0, 0)
}
