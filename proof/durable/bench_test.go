//go:build linux

package durable

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/runstore"
	"github.com/codemode/codemode/internal/runstore/storetest"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/store/postgres"
)

func benchRequest(code string) codemode.Request {
	echo := func(_ context.Context, arg json.RawMessage) (any, error) { return arg, nil }
	tools := []codemode.Tool{tool("read", true, echo), tool("write", false, echo), needingApproval(tool("ask", true, echo))}
	return codemode.Request{Code: code, Providers: []codemode.Provider{{Name: "t", Tools: tools}}}
}

func reads(n int) string { return fmt.Sprintf("for (let i = 0; i < %d; i++) await t.read({i});", n) }

func eachEngine(b *testing.B, bench func(b *testing.B, config pool.Config)) {
	for _, engine := range testbed.Engines {
		b.Run(string(engine), func(b *testing.B) {
			if engine == pool.V8 {
				testbed.Need(b, "CODEMODE_V8_WORKER")
			}
			bench(b, pool.Config{Engine: engine})
		})
	}
}

// eachStore gives bench a new store, which is nil for memory.
func eachStore(b *testing.B, bench func(b *testing.B, newStore func() runstore.Store)) {
	b.Run("memory", func(b *testing.B) { bench(b, func() runstore.Store { return nil }) })
	b.Run("sqlite", func(b *testing.B) { bench(b, func() runstore.Store { return openSQLite(b, newPath(b)) }) })
	b.Run("postgres", func(b *testing.B) {
		server := storetest.StartPostgres(b)
		bench(b, func() runstore.Store {
			store, err := postgres.Open(b.Context(), server.NewURL())
			must(b, err)
			b.Cleanup(func() { _ = store.Close() })
			return store.(runstore.Store)
		})
	})
}

// compare times two steps in turn, so that the machine's load falls on both. It reports their medians and their ratio,
// and fails if that is over the bound, unless that is zero.
func compare(b *testing.B, bound float64, base, other func()) {
	var times [2][]time.Duration
	for b.Loop() {
		for i, step := range []func(){base, other} {
			began := time.Now()
			step()
			times[i] = append(times[i], time.Since(began))
		}
	}
	var medians [2]float64
	for i := range times {
		slices.Sort(times[i])
		medians[i] = times[i][len(times[i])/2].Seconds() * 1000
	}
	ratio := medians[1] / medians[0]
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(medians[0], "base-ms")
	b.ReportMetric(medians[1], "other-ms")
	b.ReportMetric(ratio, "ratio")
	if bound > 0 && ratio > bound {
		b.Errorf("%.3f ms is %.2f times %.3f ms, and the bound is %v", medians[1], ratio, medians[0], bound)
	}
}

func running(b *testing.B, executor codemode.Executor, request codemode.Request) func() {
	return func() {
		if result := testbed.Execute(b, executor, request); result.Error != nil {
			b.Fatal(result.Error)
		}
	}
}

// A run of which nothing is kept, on a pool alone and through durable without a store.
func BenchmarkUnkeptRun(b *testing.B) {
	eachEngine(b, func(b *testing.B, config pool.Config) {
		alone := testbed.New(b, config)
		wrapped, err := durable.New(alone, durable.Config{})
		must(b, err)
		for _, c := range []struct {
			name    string
			request codemode.Request
		}{{"no-tools", codemode.Request{Code: "1"}}, {"one-write", benchRequest("await t.write(1)")}, {"100-reads", benchRequest(reads(100))}} {
			b.Run(c.name, func(b *testing.B) { compare(b, 1.1, running(b, alone, c.request), running(b, wrapped, c.request)) })
		}
	})
}

// Making 100 calls and pausing, against resuming after them.
func BenchmarkResume(b *testing.B) {
	eachEngine(b, func(b *testing.B, config pool.Config) {
		eachStore(b, func(b *testing.B, newStore func() runstore.Store) {
			executor := newExecutor(b, config, newStore())
			request := benchRequest(reads(100) + "await t.ask(1)")
			resumed := request
			compare(b, 2, func() { resumed.RunID = testbed.Execute(b, executor, request).RunID }, func() {
				result, err := executor.Resume(b.Context(), resumed, codemode.Decision{Index: 100, Approve: true})
				must(b, err)
				wantValue(b, result, "1")
			})
		})
	})
}

