//go:build nightly

// Package fault proves that one run's trouble is no other run's. `make nightly` runs it.
package fault

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// load keeps healthy callers busy until the function that it returns is called, which says how many runs they made.
func load(t *testing.T, executor *pool.Pool, callers int) (stop func() int64) {
	var stopped atomic.Bool
	var runs atomic.Int64
	var all sync.WaitGroup
	for range callers {
		all.Go(func() {
			for !stopped.Load() {
				n := runs.Add(1)
				result, err := executor.Execute(t.Context(), codemode.Request{Code: fmt.Sprintf("await tools.echo(%d) * 2", n), Providers: []codemode.Provider{testbed.Echo}})
				if err != nil || string(result.Value) != strconv.FormatInt(2*n, 10) {
					t.Errorf("a healthy run: %v, %s", err, testbed.Show(result))
					return
				}
			}
		})
	}
	return func() int64 {
		stopped.Store(true)
		all.Wait()
		return runs.Load()
	}
}

func TestKilledWorkerCostsExactlyItsRun(t *testing.T) {
	testbed.NeedLinux(t)
	const marker = 100 << 20 // only the victim's worker holds this much
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 4})
		stop := load(t, executor, 6)
		signals := slices.Repeat([]os.Signal{syscall.SIGKILL, syscall.SIGSEGV, syscall.SIGABRT}, 7) // a worker ignores SIGTERM
		for _, signal := range signals {
			kill := codemode.NewTool("kill", "", func(ctx context.Context, _ struct{}) (bool, error) {
				for _, worker := range executor.Stats().Workers {
					if process, err := os.FindProcess(worker.PID); err == nil && testbed.Memory(worker.PID, "RssAnon") > marker {
						_ = process.Signal(signal)
					}
				}
				<-ctx.Done()
				return true, nil
			})
			result, err := executor.Execute(t.Context(), codemode.Request{
				Code:      fmt.Sprintf(`globalThis.held = new Uint8Array(%d).fill(1); console.log("before"); await host.kill()`, marker),
				Providers: []codemode.Provider{{Name: "host", Tools: []codemode.Tool{kill}}},
			})
			if fault, ok := errors.AsType[*codemode.Fault](err); !ok || fault.Code != codemode.FaultWorkerCrashed || fault.CallsDispatched != 1 || result.Logs[0].Text != "before" {
				t.Fatalf("%v: %v, %s", signal, err, testbed.Show(result))
			}
			if next := testbed.Run(t, executor, "1"); string(next.Value) != "1" {
				t.Fatalf("the next caller: %s", testbed.Show(next))
			}
		}
		if runs, exits := stop(), executor.Stats().Exits; runs < int64(len(signals)) || exits[pool.ExitCrashed] != uint64(len(signals)) {
			t.Errorf("%d healthy runs; workers ended as %v", runs, exits)
		}
	})
}

func TestBadNeighboursKillNoWorker(t *testing.T) {
	const timeout, margin = 300 * time.Millisecond, 2 * time.Second
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 6, Limits: codemode.Limits{Grace: margin}})
		stop := load(t, executor, 3)
		var neighbours sync.WaitGroup
		for code, kind := range map[string]codemode.Kind{
			"for (;;) {}":                        codemode.KindTimeout,
			"for (;;) await null":                codemode.KindTimeout,
			"for (let list; ; ) list = { list }": codemode.KindMemory,
		} {
			limits := codemode.Limits{Timeout: timeout}
			if kind == codemode.KindMemory {
				limits = codemode.Limits{Memory: 32 << 20}
			}
			neighbours.Go(func() {
				for range 15 {
					result, err := executor.Execute(t.Context(), codemode.Request{Code: code, Limits: limits})
					if err != nil || result.Error == nil || result.Error.Kind != kind || kind == codemode.KindTimeout && result.Stats.Duration > timeout+margin {
						t.Errorf("%s: %v, %s", code, err, testbed.Show(result))
					}
				}
			})
		}
		neighbours.Wait()
		runs, exits := stop(), executor.Stats().Exits
		if delete(exits, pool.ExitRetired); runs < 45 || len(exits) > 0 {
			t.Errorf("%d healthy runs; workers ended as %v", runs, exits)
		}
	})
}
