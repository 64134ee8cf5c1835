package mcpserver

import (
	"context"
	"sync"
)

// An order lines up the calls that are made under one request. They start in the order of their indexes, but then race.
type order struct {
	mu      sync.Mutex
	next    int                        // the index whose turn it is
	waiting map[int]chan struct{}      // each is closed at its turn; nil for a call that has given up
	last    map[*backend]chan struct{} // the end of each server's line
}

// enter must be told of every call, and waits until it has been of those before. It returns the call's place, if that
// is to a server.
func (o *order) enter(ctx context.Context, index int, to *backend) (p place, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.waiting == nil {
		o.waiting, o.last = map[int]chan struct{}{}, map[*backend]chan struct{}{}
	}
	if index > o.next {
		turn := make(chan struct{})
		o.waiting[index] = turn
		o.mu.Unlock()
		select {
		case <-turn:
		case <-ctx.Done():
		}
		if o.mu.Lock(); index > o.next {
			o.waiting[index] = nil // the calls of a later invocation come behind it
			return p, ctx.Err()
		}
	}
	if to != nil {
		p = place{o.last[to], make(chan struct{})}
		o.last[to] = p.left
	}
	for gaveUp := true; gaveUp; {
		o.next++
		turn, arrived := o.waiting[o.next]
		delete(o.waiting, o.next)
		if gaveUp = arrived && turn == nil; turn != nil {
			close(turn)
		}
	}
	return p, nil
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