// 300 calls against 3,000, each run paused and resumed.
func BenchmarkTenTimesTheCalls(b *testing.B) {
	eachEngine(b, func(b *testing.B, config pool.Config) {
		eachStore(b, func(b *testing.B, newStore func() runstore.Store) {
			executor := newExecutor(b, config, newStore())
			calling := func(n int) func() {
				return func() {
					request := benchRequest(reads(n) + "await t.ask(1)")
					request.RunID = testbed.Execute(b, executor, request).RunID
					result, err := executor.Resume(b.Context(), request, codemode.Decision{Index: n, Approve: true})
					must(b, err)
					wantValue(b, result, "1")
				}
			}
			compare(b, 12, calling(300), calling(3000))
		})
	})
}

// A turn of a young session against one of a session with 3,000 turns behind it.
func BenchmarkWarmTurn(b *testing.B) {
	eachEngine(b, func(b *testing.B, config pool.Config) {
		executor := newExecutor(b, config, openSQLite(b, newPath(b)))
		young, old := benchRequest("const last = await t.read(1)"), benchRequest("const last = await t.read(1)")
		young.Session, old.Session = "young", "old"
		for range 3000 {
			running(b, executor, old)()
		}
		turns := 0
		compare(b, 1.25, func() {
			turns++
			if turns%100 == 0 { // too seldom to move the median
				must(b, executor.CloseSession(b.Context(), "young"))
			}
			running(b, executor, young)()
		}, running(b, executor, old))
	})
}

// Runs a second that each make one write, by one caller and by 32.
func BenchmarkRate(b *testing.B) {
	b.Run("disk", func(b *testing.B) {
		file, err := os.Create(newPath(b))
		must(b, err)
		defer file.Close()
		for b.Loop() {
			_, err := file.Write(make([]byte, 4096))
			must(b, err)
			must(b, file.Sync())
		}
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "syncs/s")
	})
	eachStore(b, func(b *testing.B, newStore func() runstore.Store) {
		executor, request := newExecutor(b, pool.Config{}, newStore()), benchRequest("await t.write(1)")
		for _, callers := range []int{1, 32} {
			b.Run(fmt.Sprint(callers, "-callers"), func(b *testing.B) {
				var begun atomic.Int64
				var group sync.WaitGroup
				for range callers {
					group.Go(func() {
						for begun.Add(1) <= int64(b.N) {
							if result, err := executor.Execute(b.Context(), request); err != nil || result.Error != nil {
								b.Error(err, result.Error)
							}
						}
					})
				}
				group.Wait()
				b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "runs/s")
			})
		}
	})
}

// fill stores runs, of which only the first hundred are of the rare kinds that a filter could have to search for.
func fill(b *testing.B, store runstore.Store, runs int) {
	var changes []runstore.Change
	for i := range runs {
		run := &runstore.Run{Record: runstore.Record{Key: runstore.RunKey("", fmt.Sprint(i))}}
		var result codemode.Result
		tags := []string{runstore.ToolTag("common")}
		if i < 100 {
			result.Error = &codemode.Error{Kind: []codemode.Kind{codemode.KindPaused, codemode.KindThrow}[i%2]}
			tags = append(tags, runstore.ToolTag("rare"), runstore.SessionTag("s"))
		}
		change := run.End(result)
		change.Tags = append(change.Tags, tags...)
		changes = append(changes, change)
		if len(changes) == 500 {
			must(b, store.Put(b.Context(), changes...))
			changes = nil
		}
	}
}

// Listing with 1,000 runs against 100,000.
func BenchmarkList(b *testing.B) {
	eachStore(b, func(b *testing.B, newStore func() runstore.Store) {
		few, many := newStore(), newStore()
		if few == nil {
			b.Skip("nothing lists the runs in memory by an index")
		}
		fill(b, few, 1000)
		fill(b, many, 100000)
		for name, query := range map[string]runstore.Query{
			"all": {AwaitingFirst: true}, "identity": {Identity: new("")}, "failed": {Outcome: "failed"}, "ok": {Outcome: "ok"}, "kind": {Outcome: "throw"},
			"session": {Session: "s"}, "rare-tool": {Tool: "rare"}, "common-tool": {Tool: "common"}, "id": {ID: "7"},
		} {
			listing := func(store runstore.Store) func() {
				return func() {
					runs, err := runstore.ListRuns(b.Context(), store, query)
					if err != nil || len(runs) == 0 {
						b.Fatal(runs, err)
					}
				}
			}
			b.Run(name, func(b *testing.B) { compare(b, 2, listing(few), listing(many)) })
		}
	})
}
