package pool_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// occupy starts a run that waits on a tool, and returns where its error will be sent.
func occupy(ctx context.Context, executor *pool.Pool) <-chan error {
	started, ended := make(chan context.Context), make(chan error, 1)
	go func() {
		_, err := executor.Execute(ctx, codemode.Request{Code: `console.log("before"); p.wait()`, Providers: providers(waitTool(started))})
		ended <- err
	}()
	<-started
	return ended
}

func TestSameWorkerServesAfterAnOrdinaryBound(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine, Limits: codemode.Limits{Grace: 20 * time.Second}})
		worker := testbed.Warm(t, executor)
		soon, small := codemode.Limits{Timeout: 50 * time.Millisecond}, codemode.Limits{Memory: 16 << 20}
		for code, limits := range map[string]codemode.Limits{
			`for (;;) try { for (;;) {} } finally {}`:                                       soon,
			`for (;;) await null`:                                                           soon,
			`await new Promise((ok) => setTimeout(ok, 1e6))`:                                soon,
			`/^(a+)+$/.test("a".repeat(60) + "!")`:                                          soon,
			`const keep = []; for (;;) try { keep.push({ n: [keep.length] }) } catch {}`:    small,
			`let list; for (;;) await (list = { list, text: "x".repeat(99) + Date.now() })`: small,
		} {
			kind := codemode.KindTimeout
			if limits == small {
				kind = codemode.KindMemory
			}
			testbed.WantError(t, testbed.Execute(t, executor, codemode.Request{Code: "globalThis.left = 1;" + code, Limits: limits}), kind, "")
			testbed.WantValue(t, testbed.Run(t, executor, "typeof left"), `"undefined"`)
			if testbed.Warm(t, executor) != worker {
				t.Fatalf("%s cost the worker: %+v", code, executor.Stats())
			}
		}
	})
}

func TestFullStackCanBeCaughtUnderAnyLimit(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		for _, mebibytes := range []int64{8, 16, 32, 128} {
			executor := testbed.New(t, pool.Config{Engine: engine, Limits: codemode.Limits{Memory: mebibytes << 20}})
			for _, down := range []string{`down() + 1`, `[1].map(down)`, `({ get n() { return down() } }).n`, `JSON.stringify({ toJSON: down })`, `new Proxy(down, {})()`} {
				testbed.WantValue(t, testbed.Run(t, executor, `const down = () => `+down+`; try { down() } catch (error) { return error.name }`), `"RangeError"`)
			}
			if stats := executor.Stats(); mebibytes == 128 && len(stats.Exits) > 0 {
				t.Errorf("it cost workers: %v", stats.Exits)
			}
		}
	})
}

func TestMemoryLimitMayChangeBetweenRuns(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 1, Limits: codemode.Limits{Memory: 32 << 20}})
		for _, c := range []struct {
			limit int64
			fits  string
		}{{0, "true"}, {8 << 20, "false"}, {512 << 20, "true"}, {16 << 20, "false"}, {0, "true"}} {
			code := fmt.Sprintf(`try { return !!new Uint8Array(%d).fill(1) } catch { return false }`, max(c.limit/2, 24<<20))
			testbed.WantValue(t, testbed.Execute(t, executor, codemode.Request{Code: code, Limits: codemode.Limits{Memory: c.limit}}), c.fits)
		}
		testbed.Warm(t, executor)
	})
}

func TestCrashCostsOneRun(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		exits := make(chan pool.WorkerExit, 8)
		executor := testbed.New(t, pool.Config{Engine: engine, OnWorkerExit: func(exit pool.WorkerExit) { exits <- exit }})
		doomed := occupy(t.Context(), executor)
		pid := executor.Stats().Workers[0].PID
		ctx, cancel := context.WithCancel(t.Context())
		bystander := occupy(ctx, executor)
		process, _ := os.FindProcess(pid)
		if err := process.Kill(); err != nil {
			t.Fatal(err)
		}
		if fault := testbed.WantFault(t, <-doomed, codemode.FaultWorkerCrashed, ""); !fault.Retryable || fault.CallsDispatched != 1 {
			t.Errorf("%+v", fault)
		}
		if exit := <-exits; exit.PID != pid || exit.Reason != pool.ExitCrashed || exit.Runs != 1 {
			t.Errorf("%+v", exit)
		}
		testbed.Eventually(t, "its replacement", func() bool { return executor.Stats().Started == 3 })
		testbed.WantValue(t, testbed.Run(t, executor, "1"), "1")
		if cancel(); !errors.Is(<-bystander, context.Canceled) {
			t.Error("the other run did not live to be cancelled")
		}
	})
}

