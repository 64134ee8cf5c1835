package dispatch

import (
	"context"
	"sync"
)

// A lane is the one implementation of call order. Calls join it in the order made, and each one's turn comes when all
// before it have left. A call may leave before its turn.
type lane struct {
	mu          sync.Mutex
	first, last *turn
	paused      bool // a call that awaits approval has had its turn, so no later one can have its own
}

// A turn is a call's place in a lane. The lane's lock guards it.
type turn struct {
	lane   *lane
	next   *turn
	ready  chan struct{} // made by a call that has to wait, and closed when it is first
	left   bool
	paused bool
}

func (l *lane) join(t *turn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	t.lane = l
	if l.first == nil {
		l.first = t
	} else {
		l.last.next = t
	}
	l.last = t
}

// isNext reports whether wait would return at once.
func (t *turn) isNext() bool {
	if t.lane == nil {
		return true
	}
	t.lane.mu.Lock()
	defer t.lane.mu.Unlock()
	return t.left || t.lane.first == t
}

// wait returns when it is this call's turn, or at once if it is in no lane. The error is ctx's, or [ErrBehindPause].
func (t *turn) wait(ctx context.Context) error {
	l := t.lane
	if l == nil {
		return nil
	}
	l.mu.Lock()
	if !t.left && l.first != t {
		ready := make(chan struct{})
		t.ready = ready
		l.mu.Unlock()
		select {
		case <-ready:
		case <-ctx.Done():
			return ctx.Err()
		}
		l.mu.Lock()
	}
	defer l.mu.Unlock()
	if l.paused {
		return ErrBehindPause
	}
	return nil
}

// leave lets the calls behind this one go on, or with paused has them wait for the run to be resumed. Only the first
// call of it counts.
func (t *turn) leave(paused bool) {
	l := t.lane
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if t.left {
		return
	}
	t.left, t.paused = true, paused
	for l.first != nil && l.first.left {
		gone := l.first
		l.paused = l.paused || gone.paused
		l.first, gone.next = gone.next, nil
	}
	if l.first == nil {
		l.last = nil // or the lane would keep the last call's arguments alive
	} else if l.first.ready != nil {
		close(l.first.ready)
		l.first.ready = nil
	}
}
