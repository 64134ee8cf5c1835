package pool_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

func providers(tools ...codemode.Tool) []codemode.Provider {
	return []codemode.Provider{{Name: "p", Tools: tools}}
}

func tool(name string, serve func(ctx context.Context) (string, error)) codemode.Tool {
	return codemode.Tool{Name: name, Call: func(ctx context.Context, _ []json.RawMessage) (json.RawMessage, error) {
		reply, err := serve(ctx)
		return json.RawMessage(reply), err
	}}
}

// waitTool is p.wait, which says that it has started and then waits to be cancelled.
func waitTool(started chan<- context.Context) codemode.Tool {
	return tool("wait", func(ctx context.Context) (string, error) {
		if started != nil {
			started <- ctx
		}
		<-ctx.Done()
		return "", ctx.Err()
	})
}

func TestThisExecutableIsTheWorker(t *testing.T) {
	executor, err := pool.New(pool.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer executor.Close()
	testbed.WantValue(t, testbed.Run(t, executor, `console.log(new URL("https://a.test")); await tools.echo([1n, new Set([2]), new TextEncoder().encode("é").length])`), "[1,[2],2]")
	testbed.WantValue(t, testbed.Run(t, executor, `new URL("https://é.test").host`), `"xn--9ca.test"`)
}

func TestToolsRunSideBySide(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		var running, most atomic.Int32
		var all sync.WaitGroup
		all.Add(4)
		meet := codemode.Tool{Name: "meet", Call: func(_ context.Context, args []json.RawMessage) (json.RawMessage, error) {
			if now := running.Add(1); now > most.Load() {
				most.Store(now)
			}
			defer running.Add(-1)
			if string(args[0]) < "4" {
				all.Done()
				all.Wait()
			}
			return args[0], nil
		}}
		result := testbed.Execute(t, testbed.New(t, pool.Config{Engine: engine}), codemode.Request{
			Code: "Promise.all([0, 1, 2, 3, 4, 5, 6, 7].map((n) => p.meet(n)))", Providers: providers(meet), Limits: codemode.Limits{CallsInFlight: 4},
		})
		if testbed.WantValue(t, result, "[0,1,2,3,4,5,6,7]"); most.Load() > 4 || result.Stats.ToolCalls != 8 {
			t.Errorf("%d ran at once, of %d", most.Load(), result.Stats.ToolCalls)
		}
	})
}

func TestToolFailuresCanBeCaught(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		reply := func(text string) func(context.Context) (string, error) {
			return func(context.Context) (string, error) { return text, nil }
		}
		result := testbed.Execute(t, testbed.New(t, pool.Config{Engine: engine}), codemode.Request{
			Code: `Promise.all(Object.keys(p).map((name) => p[name]().catch((e) => e instanceof Error && e.provider === "p" && e.tool === name && e.message)))`,
			Providers: providers(
				tool("fails", func(context.Context) (string, error) { return "", errors.New("out of stock") }),
				tool("panics", func(context.Context) (string, error) { panic("boom") }),
				tool("exits", func(context.Context) (string, error) { runtime.Goexit(); return "", nil }),
				tool("garbles", reply("{")),
				tool("floods", reply(`"`+strings.Repeat("x", 2000)+`"`)),
				tool("nests", reply(strings.Repeat("[", 11)+strings.Repeat("]", 11))),
			),
			Limits: codemode.Limits{Payload: 1024, Nesting: 10},
		})
		testbed.WantValue(t, result, `["out of stock", "boom", "The call ended without a reply", "The reply cannot be passed on: it is not valid JSON, at byte 1",
			"The reply is over the payload limit of 1 KiB", "The reply cannot be passed on: it nests too deep"]`)
	})
}

