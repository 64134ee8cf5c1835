package contract

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

func TestResults(t *testing.T) {
	each(t, pool.Config{}, func(t *testing.T, e executor) {
		for code, want := range map[string]string{
			`null`:                      `null`,
			`2n ** 70n`:                 `1180591620717411303424`,
			`"<a & b>\u2028é😀\0"`:       `"<a & b>\u2028é😀\u0000"`,
			`new Uint8Array([1])`:       `{"__codemode_binary_v1__":"Uint8Array","data":"AQ=="}`,
			`await tools.echo(2n**70n)`: `1180591620717411303424`,
			`"x".repeat(3e6)`:           `"` + strings.Repeat("x", 3e6) + `"`,
			`let v = 0; for (let i = 0; i < 900; i++) v = [v]; await tools.echo(v)`: strings.Repeat("[", 900) + "0" + strings.Repeat("]", 900),
		} {
			testbed.WantValue(t, testbed.Run(t, e, code), want)
		}
		for _, code := range []string{"", "undefined"} {
			if r := testbed.Run(t, e, code); r.Value != nil || r.Error != nil || r.Logs == nil || r.Stats.Engine == "" || r.Stats.Duration <= 0 {
				t.Errorf("%q: got %+v", code, r)
			}
		}
		thrown := testbed.Run(t, e, "1;\n  throw new TypeError('no')")
		if testbed.WantError(t, thrown, codemode.KindThrow, "no"); thrown.Error.Name != "TypeError" || thrown.Error.Line != 2 || thrown.Error.Stack == "" {
			t.Errorf("got %+v", thrown.Error)
		}
		testbed.WantError(t, testbed.Run(t, e, "(("), codemode.KindSyntax, "")
		testbed.WantError(t, testbed.Run(t, e, "await new Promise(() => {})"), codemode.KindStalled, "")
		testbed.WantError(t, testbed.Run(t, e, "({ f() {} })"), codemode.KindValue, "f")
		testbed.WantValue(t, testbed.Execute(t, e, codemode.Request{Code: `import { n } from "lib"; n`, Modules: map[string]string{"lib": "export const n = 7"}}), "7")
		testbed.WantValue(t, testbed.Execute(t, e, codemode.Request{Code: `await tools.echo(new Set([1]))`, RichValues: true, Providers: []codemode.Provider{testbed.Echo}}),
			`{"__codemode_value_v1__":"Set","data":[1]}`)
	})
}

// Plain data takes a shortcut, which must leave out none of these.
func TestRichValuesInsidePlainData(t *testing.T) {
	each(t, pool.Config{}, func(t *testing.T, e executor) {
		const tag = `{"__codemode_value_v1__":`
		for code, want := range map[string]string{
			`{ a: [0, null, "é"] }`: `{"a":[0,null,"é"]}`,
			`{ a: [undefined] }`:    `{"a":[` + tag + `"undefined","data":null}]}`,
			`{ a: undefined }`:      `{"a":` + tag + `"undefined","data":null}}`,
			`[, 1]`:                 `[` + tag + `"undefined","data":null},1]`,
			`[-0]`:                  `[` + tag + `"Number","data":"-0"}]`,
			`[{ __codemode_value_v1__: "Set", data: [] }]`: `[` + tag + `"Object","data":[["__codemode_value_v1__","Set"],["data",[]]]}]`,
		} {
			request := codemode.Request{Code: "await tools.echo(" + code + ")", RichValues: true, Providers: []codemode.Provider{testbed.Echo}}
			testbed.WantValue(t, testbed.Execute(t, e, request), want)
		}
	})
}

func TestLogs(t *testing.T) {
	each(t, pool.Config{}, func(t *testing.T, e executor) {
		// The tool answers only once the log before it has been heard, so logs must come while the run goes on.
		first := make(chan struct{})
		request := with(`console.warn("first"); await t.call(); for (let i = 0; i < 3000; i++) console.log(i); throw "end"`,
			func(context.Context, []json.RawMessage) (json.RawMessage, error) { <-first; return nil, nil })
		var heard []codemode.Log
		request.OnLog = func(log codemode.Log) {
			if heard = append(heard, log); len(heard) == 1 {
				close(first)
			}
		}
		result := testbed.Execute(t, e, request)
		want := []codemode.Log{{Level: "warn", Text: "first"}}
		for i := range 3000 {
			want = append(want, codemode.Log{Level: "log", Text: fmt.Sprint(i)})
		}
		if testbed.WantError(t, result, codemode.KindThrow, "end"); !slices.Equal(heard, want) || !slices.Equal(result.Logs, want) {
			t.Errorf("heard %d logs, and got %s", len(heard), testbed.Show(result))
		}
	})
}

