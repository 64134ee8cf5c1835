package daemon

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/codemode/codemode/internal/capacity"
)

const (
	// behindAt is the unread output at which a caller's further runs wait.
	behindAt = 4 << 20

	// stalledAfter is how long a caller may read nothing while the backlog is over its limit.
	stalledAfter = time.Second

	// chunk is how much is written at once. Each that goes out shows that the caller still reads.
	chunk = 256 << 10
)

var errSlowReader = errors.New("the caller does not read its output")

// A backlog bounds the output that waits for callers to read it.
type backlog struct {
	limit     int64
	budget    *capacity.Budget
	onCatchUp func() // called, without the lock, when a caller is no longer behind

	mu       sync.Mutex
	total    int64
	expected int64                 // the bytes of calls that wait to become output
	recheck  *time.Timer           // set while too much waits, and nobody has stalled yet
	accounts map[*account]struct{} // those with output that waits
}

// An account is one caller's part of the backlog.
type account struct {
	drop  func(cause error) // ends the connection, and does not block
	bytes atomic.Int64

	// The backlog's lock guards these.
	moved  time.Time // when the caller last read, or its output began to wait
	closed bool
}

func (a *account) isBehind() bool { return a.bytes.Load() > behindAt }

// charge counts output that now waits, and drops callers if there is too much.
func (b *backlog) charge(a *account, n int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if a.closed {
		return
	}
	if a.bytes.Load() == 0 {
		a.moved = time.Now()
		b.accounts[a] = struct{}{}
	}
	a.bytes.Add(int64(n))
	b.add(int64(n))
	b.trimLocked()
}

// expect counts the arguments of calls that wait behind the caller's output, or with a negative n uncounts them. They
// can cost a caller that has stalled its connection, but never one that reads: the pool slows that one's guest.
func (b *backlog) expect(n int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.expected += int64(n)
	b.trimLocked()
}

func (b *backlog) add(n int64) {
	b.total += n
	b.budget.Charge(capacity.Output, n)
}

func (b *backlog) trimLocked() {
	for b.total > 0 && b.total+b.expected > b.limit {
		worst := b.nextToDropLocked()
		if worst == nil {
			b.recheckLaterLocked()
			return
		}
		b.closeLocked(worst)
		worst.drop(errSlowReader)
	}
}

// recheckLaterLocked is for a caller that stalls after its last output has been charged.
func (b *backlog) recheckLaterLocked() {
	if b.recheck != nil {
		return
	}
	b.recheck = time.AfterFunc(stalledAfter, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.recheck = nil
		b.trimLocked()
	})
}

// nextToDropLocked returns the account with the most output among those that have stalled, or nil. Past four times the
// limit, those that still read count too.
func (b *backlog) nextToDropLocked() *account {
	farOver := b.total/4 > b.limit
	var worst *account
	for a := range b.accounts {
		if !farOver && time.Since(a.moved) <= stalledAfter {
			continue
		}
		if worst == nil || a.bytes.Load() > worst.bytes.Load() {
			worst = a
		}
	}
	return worst
}

// refund uncounts output that no longer waits.
func (b *backlog) refund(a *account, n int) {
	b.mu.Lock()
	wasBehind := a.isBehind()
	if !a.closed {
		b.add(-int64(n))
		left := a.bytes.Add(-int64(n))
		if left == 0 {
			delete(b.accounts, a)
		}
	}
	caughtUp := wasBehind && !a.isBehind()
	b.mu.Unlock()
	if caughtUp {
		b.onCatchUp()
	}
}

// moved notes that the caller has read something.
func (b *backlog) moved(a *account) {
	b.mu.Lock()
	defer b.mu.Unlock()
	a.moved = time.Now()
}

func (b *backlog) close(a *account) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closeLocked(a)
}

func (b *backlog) closeLocked(a *account) {
	b.add(-a.bytes.Swap(0))
	a.closed = true
	delete(b.accounts, a)
}

func (b *backlog) size() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.total
}
