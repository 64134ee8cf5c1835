package client_test

import (
	"context"
	"fmt"
	"log"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/client"
	"github.com/codemode/codemode/daemon"
)

func Example() {
	// This is usually `codemode serve`, somewhere else.
	server, err := daemon.New(daemon.Config{})
	check(err)
	defer server.Close()
	address, err := server.Listen("127.0.0.1:0")
	check(err)

	ctx := context.Background()
	executor, err := client.Dial(ctx, client.Config{URL: "ws://" + address.String()})
	check(err)
	defer executor.Close()

	shop := codemode.Provider{Name: "shop", Tools: []codemode.Tool{
		codemode.NewTool("price", "The price of an item.", func(_ context.Context, item string) (int, error) { return len(item), nil }),
	}}
	result, err := executor.Execute(ctx, codemode.Request{Code: `2 * await shop.price("teapot")`, Providers: []codemode.Provider{shop}})
	check(err)
	fmt.Println(string(result.Value))
	// Output: 12
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
