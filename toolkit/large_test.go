package toolkit_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/toolkit"
)

// catalogue returns a provider with some oddly named tools and n others. Each replies with its name.
func catalogue(name string, n int) codemode.Provider {
	provider := codemode.Provider{Name: name}
	names := []string{"list-orders", "a-b", "a.b", "toString", "then", `say "hi"]`, "<é>"}
	for i := range n {
		names = append(names, fmt.Sprintf("get-thing-%d", i))
	}
	for _, name := range names {
		provider.Tools = append(provider.Tools, codemode.Tool{
			Name: name, Description: "Gets the thing with that id.", ReadOnly: true,
			InputSchema: json.RawMessage(`{"type":"object","properties":{"id":{"type":"integer"}}}`),
			Call:        func(context.Context, []json.RawMessage) (json.RawMessage, error) { return json.Marshal(name) },
		})
	}
	return provider
}

func TestAProviderOfALargeCatalogueIsAsAnyOther(t *testing.T) {
	programs := []string{
		`[await p.list_orders(), await p["list-orders"](), await p["a.b"](), await p.say_hi(), await p["<é>"](), await q.get_thing_0()]`,
		`[p.list_orders === p["list-orders"], p.list_orders.name, typeof p.then, (await p) === p]`,
		`const f = p.list_orders; [Object.keys(p).slice(0, 7), f === p.list_orders, f === p["list-orders"]]`,
		`await p.toString()`,
		`["list_orders" in p, "a_b" in p, Object.hasOwn(q, "a-b"), JSON.stringify(q)]`,
		`await p.a_b().catch((error) => error.message)`,
		`await p.lst_orders().catch((error) => error.message.slice(0, 50))`,
		`p.list_orders; p.list_orders = 1; delete q["a-b"]; [p.list_orders, Object.keys(q).includes("a-b")]`,
		`Object.freeze(p); await p.list_orders()`,
		`const n = Object.keys(r).length - 7; Array.from({length: n}, (_, i) => p["get_thing_" + i].name === "get-thing-" + i).every(Boolean)`,
		`[p.aaa.name, p.zzz.name, none.anything.name, Object.keys(none)]`,
		`String.prototype.indexOf = JSON.parse = Reflect.apply = null; [await p.list_orders(), "a-b" in p]`,
		`await p.list_orders().then(() => Object.getOwnPropertyDescriptor(p, "list_orders").enumerable)`,
	}
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine})
		for _, code := range programs {
			small := testbed.Execute(t, executor, codemode.Request{Code: code, Providers: []codemode.Provider{catalogue("p", 1), {Name: "none"}, catalogue("q", 1), catalogue("r", 1)}})
			large := testbed.Execute(t, executor, codemode.Request{Code: code, Providers: []codemode.Provider{catalogue("p", 500), {Name: "none"}, catalogue("q", 1), catalogue("r", 500)}})
			if small.Error != nil || large.Error != nil || string(small.Value) != string(large.Value) {
				t.Errorf("%s\nsmall: %s, %v\nlarge: %s, %v", code, small.Value, small.Error, large.Value, large.Error)
			}
		}
	})
}

func runOver(tb testing.TB, executor codemode.Executor, tools int) func() {
	kit, err := toolkit.New(executor, toolkit.Config{Providers: []codemode.Provider{catalogue("p", tools)}})
	if err != nil {
		tb.Fatal(err)
	}
	return func() {
		output, err := kit.Call(tb.Context(), "execute", json.RawMessage(`{"code":"await p.get_thing_0({id: 1})"}`))
		if err != nil || output.IsError {
			tb.Fatal(output.Text, err)
		}
	}
}

func TestACatalogueIsPreparedOnce(t *testing.T) {
	// Functions for so many tools would not fit in the least memory that a run can have.
	executor := testbed.New(t, pool.Config{Limits: codemode.Limits{Memory: 8 << 20}})
	runOver(t, executor, 40_000)()
	small, large := testing.AllocsPerRun(5, runOver(t, executor, 1)), testing.AllocsPerRun(5, runOver(t, executor, 5000))
	if large > small+1000 {
		t.Errorf("a run makes %v allocations with 5,000 tools, and %v with a few", large, small)
	}
}

func BenchmarkExecute(b *testing.B) {
	executor := testbed.New(b, pool.Config{})
	for _, tools := range []int{1, 5000} {
		b.Run(fmt.Sprintf("tools=%d", tools), func(b *testing.B) {
			run := runOver(b, executor, tools)
			run()
			for b.Loop() {
				run()
			}
		})
	}
}
