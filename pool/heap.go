package pool

import (
	"sync"

	"github.com/codemode/codemode/internal/workerproto"
)

// A sharedHeap gives all of a pool's QuickJS workers one address and one base, so that a run can move between them.
// The zero value is ready to use.
type sharedHeap struct {
	// first is held by a worker from its setup to its greeting, until one has greeted. The others wait for its base,
	// which takes less time than preparing their own beside it. It comes before mu.
	first sync.Mutex

	mu      sync.Mutex
	heap    workerproto.Heap
	greeted bool
}

// A heapOffer is one worker's part in a sharedHeap.
type heapOffer struct {
	shared  *sharedHeap
	heap    workerproto.Heap
	isFirst bool
}

// offer returns what to send a worker that is starting. The caller must call release once the worker has gone.
func (s *sharedHeap) offer(engine Engine) heapOffer {
	if engine != QuickJS {
		return heapOffer{shared: s}
	}
	s.first.Lock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.heap.Arena == 0 {
		s.heap.Arena = workerproto.RandomArena()
	}
	if s.greeted {
		s.first.Unlock()
	}
	return heapOffer{shared: s, heap: s.heap, isFirst: !s.greeted}
}

// accept takes what follows the worker's Hello. It returns why the worker cannot move runs, or "" if it can.
func (o *heapOffer) accept(body []byte) (cannotMove string) {
	defer o.release()
	s := o.shared
	s.mu.Lock()
	defer s.mu.Unlock()
	s.greeted = true

	var answer workerproto.Heap
	switch {
	case workerproto.Decode(body, &answer) != nil:
		return "the worker did not say whether it can"
	case answer.CannotMove != "":
		return answer.CannotMove
	case o.heap.Base != "":
		return ""
	case s.heap.Base != "" || answer.Base == "":
		return "the worker does not have the pool's base"
	}
	s.heap.Base = answer.Base
	return ""
}

// release lets the next worker start. It may be called again.
func (o *heapOffer) release() {
	if o.isFirst {
		o.isFirst = false
		o.shared.first.Unlock()
	}
}
