package pool

import (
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

	// thawEvery is the number of slices in which the frozen workers get one, even though other runs wait.
	thawEvery = 3

	// frozenShare is the budget for each worker that one identity may have frozen. Past that, its new runs wait.
	frozenShare = 64 << 20
)

// thaw is what it takes to bring a frozen worker back.
type thaw struct {
	identity  string
	worstCase int64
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

func (w *worker) slice() time.Duration {
	if w.trial != nil {
		return trialSlice
	}
	return timeSlice
}

// freezeOne reports whether there was a worker whose time was up. A guest that only waits is parked instead, and its memory comes
// free a little later. Frozen, it would take turns in which it does nothing.
func (s *workerSet) freezeOne(now time.Time) bool {
	if s.parkOne(now, func(*worker) bool { return true }) {
		return false
	}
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
	size, isFrozen := w.process.Freeze()
	if !isFrozen {
		return false
	}
	worstCase := s.budget.Reservation(workerproto.Growth(r.guest.memory))
	w.thaw = thaw{codemode.Identity(r.ctx), worstCase}
	w.guestSize = min(max(size-w.size, 0), worstCase)
	s.budget.Charge(capacity.Workers, w.guestSize)
	s.unreserve(w)
	s.setPhase(w, frozen)
	if len(s.frozen) == 0 { // or the room that it has just left would go back to it
		s.thawDue = w.phaseSince.Add(timeSlice)
	}
	s.frozen = append(s.frozen, w)
	s.budget.IsCrowded.Store(true)
	s.frozenBy.add(w.thaw.identity, 1)
	return true
}

// unfreeze is for a worker that leaves that phase, for whatever reason. One that would compute with no memory set aside is killed.
func (s *workerSet) unfreeze(w *worker, next phase) {
	if next == stopping {
		w.kill(ExitKilled, "")
	} else if next != ending {
		w.process.Thaw()
	}
	s.budget.Charge(capacity.Workers, -w.guestSize)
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
	if s.reservations >= s.config.MaxWorkers {
		return false
	}
	for _, w := range s.frozen {
		claimed := claim{worstCase: w.thaw.worstCase, size: w.guestSize}
		if room := s.roomFor(claimed, 0); room > 0 {
			s.reserve(w, claimed, room)
			s.setPhase(w, busy)
			s.thawDue = now.Add(thawEvery * w.slice())
			return true
		}
		if s.reservations > 0 { // its turn comes when that one's is up
			return false
		}
	}
	return false
}

// shareTime gives the frozen workers their turns. It reports whether one is due and has no room yet. No want may be met then, or
// guests whose turns overlap would keep it out for ever.
func (s *workerSet) shareTime() (isDue bool) {
	if len(s.frozen) == 0 {
		return false
	}
	now := time.Now()
	defer s.tickIn(stallAfter)
	if s.wanting.Load() > 0 {
		if now.Before(s.thawDue) || s.thawOne(now) || s.freezeOne(now) && s.thawOne(now) {
			return false
		}
		return s.reservations > 0
	}
	for hasRoom := true; hasRoom; {
		hasRoom = s.thawOne(now)
	}
	if len(s.frozen) > 0 && s.freezeOne(now) {
		s.thawOne(now)
	}
	if s.reservations == 0 { // none of them has room, which an idle session may hold
		go s.pool.kept.makeRoom(false) // its lock comes before ours
	}
	return false
}
