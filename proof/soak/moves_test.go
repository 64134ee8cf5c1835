//go:build nightly

package soak

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// Many runs share two workers, so they move, and now and then a worker is killed. That may cost the run that it has,
// but no run may get another's answer.
func TestSoakWithMovesAndKills(t *testing.T) {
	testbed.NeedLinux(t)
	slow := codemode.Provider{Name: "tools", Tools: []codemode.Tool{{Name: "echo", Call: func(_ context.Context, args []json.RawMessage) (json.RawMessage, error) {
		time.Sleep(rand.N(20 * time.Millisecond))
		return args[0], nil
	}}}}
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		const callers, total, killEvery = 32, 8000, 200
		executor := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 2, MaxRuns: callers})
		var made, kills, crashes atomic.Int64
		runUpTo := func(last int64) {
			var all sync.WaitGroup
			for range callers {
				all.Go(func() {
					for n := made.Add(1); n <= last && !t.Failed(); n = made.Add(1) {
						if workers := executor.Stats().Workers; n%killEvery == 0 && len(workers) > 0 {
							if pid := workers[rand.IntN(len(workers))].PID; pid != 0 {
								process, _ := os.FindProcess(pid)
								_, _ = process.Kill(), process.Release()
								kills.Add(1)
							}
						}
						result, err := executor.Execute(t.Context(), codemode.Request{Code: fmt.Sprintf(programs[n%int64(len(programs))], n), Providers: []codemode.Provider{slow}})
						if fault, ok := errors.AsType[*codemode.Fault](err); ok && fault.Retryable && fault.Code != codemode.FaultQueueOverflow {
							crashes.Add(1)
						} else if err != nil || string(result.Value) != strconv.FormatInt(2*n, 10) {
							t.Errorf("run %d: %v, %s", n, err, testbed.Show(result))
						}
					}
				})
			}
			all.Wait()
			made.Store(last)
		}
		runUpTo(total / 5)
		bytes, _, _ := resident()
		runUpTo(total)
		bytesAfter, _, _ := resident()
		stats := executor.Stats()
		t.Logf("%d moves, %d kills, which cost %d runs; the host grew by %d KiB", stats.Moves, kills.Load(), crashes.Load(), (bytesAfter-bytes)>>10)
		if stats.Moves < total/10 || crashes.Load() > kills.Load() || bytesAfter-bytes > maxHostGrowth || stats.Waiting+stats.Running != 0 {
			t.Errorf("%+v", stats)
		}
	})
}
