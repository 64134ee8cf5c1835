package capacity

import (
	"container/list"
	"context"
	"sync"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/size"
)

// QueueConfig shapes a [Queue].
type QueueConfig struct {
	// Slots is the number of runs in progress. There is one more for each depth of nesting: a run at the greatest
	// depth waits for no other, so its slot always comes free, and so then do the rest.
	Slots int

	// Size is the number of runs that may wait beyond the free slots, at each depth, and Timeout is how long.
	Size    int
	Timeout time.Duration

	// Starting, if not zero, is the number of runs that may have a slot but no worker yet. The rest wait here, where
	// the order is fair.
	Starting int

	// HasRoom, if not nil, reports whether there is memory for another run. Call Reconsider when that may have changed.
	HasRoom func() bool

	// Closing ends all waits with ErrClosed's fault.
	Closing   <-chan struct{}
	ErrClosed func() error
}

// A Queue is where runs wait to begin, for a pool and for a daemon alike. A free slot goes to the deepest nested run,
// since other runs wait for that one. Otherwise it goes to the identity that has the fewest runs in progress, and never
// to a caller that is behind with its reading.
type Queue struct {
	config QueueConfig

	mu         sync.Mutex
	common     int // the common slots taken
	starting   int
	reserved   map[int]bool       // the depths whose own slot is taken
	nested     map[int]*list.List // of *waiter by depth, oldest first
	running    map[string]int     // by identity
	byIdentity map[string]*list.List
	waiting    int   // in byIdentity
	bytes      int64 // of their requests
	maxBytes   int64
	arrivals   uint64
}

// A Caller is who asks for a slot.
type Caller struct {
	Identity string
	Depth    int

	// Bytes is what its request holds while it waits.
	Bytes int64

	// IsBehind may be nil. It is called under the queue's lock.
	IsBehind func() bool
}

func (c *Caller) isBehind() bool { return c.IsBehind != nil && c.IsBehind() }

type waiter struct {
	Caller
	arrival uint64
	element *list.Element // nil once it has its verdict
	slot    *Slot
	verdict chan error
}

// A Slot is the right to have a run in progress.
type Slot struct {
	queue    *Queue
	identity string
	depth    int // zero for a common slot, else the depth that it is kept for
	starting bool
}

// NewQueue returns an empty queue.
func NewQueue(config QueueConfig) *Queue {
	return &Queue{
		config: config, reserved: map[int]bool{}, nested: map[int]*list.List{},
		running: map[string]int{}, byIdentity: map[string]*list.List{},
	}
}

// LimitBytes bounds the requests that wait.
func (q *Queue) LimitBytes(most int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.maxBytes = most
}

// Enter returns a slot, which must be left. Its error is a fault, or ctx's.
func (q *Queue) Enter(ctx context.Context, caller Caller) (*Slot, error) {
	slot, w := q.join(caller)
	if slot != nil {
		return slot, nil
	}
	patience := time.NewTimer(q.config.Timeout)
	defer patience.Stop()
	select {
	case err := <-w.verdict:
		return w.slot, err
	case <-ctx.Done():
		q.withdraw(w, ctx.Err())
	case <-q.config.Closing:
		q.withdraw(w, q.config.ErrClosed())
	case <-patience.C:
		q.withdraw(w, q.ErrTimeout())
	}
	err := <-w.verdict
	return w.slot, err
}

// ErrTimeout is the fault of a run that has waited too long to begin.
func (q *Queue) ErrTimeout() error {
	return fault.New(codemode.FaultQueueOverflow, "no worker came free within %v", q.config.Timeout)
}

// join takes a slot, or else a place in the queue.
func (q *Queue) join(caller Caller) (*Slot, *waiter) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if caller.Depth == 0 && q.waiting == 0 && q.mayBegin() && !caller.isBehind() {
		return q.take(caller, 0), nil
	}
	q.arrivals++
	w := &waiter{Caller: caller, arrival: q.arrivals, verdict: make(chan error, 1)}
	if caller.Depth > 0 {
		w.element = listOf(q.nested, caller.Depth).PushBack(w)
	} else {
		w.element = listOf(q.byIdentity, caller.Identity).PushBack(w)
		q.waiting++
		q.bytes += caller.Bytes
	}
	q.assign()
	q.shed(w)
	return nil, w
}

func listOf[Key comparable](lists map[Key]*list.List, key Key) *list.List {
	if lists[key] == nil {
		lists[key] = list.New()
	}
	return lists[key]
}

func (q *Queue) hasRoom() bool { return q.config.HasRoom == nil || q.config.HasRoom() }

func (q *Queue) mayBegin() bool {
	return q.common < q.config.Slots && (q.config.Starting == 0 || q.starting < q.config.Starting) && q.hasRoom()
}

func (q *Queue) take(caller Caller, depth int) *Slot {
	if depth == 0 {
		q.common++
	} else {
		q.reserved[depth] = true
	}
	q.running[caller.Identity]++
	q.starting++
	return &Slot{queue: q, identity: caller.Identity, depth: depth, starting: true}
}

