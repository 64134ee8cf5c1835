package codemode_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/toolkit"
)

func Example() {
	ctx := context.Background()
	executor, err := pool.New(pool.Config{})
	if err != nil {
		panic(err)
	}
	defer executor.Close()

	shout := codemode.NewTool("shout", "Puts a text in capitals.", func(_ context.Context, text string) (string, error) {
		return strings.ToUpper(text), nil
	})
	result, err := executor.Execute(ctx, codemode.Request{
		Code:      `await Promise.all(["a", "b"].map((s) => text.shout(s)))`,
		Providers: []codemode.Provider{{Name: "text", Tools: []codemode.Tool{shout}}},
	})
	fmt.Println(string(result.Value), result.Error, err)
	// Output: ["A","B"] <nil> <nil>
}

type Query struct {
	Customer string `json:"customer"`
}

func listOrders(context.Context, Query) ([]int, error) { return []int{30, 12}, nil }

// The toolkit makes the tools that a model gets, and serves the model's calls of them.
func Example_toolkit() {
	ctx := context.Background()
	executor, _ := pool.New(pool.Config{})
	defer executor.Close()

	orders := codemode.NewTool("orders", "Lists the totals of a customer's orders.", listOrders)
	kit, _ := toolkit.New(executor, toolkit.Config{
		Providers: []codemode.Provider{{Name: "shop", Tools: []codemode.Tool{orders}}},
	})

	tools := kit.Tools(ctx) // execute and search: give these to the model
	output, _ := kit.Call(ctx, "execute", []byte(`{"code": "Math.max(...await shop.orders({ customer: 'c1' }))"}`))
	fmt.Println(len(tools), output.Text)
	// Output: 2 {"result":30}
}

func ExampleHandle() {
	ctx := context.Background()
	executor, err := pool.New(pool.Config{})
	if err != nil {
		panic(err)
	}
	defer executor.Close()

	result, _ := executor.Execute(ctx, codemode.Request{Code: `let n = 0; return { next: () => ++n }`, RetainHandles: true})
	var counter struct{ Next codemode.Handle }
	if err := result.Decode(&counter); err != nil {
		panic(err)
	}
	for range 2 {
		next, _ := executor.Invoke(ctx, codemode.Invocation{Execution: result.Execution, Handle: counter.Next})
		fmt.Println(string(next.Value))
	}
	fmt.Println(executor.Release(ctx, result.Execution))
	// Output:
	// 1
	// 2
	// <nil>
}
