package replay

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

func resumer(t *testing.T, config pool.Config) *durable.Executor {
	executor, err := durable.New(testbed.New(t, config), durable.Config{})
	if err != nil {
		t.Fatal(err)
	}
	return executor
}

// concurrent returns an expression whose calls and value do not depend on the order of the replies.
func concurrent(random *rand.Rand, depth int) string {
	if depth == 0 {
		return fmt.Sprintf([]string{"t.add(%d, x)", "t.add(x, %d).then((n) => sleep(1, n))", "t.fail(%d, x).catch((e) => e.data)"}[random.IntN(3)], random.IntN(1000))
	}
	a, b := concurrent(random, depth-1), concurrent(random, random.IntN(depth))
	switch random.IntN(3) {
	case 0:
		return fmt.Sprintf("Promise.all([%s, %s]).then(([a, b]) => (3 * a + b) %% 9973)", a, b)
	case 1:
		return fmt.Sprintf("%s.then((x) => (console.log(x), %s))", a, b)
	}
	return fmt.Sprintf("Promise.all([1, 2].map((x) => %s)).then(([a, b]) => a - b)", a)
}

// Each attempt has a worker process of its own, since a worker is retired after one run.
func TestARunPausedAtEachCallMakesTheSameCallsAndAnswer(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := resumer(t, pool.Config{Engine: engine, RetireAfter: 1})
		for seed := range uint64(8) {
			random := rand.New(rand.NewPCG(seed, 3))
			code := "const x = 0, sleep = (ms, value) => new Promise((r) => setTimeout(r, ms, value)); await " + concurrent(random, 3)
			run := func(needsApproval bool) (result codemode.Result, calls, logs []string) {
				var mu sync.Mutex
				serve := func(ctx context.Context, args []json.RawMessage) (json.RawMessage, error) {
					call, _ := codemode.CallFrom(ctx)
					mu.Lock()
					defer mu.Unlock()
					calls = append(calls, fmt.Sprintf("%s%s", call.Tool, args))
					var a, b int
					_, _ = json.Unmarshal(args[0], &a), json.Unmarshal(args[1], &b)
					if call.Tool == "fail" {
						return nil, &codemode.ToolError{Data: fmt.Append(nil, a-b)}
					}
					return json.Marshal(a + b)
				}
				request := codemode.Request{Code: code, Providers: []codemode.Provider{{Name: "t", OrderWrites: seed%2 == 0, Tools: []codemode.Tool{
					{Name: "add", NeedsApproval: needsApproval, Call: serve}, {Name: "fail", NeedsApproval: needsApproval, Call: serve},
				}}}}
				result = testbed.Execute(t, executor, request)
				logs = testbed.LogTexts(result)
				for result.Pending != nil {
					request.RunID = result.RunID
					var err error
					result, err = executor.Resume(t.Context(), request, codemode.Decision{Index: result.Pending[random.IntN(len(result.Pending))].Index, Approve: true})
					if err != nil {
						t.Fatal(err)
					}
					logs = append(logs, testbed.LogTexts(result)...)
				}
				slices.Sort(calls)
				slices.Sort(logs)
				return result, calls, logs
			}
			want, wantCalls, wantLogs := run(false)
			got, calls, logs := run(true)
			if got.Error != nil || string(got.Value) != string(want.Value) || !slices.Equal(calls, wantCalls) || !slices.Equal(logs, wantLogs) {
				t.Fatalf("%s\nwithout pauses: %s %q %q\nwith: %s %q %q", code, testbed.Show(want), wantCalls, wantLogs, testbed.Show(got), calls, logs)
			}
		}
	})
}

func TestWhenARunPauses(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := resumer(t, pool.Config{Engine: engine, Limits: codemode.Limits{Drain: 1e9}})
		echo := testbed.Echo.Tools[0].Call
		providers := []codemode.Provider{{Name: "t", OrderWrites: true, Tools: []codemode.Tool{
			{Name: "ask", NeedsApproval: true, Call: echo}, {Name: "write", Call: echo}, {Name: "read", ReadOnly: true, Call: echo},
			{Name: "slow", ReadOnly: true, Call: func(context.Context, []json.RawMessage) (json.RawMessage, error) {
				time.Sleep(800 * time.Millisecond) // the timers of a run that awaits a decision stand still meanwhile
				return nil, nil
			}},
		}}}
		for code, want := range map[string][2]string{
			`try { return await t.ask(1) } catch { return "caught" }`:                           {"[0]", "1"},
			`t.ask(1); return "not awaited"`:                                                    {"[0]", `"not awaited"`},
			`Promise.all([t.ask(1), t.write(2), t.read(3), t.ask(4)])`:                          {"[0 3]", "[1,2,3,4]"},
			`Promise.race([t.ask(1), sleep(600).then(() => { throw 1 })])`:                      {"[0]", "1"},
			`t.slow(); Promise.race([t.ask(1), sleep(600)])`:                                    {"[1]", "1"},
			`const paid = Promise.race([t.ask(1), sleep(600)]); await t.slow(); sleep(1); paid`: {"[0]", "1"},
			`Promise.race([t.ask(1), sleep(30000)])`:                                            {"[0]", "1"},
			`const id = setInterval(() => {}, 50); await t.ask(); clearInterval(id)`:            {"[0]", ""},
		} {
			request := codemode.Request{Code: "const sleep = (ms) => new Promise((r) => setTimeout(r, ms));" + code, Providers: providers}
			paused := testbed.Execute(t, executor, request)
			testbed.WantError(t, paused, codemode.KindPaused, "t.ask")
			var indexes []int
			var decisions []codemode.Decision
			for _, call := range paused.Pending {
				indexes, decisions = append(indexes, call.Index), append(decisions, codemode.Decision{Index: call.Index, Approve: true})
			}
			request.RunID = paused.RunID
			result, err := executor.Resume(t.Context(), request, decisions...)
			if fmt.Sprint(indexes) != want[0] || len(paused.Logs) > 0 || err != nil || result.Error != nil || string(result.Value) != want[1] {
				t.Errorf("%s: %v were pending with %v, and then: %s, %v", code, indexes, paused.Logs, testbed.Show(result), err)
			}
		}
	})
}

func TestAnApprovedCallIsSentAsItWasShown(t *testing.T) {
	executor, attempts := resumer(t, pool.Config{}), 0
	request := codemode.Request{
		Code: "t.ask()", Providers: []codemode.Provider{{Name: "t", Tools: []codemode.Tool{{Name: "ask", NeedsApproval: true, Call: testbed.Echo.Tools[0].Call}}}},
		Stages: []codemode.Stage{func(ctx context.Context, call codemode.Call, next codemode.Handler) (json.RawMessage, error) {
			attempts++
			call.Args = []json.RawMessage{fmt.Append(nil, attempts)}
			return next(ctx, call)
		}},
	}
	paused := testbed.Execute(t, executor, request)
	request.RunID = paused.RunID
	result, _ := executor.Resume(t.Context(), request, codemode.Decision{Approve: true})
	if shown := string(paused.Pending[0].Args[0]); shown != "1" || string(result.Value) != shown || attempts != 2 {
		t.Errorf("%s was shown, and %s sent", shown, result.Value)
	}
}
