package contract

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

func TestTools(t *testing.T) {
	type key struct{}
	replying := func(name, reply string, err error) codemode.Tool {
		return codemode.Tool{Name: name, Call: func(context.Context, []json.RawMessage) (json.RawMessage, error) { return []byte(reply), err }}
	}
	shop := codemode.Provider{Name: "shop", Prelude: "shop.twice = async (n) => 2 * (await shop.args(n))[0]", Tools: []codemode.Tool{
		{Name: "args", Call: func(_ context.Context, args []json.RawMessage) (json.RawMessage, error) {
			return json.Marshal(append([]json.RawMessage{}, args...))
		}},
		{Name: "panics", Call: func(context.Context, []json.RawMessage) (json.RawMessage, error) { panic("boom") }},
		{Name: "exits", Call: func(context.Context, []json.RawMessage) (json.RawMessage, error) { runtime.Goexit(); return nil, nil }},
		codemode.NewTool("context", "", func(ctx context.Context, _ struct{}) (any, error) { return ctx.Value(key{}), nil }),
		codemode.NewTool("bytes", "", func(_ context.Context, in codemode.Bytes) (codemode.Bytes, error) { return append(in, 9), nil }),
		replying("list-orders", "[\n1\n]", nil), replying("nothing", "", nil), replying("null", "null", nil), replying("broken", "{", nil),
		replying("fails", "", errors.New("no <such> order")), replying("mute", "", errors.New("")),
	}}
	each(t, pool.Config{}, func(t *testing.T, e executor) {
		for code, want := range map[string]string{
			`[await shop.args(), await shop.args(1, "b", { c: null })]`: `[[],[1,"b",{"c":null}]]`,
			`[await shop.list_orders(), await shop["list-orders"]()]`:   `[[1],[1]]`,
			`[typeof await shop.nothing(), await shop.null()]`:          `["undefined",null]`,
			`[...await shop.bytes(new Uint8Array([1]))]`:                `[1,9]`,
			`shop.twice(4)`:  `8`,
			`shop.context()`: `"the caller's"`,
			`shop.fails().catch((e) => [e.message, e.provider, e.tool])`:     `["no <such> order","shop","fails"]`,
			`shop.mute().catch((e) => e.message)`:                            `""`,
			`shop.panics().catch((e) => e.message)`:                          `"boom"`,
			`shop.exits().catch((e) => e.message)`:                           `"The call ended without a reply"`,
			`shop.broken().catch((e) => e.message.split(":")[0])`:            `"The reply cannot be passed on"`,
			`__callTool("shop", "arg").catch((e) => e.message.slice(0, 20))`: `"Tool \"arg\" not found"`,
			`__callTool("bank", "pay").catch((e) => /no provider/.test(e))`:  `true`,
		} {
			result, err := e.Execute(context.WithValue(t.Context(), key{}, "the caller's"), codemode.Request{Code: code, Providers: []codemode.Provider{shop}})
			if testbed.WantValue(t, result, want); err != nil || result.Stats.ToolCalls == 0 {
				t.Errorf("%s: got %v and %+v", code, err, result.Stats)
			}
		}
	})
}

func TestRawDispatchGetsEveryNameInOrder(t *testing.T) {
	each(t, pool.Config{}, func(t *testing.T, e executor) {
		request := codemode.Request{
			Providers: []codemode.Provider{{Name: "t", Tools: []codemode.Tool{{Name: "a-b"}}}},
			Dispatch: func(_ context.Context, call codemode.Call) (json.RawMessage, error) {
				return json.Marshal(fmt.Sprintf("%d %s.%s%.3s", call.Place, call.Provider, call.Tool, call.Args))
			},
		}
		request.Code = `Promise.all([t.a_b(1), __callTool("no such", "__proto__", 2, 3)])`
		testbed.WantValue(t, testbed.Execute(t, e, request), `["0 t.a-b[1]","1 no such.__proto__[2 3]"]`)

		// A call that the executor refuses holds up none behind it.
		request.Code = `Promise.all([t.a_b(...Array(2000).fill(0)).catch(() => "refused"), t.a_b(1)])`
		testbed.WantValue(t, testbed.Execute(t, e, request), `["refused","0 t.a-b[1]"]`)

		// A large call takes longer to encode than the small one behind it.
		request.Code = `const got = await Promise.all(Array.from({ length: 500 }, (_, i) => __callTool("t", "" + i, "x".repeat(i % 10 ? 0 : 1e5))));
			got.filter((text, i) => !text.startsWith(i + " t." + i + "["))`
		testbed.WantValue(t, testbed.Execute(t, e, request), `[]`)
	})
}

