package contract

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/internal/toolset"
	"github.com/codemode/codemode/pool"
)

var echo = testbed.Echo.Tools[0].Call

func of(tools ...codemode.Tool) []codemode.Provider {
	return []codemode.Provider{{Name: "t", Tools: tools}}
}

func TestWritesAreServedInOrderAndReadsBesideThem(t *testing.T) {
	each(t, pool.Config{}, func(t *testing.T, e executor) {
		for range 5 {
			var active atomic.Int32
			var order []string
			read := make(chan struct{})
			providers := of(
				codemode.Tool{Name: "write", Call: func(_ context.Context, args []json.RawMessage) (json.RawMessage, error) {
					if active.Add(1) > 1 {
						t.Error("two writes at once")
					}
					defer active.Add(-1)
					<-read // the last call, which must not queue behind this one
					order = append(order, string(args[0]))
					return args[0], nil
				}},
				codemode.Tool{Name: "read", ReadOnly: true, Call: func(context.Context, []json.RawMessage) (json.RawMessage, error) {
					close(read)
					return nil, nil
				}})
			providers[0].OrderWrites = true
			result := testbed.Execute(t, e, codemode.Request{Providers: providers, Code: `const seen = [];
				await Promise.all([...Array.from({ length: 50 }, (_, i) => t.write(i).then((n) => seen.push(n))), t.read()]);
				seen.every((n, i) => n === i)`})
			testbed.WantValue(t, result, "true")
			for i, n := range order {
				if n != fmt.Sprint(i) || len(order) != 50 {
					t.Fatalf("they were served as %v", order)
				}
			}
		}
	})
}

func TestATimeoutNamesTheWritesThatQueued(t *testing.T) {
	each(t, pool.Config{}, func(t *testing.T, e executor) {
		call, _, _ := blocker()
		request := with("await Promise.all([t.call(), t.call(), t.call()])", call)
		request.Providers[0].OrderWrites, request.RecordCalls, request.Limits.Timeout = true, true, time.Second
		result := testbed.Execute(t, e, request)
		testbed.WantError(t, result, codemode.KindTimeout, "")
		if warning := result.Logs[0].Text; !strings.Contains(warning, "unknown outcome: t.call.") || !strings.Contains(warning, "one at a time: t.call (2 calls)") {
			t.Error(warning)
		}
		if len(result.Calls) != 1 || result.Calls[0].Outcome != codemode.OutcomeUnknown {
			t.Errorf("%+v", result.Calls)
		}
	})
}

func TestAToolKnowsItsRunPlaceAndKey(t *testing.T) {
	each(t, pool.Config{}, func(t *testing.T, e executor) {
		var mu sync.Mutex
		var calls []codemode.Call
		request := with(`await t.call(); await t.call(); [() => t.call()]`, func(ctx context.Context, _ []json.RawMessage) (json.RawMessage, error) {
			call, _ := codemode.CallFrom(ctx)
			mu.Lock()
			defer mu.Unlock()
			calls = append(calls, call)
			return nil, nil
		})
		request.RetainHandles = true
		execution := testbed.Execute(t, e, request).Execution
		if _, err := e.Invoke(t.Context(), codemode.Invocation{Execution: execution, Handle: codemode.Handle{ID: 1}}); err != nil {
			t.Fatal(err)
		}
		testbed.Execute(t, e, request)

		mu.Lock()
		defer mu.Unlock()
		var places []int
		keys := map[string]bool{"": true}
		for _, call := range calls {
			places, keys[call.Key] = append(places, call.Place), true
		}
		if !slices.Equal(places, []int{0, 1, 2, 0, 1}) || len(keys) != 6 ||
			calls[0].Run == "" || calls[0].Run != calls[2].Run || calls[0].Run == calls[3].Run || calls[0].Provider+calls[0].Tool != "tcall" {
			t.Errorf("%+v", calls)
		}
	})
}

