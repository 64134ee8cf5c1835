package openapi_test

import (
	"strings"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/providers/openapi"
)

func TestAWriteCarriesItsKey(t *testing.T) {
	const spec = `{"openapi": "3.1.0", "paths": {
		"/a": {"get": {"operationId": "read"}, "post": {"operationId": "plain"},
			"put": {"operationId": "declared", "parameters": [{"name": "Idempotency-Key", "in": "header", "required": true, "schema": {"default": "same"}}]},
			"patch": {"operationId": "uuid", "parameters": [{"name": "X-Idempotency-Key", "in": "header", "schema": {"format": "uuid"}}]}}}}`
	s := serve(t, nil)
	provider, err := openapi.Load(t.Context(), openapi.Config{Name: "api", Document: []byte(spec), BaseURL: s.URL, IdempotencyHeader: "Request-Id"})
	if err != nil {
		t.Fatal(err)
	}
	workers := testbed.New(t, pool.Config{})
	sent := func(call, header string) string {
		result := testbed.Execute(t, workers, codemode.Request{Code: "await api." + call, Providers: []codemode.Provider{provider}})
		testbed.WantValue(t, result, "{}")
		return s.last(t).Header.Get(header)
	}
	want(t, sent("read()", "Request-Id"), "")
	want(t, strings.HasSuffix(sent("plain()", "Request-Id"), "-0"), true)
	want(t, sent("declared()", "Idempotency-Key") == sent("declared({})", "Idempotency-Key"), false)
	want(t, sent(`declared({ "Idempotency-Key": "mine" })`, "Idempotency-Key"), "mine")
	want(t, len(sent("uuid()", "X-Idempotency-Key")), 36)
}
