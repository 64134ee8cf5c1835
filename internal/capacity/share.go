package capacity

import (
	"context"
	"slices"
)

// SmallTransfer is the most bytes that never wait for room. So a greedy run cannot hold up an ordinary one.
const SmallTransfer = 128 << 10

// A Share is one run's part of the memory for [Arguments] or for [Replies]. A large transfer waits until the budget has
// room for it, and until the run's earlier ones are few enough. Its methods may be called from many goroutines at once.
type Share struct {
	budget *Budget
	use    Use

	// The budget's lock guards these.
	held   int64
	large  int // the transfers in held that are not small
	closed bool
	turn   uint64 // when it last had a large transfer admitted, by the budget's count of those
}

type transfer struct {
	share    *Share
	bytes    int
	admitted chan struct{}
}

// Open makes the share one of that budget's.
func (s *Share) Open(budget *Budget, use Use) { s.budget, s.use = budget, use }

// most is what one run may hold. Its cap keeps one run's calls under a daemon's default backlog.
func (s *Share) most() int64 { return min(s.budget.limit/32, 192<<20) }

func (s *Share) fits(bytes int) bool {
	b, cost := s.budget, OnHeap(bytes)
	all := b.Held(s.use) + cost
	switch {
	case bytes <= SmallTransfer || s.closed:
		return true
	case s.large > 0 && s.held+cost > s.most():
		return false
	case b.large[s.use] == 0 || all <= b.floor():
		return true
	}
	return !b.IsCrowded.Load() && all <= b.limit/4 && b.Used()+cost <= b.limit
}

// add counts a transfer in, or with a sign of -1 out.
func (s *Share) add(bytes, sign int) {
	if s.closed {
		return
	}
	cost := int64(sign) * OnHeap(bytes)
	s.held += cost
	s.budget.held[s.use].Add(cost)
	if bytes > SmallTransfer {
		s.large += sign
		s.budget.large[s.use] += sign
	}
	if bytes > SmallTransfer && sign > 0 {
		s.budget.turns++
		s.turn = s.budget.turns
	}
}

// TryAcquire counts that many bytes if there is room for them now, and reports whether there was.
func (s *Share) TryAcquire(bytes int) bool {
	s.budget.mu.Lock()
	defer s.budget.mu.Unlock()
	if !s.fits(bytes) {
		return false
	}
	s.add(bytes, 1)
	return true
}

// Acquire waits for room for that many bytes, and counts them. Its error is ctx's.
func (s *Share) Acquire(ctx context.Context, bytes int) error {
	b := s.budget
	b.mu.Lock()
	if s.fits(bytes) {
		s.add(bytes, 1)
		b.mu.Unlock()
		return nil
	}
	waiting := &transfer{share: s, bytes: bytes, admitted: make(chan struct{})}
	b.transfers = append(b.transfers, waiting)
	b.mu.Unlock()

	select {
	case <-waiting.admitted:
		return nil
	case <-ctx.Done():
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	i := slices.Index(b.transfers, waiting)
	if i < 0 {
		return nil // it was admitted meanwhile
	}
	b.transfers = slices.Delete(b.transfers, i, i+1)
	return ctx.Err()
}

// Charge counts bytes that are held already. It returns false if they take the budget over its limit, and this run has
// far more than its share.
func (s *Share) Charge(bytes int) bool {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	s.add(bytes, 1)
	return s.large < 2 || s.held <= max(s.most(), b.limit/4) || b.Used() <= b.limit
}

// Release uncounts what one Acquire or Charge counted. It does not call the budget's OnFree.
func (s *Share) Release(bytes int) {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	s.add(bytes, -1)
	if bytes > SmallTransfer {
		b.admitTransfers()
	}
}

// Close uncounts all that the share holds, and all that it is given later.
func (s *Share) Close() {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.held[s.use].Add(-s.held)
	b.large[s.use] -= s.large
	s.held, s.large, s.closed = 0, 0, true
	b.admitTransfers()
}

// admitTransfers lets the runs take turns, so that one with many downloads does not have them all before another's first.
func (b *Budget) admitTransfers() {
	for {
		var next *transfer
		for _, waiting := range b.transfers {
			if (next == nil || waiting.share.turn < next.share.turn) && waiting.share.fits(waiting.bytes) {
				next = waiting
			}
		}
		if next == nil {
			return
		}
		b.transfers = slices.DeleteFunc(b.transfers, func(other *transfer) bool { return other == next })
		next.share.add(next.bytes, 1)
		close(next.admitted)
	}
}