func TestCancellation(t *testing.T) {
	each(t, pool.Config{MaxRuns: 1}, func(t *testing.T, e executor) {
		call, began, cancelled := blocker()
		ctx, cancel := context.WithCancel(t.Context())
		request, logged := with(`console.log("before"); try { await t.call() } catch { return "caught" }`, call), make(chan struct{}, 9)
		request.OnLog = func(codemode.Log) { logged <- struct{}{} }
		ended := start(ctx, e, request)
		testbed.Await(t, "the tool", began)
		testbed.Await(t, "the log", logged)

		queued, giveUp := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer giveUp()
		if _, err := e.Execute(queued, codemode.Request{Code: "1"}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a queued run got %v", err)
		}
		cancel()
		if got := testbed.Await(t, "the run", ended); !errors.Is(got.err, context.Canceled) || got.result.Value != nil || got.result.Logs[0].Text != "before" {
			t.Errorf("got %v and %s", got.err, testbed.Show(got.result))
		}
		testbed.Await(t, "the tool's cancellation", cancelled)
		if _, err := e.Execute(ctx, with("t.call()", call)); !errors.Is(err, context.Canceled) || len(began) > 0 {
			t.Errorf("a run that was cancelled beforehand got %v", err)
		}

		spinning, stop := context.WithCancel(t.Context())
		defer stop()
		if _, err := e.Execute(spinning, codemode.Request{Code: "console.log(1); for (;;);", OnLog: func(codemode.Log) { stop() }}); !errors.Is(err, context.Canceled) {
			t.Errorf("a loop got %v", err)
		}
		testbed.WantValue(t, testbed.Run(t, e, "'the only worker is free again'"), `"the only worker is free again"`)
	})
}

func TestLimits(t *testing.T) {
	each(t, pool.Config{Limits: codemode.Limits{Payload: 1 << 20}}, func(t *testing.T, e executor) {
		run := func(limits codemode.Limits, code string) codemode.Result {
			t.Helper()
			return testbed.Execute(t, e, codemode.Request{Code: code, Limits: limits, Providers: []codemode.Provider{testbed.Echo}})
		}
		testbed.WantError(t, run(codemode.Limits{Timeout: 100 * time.Millisecond}, "for (;;);"), codemode.KindTimeout, "after 100ms")
		testbed.WantError(t, run(codemode.Limits{ComputeTimeout: 100 * time.Millisecond}, "for (;;);"), codemode.KindTimeout, "100ms of computing")
		testbed.WantError(t, run(codemode.Limits{Memory: 16 << 20}, "const a = []; for (;;) a.push({ n: a.length })"), codemode.KindMemory, "16 MiB")
		testbed.WantError(t, run(codemode.Limits{Payload: 1024}, "'x'.repeat(2000)"), codemode.KindPayload, "")
		for _, length := range []int{1<<20 + 1, 8 << 20} { // within a daemon's message, and past it
			testbed.WantError(t, run(codemode.Limits{}, strings.Repeat(" ", length)), codemode.KindPayload, "The source is over the payload limit of 1 MiB")
			huge := func(context.Context, []json.RawMessage) (json.RawMessage, error) {
				return json.Marshal(strings.Repeat("x", length))
			}
			testbed.WantValue(t, testbed.Execute(t, e, with(`t.call().catch((e) => e.message)`, huge)), `"The reply is over the payload limit of 1 MiB"`)
		}
		testbed.WantValue(t, run(codemode.Limits{Calls: 2}, "(await Promise.allSettled([1, 2, 3].map((n) => tools.echo(n)))).map((r) => r.status)"),
			`["fulfilled","fulfilled","rejected"]`)
		if logs := testbed.LogTexts(run(codemode.Limits{Console: 10}, "console.log('x'.repeat(99))")); len(logs) != 2 || !strings.Contains(logs[1], "truncated") {
			t.Errorf("got the logs %q", logs)
		}

		call, _, cancelled := blocker()
		request := with("t.call(); 1", call)
		request.Providers[0].Tools[0].ReadOnly = true
		request.Limits.Drain = 500 * time.Millisecond
		drained := testbed.Execute(t, e, request)
		if testbed.WantValue(t, drained, "1"); len(drained.Logs) != 1 || !strings.Contains(drained.Logs[0].Text, "unknown outcome: t.call") {
			t.Errorf("got %s", testbed.Show(drained))
		}
		testbed.Await(t, "the tool's cancellation", cancelled)
	})
}