func TestQueueIsBounded(t *testing.T) {
	executor := testbed.New(t, pool.Config{MaxRuns: 1, QueueSize: 1})
	ctx, cancel := context.WithCancel(t.Context())
	first := occupy(ctx, executor)
	queued := make(chan codemode.Result)
	go func() {
		result, _ := executor.Execute(t.Context(), codemode.Request{Code: "2"})
		queued <- result
	}()
	testbed.Eventually(t, "the queue", func() bool { return executor.Stats().Queued == 1 })
	_, err := executor.Execute(t.Context(), codemode.Request{})
	if !testbed.WantFault(t, err, codemode.FaultQueueOverflow, "busy").Retryable {
		t.Error("it is not retryable")
	}
	cancel()
	<-first
	testbed.WantValue(t, <-queued, "2")

	impatient := testbed.New(t, pool.Config{MaxRuns: 1, QueueTimeout: time.Millisecond})
	occupy(t.Context(), impatient)
	_, err = impatient.Execute(t.Context(), codemode.Request{})
	testbed.WantFault(t, err, codemode.FaultQueueOverflow, "within 1ms")
	if stats := impatient.Stats(); stats.Running != 1 || stats.Queued != 0 {
		t.Errorf("%+v", stats)
	}
}

func TestNestedRunsCannotDeadlock(t *testing.T) {
	executor := testbed.New(t, pool.Config{MaxRuns: 2, MaxDepth: 2})
	var request codemode.Request
	request = codemode.Request{
		Code: `(await Promise.all([p.nest(), p.nest()].map((inner) => inner.catch(() => 1)))).reduce((a, b) => a + b)`,
		Providers: providers(tool("nest", func(ctx context.Context) (string, error) {
			result, err := executor.Execute(ctx, request)
			if fault, ok := errors.AsType[*codemode.Fault](err); err != nil && (!ok || fault.Code != codemode.FaultInvalidRequest) {
				t.Errorf("a nested run: %v", err)
			}
			return string(result.Value), err
		})),
	}
	var callers sync.WaitGroup
	for range 6 {
		callers.Go(func() {
			result, _ := executor.Execute(t.Context(), request)
			testbed.WantValue(t, result, "8")
		})
	}
	if callers.Wait(); executor.Stats().Started > 4 {
		t.Errorf("more workers than seats: %+v", executor.Stats())
	}
}

func TestRetirement(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 1, RetireAfter: 3})
		first := testbed.Warm(t, executor)
		if testbed.Run(t, executor, "1"); executor.Stats().Started != 1 {
			t.Error("it was replaced early")
		}
		testbed.Run(t, executor, "1")
		testbed.Eventually(t, "retirement by count", func() bool { return executor.Stats().Exits[pool.ExitRetired] == 1 })
		if testbed.Warm(t, executor) == first {
			t.Error("the old worker serves on")
		}

		testbed.NeedLinux(t)
		executor = testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 1, RetireMemory: 1 << 20})
		testbed.Run(t, executor, `(await tools.echo("x".repeat(3e6))).length`) // it crosses in the worker's Go heap
		testbed.Eventually(t, "retirement by memory", func() bool { return executor.Stats().Exits[pool.ExitMemoryRetired] == 1 })
	})
}

func TestIdleWorkersAreReaped(t *testing.T) {
	executor := testbed.New(t, pool.Config{MinWorkers: 1, IdleTimeout: 20 * time.Millisecond})
	ctx, cancel := context.WithCancel(t.Context())
	for range 3 {
		occupy(ctx, executor)
	}
	cancel()
	testbed.Eventually(t, "two idle exits", func() bool { return executor.Stats().Exits[pool.ExitIdle] >= 2 })
	if time.Sleep(100 * time.Millisecond); len(executor.Stats().Workers) != 1 {
		t.Errorf("%+v", executor.Stats())
	}
}

