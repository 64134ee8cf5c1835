// Package bench times the programs that the peers are measured on. docs/performance.md has the method.
package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// answers are Node's.
var answers = map[string]string{
	"empty":   `2`,
	"fanout":  `["ITEM-1","ITEM-3","ITEM-5","ITEM-7","ITEM-9","ITEM-11","ITEM-13","ITEM-15"]`,
	"chain":   `100`,
	"web":     `{"count":16,"heard":1,"back":{"first":"a b","last":"15"},"caught":"RangeError"}`,
	"data":    `[["u244",230248],["u374",229586],["u469",225822]]`,
	"records": `[["user7",{"open":18,"bugs":9,"score":167.75}],["user21",{"open":18,"bugs":9,"score":166.5}],["user3",{"open":18,"bugs":9,"score":166.375}]]`,
	"log":     `[["service-0",{"errors":45,"failed":18,"slowest":891}],["service-1",{"errors":45,"failed":17,"slowest":892}],["service-2",{"errors":44,"failed":17,"slowest":893}]]`,
	"compute": `637215394`,
}

func program(tb testing.TB, name string) string {
	code, err := os.ReadFile(filepath.Join("programs", name+".js"))
	if err != nil {
		tb.Fatal(err)
	}
	return string(code)
}

func TestProgramsGiveNodesAnswers(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine})
		for name, answer := range answers {
			if result := testbed.Run(t, executor, program(t, name)); string(result.Value) != answer {
				t.Errorf("%s: %s", name, testbed.Show(result))
			}
		}
	})
}

func each(b *testing.B, name string, run func(b *testing.B, engine pool.Engine)) {
	for _, engine := range testbed.Engines {
		b.Run(strings.TrimSuffix(string(engine)+"/"+name, "/"), func(b *testing.B) {
			if engine == pool.V8 {
				testbed.Need(b, "CODEMODE_V8_WORKER")
			}
			run(b, engine)
		})
	}
}

func repeat(b *testing.B, engine pool.Engine, code string) {
	executor := testbed.New(b, pool.Config{Engine: engine, Limits: codemode.Limits{Memory: 512 << 20, Payload: 64 << 20}})
	for testbed.Run(b, executor, code); b.Loop(); {
		if result := testbed.Run(b, executor, code); result.Error != nil {
			b.Fatal(result.Error)
		}
	}
}

func BenchmarkPrograms(b *testing.B) {
	for _, name := range []string{"empty", "fanout", "chain", "web", "records", "log", "data", "compute"} {
		each(b, name, func(b *testing.B, engine pool.Engine) { repeat(b, engine, program(b, name)) })
	}
}

// BenchmarkScaling runs two programs at one size and at ten times that.
func BenchmarkScaling(b *testing.B) {
	for _, factor := range []int{1, 10} {
		for name, size := range map[string]int{"data": 20000, "chain": 100} {
			each(b, fmt.Sprintf("%s-%d", name, size*factor), func(b *testing.B, engine pool.Engine) {
				repeat(b, engine, strings.Replace(program(b, name), fmt.Sprint(size), fmt.Sprint(size*factor), 1))
			})
		}
	}
}

// BenchmarkIdleWorker reports the private memory of a worker that has served the web program.
func BenchmarkIdleWorker(b *testing.B) {
	each(b, "", func(b *testing.B, engine pool.Engine) {
		executor := testbed.New(b, pool.Config{Engine: engine, MaxWorkers: 1})
		for b.Loop() {
			testbed.Run(b, executor, program(b, "web"))
		}
		b.ReportMetric(float64(testbed.Memory(testbed.Warm(b, executor), "RssAnon"))/(1<<20), "MiB")
	})
}

// BenchmarkWaiting times 200 runs that each wait a second on a tool, on a new pool with that many workers.
func BenchmarkWaiting(b *testing.B) {
	wait := codemode.NewTool("wait", "", func(context.Context, struct{}) (int, error) { time.Sleep(time.Second); return 1, nil })
	request := codemode.Request{Code: "p.wait()", Providers: []codemode.Provider{{Name: "p", Tools: []codemode.Tool{wait}}}}
	for b.Loop() {
		executor := testbed.New(b, pool.Config{MaxWorkers: 200})
		var callers sync.WaitGroup
		for range 200 {
			callers.Go(func() {
				if result, err := executor.Execute(b.Context(), request); err != nil || string(result.Value) != "1" {
					b.Errorf("%v, %s", err, testbed.Show(result))
				}
			})
		}
		callers.Wait()
		b.StopTimer()
		_ = executor.Close()
		b.StartTimer()
	}
}
