package durable

import (
	"context"
	"sync"

	"github.com/codemode/codemode/internal/capacity"
)

// A resume holds its whole journal until the replay has caught up. So the large ones take turns.
const (
	// smallJournal is the most bytes that never wait.
	smallJournal = 1 << 20

	// readingCost is how many times its size a journal takes: as read, as decoded, and as garbage.
	readingCost = 3

	// readingShare is the part of the memory budget, one in so many, that they may take together. One may always be read.
	readingShare = 4
)

// awaitRoomToRead waits until a journal of that size fits. done may be called more than once.
func (e *Executor) awaitRoomToRead(ctx context.Context, size int64) (done func(), err error) {
	if size <= smallJournal || e.inMemory {
		return func() {}, nil
	}
	budget := e.pool.Budget()
	weight := min(readingCost*size, budget.Limit()/readingShare)
	if err := e.reading.Acquire(ctx, weight); err != nil {
		return nil, err
	}
	budget.Charge(capacity.Journals, size)
	return sync.OnceFunc(func() {
		e.reading.Release(weight)
		go budget.Release(capacity.Journals, size) // the caller may hold a run's lock
	}), nil
}
