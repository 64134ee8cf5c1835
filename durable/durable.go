// Package durable lets runs outlive their isolate, and with a store their process. It wraps a pool, and keeps a journal
// of each run, so that the run can pause for approval, be resumed or mended without repeating a write, and form a
// session with other runs.
//
// Without a store it keeps paused runs, failed runs that wrote, and sessions in bounded memory. With one, from package
// store/sqlite or store/postgres, it records every run, and any process on that store can resume it.
//
// No lock of this package is taken while another is held, but for a session's turn, which is taken first.
package durable

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/runstore"
)

// A Store keeps runs and sessions. Packages store/sqlite and store/postgres open one, and its Close closes it. Its
// other methods are not for use outside this module.
type Store = runstore.Store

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
	pool     codemode.Executor
	engine   string
	memory   *journal.Memory // the pool's budget, which counts what is held here too
	config   Config
	store    runstore.Store
	inMemory bool

	leases   leases
	sessions sessions

	// unstored is the bytes of the journals that are held only by their runs.
	unstored atomic.Int64

	// closing is cancelled by Close, under mu, so that nothing is added to busy once Close waits for it.
	mu         sync.RWMutex
	closing    context.Context
	beginClose context.CancelFunc
	busy       sync.WaitGroup
}

var _ codemode.Resumer = (*Executor)(nil)

// New returns an Executor that runs programs on executor, which must be a pool or pass its requests on to one in this
// process. Its error is a *[codemode.Fault].
func New(executor codemode.Executor, config Config) (*Executor, error) {
	if config.MaxAge < 0 || config.MaxSize < 0 || config.MaxJournal < 0 {
		return nil, fault.Invalid("MaxAge, MaxSize and MaxJournal may not be negative")
	}
	var memory *journal.Memory
	if executor != nil {
		memory = journal.MemoryOf(executor)
	}
	if memory == nil {
		return nil, fault.Invalid("durable.New needs a pool, and %T cannot record a run; a client of a daemon can resume runs as it is", executor)
	}
	e := &Executor{pool: executor, engine: engineOf(executor), memory: memory, config: config, store: config.Store}
	e.closing, e.beginClose = context.WithCancel(context.Background())
	e.config.MaxJournal = cmp.Or(config.MaxJournal, defaultMaxJournal)
	e.sessions.pool = executor
	e.leases.ttl = leaseTTL
	if config.Store == nil {
		e.config.MaxSize = cmp.Or(config.MaxSize, min(defaultMemorySize, memory.Budget/budgetShare))
		e.store, e.inMemory = runstore.NewMemory(e.config.MaxSize, memory.Count), true
		e.leases.ttl = forever
	} else {
		e.busy.Go(e.renewLeases)
	}
	if config.MaxAge > 0 || config.MaxSize > 0 && !e.inMemory {
		e.prune(firstPruneTimeout) // now, since a command may end before the first interval does
		e.busy.Go(e.pruneRegularly)
	}
	return e, nil
}

// engineOf asks a pool for its engine. Even a run that is cancelled from the start says that.
func engineOf(pool codemode.Executor) string {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	result, _ := pool.Execute(ctx, codemode.Request{})
	return result.Stats.Engine
}

// Store returns where the runs are kept: the Store of the Config, or the one in memory.
func (e *Executor) Store() Store { return e.store }

// Packages returns the npm packages that the pool lets programs import.
func (e *Executor) Packages() []string {
	if pool, ok := e.pool.(interface{ Packages() []string }); ok {
		return pool.Packages()
	}
	return nil
}

// Invoke calls a retained function. An invocation is not journalled, so it cannot pause. See [codemode.Executor].
func (e *Executor) Invoke(ctx context.Context, invocation codemode.Invocation) (codemode.Result, error) {
	return e.pool.Invoke(ctx, invocation)
}

// Release ends a retained execution. See [codemode.Executor].
func (e *Executor) Release(ctx context.Context, execution string) error {
	return e.pool.Release(ctx, execution)
}

// Close closes the pool, and returns once the runs that this ended are stored. They can be resumed. It leaves the Store
// open, and may be called more than once.
func (e *Executor) Close() error {
	e.mu.Lock()
	e.beginClose()
	e.mu.Unlock()
	err := e.pool.Close()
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

func errClosed() error { return fault.New(codemode.FaultClosed, "the executor is closed") }

// emptyResult is the result that goes with an error when nothing has run.
func (e *Executor) emptyResult() codemode.Result {
	return codemode.Result{Logs: []codemode.Log{}, Stats: codemode.Stats{Engine: e.engine}}
}

func (e *Executor) report(err error) {
	if err != nil && e.config.OnError != nil && e.closing.Err() == nil {
		e.config.OnError(err)
	}
}
