package gateway

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// An order lines up the calls that are made under one request.
type order struct {
	mu sync.Mutex

	// Each invocation of a retained execution counts its calls from zero again, so there is a turnstile for each. It
	// is known by the end of the context that its calls share.
	turnstiles map[<-chan struct{}]*turnstile
	last       map[*backend]chan struct{} // the end of each server's line
}

// enter must be told of every call. It returns the call's place, if that is to a server.
func (o *order) enter(ctx context.Context, index int, to *backend) (p place) {
	o.mu.Lock()
	if o.turnstiles == nil {
		o.turnstiles, o.last = map[<-chan struct{}]*turnstile{}, map[*backend]chan struct{}{}
	}
	t := o.turnstiles[ctx.Done()]
	if t == nil {
		t = &turnstile{}
		o.turnstiles[ctx.Done()] = t
		context.AfterFunc(ctx, func() {
			o.mu.Lock()
			defer o.mu.Unlock()
			delete(o.turnstiles, ctx.Done())
		})
	}
	o.mu.Unlock()
	t.pass(index, func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		if to != nil {
			p = place{o.last[to], make(chan struct{})}
			o.last[to] = p.left
		}
	})
	return p
}

// A turnstile lets a run's calls through one at a time, by their index. They start in that order, but then race.
type turnstile struct {
	mu      sync.Mutex
	next    int
	waiting map[int]chan struct{}
}

// pass runs step, which must not block, once the steps of all earlier calls have run.
func (t *turnstile) pass(index int, step func()) {
	// An earlier call is only an instant behind, unless the executor refused it and so never dispatches it.
	const lost = time.Second
	t.mu.Lock()
	defer t.mu.Unlock()
	if index > t.next {
		turn := make(chan struct{})
		if t.waiting == nil {
			t.waiting = map[int]chan struct{}{}
		}
		t.waiting[index] = turn
		for index > t.next {
			t.mu.Unlock()
			select {
			case <-turn:
			case <-time.After(lost):
			}
			if t.mu.Lock(); index > t.next && index == slices.Min(slices.Collect(maps.Keys(t.waiting))) {
				t.next = index
			}
		}
		delete(t.waiting, index)
	}
	step()
	t.next = max(t.next, index+1)
	if turn := t.waiting[t.next]; turn != nil && t.next == index+1 {
		close(turn)
	}
}

// A place is a call's place in the line of a run's calls to one server.
type place struct {
	ahead <-chan struct{} // closed once all before it have left; nil for the first
	left  chan struct{}
}

// leave lets those behind go on, once those ahead have left too.
func (p place) leave() {
	if p.ahead != nil {
		<-p.ahead
	}
	close(p.left)
}