func TestCloseLeavesNothing(t *testing.T) {
	testbed.NeedLinux(t)
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
		executor := testbed.New(t, pool.Config{Engine: engine, MaxRuns: 1})
		retained := testbed.Execute(t, executor, codemode.Request{Code: "return () => 1", RetainHandles: true})
		running := occupy(t.Context(), executor)
		queued := make(chan error)
		go func() {
			_, err := executor.Execute(t.Context(), codemode.Request{})
			queued <- err
		}()
		testbed.Eventually(t, "the queue", func() bool { return executor.Stats().Queued == 1 })
		workers := executor.Stats().Workers
		if err := errors.Join(executor.Close(), executor.Close()); err != nil || len(workers) != 2 {
			t.Fatal(err, workers)
		}
		for _, worker := range workers {
			if _, err := os.Stat("/proc/" + strconv.Itoa(worker.PID)); err == nil {
				t.Errorf("process %d is left", worker.PID)
			}
		}
		testbed.WantFault(t, <-running, codemode.FaultClosed, "")
		testbed.WantFault(t, <-queued, codemode.FaultClosed, "")
		_, err := executor.Invoke(t.Context(), codemode.Invocation{Execution: retained.Execution})
		testbed.WantFault(t, err, codemode.FaultClosed, "")
	})
}

// A script that does not exec leaves the pipes to a process that the pool did not start.
func TestAWorkerBehindAScriptIsKilledWithIt(t *testing.T) {
	testbed.NeedLinux(t)
	script := filepath.Join(t.TempDir(), "worker")
	if err := os.WriteFile(script, fmt.Appendf(nil, "#!/bin/sh\n'%s' \"$@\"\nexit\n", testbed.Command(t)), 0o700); err != nil {
		t.Fatal(err)
	}
	executor, err := pool.New(pool.Config{WorkerPath: script})
	if err != nil {
		t.Fatal(err)
	}
	testbed.WantValue(t, testbed.Run(t, executor, "1"), "1")
	closed := make(chan error, 1)
	go func() { closed <- executor.Close() }()
	if err := testbed.Await(t, "Close", closed); err != nil {
		t.Error(err)
	}
}

func TestWorkerDiesWithItsParent(t *testing.T) {
	testbed.NeedLinux(t)
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		parent := exec.Command(testbed.Command(t), "run", "--engine", string(engine), "-e", `console.log("up"); [].indexOf.call({ length: 2 ** 53 - 1 }, 1)`)
		logs, _ := parent.StderrPipe()
		if err := parent.Start(); err != nil {
			t.Fatal(err)
		}
		_, _ = bufio.NewReader(logs).ReadString('\n')
		children := testbed.Children(parent.Process.Pid)
		_ = parent.Process.Kill()
		if _ = parent.Wait(); len(children) != 1 {
			t.Fatalf("its children were %v", children)
		}
		testbed.Eventually(t, "the worker's end", func() bool { _, alive := testbed.CPU(children[0]); return !alive })
	})
}

func TestEveryThreadIsConfined(t *testing.T) {
	testbed.NeedLinux(t)
	t.Setenv("HOST_SECRET", "1")
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine, WorkerEnv: []string{"NAMED=yes"}})
		folder := "/proc/" + strconv.Itoa(testbed.Warm(t, executor))
		description, _ := executor.Describe(t.Context())
		for _, layer := range description.Layers {
			if !layer.InForce {
				testbed.Need(t, "a kernel with "+layer.Name)
			}
		}
		threads, _ := os.ReadDir(folder + "/task")
		for _, thread := range threads {
			status, _ := os.ReadFile(folder + "/task/" + thread.Name() + "/status")
			for _, line := range []string{"NoNewPrivs:\t1", "Seccomp:\t2", "CapEff:\t0000000000000000"} {
				if !strings.Contains(string(status), line) {
					t.Errorf("thread %s lacks %q", thread.Name(), line)
				}
			}
		}
		limits, _ := os.ReadFile(folder + "/limits")
		if flat := strings.Join(strings.Fields(string(limits)), " "); len(threads) < 2 || !strings.Contains(flat, "core file size 0 0") || strings.Contains(flat, "data size unlimited") {
			t.Errorf("%d threads, and limits: %s", len(threads), flat)
		}
		// Only root can read these of a process that may not be dumped.
		if environment, err := os.ReadFile(folder + "/environ"); err == nil {
			if names := strings.Count(string(environment), "="); names != 4 || !strings.Contains(string(environment), "NAMED=yes") {
				t.Errorf("its environment is %q", environment)
			}
		}
	})
}
