package durable

import (
	"context"
	"errors"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/runstore"
)

const (
	// firstPruneTimeout bounds how long New prunes. A larger backlog is left to the background.
	firstPruneTimeout = 2 * time.Second

	pruneInterval = 30 * time.Second
)

func (e *Executor) pruneRegularly() {
	interval := pruneInterval
	if e.config.MaxAge > 0 {
		interval = min(interval, max(e.config.MaxAge/4, 10*time.Millisecond))
	}
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-e.closing.Done():
			return
		case <-ticker.C:
			e.prune(forever)
		}
	}
}

func (e *Executor) prune(timeout time.Duration) {
	ctx, cancel := context.WithTimeout(e.closing, timeout)
	defer cancel()
	err := runstore.Prune(ctx, e.store, runstore.Retention{MaxAge: e.config.MaxAge, MaxSize: e.config.MaxSize})
	if ctx.Err() == nil && !errors.Is(err, runstore.ErrConflict) {
		e.report(err)
	}
}

// put stores changes. If memory is full, it first makes room there.
func (e *Executor) put(ctx context.Context, changes []runstore.Change) error {
	err := e.store.Put(ctx, changes...)
	if !e.inMemory {
		return err
	}
	// Others may take the room, or prune at the same time.
	for tries := 0; tries < 3 && fault.Is(err, codemode.FaultStoreFull); tries++ {
		rest := e.config.MaxSize - sizeOf(changes)
		if rest <= 0 {
			break
		}
		// It frees a little more than is needed, so that the next changes fit too.
		_ = runstore.Prune(ctx, e.store, runstore.Retention{MaxSize: rest - rest/16}) // Put says whether that was enough
		err = e.store.Put(ctx, changes...)
	}
	return err
}

// sizeOf returns by how much changes can grow a store.
func sizeOf(changes []runstore.Change) int64 {
	var size int64
	for i := range changes {
		size += max(0, changes[i].Next(time.Time{}).Size-changes[i].Record.Size)
	}
	return size
}