// assign gives out the free slots.
func (q *Queue) assign() {
	for {
		w, depth := q.nextNested()
		if w == nil && q.waiting > 0 && q.mayBegin() {
			w = q.nextByIdentity()
		}
		if w == nil {
			return
		}
		w.slot = q.take(w.Caller, depth)
		q.decide(w, nil)
	}
}

// nextNested returns the deepest run for which there is a slot, and which slot that is.
func (q *Queue) nextNested() (next *waiter, slotDepth int) {
	commonFree := q.common < q.config.Slots
	for depth, waiters := range q.nested {
		if (commonFree || !q.reserved[depth]) && (next == nil || depth > next.Depth) {
			next = waiters.Front().Value.(*waiter)
		}
	}
	if next != nil && !commonFree {
		return next, next.Depth
	}
	return next, 0
}

func (q *Queue) nextByIdentity() (next *waiter) {
	for identity, waiters := range q.byIdentity {
		element := waiters.Front()
		for element != nil && element.Value.(*waiter).isBehind() {
			element = element.Next()
		}
		if element == nil {
			continue
		}
		w := element.Value.(*waiter)
		if next == nil {
			next = w
			continue
		}
		fewer := q.running[next.Identity] - q.running[identity]
		if fewer > 0 || fewer == 0 && w.arrival < next.arrival {
			next = w
		}
	}
	return next
}

// shed turns callers away until the queue is within its bounds again. Each depth has its own, so that new callers
// cannot fail runs in progress.
func (q *Queue) shed(newest *waiter) {
	overflow := func(waiting int) error {
		return fault.New(codemode.FaultQueueOverflow, "all workers are busy, and %d callers are waiting", waiting)
	}
	if newest.Depth > 0 {
		if newest.element != nil && q.nested[newest.Depth].Len() > q.config.Size {
			q.decide(newest, overflow(q.config.Size))
		}
		return
	}
	allowed := q.config.Size
	if q.config.Starting > 0 && q.hasRoom() { // those for whom a slot is free only wait for others to have started
		allowed += q.config.Slots - q.common
	}
	if q.waiting > allowed {
		q.decide(q.leastDeserving(), overflow(q.waiting-1))
	}
	for q.maxBytes > 0 && q.bytes > q.maxBytes {
		q.decide(q.leastDeserving(), fault.New(codemode.FaultQueueOverflow, "all workers are busy, and over %s of requests are waiting", size.Format(q.maxBytes)))
	}
}

// leastDeserving picks who must leave a full queue: the newest of a caller that does not read, or else the newest of
// the identity with the most in it.
func (q *Queue) leastDeserving() (worst *waiter) {
	most := 0
	for _, waiters := range q.byIdentity {
		for element := waiters.Back(); element != nil; element = element.Prev() {
			if w := element.Value.(*waiter); w.isBehind() {
				return w
			}
		}
		newest := waiters.Back().Value.(*waiter)
		if waiters.Len() > most || waiters.Len() == most && newest.arrival > worst.arrival {
			worst, most = newest, waiters.Len()
		}
	}
	return worst
}

func (q *Queue) decide(w *waiter, verdict error) {
	if w.Depth > 0 {
		remove(q.nested, w.Depth, w.element)
	} else {
		remove(q.byIdentity, w.Identity, w.element)
		q.waiting--
		q.bytes -= w.Bytes
	}
	w.element = nil
	w.verdict <- verdict
}

func remove[Key comparable](lists map[Key]*list.List, key Key, element *list.Element) {
	lists[key].Remove(element)
	if lists[key].Len() == 0 {
		delete(lists, key)
	}
}

// withdraw does nothing if the waiter has had its verdict.
func (q *Queue) withdraw(w *waiter, cause error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if w.element != nil {
		q.decide(w, cause)
	}
}

// Started says that the slot's run has a worker.
func (s *Slot) Started() {
	q := s.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	s.stopStarting()
	q.assign()
}

func (s *Slot) stopStarting() {
	if s.starting {
		s.starting = false
		s.queue.starting--
	}
}

// Leave passes the slot on.
func (s *Slot) Leave() {
	q := s.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	s.stopStarting()
	if s.depth == 0 {
		q.common--
	} else {
		delete(q.reserved, s.depth)
	}
	q.running[s.identity]--
	if q.running[s.identity] == 0 {
		delete(q.running, s.identity)
	}
	q.assign()
}

// Reconsider is for when a caller has caught up with its reading, or memory has come free.
func (q *Queue) Reconsider() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.assign()
}

// Counts returns the number of runs that have a slot, and of those that wait for one.
func (q *Queue) Counts() (running, queued int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	queued = q.waiting
	for _, waiters := range q.nested {
		queued += waiters.Len()
	}
	return q.common + len(q.reserved), queued
}