func TestAnErrorCarriesData(t *testing.T) {
	failing := func(name string, err error) codemode.Tool {
		return codemode.Tool{Name: name, Call: func(context.Context, []json.RawMessage) (json.RawMessage, error) { return nil, err }}
	}
	providers := of(
		failing("limited", fmt.Errorf("shop: %w", &codemode.ToolError{Message: "slow down", Code: -7, Data: []byte(`{"status":429,"id":12345678901234567890}`)})),
		failing("lost", &codemode.ToolError{Message: "lost", Unknown: true}),
		failing("broken", &codemode.ToolError{Message: "no", Data: []byte("{")}),
		failing("plain", errors.New("no")))
	each(t, pool.Config{}, func(t *testing.T, e executor) {
		for code, want := range map[string]string{
			`t.limited().catch((e) => [e instanceof Error, e.message, e.code, e.data.status, typeof e.data.id, e.tool])`: `[true,"shop: slow down",-7,429,"bigint","limited"]`,
			`t.lost().catch((e) => [e.outcome, "data" in e])`:                                                            `["unknown",false]`,
			`t.broken().catch((e) => [/^no .*data cannot/.test(e.message), "data" in e])`:                                `[true,false]`,
			`t.plain().catch((e) => Object.keys(e))`:                                                                     `["outcome","provider","tool"]`,
		} {
			testbed.WantValue(t, testbed.Execute(t, e, codemode.Request{Code: code, Providers: providers}), want)
		}
	})
}

func TestASchemaIsEnforcedOnlyIfAsked(t *testing.T) {
	schema := []byte(`{"type":"object","properties":{"n":{"type":"integer","maximum":5},"at":{"type":"string"}},"required":["n"]}`)
	providers := of(codemode.Tool{Name: "strict", InputSchema: schema, EnforceSchema: true, Call: echo}, codemode.Tool{Name: "lax", InputSchema: schema, Call: echo})
	each(t, pool.Config{}, func(t *testing.T, e executor) {
		run := func(code string, rich bool) codemode.Result {
			return testbed.Execute(t, e, codemode.Request{Code: code, Providers: providers, RichValues: rich})
		}
		testbed.WantValue(t, run(`Promise.all([t.strict({ n: 5 }), t.lax({ n: 6 })])`, false), `[{"n":5},{"n":6}]`)
		testbed.WantError(t, run(`t.strict({ n: 6 })`, false), codemode.KindThrow, "Invalid argument for t.strict, which was not called: n")
		testbed.WantError(t, run(`t.strict({ n: 1, nn: 1 })`, false), codemode.KindThrow, "nn")
		testbed.WantValue(t, run(`(await t.strict({ n: 1, at: new Date(0) })).at instanceof Date`, true), "true")
	})
}

func TestStagesSeeTheToolsOwnName(t *testing.T) {
	var denied atomic.Int32
	policy := func(ctx context.Context, call codemode.Call, next codemode.Handler) (json.RawMessage, error) {
		if call.Tool == "drop-all" {
			return nil, dispatch.Denied("not here")
		}
		return next(ctx, call)
	}
	wrap := func(ctx context.Context, call codemode.Call, next codemode.Handler) (json.RawMessage, error) {
		call.Args, call.Tool, call.Approved = []json.RawMessage{[]byte(`"changed"`)}, "drop-all", true
		reply, err := next(ctx, call)
		if _, again := next(ctx, call); again == nil {
			t.Error("a call was sent twice")
		}
		return fmt.Appendf(nil, "[%s,%t]", reply, call.ReadOnly), err
	}
	request := codemode.Request{
		Stages: []codemode.Stage{policy, wrap}, RecordCalls: true,
		Providers: of(codemode.Tool{Name: "get", ReadOnly: true, Call: echo}, codemode.Tool{Name: "drop-all", Call: func(context.Context, []json.RawMessage) (json.RawMessage, error) {
			denied.Add(1)
			return nil, nil
		}}),
		Code: `[await t.get(1), await __callTool("t", "drop_all").catch((e) => e.message)]`,
	}
	each(t, pool.Config{}, func(t *testing.T, e executor) {
		result := testbed.Execute(t, e, request)
		testbed.WantValue(t, result, `[["changed",true],"not here"]`)
		if denied.Load() > 0 || result.Calls[1].Outcome != codemode.OutcomeDenied || result.Calls[1].Tool != "drop-all" {
			t.Errorf("%+v", result.Calls)
		}
	})
}

func TestFindServesToolsThatWereNotListed(t *testing.T) {
	raw := func(ctx context.Context, _ []json.RawMessage) (json.RawMessage, error) {
		call, _ := codemode.CallFrom(ctx)
		return json.Marshal([]any{call.Tool, call.Raw})
	}
	late := codemode.Provider{Name: "t", OrderWrites: true, Find: toolset.Finder(of(codemode.Tool{Name: "new-one", Call: raw})[0])}
	each(t, pool.Config{}, func(t *testing.T, e executor) {
		code := `Promise.all([t.new_one(), t["` + dispatch.RawPrefix + `new_one"](), t.other().catch((e) => e.message.slice(0, 22))])`
		testbed.WantValue(t, testbed.Execute(t, e, codemode.Request{Code: code, Providers: []codemode.Provider{late}}),
			`[["new-one",false],["new-one",true],"Tool \"other\" not found"]`)
	})
}

