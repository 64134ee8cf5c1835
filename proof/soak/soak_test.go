//go:build nightly

// Package soak proves that nothing builds up over many runs. `make nightly` runs it.
package soak

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// maxHostGrowth bounds what the calling process's resident memory may gain after the first tenth of the runs.
const maxHostGrowth = 8 << 20

// programs each come to twice their number, by different parts of the executor.
var programs = []string{
	`async () => (await Promise.all([tools.echo(%d), tools.echo(2)])).reduce((a, b) => a * b)`,
	`const n: number = %d; console.log({ n }); n + n`,
	`Number(new URL("https://a.test/?n=%d").searchParams.get("n")) * 2`,
	`try { await tools.nope() } catch { return await new Promise((ok) => setImmediate(ok, %d * 2)) }`,
	`(await tools.echo(Array.from({ length: 200 }, () => ({ n: %d, at: new Date(0) }))))[199].n * 2`,
}

func resident() (bytes int64, descriptors, goroutines int) {
	debug.FreeOSMemory()
	open, _ := os.ReadDir("/proc/self/fd")
	return testbed.Memory(os.Getpid(), "RssAnon"), len(open), runtime.NumGoroutine()
}

func TestSoak(t *testing.T) {
	testbed.NeedLinux(t)
	total, err := strconv.ParseInt(cmp.Or(os.Getenv("SOAK_EXECUTIONS"), "20000"), 10, 64)
	if err != nil || total < 100 {
		t.Fatalf("SOAK_EXECUTIONS must be a number, at least 100 (%v)", err)
	}
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		const callers = 2
		executor := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: callers, RetireAfter: min(int(total)/5, 10000)})
		var made atomic.Int64
		runUpTo := func(last int64) {
			var all sync.WaitGroup
			for range callers {
				all.Go(func() {
					for n := made.Add(1); n <= last && !t.Failed(); n = made.Add(1) {
						request := codemode.Request{Code: fmt.Sprintf(programs[n%int64(len(programs))], n), Providers: []codemode.Provider{testbed.Echo}}
						if result, err := executor.Execute(t.Context(), request); err != nil || string(result.Value) != strconv.FormatInt(2*n, 10) {
							t.Errorf("run %d: %v, %s", n, err, testbed.Show(result))
						}
					}
				})
			}
			all.Wait()
			made.Store(last)
		}
		runUpTo(total / 10)
		bytes, descriptors, goroutines := resident()
		runUpTo(total)
		bytesAfter, descriptorsAfter, goroutinesAfter := resident()

		stats := executor.Stats()
		t.Logf("%d runs, workers ended as %v, the host grew by %d KiB", stats.Runs, stats.Exits, (bytesAfter-bytes)>>10)
		if stats.Exits[pool.ExitRetired] == 0 || len(stats.Exits) != 1 {
			t.Errorf("workers must end by count alone")
		}
		const inTransit = 2 * callers * 8 // what workers that are being replaced hold
		if bytesAfter-bytes > maxHostGrowth || descriptorsAfter-descriptors > inTransit || goroutinesAfter-goroutines > inTransit {
			t.Errorf("the host gained %d descriptors and %d goroutines", descriptorsAfter-descriptors, goroutinesAfter-goroutines)
		}
	})
}
