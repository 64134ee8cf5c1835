// Package durable lets runs outlive their isolate, and with a store their process. It wraps a pool, and keeps a journal
// of each run, so that the run can pause for approval, be resumed or mended without repeating a write, and form a
// session with other runs.
//
// Without a store it keeps paused runs, failed runs that wrote, and sessions in bounded memory. With one, from package
// store/sqlite or store/postgres, it records every run, and any process on that store can resume it.
//
// No lock of this package is taken while another is held, but for these, in this order: a session's, an attempt's vetting,
// and an answer's storing.
package durable

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/capacity"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/runner"
	"github.com/codemode/codemode/internal/runstore"
)

// A Store keeps runs and sessions. Packages store/sqlite and store/postgres open one, and no other kind is accepted.
type Store interface {
	// Close closes the database.
	Close() error
}

const (
	defaultMemorySize = 128 << 20
	budgetShare       = 12 // memory takes at most one part in so many of the pool's budget, by default
	defaultMaxJournal = 256 << 20
)

// Config sets up an [Executor]. Its zero value keeps runs in memory.
type Config struct {
	// Store, if not nil, records every run. The caller closes it, after the Executor.
	Store Store

	// MaxAge is how long a run is kept after its last change, and a session after its last run. Zero sets no bound.
	MaxAge time.Duration

	// MaxSize is the bytes of journals and results that are kept. Past it the oldest runs are dropped, and then the
	// oldest sessions expire. Zero means no bound in a Store. In memory it means 128 MiB, or a twelfth of the pool's
	// memory budget if that is less.
	//
	// Neither bound drops a paused run. So a Store can stay over MaxSize, and memory can be full. Without a Store,
	// the journals of the runs in progress may take half as much again.
	MaxSize int64

	// MaxJournal is the bytes of one run's journal, 256 MiB if it is zero. A run that outgrows it fails with
	// [codemode.KindPayload]. Without a Store, a run with no RunID, Session or RetryOf goes on without its journal,
	// and then can neither pause nor be mended.
	MaxJournal int64

	// OnError, if not nil, gets the errors of work that no caller waits for: renewing leases, and retention.
	OnError func(error)
}

// An Executor is a [codemode.Resumer]. Runs and sessions belong to the [codemode.Identity] of their context.
type Executor struct {
	*keeper
	host runner.Host
}

// A keeper is what all the Executors of one call of New share.
type keeper struct {
	pool     runner.Runner
	config   Config
	store    runstore.Store
	inMemory bool
	leases   leases
	sessions *sessions
	paused   *pausedRuns
	watches  watches
	reading  *semaphore.Weighted // of the journals that resumes hold

	// unstored is the bytes of the journals that are held only by their runs.
	unstored atomic.Int64

	// closing is cancelled by Close, under mu, so that nothing is added to busy once Close waits for it.
	mu         sync.RWMutex
	closing    context.Context
	beginClose context.CancelFunc
	busy       sync.WaitGroup
}

var _ codemode.Resumer = (*Executor)(nil)

// New returns an Executor that runs programs on executor, which must be a pool. Its error is a *[codemode.Fault].
func New(executor codemode.Executor, config Config) (*Executor, error) {
	if config.MaxAge < 0 || config.MaxSize < 0 || config.MaxJournal < 0 {
		return nil, fault.Invalid("MaxAge, MaxSize and MaxJournal may not be negative")
	}
	pool := runner.Of(executor)
	if pool == nil {
		return nil, fault.Invalid("durable.New needs a pool, and %T cannot record a run: wrap what durable.New returns, and not its pool. "+
			"A client of a daemon can resume runs as it is", executor)
	}
	store, isOurs := config.Store.(runstore.Store)
	if config.Store != nil && !isOurs {
		return nil, fault.Invalid("a %T is not a store: open one with package store/sqlite or store/postgres", config.Store)
	}
	e := &Executor{keeper: &keeper{pool: pool, config: config, sessions: &sessions{pool: executor}, paused: newPausedRuns(executor)}}
	e.reading = semaphore.NewWeighted(pool.Budget().Limit() / readingShare)
	e.closing, e.beginClose = context.WithCancel(context.Background())
	e.config.MaxJournal = cmp.Or(config.MaxJournal, defaultMaxJournal)
	if config.Store == nil {
		e.keepInMemory()
	} else {
		e.store, e.leases.ttl = store, leaseTTL
		e.busy.Go(e.renewLeases)
	}
	if config.MaxAge > 0 || config.MaxSize > 0 && !e.inMemory {
		e.prune(firstPruneTimeout) // now, since a command may end before the first interval does
		e.busy.Go(e.pruneRegularly)
	}
	return e, nil
}

