package pool

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/capacity"
	"github.com/codemode/codemode/internal/workerproto"
)

// A guest that computes has its worst case set aside, so a small budget has room for few. When that keeps others waiting, the
// one that has computed longest is frozen: the kernel stops its process, which then counts at its real size. Frozen workers take
// turns with whatever memory the others leave.

const (
	// timeSlice is how long a guest computes before it may be frozen.
	timeSlice = 60 * time.Millisecond

	// thawEvery is how often a frozen worker gets a turn even though other runs wait.
	thawEvery = 250 * time.Millisecond

	// Frozen workers may leave no room for anybody's worst case. A small guest then computes on trial: for a time in which it
	// cannot touch more memory than this.
	trialSlice = 15 * time.Millisecond
	trialRoom  = 64 << 20

	// frozenShare is the budget for each worker that one identity may have frozen. Past that, its new runs wait.
	frozenShare = 64 << 20
)

// thaw is all that it takes to bring a frozen worker back.
type thaw struct {
	identity    string
	reservation int64
	size        int64
}

// frozenCounts are by identity. The queue reads them under its own lock.
type frozenCounts struct {
	mu     sync.Mutex
	counts map[string]int64
}

func (f *frozenCounts) add(identity string, change int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.counts[identity] += change
	if f.counts[identity] == 0 {
		delete(f.counts, identity)
	}
}

// hasItsShare reports whether an identity's runs that never wait hold as many processes as they may.
func (s *workerSet) hasItsShare(identity string) bool {
	s.frozenBy.mu.Lock()
	defer s.frozenBy.mu.Unlock()
	return s.frozenBy.counts[identity] >= max(s.budget.Limit()/frozenShare, 2)
}

// freezeOne reports whether there was a worker whose time was up.
func (s *workerSet) freezeOne(now time.Time) bool {
	var chosen *worker
	for _, w := range s.all {
		if w.phase == busy && w.reserved > 0 && now.Sub(w.phaseSince) >= timeSlice && (chosen == nil || w.phaseSince.Before(chosen.phaseSince)) {
			chosen = w
		}
	}
	return chosen != nil && s.sizing.freezes && s.freeze(chosen)
}

func (s *workerSet) freeze(w *worker) bool {
	r := w.currentRun()
	if r == nil {
		return false
	}
	size, isFrozen := freezeProcess(w.pid())
	if !isFrozen {
		return false
	}
	worstCase := s.budget.Reservation(workerproto.Growth(r.guest.memory))
	w.thaw = thaw{codemode.Identity(r.ctx), worstCase, min(max(size-w.size, 0), worstCase)}
	s.budget.Charge(capacity.Workers, w.thaw.size)
	s.unreserve(w)
	s.setPhase(w, frozen)
	s.frozen = append(s.frozen, w)
	s.budget.IsCrowded.Store(true)
	s.frozenBy.add(w.thaw.identity, 1)
	return true
}

// mayTry reports whether a guest that has grown by so much may compute on trial. Half the room is kept for those that are frozen.
func (s *workerSet) mayTry(size int64) bool {
	return len(s.frozen) > 0 && s.reservations == 0 && size < trialRoom/4 && s.budget.Fits(2*trialRoom)
}

// endTrial freezes a worker once its trial is over, unless its guest has left.
func (s *workerSet) endTrial(w *worker) {
	time.AfterFunc(trialSlice, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if w.isOnTrial && (w.phase == busy || w.phase == beingParked) && s.freeze(w) {
			s.match()
		}
	})
}

// unfreeze is for a worker that leaves that phase, for whatever reason. One that would compute with no memory set aside is killed.
func (s *workerSet) unfreeze(w *worker, next phase) {
	if next == stopping {
		w.kill(ExitKilled, "")
	} else if next != ending {
		thawProcess(w.pid())
	}
	s.budget.Charge(capacity.Workers, -w.thaw.size)
	s.frozen = slices.DeleteFunc(s.frozen, func(other *worker) bool { return other == w })
	s.budget.IsCrowded.Store(len(s.frozen) > 0)
	s.frozenBy.add(w.thaw.identity, -1)
	if r, stood := w.currentRun(), time.Since(w.phaseSince); r != nil {
		go r.excuse(stood) // the guest's lock comes before ours
	}
}

// excuse keeps the time that a guest was frozen off its compute clock.
func (r *run) excuse(stood time.Duration) {
	r.guest.mu.Lock()
	defer r.guest.mu.Unlock()
	if !r.isOver() && r.state != queued && r.clock.pausedAt == 0 {
		r.clock.paused += stood
	}
}

// thawOne reports whether there was room for a frozen worker. The longest frozen goes first.
func (s *workerSet) thawOne(now time.Time) bool {
	for _, w := range s.frozen {
		if s.reservations < s.config.MaxWorkers && s.budget.Fits(w.thaw.reservation-w.thaw.size) {
			s.reserve(w, w.thaw.reservation)
			s.setPhase(w, busy)
			s.lastThaw = now
			return true
		}
		if s.mayTry(w.thaw.size) {
			s.reserve(w, trialRoom)
			s.setPhase(w, busy)
			w.isOnTrial, s.lastThaw = true, now
			s.endTrial(w)
			return true
		}
		if s.reservations > 0 { // its turn comes when that one's is up
			return false
		}
	}
	if len(s.frozen) == 0 || s.wanting.Load() > 0 && now.Sub(s.lastThaw) < thawEvery {
		return false
	}
	// The last to compute had room for its worst case, and small ones have taken a little of that since. Somebody must go on.
	largest := slices.MaxFunc(s.frozen, func(a, b *worker) int { return cmp.Compare(a.thaw.size, b.thaw.size) })
	s.reserve(largest, largest.thaw.reservation)
	s.setPhase(largest, busy)
	s.lastThaw = now
	return true
}

// shareTime gives the frozen workers their turns. It comes before any want is met.
func (s *workerSet) shareTime() {
	if len(s.frozen) == 0 {
		return
	}
	now := time.Now()
	defer s.tickIn(stallAfter)
	if s.wanting.Load() > 0 {
		if now.Sub(s.lastThaw) >= thawEvery {
			s.thawOne(now)
		}
		return
	}
	for hasRoom := true; hasRoom; {
		hasRoom = s.thawOne(now)
	}
	if len(s.frozen) > 0 && s.freezeOne(now) {
		s.thawOne(now)
	}
}