func TestToolNames(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		var tools []codemode.Tool
		for _, name := range []string{"list-orders", "a-b", "a.b", "x-y", "x_y", "delete", "2fa", "then", "toString", "__proto__"} {
			tools = append(tools, tool(name, func(context.Context) (string, error) { return `"` + name + `"`, nil }))
		}
		result := testbed.Execute(t, testbed.New(t, pool.Config{Engine: engine}), codemode.Request{
			Code: `const q = await p;
				Promise.all([q.list_orders(), p["list-orders"](), p["a.b"](), p.a_b().catch((e) => e.message), p.x_y(), p["x-y"](), p.delete_(), p.delete(),
					p._2fa(), __callTool("p", "then"), p.toString(), p["__proto__"](), p.twice(), shared, __callTool("q", "x").catch((e) => e.message)])`,
			Providers: []codemode.Provider{{Name: "p", Tools: tools, Prelude: `const shared = 1; p.twice = async () => (await p.x_y()).repeat(2)`}},
		})
		testbed.WantValue(t, result, `["list-orders", "list-orders", "a.b", "Tool \"a_b\" is ambiguous. Call p[\"a-b\"] or p[\"a.b\"]", "x_y", "x-y", "delete", "delete",
			"2fa", "then", "toString", "__proto__", "x_yx_y", 1, "Tool \"x\" not found: there is no provider \"q\". Nearest: \"p\""]`)
	})
}

func TestAFailingPreludeIsNamed(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine})
		for prelude, want := range map[string]string{"p.x = (": `The prelude of provider "q" failed: `, "missing": `The prelude of provider "q" failed: missing is not defined`, "1": "its own"} {
			result := testbed.Execute(t, executor, codemode.Request{Code: `throw new Error("its own")`, Providers: []codemode.Provider{{Name: "p", Prelude: "1"}, {Name: "q", Prelude: prelude}}})
			if result.Error == nil || !strings.HasPrefix(result.Error.Message, want) {
				t.Errorf("%s: got %s", prelude, testbed.Show(result))
			}
		}
	})
}

func TestRawDispatchGetsEveryNameInOrder(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		result := testbed.Execute(t, testbed.New(t, pool.Config{Engine: engine}), codemode.Request{
			Code:      `Promise.all([p.a_b(1, undefined, "x"), p.other(), __callTool("q", "any thing")])`,
			Providers: providers(codemode.Tool{Name: "a-b"}),
			Dispatch: func(_ context.Context, call codemode.Call) (json.RawMessage, error) {
				return json.Marshal(fmt.Sprintf("%d %s/%s%s", call.Place, call.Provider, call.Tool, call.Args))
			},
		})
		testbed.WantValue(t, result, `["0 p/a-b[1 null \"x\"]", "1 p/other[]", "2 q/any thing[]"]`)
	})
}

func TestInvalidRequests(t *testing.T) {
	executor := testbed.New(t, pool.Config{})
	named := func(names ...string) (request codemode.Request) {
		for _, name := range names {
			request.Providers = append(request.Providers, codemode.Provider{Name: name})
		}
		return request
	}
	for part, request := range map[string]codemode.Request{
		`"console" is reserved`:           named("console"),
		`"class" is reserved`:             named("class"),
		`"__callTool" is reserved`:        named("__callTool"),
		`"a-b" is not a valid JavaScript`: named("a-b"),
		`"" is not a valid JavaScript`:    named(""),
		`Duplicate provider name "a"`:     named("a", "a"),
		`Duplicate tool name "wait"`:      {Providers: providers(waitTool(nil), waitTool(nil))},
		"has no Call":                     {Providers: providers(codemode.Tool{Name: "x"})},
		"timeout limit is negative":       {Limits: codemode.Limits{Timeout: -1}},
		"must be from 8 MiB":              {Limits: codemode.Limits{Memory: 64}},
	} {
		_, err := executor.Execute(t.Context(), request)
		if testbed.WantFault(t, err, codemode.FaultInvalidRequest, part).Retryable {
			t.Errorf("%s is retryable", part)
		}
	}
	if started := executor.Stats().Started; started != 0 {
		t.Errorf("%d workers were started for them", started)
	}
}

