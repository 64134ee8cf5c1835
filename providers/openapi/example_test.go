package openapi_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/providers/openapi"
)

func ExampleLoad() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"path": %q, "total": 12}`, r.URL.Path)
	}))
	defer server.Close()

	ctx := context.Background()
	shop, err := openapi.Load(ctx, openapi.Config{
		Name:     "shop",
		Document: []byte(`{"openapi": "3.1.0", "paths": {"/orders/{id}": {"get": {"operationId": "getOrder"}}}}`),
		BaseURL:  server.URL + "/v2",
	})
	if err != nil {
		log.Panic(err)
	}
	executor, err := pool.New(pool.Config{})
	if err != nil {
		log.Panic(err)
	}
	defer executor.Close()

	result, err := executor.Execute(ctx, codemode.Request{Code: `await shop.getOrder({ id: 7 })`, Providers: []codemode.Provider{shop}})
	fmt.Println(string(result.Value), err)
	// Output: {"path":"/v2/orders/7","total":12} <nil>
}
