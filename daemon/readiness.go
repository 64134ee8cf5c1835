package daemon

import (
	"context"
	"io"
	"net/http"
	"time"
)

func (d *Daemon) serveReadiness(w http.ResponseWriter, r *http.Request) {
	switch {
	case d.unready.Load():
		http.Error(w, "draining", http.StatusServiceUnavailable)
	case !d.canServe(r.Context()):
		http.Error(w, "no worker can be started", http.StatusServiceUnavailable) // the log says why
	default:
		_, _ = io.WriteString(w, "ok\n")
	}
}

// canServe reports whether a run would get a worker. It asks the pool only after a worker has failed to start. A
// daemon that is not ready gets no runs, so it is the probes that must find out when workers start again.
func (d *Daemon) canServe(ctx context.Context) bool {
	if !d.observer.startFailed.Load() {
		return true
	}
	d.probing.Lock() // or many probes at once would each start a worker
	defer d.probing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	before := d.pool.Stats()
	if _, err := d.pool.Describe(ctx); err != nil {
		return false
	}
	// An older worker may have answered, which says nothing of new ones.
	after := d.pool.Stats()
	if after.Started > before.Started && len(after.Workers) > len(before.Workers) {
		d.observer.startFailed.Store(false)
	}
	return true
}
