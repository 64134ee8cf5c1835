package codemode_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/pool"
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