func TestCallsRunSideBySide(t *testing.T) {
	each(t, pool.Config{}, func(t *testing.T, e executor) {
		var all sync.WaitGroup
		all.Add(20)
		meet := func(_ context.Context, args []json.RawMessage) (json.RawMessage, error) {
			all.Done()
			all.Wait()
			return args[0], nil
		}
		testbed.WantValue(t, testbed.Execute(t, e, with(`(await Promise.all(Array.from({ length: 20 }, (_, i) => t.call(i)))).every((n, i) => n === i)`, meet)), "true")
	})
}

func TestServedFetch(t *testing.T) {
	each(t, pool.Config{}, func(t *testing.T, e executor) {
		began, aborted := make(chan struct{}), make(chan struct{})
		fetch := func(ctx context.Context, r codemode.FetchRequest) (response codemode.FetchResponse, _ error) {
			switch strings.TrimPrefix(r.URL, "https://shop.test") {
			case "/old":
				return codemode.FetchResponse{Status: 307, Headers: [][2]string{{"location", "/new"}}}, nil
			case "/new":
				headers := append([][2]string{{"x-method", r.Method}}, r.Headers...)
				return codemode.FetchResponse{Status: 201, StatusText: "Made", Headers: headers, Body: append(r.Body, 255)}, nil
			case "/latin1":
				return codemode.FetchResponse{Status: 200, StatusText: "Tr\xe8s bien", Headers: [][2]string{{"a", "\xe9"}, {"b", "é"}}}, nil
			case "/hangs":
				close(began)
				<-ctx.Done()
				close(aborted)
			case "/panics":
				panic("boom")
			}
			return response, errors.New("no route")
		}
		run := func(code string, call serve) codemode.Result {
			request := with(code, call)
			request.Outbound.Fetch = fetch
			return testbed.Execute(t, e, request)
		}
		echo := testbed.Echo.Tools[0].Call
		testbed.WantValue(t, run(`const r = await fetch("https://shop.test/old", { method: "PUT", headers: { "x-a": "b" }, body: new Uint8Array([0, 200]) });
			[r.status, r.statusText, r.redirected, r.headers.get("x-method"), r.headers.get("x-a"), [...await r.bytes()]]`, echo), `[201,"Made",true,"PUT","b",[0,200,255]]`)
		testbed.WantValue(t, run(`const r = await fetch("https://shop.test/latin1"); [r.statusText, ...r.headers.values()]`, echo), `["Très bien","é","é"]`)
		testbed.WantError(t, run(`fetch("https://shop.test/else")`, echo), codemode.KindThrow, "no route")
		testbed.WantError(t, run(`fetch("https://shop.test/panics")`, echo), codemode.KindThrow, "boom")
		testbed.WantValue(t, run(`const c = new AbortController(), name = fetch("https://shop.test/hangs", { signal: c.signal }).catch((e) => e.name);
			await t.call(); c.abort(); await t.call(1); name`, func(_ context.Context, args []json.RawMessage) (json.RawMessage, error) {
			<-[]chan struct{}{began, aborted}[len(args)] // the abort reaches the caller while the run goes on
			return nil, nil
		}), `"AbortError"`)
		testbed.WantError(t, testbed.Run(t, e, `fetch("https://shop.test/new")`), codemode.KindThrow, "Network access is disabled")
	})
}

func TestNestedRunsOnAFullPool(t *testing.T) {
	each(t, pool.Config{MaxRuns: 2, MaxDepth: 2}, func(t *testing.T, e executor) {
		var descend serve
		descend = func(ctx context.Context, args []json.RawMessage) (json.RawMessage, error) {
			result, err := e.Execute(ctx, with(fmt.Sprintf("%s > 1 ? 1 + await t.call(%[1]s - 1) : 1", args[0]), descend))
			if err == nil && result.Error != nil {
				err = result.Error
			}
			return result.Value, err
		}
		var runs []chan ending
		for range 6 {
			runs = append(runs, start(t.Context(), e, with("t.call(2)", descend)))
		}
		for _, run := range runs {
			testbed.WantValue(t, testbed.Await(t, "a run", run).result, "2")
		}
		testbed.WantError(t, testbed.Execute(t, e, with("t.call(3)", descend)), codemode.KindThrow, "may nest 2 deep")

		call, began, cancelled := blocker()
		inner := make(chan error, 1)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		start(ctx, e, with("t.call()", func(ctx context.Context, _ []json.RawMessage) (json.RawMessage, error) {
			_, err := e.Execute(ctx, with("t.call()", call))
			inner <- err
			return nil, err
		}))
		testbed.Await(t, "the inner tool", began)
		cancel()
		testbed.Await(t, "the inner tool's cancellation", cancelled)
		if err := testbed.Await(t, "the inner run", inner); !errors.Is(err, context.Canceled) {
			t.Errorf("the inner run got %v", err)
		}
	})
}
