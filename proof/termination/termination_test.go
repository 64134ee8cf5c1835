// Package termination proves that the deadline lands, on the host's clock, and that the guest's CPU then stops.
package termination

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

const (
	timeout = 100 * time.Millisecond

	// margin is for a busy machine. BenchmarkLateness shows what it takes on an idle one.
	margin = 2 * time.Second
)

// late runs a shape, and returns how long after the deadline the caller was answered.
func late(tb testing.TB, executor *pool.Pool, shape testbed.Case, limits codemode.Limits) time.Duration {
	request := shape.Request(tb)
	request.Limits.Timeout, request.Limits.Grace = limits.Timeout, limits.Grace
	start := time.Now()
	result := testbed.Execute(tb, executor, request)
	elapsed := time.Since(start)
	if result.Error == nil || result.Error.Kind != codemode.KindTimeout || !strings.HasPrefix(result.Error.Message, "Execution timed out") {
		tb.Fatalf("got %s", testbed.Show(result))
	}
	return elapsed - limits.Timeout
}

// TestTermination is one journey: a pool of one worker meets every shape, and serves after each.
func TestTermination(t *testing.T) {
	testbed.NeedLinux(t)
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 1})
		for _, shape := range testbed.ReadCases(t, "shapes.txt") {
			t.Run(shape.Name, func(t *testing.T) {
				// An ordinary shape gets the margin as its grace, and so has no excuse for being killed.
				limits := codemode.Limits{Timeout: timeout, Grace: margin}
				_, mayBeKilled := shape.Want("may-be-killed")
				if mayBeKilled {
					limits.Grace = codemode.DefaultLimits().Grace
				}
				worker := testbed.Warm(t, executor)
				if by := late(t, executor, shape, limits); by < 0 || by > margin/2 {
					t.Errorf("the caller was answered %v after the deadline", by)
				}
				if !stops(worker, limits.Grace+margin) {
					t.Errorf("the worker still computes")
				}
				if result := testbed.Run(t, executor, "tools.echo(42)"); string(result.Value) != "42" {
					t.Errorf("the next run: %s", testbed.Show(result))
				}
				if testbed.Warm(t, executor) != worker && !mayBeKilled {
					t.Errorf("it cost the worker: %v", executor.Stats().Exits)
				}
			})
		}
		if exits := executor.Stats().Exits; exits[pool.ExitKilled] == 0 || exits[pool.ExitCrashed]+exits[pool.ExitProtocol] > 0 {
			t.Errorf("workers ended as %v", exits)
		}
	})
}

// stops reports whether a process ends, or falls asleep and computes no more, within that time.
func stops(pid int, within time.Duration) bool {
	for deadline := time.Now().Add(within); time.Now().Before(deadline); {
		before, _ := testbed.CPU(pid)
		time.Sleep(40 * time.Millisecond)
		if after, alive := testbed.CPU(pid); !alive || after == before && asleep(pid) {
			return true
		}
	}
	return false
}

// asleep tells a process that waits from one that a busy machine has given no turn.
func asleep(pid int) bool {
	folder := "/proc/" + strconv.Itoa(pid) + "/task/"
	threads, _ := os.ReadDir(folder)
	return !slices.ContainsFunc(threads, func(thread os.DirEntry) bool {
		stat, _ := os.ReadFile(folder + thread.Name() + "/stat")
		return strings.Contains(string(stat), ") R ")
	})
}

// BenchmarkLateness measures how long after a 20 ms deadline the caller is answered. Run it with -benchtime 100x.
func BenchmarkLateness(b *testing.B) {
	for _, engine := range testbed.Engines {
		for _, shape := range testbed.ReadCases(b, "shapes.txt") {
			b.Run(fmt.Sprintf("%s/%s", engine, shape.Name), func(b *testing.B) {
				executor := testbed.New(b, pool.Config{Engine: engine, MaxWorkers: 1})
				var times []time.Duration
				for b.Loop() {
					testbed.Warm(b, executor)
					times = append(times, late(b, executor, shape, codemode.Limits{Timeout: 20 * time.Millisecond}))
				}
				slices.Sort(times)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
				b.ReportMetric(times[(len(times)*99+99)/100-1].Seconds()*1000, "p99-ms")
			})
		}
	}
}
