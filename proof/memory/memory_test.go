// Package memory proves that the memory limit holds, by what the kernel says of the worker.
package memory

import (
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

const (
	limit        = 64 << 20
	processBound = 2*limit + 32<<20
)

// peakDuring returns the most that a process had resident during work. The kernel's high-water mark misses nothing
// while the process lives, and is read every half millisecond in case it does not.
func peakDuring(pid int, work func()) int64 {
	done, peak := make(chan struct{}), make(chan int64)
	go func() {
		var most int64
		for running := true; running; {
			select {
			case <-done:
				running = false
			case <-time.After(500 * time.Microsecond):
			}
			most = max(most, testbed.Memory(pid, "VmHWM"))
		}
		peak <- most
	}()
	func() {
		defer close(done)
		work()
	}()
	return <-peak
}

// TestMemory gives each path a new worker. With -v it prints each one's peak.
func TestMemory(t *testing.T) {
	testbed.NeedLinux(t)
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		for _, path := range testbed.ReadCases(t, "paths.txt") {
			if !path.IsFor(engine) {
				continue
			}
			t.Run(path.Name, func(t *testing.T) {
				executor := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 1, Limits: codemode.Limits{Memory: limit, Timeout: 3 * time.Minute}})
				worker := testbed.Warm(t, executor)
				before := testbed.Memory(worker, "VmHWM")
				var result codemode.Result
				peak := peakDuring(worker, func() { result = testbed.Execute(t, executor, path.Request(t)) })
				path.Check(t, result, "worker", "growth")

				bound := int64(processBound)
				if tighter, given := path.Want("growth"); given {
					bound, _ = size.Parse(tighter)
				}
				if before == 0 || peak-before > bound {
					t.Errorf("the worker grew from %d MiB to %d MiB, and may grow by %s", before>>20, peak>>20, size.Format(bound))
				}
				if next := testbed.Run(t, executor, "tools.echo(42)"); string(next.Value) != "42" {
					t.Errorf("the next run: %s", testbed.Show(next))
				}
				_, err := os.Stat("/proc/" + strconv.Itoa(worker))
				if _, wanted := path.Want("worker"); wanted && (err != nil || executor.Stats().Started != 1) {
					t.Errorf("it cost the worker: %v", executor.Stats().Exits)
				}
				t.Logf("peak %d MiB, from %d MiB; exits %v", peak>>20, before>>20, executor.Stats().Exits)
			})
		}
	})
}