// keepInMemory makes a store that counts against the pool's budget. A toolkit's executor is never closed, since that would
// close its pool. So the memory is also given back once nothing refers to the executor.
func (k *keeper) keepInMemory() {
	budget := k.pool.Budget()
	k.config.MaxSize = cmp.Or(k.config.MaxSize, min(defaultMemorySize, budget.Limit()/budgetShare))
	store := runstore.NewMemory(k.config.MaxSize, func(growth int64) { budget.Charge(capacity.Journals, growth) })
	k.store, k.inMemory, k.leases.ttl = store, true, forever
	runtime.AddCleanup(k, func(open *sessions) {
		open.forgetAll()
		size, _ := store.Size(context.Background()) // memory cannot fail
		budget.Release(capacity.Journals, size)
	}, k.sessions)
}

// For returns the same executor, for the runs that a server asks for. It is not for use outside this module.
func (e *Executor) For(host runner.Host) *Executor { return &Executor{e.keeper, host} }

// Relaying returns the same executor, with those fields of its [runner.Host] set. It is not for use outside this module.
func (e *Executor) Relaying(onStart func(runID string), onAnswer func(settle func(delivered bool)), waitsAreFree bool) *Executor {
	host := e.host
	host.OnStart, host.OnAnswer, host.WaitsAreFree = onStart, onAnswer, waitsAreFree
	return e.For(host)
}

// Store returns where the runs are kept: the Store of the Config, or the one in memory. It is not for use outside this
// module.
func (e *Executor) Store() runstore.Store { return e.store }

// totals returns where the totals of rules are kept. In memory the pool keeps them, so that no run's journal can crowd them out.
func (e *Executor) totals() runstore.Store {
	if e.inMemory {
		return nil
	}
	return e.store
}

// Packages returns the npm packages that the pool lets programs import.
func (e *Executor) Packages() []string { return e.pool.Packages() }

// Invoke calls a retained function. An invocation is not journalled, so it cannot pause. See [codemode.Executor].
func (e *Executor) Invoke(ctx context.Context, invocation codemode.Invocation) (codemode.Result, error) {
	return e.pool.Invoke(ctx, invocation, e.host)
}

// Release ends a retained execution. See [codemode.Executor].
func (e *Executor) Release(ctx context.Context, execution string) error {
	return e.pool.Executor().Release(ctx, execution)
}

// Close closes the pool, and returns once the runs that this ended are stored. They can be resumed. It leaves the Store
// open, and may be called more than once.
func (e *Executor) Close() error {
	e.mu.Lock()
	e.beginClose()
	e.mu.Unlock()
	err := e.pool.Executor().Close()
	e.busy.Wait()
	e.sessions.forgetAll()
	return err
}

// enter counts a caller in busy, unless the executor is closed or the caller has given up.
func (e *Executor) enter(ctx context.Context) error {
	e.mu.RLock()
	defer e.mu.RUnlock()
	if e.closing.Err() != nil {
		return errClosed()
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	e.busy.Add(1)
	return nil
}

func (e *Executor) announce(runID string) {
	if e.host.OnStart != nil {
		e.host.OnStart(runID)
	}
}

func errClosed() error { return fault.New(codemode.FaultClosed, "the executor is closed") }

// emptyResult is the result that goes with an error when nothing has run.
func (e *Executor) emptyResult() codemode.Result {
	return codemode.Result{Logs: []codemode.Log{}, Stats: codemode.Stats{Engine: e.pool.Engine()}}
}

func (e *Executor) report(err error) {
	if err != nil && e.config.OnError != nil && e.closing.Err() == nil {
		e.config.OnError(err)
	}
}