func TestLogsStreamWhileTheProgramRuns(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		var streamed []codemode.Log
		heard := make(chan struct{})
		result := testbed.Execute(t, testbed.New(t, pool.Config{Engine: engine}), codemode.Request{
			Code:      `console.warn("first"); await p.heard(); console.error("second")`,
			Providers: providers(tool("heard", func(context.Context) (string, error) { <-heard; return "", nil })),
			OnLog: func(log codemode.Log) {
				if streamed = append(streamed, log); len(streamed) == 1 {
					close(heard)
				}
			},
		})
		if want := []codemode.Log{{Level: "warn", Text: "first"}, {Level: "error", Text: "second"}}; !slices.Equal(streamed, want) || !slices.Equal(result.Logs, want) {
			t.Errorf("streamed %v, returned %v", streamed, result.Logs)
		}
	})
}

func TestContextCancelsTheRunAndItsTools(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 1, Limits: codemode.Limits{Grace: 20 * time.Second}})
		for _, code := range []string{`console.log("before"); await p.wait().catch(() => "survived")`, `console.log("before"); p.wait(); for (;;) {}`} {
			ctx, cancel := context.WithCancel(t.Context())
			started, cancelled := make(chan context.Context), make(chan struct{})
			go func() {
				toolCtx := <-started
				cancel()
				<-toolCtx.Done()
				close(cancelled)
			}()
			result, err := executor.Execute(ctx, codemode.Request{Code: code, Providers: providers(waitTool(started))})
			if <-cancelled; !errors.Is(err, context.Canceled) || result.Value != nil || result.Logs[0].Text != "before" {
				t.Errorf("%v, %s", err, testbed.Show(result))
			}
		}
		if testbed.WantValue(t, testbed.Run(t, executor, "1"), "1"); executor.Stats().Started != 1 {
			t.Errorf("cancelling cost a worker: %+v", executor.Stats())
		}
	})
}

func TestContextStopsTheGuestWhileOnLogIsBusy(t *testing.T) {
	executor := testbed.New(t, pool.Config{Limits: codemode.Limits{Timeout: time.Hour}})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := executor.Execute(ctx, codemode.Request{Code: `console.log(); for (;;) {}`, OnLog: func(codemode.Log) {
		cancel()
		testbed.Eventually(t, "an idle worker", func() bool {
			return slices.ContainsFunc(executor.Stats().Workers, func(w pool.WorkerStats) bool { return w.Idle })
		})
	}})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestComputeClockStopsOnlyForTheCaller(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine, Limits: codemode.Limits{ComputeTimeout: 500 * time.Millisecond}})
		slow := tool("slow", func(context.Context) (string, error) { time.Sleep(800 * time.Millisecond); return "1", nil })
		run := func(code string) codemode.Result {
			return testbed.Execute(t, executor, codemode.Request{Code: code, Providers: providers(slow, waitTool(nil))})
		}
		testbed.WantValue(t, run(`Promise.race([p.slow(), new Promise((ok) => setTimeout(ok, 50000))])`), "1")
		for _, code := range []string{`p.wait(); for (;;) {}`, `setTimeout(() => { for (;;) {} }, 10); await p.wait()`, `p.wait(); await p.slow(); for (;;) {}`} {
			if result := run(code); result.Error == nil || !strings.HasSuffix(result.Error.Message, "500ms of computing") || result.Stats.Duration > 20*time.Second {
				t.Errorf("%s: %s", code, testbed.Show(result))
			}
		}
		result := testbed.Execute(t, executor, codemode.Request{Code: "p.wait()", Providers: providers(waitTool(nil)), Limits: codemode.Limits{Timeout: 700 * time.Millisecond}})
		testbed.WantError(t, result, codemode.KindTimeout, "")
	})
}

