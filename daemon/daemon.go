// Package daemon serves a pool to callers in any language, who keep their tools and send only code. It is what
// `codemode serve` runs. docs/protocol.md has the protocol, and docs/daemon.md how to operate it.
package daemon

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/pool"
)

// A Daemon is a pool and the ways in to it. Its methods may be called from many goroutines at once.
type Daemon struct {
	config   Config
	pool     *pool.Pool
	executor *durable.Executor // the pool, keeping its runs
	backlog  *backlog
	owners   *owners
	observer *observer
	unready  atomic.Bool
	probing  sync.Mutex // held by the probe of readiness that asks for a worker

	mu       sync.Mutex
	callers  map[*caller]struct{}
	refusing bool
	emptied  chan struct{} // closed once it is refusing and has no caller left
	servers  []*http.Server
}

// A caller is one WebSocket, stream or POST.
type caller struct {
	identity   string
	account    account
	connection *connection // nil for a POST
}

// New starts a pool and its first worker, so that a daemon that could serve nobody fails here. The daemon must
// be closed. The error is a *[codemode.Fault].
func New(config Config) (*Daemon, error) {
	config, err := config.settled()
	if err != nil {
		return nil, err
	}
	d := &Daemon{config: config, callers: map[*caller]struct{}{}, emptied: make(chan struct{})}
	d.observer = newObserver(&d.config)
	config.Pool.OnWorkerExit, config.Pool.TracerProvider = d.observer.workerExited, config.TracerProvider
	d.pool, err = pool.New(config.Pool)
	if err != nil {
		return nil, err
	}
	d.config.Pool.Engine = pool.Engine(d.pool.Runner().Engine())
	worker, err := d.pool.Describe(context.Background())
	if err != nil {
		_ = d.pool.Close()
		return nil, err
	}
	for _, layer := range worker.Layers {
		if !layer.InForce {
			config.Logger.Warn("a layer of confinement is not in force", "layer", layer.Name, "reason", layer.Reason)
		}
	}
	d.executor, err = durable.New(d.pool, config.Durable)
	if err != nil {
		_ = d.pool.Close()
		return nil, err
	}
	queue, budget := d.pool.Runner().Queue(), d.pool.Runner().Budget()
	queue.LimitBytes(config.MaxBacklog)
	d.backlog = &backlog{limit: config.MaxBacklog, budget: budget, accounts: map[*account]struct{}{}, onCatchUp: queue.Reconsider}
	d.owners = &owners{timeout: config.Pool.RetainTimeout, executions: map[string]*owner{}}
	return d, nil
}

func errDraining() *codemode.Fault {
	return fault.New(codemode.FaultUnavailable, "the daemon is draining")
}

func (d *Daemon) isRefusing() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.refusing
}

// join counts a caller in, so that a drain waits for it.
func (d *Daemon) join(c *caller) *codemode.Fault {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.refusing:
		d.observer.rejected.Increment(rejectedDraining)
		return errDraining()
	case len(d.callers) >= d.config.MaxConnections:
		d.observer.rejected.Increment(rejectedConnections)
		return fault.New(codemode.FaultQueueOverflow, "the daemon has its limit of %d connections", d.config.MaxConnections)
	}
	d.callers[c] = struct{}{}
	return nil
}

func (d *Daemon) leave(c *caller) {
	d.backlog.close(&c.account)
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.callers, c)
	if d.refusing && len(d.callers) == 0 {
		close(d.emptied)
	}
}

// Drain stops the daemon without losing a run. It fails readiness at once, and serves on for delay, so that a load
// balancer can notice. Then it refuses new runs with a retryable UNAVAILABLE, waits for those in progress, and closes.
//
// If ctx ends first, the runs that are left end with UNAVAILABLE, and Drain returns ctx's error.
func (d *Daemon) Drain(ctx context.Context, delay time.Duration) error {
	defer d.Close()
	d.unready.Store(true)
	d.config.Logger.Info("draining", "delayMs", delay.Milliseconds())
	select {
	case <-time.After(delay):
	case <-d.emptied:
	case <-ctx.Done():
	}
	d.refuse()
	select {
	case <-d.emptied:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (d *Daemon) refuse() {
	d.unready.Store(true)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.refusing {
		return
	}
	d.refusing = true
	if len(d.callers) == 0 {
		close(d.emptied)
	}
	for c := range d.callers {
		if c.connection != nil {
			c.connection.drain()
		}
	}
}

// Close ends the runs in progress with UNAVAILABLE, gives callers a second to hear of it, and closes the listeners and
// the pool. It may be called more than once.
func (d *Daemon) Close() error {
	d.refuse()
	err := d.executor.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	select {
	case <-d.emptied:
	case <-ctx.Done():
	}
	d.mu.Lock()
	servers := d.servers
	d.servers = nil
	for c := range d.callers {
		c.account.drop(errDraining())
	}
	d.mu.Unlock()
	for _, server := range servers {
		if server.Shutdown(ctx) != nil {
			err = errors.Join(err, server.Close())
		}
	}
	return err
}
