package daemon

import (
	"io"
	"net"
	"net/http"
	"runtime"
	runtimemetrics "runtime/metrics"

	"github.com/codemode/codemode/internal/identity"
	"github.com/codemode/codemode/internal/telemetry/metrics"
	"github.com/codemode/codemode/pool"
)

// ListenAdmin serves /healthz, /readyz and /metrics on HOST:PORT until the daemon is closed, and returns the address
// that it got. It refuses the addresses that Listen does. It asks for no token, since probes have none, and so it
// tells nothing of any caller.
func (d *Daemon) ListenAdmin(address string) (net.Addr, error) {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	routes.HandleFunc("GET /readyz", d.serveReadiness)
	routes.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", metrics.ContentType)
		_, _ = d.scrape().WriteTo(w) // the scraper may be gone
	})
	policy := d.policy(address)
	policy.TLS = nil
	if policy.OnConnection != nil {
		policy.OnConnection = func(*http.Request) (string, error) { return identity.Anonymous, nil }
	}
	return d.listen(policy, policy.Guard(routes))
}

func (d *Daemon) scrape() *metrics.Page {
	stats, o := d.pool.Stats(), d.observer
	exits := map[string]uint64{}
	for _, reason := range []pool.ExitReason{pool.ExitKilled, pool.ExitOutOfMemory, pool.ExitProtocol, pool.ExitCrashed, pool.ExitStartFailed} {
		exits[string(reason)] = 0
	}
	for reason, count := range stats.Exits {
		exits[string(reason)] = count
	}
	d.mu.Lock()
	connections := len(d.callers)
	d.mu.Unlock()
	ready := int64(1)
	if d.unready.Load() {
		ready = 0
	}
	heap := []runtimemetrics.Sample{{Name: "/gc/heap/live:bytes"}}
	runtimemetrics.Read(heap)

	var p metrics.Page
	p.Info("codemode_build_info", "The daemon's version and engine.", d.config.Version, string(d.config.Pool.Engine))
	p.Gauge("codemode_ready", "1 until a drain begins.", ready)
	p.Counters("codemode_runs_total", "Runs and invocations that ended, by ok, the kind of error or the code of the fault.", "outcome", o.runs.Read())
	p.Histogram("codemode_run_duration_seconds", "From when a worker took a run to its end.", &o.durations)
	p.Histogram("codemode_queue_wait_seconds", "How long runs waited for a slot.", &o.waits)
	p.Gauge("codemode_runs_in_progress", "Runs that hold a slot.", int64(stats.Running))
	p.Gauge("codemode_runs_waiting", "Runs in progress that only wait for a tool or a timer.", int64(stats.Waiting))
	p.Gauge("codemode_runs_max", "The number of slots.", int64(stats.MaxRuns))
	p.Gauge("codemode_runs_queued", "Runs that wait for a slot.", int64(stats.Queued))
	p.Counters("codemode_tool_calls_total", "Tool calls that ended.", "outcome", o.toolCalls.Read())
	p.Histogram("codemode_tool_call_duration_seconds", "From a tool call to its reply.", &o.toolDurations)
	p.Gauge("codemode_retained_executions", "Executions that are kept for their handles.", int64(stats.Retained))
	p.Gauge("codemode_warm_sessions", "Sessions whose isolates are kept.", int64(stats.Sessions))
	p.Gauge("codemode_workers", "Worker processes that are alive.", int64(len(stats.Workers)))
	p.Gauge("codemode_workers_max", "The number of runs that may compute at once.", int64(stats.MaxWorkers))
	p.Counter("codemode_moves_total", "Times that a waiting guest left its worker.", stats.Moves)
	p.Gauge("codemode_memory_budget_bytes", "What the daemon and its workers may hold together.", stats.MemoryBudget)
	p.Gauges("codemode_memory_used_bytes", "What counts against the budget.", "use", d.pool.Runner().Budget().ByUse())
	p.Counter("codemode_worker_starts_total", "Workers that were started.", stats.Started)
	p.Counters("codemode_worker_exits_total", "Workers that ended.", "reason", exits)
	p.Gauge("codemode_connections", "WebSockets, streams and POSTs that are open.", int64(connections))
	p.Counters("codemode_rejections_total", "Connections and messages that were turned away or dropped.", "reason", o.rejected.Read())
	p.Gauge("codemode_backlog_bytes", "Output that waits for callers to read it.", d.backlog.size())
	p.Gauge("codemode_heap_live_bytes", "The daemon's own heap, at its last collection.", int64(heap[0].Value.Uint64()))
	p.Gauge("codemode_goroutines", "The daemon's goroutines.", int64(runtime.NumGoroutine()))
	return &p
}
