// Package capacity proves that waiting is free, and that the memory budget holds.
package capacity

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/capacity"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// A gate is a tool that returns its argument once it is opened.
type gate struct {
	entered chan struct{}
	opened  chan struct{}
}

func newGate() *gate { return &gate{make(chan struct{}, 1<<16), make(chan struct{})} }

func (g *gate) request(code string) codemode.Request {
	wait := func(ctx context.Context, args []json.RawMessage) (json.RawMessage, error) {
		g.entered <- struct{}{}
		select {
		case <-g.opened:
		case <-ctx.Done():
		}
		return append(args, nil)[0], nil
	}
	return codemode.Request{Code: code, Providers: []codemode.Provider{testbed.Echo, {Name: "gate", Tools: []codemode.Tool{{Name: "wait", ReadOnly: true, Call: wait}}}}}
}

func (g *gate) await(t *testing.T, calls int) {
	t.Helper()
	for range calls {
		testbed.Await(t, "a call of the gate", g.entered)
	}
}

// expect runs a request beside the test, which fails unless it has that answer.
func expect(t *testing.T, runs *sync.WaitGroup, executor codemode.Executor, request codemode.Request, want string) {
	runs.Go(func() {
		if result, err := executor.Execute(t.Context(), request); err != nil || string(result.Value) != want {
			t.Errorf("wanted %s, and got %s, %v", want, testbed.Show(result), err)
		}
	})
}

// wantEmpty checks that nothing but the workers counts against the budget any more.
func wantEmpty(t *testing.T, executor *pool.Pool) {
	t.Helper()
	testbed.Eventually(t, "the budget to be empty", func() bool {
		stats, budget := executor.Stats(), executor.Runner().Budget().ByUse()
		return stats.Running+stats.Waiting == 0 && uint64(stats.MemoryUsed) == budget["baseline"]+budget["workers"]
	})
}

func TestManyRunsWaitInFewWorkers(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		const waiting = 100
		executor, g := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 2, MaxRuns: waiting}), newGate()
		var runs sync.WaitGroup
		for i := range waiting {
			code := fmt.Sprintf(`const mine = new Map([["n", %d]]), random = Math.random(), began = performance.now();
				const back = await gate.wait(random); [mine.get("n"), back === random, performance.now() > began]`, i)
			expect(t, &runs, executor, g.request(code), fmt.Sprintf("[%d,true,true]", i))
		}
		g.await(t, waiting)
		testbed.Eventually(t, "all to wait", func() bool { return executor.Stats().Waiting == waiting })

		// On V8 a guest that was slow, as on a busy machine, keeps its process.
		if stats := executor.Stats(); len(stats.Workers) > map[pool.Engine]int{pool.QuickJS: 3, pool.V8: waiting / 2}[engine] {
			t.Errorf("%d workers, after %d moves", len(stats.Workers), stats.Moves)
		}
		close(g.opened)
		runs.Wait()
		wantEmpty(t, executor)
	})
}

func TestDeadlinesAndTimersLandWhileARunIsParked(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor, g := testbed.Moving{Executor: testbed.New(t, pool.Config{Engine: engine})}, newGate()
		stuck := g.request(`console.log("before"); await gate.wait()`)
		stuck.Limits.Timeout = 500 * time.Millisecond
		result := testbed.Execute(t, executor, stuck)
		testbed.WantError(t, result, codemode.KindTimeout, "")
		if result.Stats.Duration > 10*time.Second || len(result.Logs) != 2 {
			t.Error(testbed.Show(result))
		}
		testbed.WantValue(t, testbed.Execute(t, executor, g.request(`const began = performance.now(), order = [];
			for (const ms of [90, 30, 60]) setTimeout(() => order.push(ms), ms);
			await Promise.race([gate.wait(), new Promise((r) => setTimeout(r, 120))]);
			[order, performance.now() - began >= 120 - 1e-6]`)), "[[30,60,90],true]")
	})
}

func TestWaitingForAWorkerIsNotComputing(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor, g := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 1, MaxRuns: 9}), newGate()
		var runs sync.WaitGroup
		patient := g.request(`await gate.wait(1)`)
		patient.Limits.ComputeTimeout = time.Second
		expect(t, &runs, executor, patient, "1")
		g.await(t, 1)

		// The hog has the only worker when the reply comes.
		hog := g.request(`console.log(); for (;;);`)
		hog.Limits.Timeout = 1500 * time.Millisecond
		hog.OnLog = func(codemode.Log) {
			close(g.opened)
		}
		testbed.WantError(t, testbed.Execute(t, executor, hog), codemode.KindTimeout, "")
		runs.Wait()
		wantEmpty(t, executor)
	})
}

func TestAWokenRunGoesBeforeANewOne(t *testing.T) {
	executor, g := testbed.New(t, pool.Config{MaxWorkers: 1, MaxRuns: 9}), newGate()
	var runs sync.WaitGroup
	order := make(chan string, 2)
	noting := func(code string) codemode.Request {
		request := g.request(code)
		request.Providers = append(request.Providers, codemode.Provider{Name: "p", Tools: []codemode.Tool{
			codemode.NewTool("note", "", func(_ context.Context, who string) (int, error) { order <- who; return 1, nil }),
		}})
		return request
	}
	expect(t, &runs, executor, noting(`await gate.wait(); p.note("woken")`), "1")
	g.await(t, 1)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	_, _ = executor.Execute(ctx, codemode.Request{Code: `console.log(); for (;;);`, OnLog: func(codemode.Log) {
		expect(t, &runs, executor, noting(`p.note("new")`), "1")
		testbed.Eventually(t, "the new run", func() bool { return executor.Stats().Running == 3 })
		close(g.opened)
		testbed.Eventually(t, "the reply", func() bool { return executor.Stats().Waiting == 0 })
		stop()
	}})
	if runs.Wait(); <-order != "woken" {
		t.Error("the new run went first")
	}
}

