package mcp_test

import (
	"context"
	"fmt"
	"log"
	"net/http"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/providers/mcp"
)

func ExampleOpen() {
	ctx := context.Background()
	executor, err := pool.New(pool.Config{})
	if err != nil {
		log.Print(err)
		return
	}
	defer executor.Close()
	servers, err := mcp.Open("mcp.json", mcp.Options{})
	if err != nil {
		log.Print(err)
		return
	}
	defer servers.Close()

	servers.Settle(ctx)
	result, err := executor.Execute(ctx, codemode.Request{Code: `await tracker.list_issues()`, Providers: servers.Providers()})
	fmt.Println(string(result.Value), err)
}

func ExampleServers_For() {
	tokens := map[string]string{"tenant-1": "a token"}
	servers := mcp.Start([]*mcp.Server{{Name: "tracker", URL: "https://mcp.example.com/mcp"}}, mcp.Options{
		Credentials: func(_ context.Context, identity, _ string) (http.Header, error) {
			return http.Header{"Authorization": {"Bearer " + tokens[identity]}}, nil
		},
	})
	defer servers.Close()

	// Execute under this context, with these providers.
	ctx := codemode.WithIdentity(context.Background(), "tenant-1")
	own := servers.For("tenant-1")
	own.Settle(ctx)
	fmt.Println(len(own.Providers()))
}
