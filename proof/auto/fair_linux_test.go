package auto

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/capacity"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

var endless = map[string]string{
	"loop":     "for (;;) if (++globalThis.n % 1e6 === 0) console.log(n)",
	"nap":      "for (;;) { await new Promise((r) => setTimeout(r, 1)); if (++globalThis.n % 20 === 0) console.log(n) }",
	"sleep":    "for (;;) { await new Promise((r) => setTimeout(r, 5)); if (++globalThis.n % 20 === 0) console.log(n) }",
	"allocate": "for (;;) console.log(Array.from({ length: 2e5 }, (_, i) => ({ i })).length)",
	"hold":     "globalThis.held = new Uint8Array(58 << 20).fill(1); for (;;) { await new Promise((r) => setTimeout(r, 20)); console.log(n) }",
	"download": "for (;;) await Promise.all(Array.from({ length: 64 }, async () => console.log((await (await fetch(url)).arrayBuffer()).byteLength)))",
}

// A crowd is runs that never end, in a budget of 1 GiB.
type crowd struct {
	*pool.Pool
	logs []atomic.Int64
	stop func()
}

func newCrowd(tb testing.TB, engine pool.Engine, code string, runs int) *crowd {
	body := make([]byte, 15<<20)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
	}))
	// Else this process spends its first seconds filling gigabytes of socket buffers, which is a server's work.
	server.Config.ConnState = func(conn net.Conn, _ http.ConnState) { _ = conn.(*net.TCPConn).SetWriteBuffer(128 << 10) }
	server.Start()
	c := &crowd{Pool: testbed.New(tb, pool.Config{Engine: engine, MemoryBudget: 1 << 30, QueueTimeout: 5 * time.Minute}), logs: make([]atomic.Int64, runs)}
	ctx, cancel := context.WithCancel(codemode.WithIdentity(tb.Context(), "crowd"))
	var all sync.WaitGroup
	for i := range runs {
		all.Go(func() {
			result, err := c.Execute(ctx, codemode.Request{
				Code: "globalThis.n = 0;" + code, Inputs: map[string]json.RawMessage{"url": jsonx.Marshal(server.URL)},
				Limits: codemode.Limits{Timeout: 5 * time.Minute}, Outbound: codemode.Outbound{Native: true, AllowHosts: []string{server.Listener.Addr().String()}},
				OnLog: func(codemode.Log) { c.logs[i].Add(1) },
			})
			if ctx.Err() == nil {
				tb.Errorf("a run has ended: %s, %v", testbed.Show(result), err)
			}
		})
	}
	c.stop = func() {
		cancel()
		all.Wait()
		server.CloseClientConnections()
		server.Close()
	}
	return c
}

// awaitProgress returns once each run has gone on.
func (c *crowd) awaitProgress(tb testing.TB) {
	for i := range c.logs {
		c.logs[i].Store(0)
	}
	for i := range c.logs {
		testbed.Eventually(tb, "each run to go on", func() bool { return c.logs[i].Load() > 0 })
	}
}

// goingOn counts the runs that log within a time.
func (c *crowd) goingOn(within time.Duration) (runs int) {
	for i := range c.logs {
		c.logs[i].Store(0)
	}
	time.Sleep(within)
	for i := range c.logs {
		runs += int(min(c.logs[i].Load(), 1))
	}
	return runs
}

func (c *crowd) shortRun(tb testing.TB) time.Duration {
	began := time.Now()
	ctx, cancel := context.WithTimeout(tb.Context(), 25*time.Second)
	defer cancel()
	result, err := c.Execute(ctx, codemode.Request{Code: "6 * 7"})
	if err != nil || string(result.Value) != "42" {
		tb.Fatalf("%s, %v, %+v", testbed.Show(result), err, c.Stats())
	}
	return time.Since(began)
}

func (c *crowd) resident() (bytes int64) {
	for _, worker := range append(c.Stats().Workers, pool.WorkerStats{PID: os.Getpid()}) {
		bytes += testbed.Memory(worker.PID, "RssAnon")
	}
	return bytes
}

func TestAShortRunGetsPastRunsThatNeverEnd(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		for _, kind := range slices.Sorted(maps.Keys(endless)) {
			t.Log(kind)
			c := newCrowd(t, engine, endless[kind], 8)
			defer c.stop()
			c.awaitProgress(t)
			c.shortRun(t)
			c.awaitProgress(t)
			if stats := c.Stats(); stats.MemoryUsed > stats.MemoryBudget {
				t.Errorf("%s: %+v", kind, stats)
			}
			c.stop()
			c.shortRun(t)
			_ = c.Close()
		}
	})
}

func TestAWaitingRunDoesNotCountForItsGarbage(t *testing.T) {
	const litter = `for (let i = 0; i < 6; i++) new Uint8Array(15 << 20).fill(1); console.log(n); await new Promise((r) => setTimeout(r, 1e5))`
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		c := newCrowd(t, engine, litter, 8)
		defer c.stop()
		testbed.Eventually(t, "all to wait", func() bool { return c.Stats().Waiting == 8 })
		if held := c.Runner().Budget().Held(capacity.Runs); held > 8*(16<<20) {
			t.Errorf("they count for %d MiB", held>>20)
		}
	})
}

func TestOneIdentityLeavesRoomForAnother(t *testing.T) {
	c := newCrowd(t, pool.QuickJS, endless["loop"], 100)
	defer c.stop()
	testbed.Eventually(t, "the crowd to have its share", func() bool { return c.Stats().Running > 16 })
	c.shortRun(t)
}

// BenchmarkFairness times a short run, every quarter of a second, beside eight that never end, from the moment that those are sent.
func BenchmarkFairness(b *testing.B) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(720 << 20)) // as serve has it in this budget
	for _, engine := range []pool.Engine{pool.Auto, pool.QuickJS, pool.V8} {
		for _, kind := range slices.Sorted(maps.Keys(endless)) {
			b.Run(string(engine)+"/"+kind, func(b *testing.B) {
				debug.FreeOSMemory()
				c := newCrowd(b, engine, endless[kind], 8)
				defer c.stop()
				var worst time.Duration
				var peak int64
				for b.Loop() {
					worst, peak = max(worst, c.shortRun(b)), max(peak, c.resident())
					time.Sleep(250 * time.Millisecond)
				}
				b.ReportMetric(float64(c.goingOn(5*time.Second)), "runs-going-on")
				b.ReportMetric(float64(worst.Milliseconds()), "worst-ms")
				b.ReportMetric(float64(peak>>20), "peak-MiB")
			})
		}
	}
}
