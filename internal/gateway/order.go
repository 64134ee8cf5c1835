package gateway

import (
	"context"
	"sync"
)

// An order lines up the calls that are made under one request.
type order struct {
	mu sync.Mutex

	// Each invocation of a retained execution counts its calls from zero again, so there is a turnstile for each. It
	// is known by the end of the context that its calls share.
	turnstiles map[<-chan struct{}]*turnstile
	last       map[*backend]chan struct{} // the end of each server's line
}

// enter must be told of every call, and waits until it has been of those before. It returns the call's place, if that
// is to a server.
func (o *order) enter(ctx context.Context, index int, to *backend) (p place, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	t := o.turnstile(ctx)
	if index > t.next {
		turn := make(chan struct{})
		t.waiting[index] = turn
		o.mu.Unlock()
		select {
		case <-turn:
		case <-ctx.Done():
		}
		if o.mu.Lock(); ctx.Err() != nil {
			return p, ctx.Err()
		}
	}
	if to != nil {
		p = place{o.last[to], make(chan struct{})}
		o.last[to] = p.left
	}
	if t.next++; t.waiting[t.next] != nil {
		close(t.waiting[t.next])
		delete(t.waiting, t.next)
	}
	return p, nil
}

func (o *order) turnstile(ctx context.Context) *turnstile {
	if o.turnstiles == nil {
		o.turnstiles, o.last = map[<-chan struct{}]*turnstile{}, map[*backend]chan struct{}{}
	}
	if o.turnstiles[ctx.Done()] == nil {
		o.turnstiles[ctx.Done()] = &turnstile{waiting: map[int]chan struct{}{}}
		context.AfterFunc(ctx, func() {
			o.mu.Lock()
			defer o.mu.Unlock()
			delete(o.turnstiles, ctx.Done())
		})
	}
	return o.turnstiles[ctx.Done()]
}

// A turnstile lets a run's calls through one at a time, by their index. They start in that order, but then race.
type turnstile struct {
	next    int
	waiting map[int]chan struct{}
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
