package dispatch

import (
	"context"
	"sync"
)

// A Lane is the one implementation of call order. Calls join it in the order made, and each goes once all before it have
// left. A call may leave before it is first. The zero Lane is empty.
type Lane struct {
	mu          sync.Mutex
	first, last *position
	paused      bool // a call that awaits approval has been first, so no later one may go
}

// A position is a call's place in a lane. The lane's lock guards it.
type position struct {
	lane   *Lane
	next   *position
	ready  chan struct{} // made by a call that has to wait, and closed when it is first
	left   bool
	paused bool
}

func (l *Lane) join(t *position) {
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

// isFirst reports whether wait would return at once.
func (t *position) isFirst() bool {
	if t.lane == nil {
		return true
	}
	t.lane.mu.Lock()
	defer t.lane.mu.Unlock()
	return t.left || t.lane.first == t
}

// wait returns when the call is first, or at once if it is in no lane. The error is ctx's, or [ErrBehindPause].
func (t *position) wait(ctx context.Context) error {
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
func (t *position) leave(paused bool) {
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

// Enter joins the lane, and waits to be first. Its error is ctx's.
func (l *Lane) Enter(ctx context.Context) (leave func(), err error) {
	var p position
	l.join(&p)
	leave = func() { p.leave(false) }
	if err := p.wait(ctx); err != nil {
		leave()
		return nil, err
	}
	return leave, nil
}