func TestRetainedExecutionsAndSessionsGiveUpTheirWorker(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		const each = 4
		workers := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 1, MaxRuns: 9, MaxRetained: each})
		executor, err := durable.New(workers, durable.Config{})
		if err != nil {
			t.Fatal(err)
		}
		var executions []string
		for i := range each {
			request := codemode.Request{Code: fmt.Sprintf("let n = %d; [async () => tools.echo(++n)]", i), RetainHandles: true, Providers: []codemode.Provider{testbed.Echo}}
			executions = append(executions, testbed.Execute(t, executor, request).Execution)
			testbed.Execute(t, executor, codemode.Request{Code: fmt.Sprintf("let n = %d", i), Session: fmt.Sprint(i)})
		}
		for round := 1; round <= 2; round++ {
			for i, execution := range executions {
				result, err := executor.Invoke(t.Context(), codemode.Invocation{Execution: execution, Handle: codemode.Handle{ID: 1}})
				if testbed.WantValue(t, result, fmt.Sprint(i+round)); err != nil {
					t.Fatal(err)
				}
				testbed.WantValue(t, testbed.Execute(t, executor, codemode.Request{Code: "++n", Session: fmt.Sprint(i)}), fmt.Sprint(i+round))
			}
		}
		if stats := workers.Stats(); engine == pool.QuickJS && len(stats.Workers) > 2 || stats.Retained != each || stats.Sessions != each {
			t.Errorf("%+v", stats)
		}
	})
}

func TestARunWithStateOutsideItsHeapKeepsItsProcess(t *testing.T) {
	executor := testbed.New(t, pool.Config{})
	moves := codemode.NewTool("moves", "", func(context.Context, struct{}) (uint64, error) {
		testbed.Eventually(t, "the guest to be parked", func() bool { return executor.Runner().Budget().Held(capacity.Computing) == 0 })
		return executor.Stats().Moves, nil
	})
	request := codemode.Request{Providers: []codemode.Provider{{Name: "pool", Tools: []codemode.Tool{moves}}}, Code: `
		const packed = await new Response(new Blob(["whole"]).stream().pipeThrough(new CompressionStream("gzip"))).bytes();
		const { readable, writable } = new DecompressionStream("gzip"), writer = writable.getWriter(), text = new Response(readable).text();
		await writer.write(packed.slice(0, 12));
		const moves = await pool.moves();
		await writer.write(packed.slice(12));
		await writer.close();
		[await text, moves]`}
	testbed.WantValue(t, testbed.Execute(t, testbed.Moving{Executor: executor}, request), `["whole",0]`)
}

func TestNestedRunsNeedNoWorkerOfTheirOwn(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 1, MaxRuns: 2})
		var nest func(depth int) codemode.Request
		nest = func(depth int) codemode.Request {
			inner := codemode.NewTool("inner", "", func(ctx context.Context, _ struct{}) (n int, err error) {
				if depth == 0 {
					return 0, nil
				}
				result, err := executor.Execute(ctx, nest(depth-1))
				if err == nil {
					err = result.Decode(&n)
				}
				return n, err
			})
			return codemode.Request{Code: "1 + await p.inner()", Providers: []codemode.Provider{{Name: "p", Tools: []codemode.Tool{inner}}}}
		}
		var runs sync.WaitGroup
		for range 4 {
			expect(t, &runs, executor, nest(3), "4")
		}
		runs.Wait()
		wantEmpty(t, executor)
	})
}

func TestAWorkerThatAwaitsItsKillHoldsUpNobody(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		for _, config := range []pool.Config{{}, {MaxWorkers: 2}} {
			config.Engine, config.Limits.Grace = engine, time.Hour
			executor := testbed.New(t, config)
			stuck := codemode.Request{Code: `[].indexOf.call({ length: 2 ** 53 - 1 }, 1)`, Limits: codemode.Limits{Timeout: 300 * time.Millisecond}}
			testbed.WantError(t, testbed.Execute(t, executor, stuck), codemode.KindTimeout, "")
			ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
			if _, err := executor.Execute(ctx, codemode.Request{Code: "1"}); err != nil {
				t.Error(err)
			}
			cancel()
			_ = executor.Close()
		}
	})
}

func TestRunsThatOnlyComputeKeepNoOtherWaiting(t *testing.T) {
	executor := testbed.New(t, pool.Config{MemoryBudget: 64 << 30, Limits: codemode.Limits{Timeout: time.Hour}})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	const hogs = 6
	began := make(chan struct{}, hogs)
	for range hogs {
		go executor.Execute(ctx, codemode.Request{Code: "console.log(); for (;;);", OnLog: func(codemode.Log) { began <- struct{}{} }}) //nolint:errcheck // it is cancelled
	}
	for range hogs {
		testbed.Await(t, "a worker for each", began)
	}
	testbed.WantValue(t, testbed.Run(t, executor, "1"), "1")
}
