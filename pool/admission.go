package pool

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
)

// An admission decides which callers may run now. There are MaxWorkers common slots, and one more for each depth of
// nesting. A run at the greatest depth waits for no other, so its slot always comes free, and so then do the rest.
type admission struct {
	config  *Config
	closing <-chan struct{}

	mu       sync.Mutex
	common   int               // the common slots taken
	reserved map[int]bool      // the depths whose own slot is taken
	queues   map[int][]*caller // by depth, oldest first
	queued   int
}

// A slot is zero if it is a common one, and otherwise the depth that it is kept for.
type slot int

type caller struct{ granted chan slot }

func newAdmission(config *Config, closing <-chan struct{}) *admission {
	return &admission{config: config, closing: closing, reserved: map[int]bool{}, queues: map[int][]*caller{}}
}

func (a *admission) enter(ctx context.Context, depth int) (slot, error) {
	taken, waiting, err := a.join(depth)
	if waiting == nil {
		return taken, err
	}
	patience := time.NewTimer(a.config.QueueTimeout)
	defer patience.Stop()
	select {
	case taken := <-waiting.granted:
		return taken, nil
	case <-ctx.Done():
		err = ctx.Err()
	case <-a.closing:
		err = errClosed()
	case <-patience.C:
		err = dispatch.Fault(codemode.FaultQueueOverflow, "no worker came free within %v", a.config.QueueTimeout)
	}
	if !a.withdraw(depth, waiting) {
		a.leave(<-waiting.granted)
	}
	return 0, err
}

// join takes a slot, or else a place in the queue.
func (a *admission) join(depth int) (slot, *caller, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.common < a.config.MaxWorkers:
		a.common++
		return 0, nil, nil
	case depth > 0 && !a.reserved[depth]:
		a.reserved[depth] = true
		return slot(depth), nil, nil
	case len(a.queues[depth]) >= a.config.QueueSize: // each depth has its own, so that new callers cannot fail runs in progress
		return 0, nil, dispatch.Fault(codemode.FaultQueueOverflow, "all %d workers are busy, and %d callers are waiting", a.config.MaxWorkers, a.queued)
	}
	waiting := &caller{make(chan slot, 1)}
	a.queues[depth] = append(a.queues[depth], waiting)
	a.queued++
	return 0, waiting, nil
}

// withdraw returns false if the caller has been given a slot meanwhile.
func (a *admission) withdraw(depth int, waiting *caller) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	i := slices.Index(a.queues[depth], waiting)
	if i >= 0 {
		a.queues[depth] = slices.Delete(a.queues[depth], i, i+1)
		a.queued--
	}
	return i >= 0
}

// leave passes a slot on. A common one goes to the deepest caller, since other runs are waiting for that one.
func (a *admission) leave(taken slot) {
	a.mu.Lock()
	defer a.mu.Unlock()
	next := -1
	for depth, queue := range a.queues {
		if len(queue) > 0 && (taken == 0 || int(taken) == depth) {
			next = max(next, depth)
		}
	}
	switch {
	case next >= 0:
		a.queues[next][0].granted <- taken
		a.queues[next] = a.queues[next][1:]
		a.queued--
	case taken == 0:
		a.common--
	default:
		delete(a.reserved, int(taken))
	}
}

func (a *admission) counts() (running, queued int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.common + len(a.reserved), a.queued
}