func TestReadsLeftOverAreCancelledAndNamed(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine})
		for code, c := range map[string]struct {
			limits codemode.Limits
			kind   codemode.Kind
			warn   string
		}{
			`p.wait(); return 1`:                            {codemode.Limits{Drain: 50 * time.Millisecond}, "", "unknown outcome: p.wait."},
			`p.wait(); p.wait(); return 1`:                  {codemode.Limits{Drain: time.Hour, Timeout: time.Second}, "", "p.wait (2 calls)"},
			`p.wait(); p.wait(); p.wait(); return 1`:        {codemode.Limits{Drain: 50 * time.Millisecond, CallsInFlight: 1}, "", "Never started: 2"},
			`p.wait(); throw 1`:                             {codemode.Limits{Drain: time.Hour}, codemode.KindThrow, ": p.wait."},
			`p.wait(); p.wait(); p.wait(); throw 1`:         {codemode.Limits{CallsInFlight: 1}, codemode.KindThrow, "Never started: 2"},
			`p.wait(); Promise.reject(new Error); return 1`: {codemode.Limits{Drain: 50 * time.Millisecond}, codemode.KindThrow, "p.wait"},
		} {
			read := waitTool(nil)
			read.ReadOnly = true
			result := testbed.Execute(t, executor, codemode.Request{Code: code, Providers: providers(read), Limits: c.limits})
			if c.kind == "" {
				testbed.WantValue(t, result, "1")
			} else {
				testbed.WantError(t, result, c.kind, "")
			}
			if len(result.Logs) != 1 || result.Logs[0].Level != "warn" || !strings.Contains(result.Logs[0].Text, c.warn) {
				t.Errorf("%s: %s", code, testbed.Show(result))
			}
		}
	})
}

func TestSourceThatNestsTooDeep(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine})
		nest := func(open, shut string, n int) string {
			return strings.Repeat(open, n) + "1" + strings.Repeat(shut, n)
		}
		for _, prefix := range []string{"", "let typed: number;"} {
			for _, pair := range [][2]string{{"[", "]"}, {"(", ")"}, {"{", "}"}, {"`${", "}`"}, {"!", ""}, {"a=>", ""}, {"a?1:", ""}, {"a=", ""}, {"if(a)", ""}, {"if(a);else ", ""}, {"1**", ""}, {"- ", ""}, {"a:", ""}, {"for(;;)", ""}, {"if(a){a;}else ", ""}} {
				result := testbed.Run(t, executor, prefix+nest(pair[0], pair[1], 200000))
				if testbed.WantError(t, result, codemode.KindSyntax, ""); result.Error != nil && !strings.Contains(result.Error.Message, "nests too deep") {
					t.Errorf("%s%s: %v", prefix, pair[0], result.Error)
				}
			}
			testbed.WantValue(t, testbed.Run(t, executor, prefix+nest("(", ")", 990)), "1")
			testbed.WantValue(t, testbed.Run(t, executor, prefix+nest("[", "]", 990)+".flat(1000)"), "[1]")
			testbed.WantValue(t, testbed.Run(t, executor, prefix+"let a = 0;"+strings.Repeat("if (a >= 0) a += a < 0 ? 0 : 1\n", 3000)+"a"+strings.Repeat("+0", 900)), "3000")
		}
		if stats := executor.Stats(); len(stats.Exits) > 0 {
			t.Errorf("it cost workers: %v", stats.Exits)
		}
	})
}

// After a few runs that touch every global, the next finds their modules loaded. Its own limits must hold in them.
func TestPreloadedModulesKnowNothingOfEarlierRuns(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 1})
		const code = `const wasPatched = "patched" in URL.prototype;
			for (const name of Reflect.ownKeys(globalThis)) globalThis[name];
			URL.prototype.patched = 1;
			const text = await new Response(new Blob(["é".repeat(3000)]).stream().pipeThrough(new CompressionStream("gzip")).pipeThrough(new DecompressionStream("gzip"))).text();
			let random = 0;
			try { for (;;) crypto.getRandomValues(new Uint8Array(++random)) } catch {}
			[wasPatched, text.length, random - 1, setTimeout(() => {}), Math.abs(performance.timeOrigin + performance.now() - Date.now()) < 1000]`
		for i := 1; i <= 6; i++ {
			testbed.WantValue(t, testbed.Execute(t, executor, codemode.Request{Code: code, Limits: codemode.Limits{RandomBytes: i}}), fmt.Sprintf("[false, 3000, %d, 1, true]", i))
		}
	})
}
