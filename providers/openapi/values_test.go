package openapi_test

import (
	"net/http"
	"testing"

	"github.com/codemode/codemode/providers/openapi"
)

const users = `{openapi: "3.0.3", "paths": {
	"/users/{id}": {
		"parameters": [
			{"name": "id", "in": "path", "schema": {"type": "integer", "default": 1}},
			{"name": "api-version", "in": "query", "required": true, "schema": {"type": "string", "default": "2"}}],
		"get": {"operationId": "get"}, "delete": {"operationId": "remove"}},
	"/users": {
		"parameters": [{"name": "ids", "in": "query", "schema": {"type": "array"}}, {"name": "where", "in": "query", "style": "deepObject"}],
		"get": {"operationId": "list"}, "delete": {"operationId": "purge"},
		"post": {"operationId": "form", "requestBody": {"content": {"application/x-www-form-urlencoded": {}}}},
		"put": {"operationId": "multipart", "requestBody": {"content": {"multipart/form-data": {}}}}}}}`

func TestAWritesPathTakesNoDefault(t *testing.T) {
	s := serve(t, answer(204, "", ""))
	a := load(t, users, openapi.Config{BaseURL: s.URL})
	for _, argument := range []string{`{}`, `{"id":null}`} {
		a.fails("remove", argument, "id")
	}
	want(t, s.count(), 0)
	a.must("remove", `{"id":7}`)
	a.must("get", `{}`)
	want(t, s.count(), 2)
}

func TestAnEmptyListDoesNotVanishFromAWrite(t *testing.T) {
	s := serve(t, answer(204, "", ""))
	a := load(t, users, openapi.Config{BaseURL: s.URL})
	for _, argument := range []string{`{"ids":[]}`, `{"ids":[null]}`, `{"where":{}}`} {
		a.fails("purge", argument, "is empty")
	}
	for _, name := range []string{"form", "multipart"} {
		a.fails(name, `{"body":{"name":"a","tags":[]}}`, `a field "tags" that is empty`)
	}
	want(t, s.count(), 0)
	a.must("list", `{"ids":[]}`)
	a.must("form", `{"body":{"name":"","settings":{}}}`)
}

func TestAnErrorHasItsRetryAfter(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "7")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	wantJSON(t, load(t, users, openapi.Config{BaseURL: s.URL}).fails("list", `{}`, "429").Data, `{"status":429,"body":null,"retryAfter":7}`)
}