func TestInvalidRequests(t *testing.T) {
	each(t, pool.Config{}, func(t *testing.T, e executor) {
		fetch := func(context.Context, codemode.FetchRequest) (r codemode.FetchResponse, _ error) { return r, nil }
		for want, request := range map[string]codemode.Request{
			`Provider name "console" is reserved`: {Providers: []codemode.Provider{{Name: "console"}}},
			`not a valid JavaScript identifier`:   {Providers: []codemode.Provider{{Name: "a-b"}}},
			`Duplicate provider name "a"`:         {Providers: []codemode.Provider{{Name: "a"}, {Name: "a"}}},
			`has no Call`:                         with("", nil),
			`timeout limit is negative`:           {Limits: codemode.Limits{Timeout: -1}},
			`memory limit must be from`:           {Limits: codemode.Limits{Memory: 1}},
			`a module may not be called`:          {Modules: map[string]string{"": ""}},
			`not both`:                            {Outbound: codemode.Outbound{Fetch: fetch, Native: true}},
			`only to native outbound`:             {Outbound: codemode.Outbound{AllowHosts: []string{"localhost"}}},
		} {
			result, err := e.Execute(t.Context(), request)
			if testbed.WantFault(t, err, codemode.FaultInvalidRequest, want).Retryable || result.Logs == nil {
				t.Errorf("%s: got %+v and %+v", want, err, result)
			}
		}
	})
}

func TestAFullQueueOverflows(t *testing.T) {
	for _, config := range []pool.Config{{MaxRuns: 1, QueueSize: -1}, {MaxRuns: 1, QueueTimeout: 50 * time.Millisecond}} {
		each(t, config, func(t *testing.T, e executor) {
			call, began, _ := blocker()
			start(t.Context(), e, with("t.call()", call))
			testbed.Await(t, "the tool", began)
			_, err := e.Execute(t.Context(), codemode.Request{Code: "1"})
			if fault := testbed.WantFault(t, err, codemode.FaultQueueOverflow, ""); !fault.Retryable || fault.CallsDispatched != 0 {
				t.Errorf("got %+v", fault)
			}
		})
	}
}

func TestCloseEndsRuns(t *testing.T) {
	each(t, pool.Config{}, func(t *testing.T, e executor) {
		call, began, cancelled := blocker()
		ended := start(t.Context(), e, with("t.call()", call))
		testbed.Await(t, "the tool", began)
		if err := errors.Join(e.Close(), e.Close()); err != nil {
			t.Fatal(err)
		}
		if fault := testbed.WantFault(t, testbed.Await(t, "the run", ended).err, codemode.FaultClosed, "closed"); fault.Retryable || fault.CallsDispatched != 1 {
			t.Errorf("got %+v", fault)
		}
		testbed.Await(t, "the tool's cancellation", cancelled)
		_, err := e.Execute(t.Context(), codemode.Request{Code: "1"})
		testbed.WantFault(t, err, codemode.FaultClosed, "")
		testbed.WantFault(t, e.Release(t.Context(), "any"), codemode.FaultClosed, "")
	})
}

// workersOf returns this process's children, which are the workers of the one executor that is open.
func workersOf(t *testing.T) (workers []*os.Process) {
	t.Helper()
	threads, err := os.ReadDir("/proc/self/task")
	if err != nil {
		t.Skip("this finds the worker in Linux's /proc")
	}
	for _, thread := range threads {
		text, _ := os.ReadFile("/proc/self/task/" + thread.Name() + "/children")
		for child := range strings.FieldsSeq(string(text)) {
			var pid int
			_, _ = fmt.Sscan(child, &pid)
			if process, err := os.FindProcess(pid); err == nil && pid > 0 {
				workers = append(workers, process)
			}
		}
	}
	if len(workers) == 0 {
		t.Skip("this kernel does not list a process's children")
	}
	return workers
}

func TestACrashIsAFaultThatCountsItsCalls(t *testing.T) {
	each(t, pool.Config{MaxWorkers: 1}, func(t *testing.T, e executor) {
		call, began, cancelled := blocker()
		ended := start(t.Context(), e, with("console.log('kept'); await t.call()", call))
		testbed.Await(t, "the tool", began)
		for _, worker := range workersOf(t) {
			_ = worker.Kill()
		}
		got := testbed.Await(t, "the run", ended)
		if fault := testbed.WantFault(t, got.err, codemode.FaultWorkerCrashed, ""); !fault.Retryable || fault.CallsDispatched != 1 || got.result.Logs[0].Text != "kept" {
			t.Errorf("got %+v and %s", fault, testbed.Show(got.result))
		}
		testbed.Await(t, "the tool's cancellation", cancelled)
		if testbed.WantValue(t, testbed.Run(t, e, "1"), "1"); len(began) > 0 {
			t.Error("the run was retried")
		}
	})
}
