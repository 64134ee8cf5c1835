package pool

import (
	"time"

	"github.com/codemode/codemode/internal/capacity"
)

// A guest computes only while memory is set aside for it, and as a rule that is its worst case. But guests that stand still in
// their processes may leave no room for a worst case. One guest at a time then computes on trial: for so short a time that it cannot
// touch much memory. After that it is frozen, and counted again.
const (
	trialSlice = 15 * time.Millisecond
	trialRoom  = 64 << 20

	// smallGuest is the size under which a guest is most likely about to end, or to wait again.
	smallGuest = 16 << 20
)

// A claim is what a guest needs in order to compute.
type claim struct {
	worstCase int64
	size      int64 // what it counts for until then, which is part of what is set aside
	isNew     bool
}

// roomFor returns what can be set aside for a claim now, with other bytes besides, or zero if it must wait.
func (s *workerSet) roomFor(c claim, besides int64) int64 {
	if s.budget.Fits(c.worstCase - c.size + besides) {
		return c.worstCase
	}
	if !s.sizing.freezes || s.reservations > 0 {
		return 0
	}
	largest, largestActive := s.largestStanding()
	isCrowded := len(s.frozen) > 0 || largest >= smallGuest || s.hasHadTrial
	switch {
	case !isCrowded:
		return 0
	case c.isNew && s.mayTryNew(c, largest, besides), !c.isNew && s.mayTry(c, largestActive, besides):
		return min(c.size+trialRoom, c.worstCase)
	case !c.isNew && c.size >= largestActive: // nothing comes free unless somebody ends, and this one is nearest to its bound
		return c.worstCase
	}
	return 0
}

// mayTryNew reports whether a new run can have a trial. For that moment it may borrow what is kept for transfers. But it may stay, so
// it must fit without that, and leave the largest guest nearly its worst case.
func (s *workerSet) mayTryNew(c claim, largest, besides int64) bool {
	free := s.budget.Limit() - s.budget.Used() - besides
	return free >= max(trialRoom, c.worstCase-largest-trialRoom) && s.budget.Fits(smallGuest+besides)
}

// mayTry is the same for a run that has begun. The large ones stop growing while the largest can still reach its worst case.
func (s *workerSet) mayTry(c claim, largest, besides int64) bool {
	free := s.budget.Limit() - s.budget.Used() - besides
	if c.size < smallGuest {
		return free >= trialRoom
	}
	return free >= c.worstCase-largest && s.budget.Fits(trialRoom+besides)
}

// largestStanding returns the size of the largest guest that is frozen, or parked in its process. The second size leaves out those
// that have waited long. They may wait for a person, so nobody can count on them to end.
func (s *workerSet) largestStanding() (largest, largestActive int64) {
	const longWait = time.Second
	for _, w := range s.all {
		if w.phase == frozen || w.phase == pinned {
			largest = max(largest, w.guestSize)
		}
		if w.phase == frozen || w.phase == pinned && time.Since(w.phaseSince) < longWait {
			largestActive = max(largestActive, w.guestSize)
		}
	}
	return largest, largestActive
}

// reserve sets aside for a worker's guest what roomFor has returned.
func (s *workerSet) reserve(w *worker, c claim, room int64) {
	w.reserved = room
	s.reservations++
	s.budget.Charge(capacity.Computing, room)
	if room < c.worstCase {
		s.hasHadTrial = true
		s.beginTrial(w, c.worstCase)
	} else if c.isNew {
		s.hasHadTrial = false
	}
}

// unreserve frees that again.
func (s *workerSet) unreserve(w *worker) {
	if w.reserved > 0 {
		s.budget.Charge(capacity.Computing, -w.reserved)
		s.reservations--
		w.reserved, w.trial = 0, nil
	}
}

func (s *workerSet) beginTrial(w *worker, worstCase int64) {
	var trial *time.Timer
	trial = time.AfterFunc(trialSlice, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if w.trial == trial && (w.phase == busy || w.phase == beingParked) {
			s.endTrial(w, worstCase)
		}
	})
	w.trial = trial
}

// endTrial stops a guest that has not left its worker in time.
func (s *workerSet) endTrial(w *worker, worstCase int64) {
	const moment = trialSlice / 4
	switch {
	case w.currentRun() == nil: // its guest has not reached it yet
		w.trial.Reset(moment)
	case s.parkOne(time.Now(), func(other *worker) bool { return other == w }): // it only waits, and needs no turns
		w.trial.Reset(moment)
	case s.freeze(w):
		s.match()
	default: // the system does not let us, so it counts as any other that computes
		s.budget.Charge(capacity.Computing, worstCase-w.reserved)
		w.reserved, w.trial = worstCase, nil
	}
}
