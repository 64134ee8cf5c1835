package capacity

import (
	"sync"
	"sync/atomic"
)

// A Use is what memory is held for.
type Use int

// The uses of memory.
const (
	Computing Use = iota // the worst case of each guest that may grow now
	Workers              // the processes, at their size when new
	Runs                 // runs in progress: their requests and goroutines, and their guests while parked
	Kept                 // parked guests that have no run: retained executions and sessions
	Journals             // those that are kept in memory
	Arguments            // of calls in flight
	Replies              // replies and bodies on their way to a guest
	Output               // results and calls that a daemon's callers have yet to read
	uses
)

var useNames = [uses]string{"computing", "workers", "runs", "kept", "journals", "arguments", "replies", "output"}

const (
	// Baseline is what the caller's process is taken to hold with no run.
	Baseline = 32 << 20

	// WorkerSize is about the most that a new worker holds for itself. Its code is shared with the others.
	WorkerSize = 16 << 20
)

// OnHeap returns what bytes cost on Go's heap, where as much garbage again may wait for the collector.
func OnHeap(bytes int) int64 { return 2 * int64(bytes) }

// A Budget counts the memory of a pool's process and its workers against one limit.
//
// Only a guest that computes can grow, so only those have their worst case set aside, by [Budget.Reserve]. A parked
// guest counts at its real size. Three rules keep that from deadlocking:
//
//   - New runs begin only while they leave room for one guest to compute.
//   - A parked guest's own size counts toward its reservation, so the last one that computed can always go on.
//   - Large transfers have a part of the budget to themselves, and one may always be in flight: see [Share].
type Budget struct {
	limit int64
	held  [uses]atomic.Int64 // changed only under the lock

	// OnFree, if not nil, is called without the lock once memory has come free. Set it before any other use.
	OnFree func()

	// IsCrowded keeps large transfers to their floors, since what seems free is about to be set aside again.
	IsCrowded atomic.Bool

	mu        sync.Mutex
	transfers []*transfer // those that wait for room, oldest first
	large     [uses]int   // those in flight that are not small
	turns     uint64      // how many of those there have been
}

// NewBudget returns a budget of that many bytes.
func NewBudget(limit int64) *Budget { return &Budget{limit: limit} }

// Limit returns the budget's size.
func (b *Budget) Limit() int64 { return b.limit }

// Held returns the bytes that count for a use.
func (b *Budget) Held(use Use) int64 { return b.held[use].Load() }

// Used returns the bytes that count in all.
func (b *Budget) Used() int64 {
	total := int64(Baseline)
	for use := range uses {
		total += b.Held(use)
	}
	return total
}

// ByUse returns the parts of Used, under the names that metrics have for them.
func (b *Budget) ByUse() map[string]uint64 {
	parts := map[string]uint64{"baseline": Baseline}
	for use := range uses {
		parts[useNames[use]] = uint64(max(b.Held(use), 0))
	}
	return parts
}

// floor is the part that is kept for arguments, and again for replies.
func (b *Budget) floor() int64 { return b.limit / 16 }

// committed is Used, with the transfers at no less than their floors.
func (b *Budget) committed() int64 {
	return b.Used() + max(b.floor()-b.Held(Arguments), 0) + max(b.floor()-b.Held(Replies), 0)
}

// Reservation returns what is set aside for a guest that may grow by that much. It is less only in a budget that is too
// small for one such guest, which then computes alone.
func (b *Budget) Reservation(growth int64) int64 {
	return min(growth, b.limit-Baseline-WorkerSize-4*b.floor())
}

// Charge counts bytes that are held already, or with a negative n uncounts them without waking anybody.
func (b *Budget) Charge(use Use, n int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.held[use].Add(n)
}

// Release uncounts bytes, and lets those go on who waited for room. The caller may hold no lock that OnFree takes.
func (b *Budget) Release(use Use, n int64) {
	if n == 0 {
		return
	}
	b.mu.Lock()
	b.held[use].Add(-n)
	b.admitTransfers()
	b.mu.Unlock()
	if b.OnFree != nil {
		b.OnFree()
	}
}

// Fits reports whether n more bytes could be set aside for computing.
func (b *Budget) Fits(n int64) bool {
	over := b.committed() + n - b.limit
	if b.Held(Computing) == 0 { // these go away only once some guest computes
		over -= max(b.Held(Arguments)-b.floor(), 0) + max(b.Held(Replies)-b.floor(), 0) + b.Held(Output) + b.Held(Journals)
	}
	return over <= 0
}

// RoomForRuns returns how many more bytes runs in progress may take, and still leave room for one guest with that
// reservation to compute, and a little for the others to grow. What is merely kept does not count, since it gives way.
func (b *Budget) RoomForRuns(reservation int64) int64 {
	return b.limit - Baseline - WorkerSize - 3*b.floor() - reservation - b.Held(Runs)
}
