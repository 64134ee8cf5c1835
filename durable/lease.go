package durable

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/runstore"
)

// leaseTTL is how long a run stays with a process that has stopped renewing its lease. Tests shorten it.
var leaseTTL = 10 * time.Second

// forever is the lease of a run in memory, which no other process can take.
const forever = 100 * 365 * 24 * time.Hour

// A lease is this process's hold on a run. What fences it is the store: once another has taken the run, no change of
// this process is accepted, and so no write is sent. Reads store nothing, and go by the time alone.
type lease struct {
	owner, seq int64

	// until is when the lease may run out, at the earliest. It is nil before the lease is taken.
	until atomic.Pointer[time.Time]
}

// holds reports whether nobody can have taken the run over. It asks both clocks, since the monotonic one stands still
// while the machine sleeps, and the other can be set back.
func (l *lease) holds() bool {
	until, now := l.until.Load(), time.Now()
	return until != nil && now.Before(*until) && now.Round(0).Before(until.Round(0))
}

// extend notes that a request which was sent at that time has taken or renewed the lease.
func (l *lease) extend(sent time.Time, ttl time.Duration) {
	until := sent.Add(ttl - ttl/10) // the store's clock may run a little faster
	l.until.Store(&until)
}

// leases are those that an executor renews.
type leases struct {
	ttl  time.Duration
	mu   sync.Mutex
	held map[*lease]bool
}

func (ls *leases) add(l *lease) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.held == nil {
		ls.held = map[*lease]bool{}
	}
	ls.held[l] = true
}

func (ls *leases) drop(l *lease) {
	if l.until.Load() == nil {
		return
	}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	delete(ls.held, l)
}

// due returns the leases that no recent change has renewed, by the Seq of their runs.
func (ls *leases) due() map[int64]*lease {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	due := map[int64]*lease{}
	for l := range ls.held {
		other := due[l.seq] // a run whose lease ran out may have been taken again by this process
		isLatest := other == nil || other.until.Load().Before(*l.until.Load())
		if isLatest && time.Until(*l.until.Load()) < ls.ttl*2/3 {
			due[l.seq] = l
		}
	}
	return due
}

func (e *Executor) renewLeases() {
	ticker := time.NewTicker(e.leases.ttl / 8)
	defer ticker.Stop()
	for {
		select {
		case <-e.closing.Done():
			return
		case <-ticker.C:
			e.report(e.renew(e.leases.due()))
		}
	}
}

func (e *Executor) renew(due map[int64]*lease) error {
	if len(due) == 0 {
		return nil
	}
	held := make([]runstore.Lease, 0, len(due))
	for seq, l := range due {
		held = append(held, runstore.Lease{Seq: seq, Owner: l.owner})
	}
	sent := time.Now()
	renewed, err := e.store.Renew(e.closing, held, e.leases.ttl)
	for _, seq := range renewed {
		due[seq].extend(sent, e.leases.ttl)
	}
	return err
}

// putLeased stores a change of a run, with which it takes or renews the lease, and other changes with it.
func (e *Executor) putLeased(ctx context.Context, l *lease, change runstore.Change, others ...runstore.Change) error {
	if l.owner == 0 {
		l.owner = rand.Int64() | 1
	}
	change.Owner, change.TTL = l.owner, e.leases.ttl
	sent := time.Now()
	// A caller that gives up must not leave it unknown whether the lease was taken.
	if err := e.put(context.WithoutCancel(ctx), append([]runstore.Change{change}, others...)); err != nil {
		return err
	}
	l.extend(sent, e.leases.ttl)
	if l.seq == 0 {
		l.seq = change.Record.Seq
		e.leases.add(l)
	}
	return nil
}

// putFenced stores changes, the first of which is of a run that this process believes it has.
func (e *Executor) putFenced(changes ...runstore.Change) error {
	return fenced(changes[0].Record.Name, e.put(context.Background(), changes))
}

// fenced turns a conflict into the fault of a run that has been taken over.
func fenced(id string, err error) error {
	if errors.Is(err, runstore.ErrConflict) {
		return fault.New(codemode.FaultRunInProgress, "this process lost its lease on run %q, and another may have taken it over", id)
	}
	return err
}
