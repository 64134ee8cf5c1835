package pool_test

import (
	"context"
	"os"
	"runtime"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// Quick calls in a row are read and served by one goroutine. Whatever the next tool does with that goroutine, the
// worker must still be heard.
func TestAToolCannotHoldUpTheWorkersFrames(t *testing.T) {
	const quickCalls = "for (let i = 0; i < 20; i++) await p.quick();"
	quick := tool("quick", func(context.Context) (string, error) { return "0", nil })
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 1})
		for range 5 {
			logged, freed := make(chan struct{}), make(chan struct{})
			result := testbed.Execute(t, executor, codemode.Request{
				Code: quickCalls + `const held = p.hold(); await new Promise((r) => setTimeout(r, 2)); console.log(); await p.free(); held`,
				Providers: providers(quick,
					tool("hold", func(context.Context) (string, error) { <-freed; return "1", nil }),
					tool("free", func(context.Context) (string, error) { <-logged; close(freed); return "", nil })),
				OnLog: func(codemode.Log) { close(logged) },
			})
			testbed.WantValue(t, result, "1")

			result = testbed.Execute(t, executor, codemode.Request{
				Code:      quickCalls + `await p.exit().catch(() => {}); p.quick()`,
				Providers: providers(quick, tool("exit", func(context.Context) (string, error) { runtime.Goexit(); return "", nil })),
			})
			testbed.WantValue(t, result, "0")

			_, err := executor.Execute(t.Context(), codemode.Request{
				Code: quickCalls + `p.kill()`,
				Providers: providers(quick, tool("kill", func(context.Context) (string, error) {
					process, _ := os.FindProcess(executor.Stats().Workers[0].PID)
					err := process.Kill()
					<-t.Context().Done()
					return "", err
				})),
			})
			testbed.WantFault(t, err, codemode.FaultWorkerCrashed, "")
		}
	})
}