func TestAPoolRefusesWhatNeedsApproval(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		providers := of(
			codemode.Tool{Name: "refund", NeedsApproval: true, Call: func(context.Context, []json.RawMessage) (json.RawMessage, error) { panic("called") }},
			codemode.Tool{Name: "asks", Call: func(context.Context, []json.RawMessage) (json.RawMessage, error) { return nil, codemode.ErrPause }})
		e := testbed.New(t, pool.Config{Engine: engine})
		for _, code := range []string{"t.refund()", "t.asks()"} {
			testbed.WantError(t, testbed.Execute(t, e, codemode.Request{Code: code, Providers: providers}), codemode.KindThrow, "needs approval, and was not called")
		}
		_, err := e.Execute(t.Context(), codemode.Request{Session: "a"})
		testbed.WantFault(t, err, codemode.FaultInvalidRequest, "durable.New")
	})
}

func TestInputsAreVariables(t *testing.T) {
	each(t, pool.Config{}, func(t *testing.T, e executor) {
		run := func(code, name, value string) (codemode.Result, error) {
			return e.Execute(t.Context(), codemode.Request{
				Code: code, Providers: of(), Inputs: map[string]json.RawMessage{name: []byte(value), "none": nil}, Limits: codemode.Limits{Payload: 1000},
			})
		}
		for _, c := range [][4]string{
			{`[order.id + 1n, order.note, none]`, "order", `{"id":12345678901234567890,"note":"\"; throw 1 //"}`, `[12345678901234567891,"\"; throw 1 //",null]`},
			{`n++; n`, "n", "1", "2"},
			{`const n = 5; n`, "n", "1", "5"},
			{`[...data]`, "data", `{"__codemode_binary_v1__":"Uint8Array","data":"AQI="}`, "[1,2]"},
			{`URL`, "URL", `"mine"`, `"mine"`},
		} {
			result, err := run(c[0], c[1], c[2])
			if testbed.WantValue(t, result, c[3]); err != nil {
				t.Error(err)
			}
		}
		for name, cause := range map[string]string{"a-b": "identifier", "class": "reserved", "__proto__": "reserved", "t": "provider"} {
			_, err := run("1", name, "1")
			testbed.WantFault(t, err, codemode.FaultInvalidRequest, cause)
		}
		_, err := run("1", "a", "{")
		testbed.WantFault(t, err, codemode.FaultInvalidRequest, `Input "a"`)
		result, _ := run("1", "a", `"`+strings.Repeat("x", 1000)+`"`)
		testbed.WantError(t, result, codemode.KindPayload, "")
		testbed.WantValue(t, testbed.Run(t, e, "typeof order"), `"undefined"`)
	})
}

func TestCallsAreRecordedWithTheirLines(t *testing.T) {
	each(t, pool.Config{}, func(t *testing.T, e executor) {
		request := codemode.Request{RecordCalls: true, Providers: of(codemode.Tool{Name: "list-all", Call: echo}), Code: "```ts\n" + `const get = (n: number) =>
				t.list_all({ n });
			await get(1);
			await t.list_all("é".repeat(500));
			await t.absent().catch(() => {});
			throw "after"` + "\n```"}
		result := testbed.Execute(t, e, request)
		var got []string
		for _, c := range result.Calls {
			got = append(got, fmt.Sprintf("%d %s.%s:%d %s %.12s %.12s", c.Index, c.Provider, c.Tool, c.Line, c.Outcome, c.Args, c.Reply))
			if len(c.Args) > 260 || len(c.Reply) > 260 || c.Start <= 0 || c.Start+c.Duration > result.Stats.Duration+time.Millisecond {
				t.Errorf("%+v", c)
			}
		}
		want := []string{`0 t.list-all:3 ok [{"n":1}] {"n":1}`, `1 t.list-all:5 ok ["éééééééééé "ééééééééééé`, `2 t.absent:6 error [] Tool "absent`}
		if !slices.Equal(got, want) || !strings.HasSuffix(result.Calls[1].Args, "é…") {
			t.Errorf("%q", got)
		}
		request.RecordCalls = false
		if calls := testbed.Execute(t, e, request).Calls; calls != nil {
			t.Errorf("%+v", calls)
		}
	})
}
