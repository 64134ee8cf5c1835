package daemon

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/size"
)

// A queue holds the runs that wait for a worker. It stands before the pool's own, which knows nothing of callers: a
// free seat goes to the identity that has the fewest, and never to a caller that is behind with its reading. So a
// caller that sends much and reads nothing makes the daemon hold no more than one round of results.
//
// Nested runs and invocations pass it by, since the pool has room for them.
type queue struct {
	config *Config

	mu      sync.Mutex
	free    int
	seated  map[string]int // by identity
	waiting []*waiter      // oldest first
	bytes   int64          // of their requests
	closed  bool
}

type waiter struct {
	caller  *caller
	bytes   int64
	verdict chan error
}

func newQueue(config *Config, seats int) *queue {
	return &queue{config: config, free: seats, seated: map[string]int{}}
}

// enter returns once the caller has a seat, which it must leave.
func (q *queue) enter(ctx context.Context, c *caller, bytes int) error {
	w := &waiter{c, int64(bytes), make(chan error, 1)}
	q.join(w)
	patience := time.NewTimer(q.config.Pool.QueueTimeout)
	defer patience.Stop()
	select {
	case err := <-w.verdict:
		return err
	case <-ctx.Done():
		q.withdraw(w, ctx.Err())
	case <-patience.C:
		q.withdraw(w, dispatch.Fault(codemode.FaultQueueOverflow, "no worker came free within %v", q.config.Pool.QueueTimeout))
	}
	return <-w.verdict
}

func (q *queue) join(w *waiter) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		w.verdict <- errDraining()
		return
	}
	q.waiting, q.bytes = append(q.waiting, w), q.bytes+w.bytes
	q.seat()
	for len(q.waiting) > max(q.config.Pool.QueueSize, 0) {
		q.decide(q.leastDeserving(), dispatch.Fault(codemode.FaultQueueOverflow, "all workers are busy, and %d callers are waiting", len(q.waiting)-1))
	}
	for q.bytes > q.config.MaxBacklog {
		q.decide(q.leastDeserving(), dispatch.Fault(codemode.FaultQueueOverflow, "all workers are busy, and over %s of requests are waiting", size.Format(q.config.MaxBacklog)))
	}
}

// leastDeserving picks who must leave a full queue: the newest of a caller that does not read, or else the newest of
// the identity with the most in it.
func (q *queue) leastDeserving() int {
	counts, most := map[string]int{}, 0
	for i, w := range slices.Backward(q.waiting) {
		if w.caller.account.isBehind() {
			return i
		}
		counts[w.caller.identity]++
		most = max(most, counts[w.caller.identity])
	}
	i := len(q.waiting) - 1
	for counts[q.waiting[i].caller.identity] < most {
		i--
	}
	return i
}

// seat gives out the free seats.
func (q *queue) seat() {
	for ; q.free > 0; q.free-- {
		next, fewest := -1, 0
		for i, w := range q.waiting {
			if seated := q.seated[w.caller.identity]; (next < 0 || seated < fewest) && !w.caller.account.isBehind() {
				next, fewest = i, seated
			}
		}
		if next < 0 {
			return
		}
		q.seated[q.waiting[next].caller.identity]++
		q.decide(next, nil)
	}
}

func (q *queue) decide(i int, verdict error) {
	q.waiting[i].verdict <- verdict
	q.bytes -= q.waiting[i].bytes
	q.waiting = slices.Delete(q.waiting, i, i+1)
}

// withdraw does nothing if the waiter has had its verdict.
func (q *queue) withdraw(w *waiter, cause error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if i := slices.Index(q.waiting, w); i >= 0 {
		q.decide(i, cause)
	}
}

func (q *queue) leave(c *caller) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.seated[c.identity]--; q.seated[c.identity] == 0 {
		delete(q.seated, c.identity)
	}
	q.free++
	q.seat()
}

// reconsider is for when a caller has caught up with its reading.
func (q *queue) reconsider() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.seat()
}

func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.closed = true; len(q.waiting) > 0; {
		q.decide(len(q.waiting)-1, errDraining())
	}
}

func (q *queue) length() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting)
}
