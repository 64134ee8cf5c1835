package openapi_test

import (
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/providers/openapi"
	"github.com/codemode/codemode/typegen"
)

const soundPath = `"/sound": {"get": {"operationId": "sound"}}`

var specsToDamage = []string{
	`{"servers": [{"url": "https://{h}/v1", "variables": {"h": {"default": "api.invalid"}}}], "security": [{"k": []}],
	"components": {"schemas": {"A": {"$id": "a", "nullable": true, "required": ["f"], "allOf": [{"$ref": "#/components/schemas/A"}],
		"properties": {"f": {"type": "string", "format": "binary", "readOnly": true}, "l": {"items": {"enum": [1], "type": ["integer"]}}}}}},
	"paths": {"/a/{id}.x": {"parameters": [{"name": "id", "in": "path", "style": "matrix", "schema": {"default": 1}}], "servers": [{"url": "/v2"}],
		"post": {"parameters": [{"name": "q", "in": "query", "content": {"application/json": {}}}, {"name": "h", "in": "header", "explode": true}],
		"requestBody": {"content": {"multipart/form-data": {"schema": {"$ref": "#/components/schemas/A"}, "encoding": {"l": {"style": "form", "contentType": "a/b"}}}}},
		"responses": {"200": {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/A"}}}}}}}}, "openapi": "3.1.0"}`,
	`{"host": "api.invalid", "basePath": "/v1", "schemes": ["https"], "consumes": ["text/plain"], "produces": ["image/png"],
	"paths": {"/a/{id}?q={q}": {"put": {"parameters": [{"name": "b", "in": "body", "schema": {"type": "object"}}]},
		"post": {"parameters": [{"name": "f", "in": "formData", "type": "file"}, {"name": "l", "in": "formData", "type": "array", "collectionFormat": "ssv"}],
		"responses": {"default": {"schema": {"type": "file"}}}}}}, "swagger": "2.0"}`,
}

// Whatever is wrong with a spec or an argument, nothing panics, and the other operations still work.
func TestDamagedSpecsAndArguments(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	ok := transport(func(*http.Request) *http.Response {
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}
	})
	arguments := []string{`{"id": [1], "q": {"a": [1]}, "h": {"a": 1}, "body": {"f": {"data": "x", "filename": "n"}, "l": [1]}}`, `{"id": 1, "q": 1, "body": {"l": [1]}}`}
	checked := 0
	for i := range 400 {
		damaged := testbed.Damage(specsToDamage[i%2], random)
		spec := strings.Replace(damaged, `"paths":{"/`, `"paths":{`+soundPath+`,"/`, 1)
		provider, err := openapi.Load(t.Context(), openapi.Config{Name: "api", Document: []byte(spec), BaseURL: "http://base.invalid", Transport: ok})
		if err != nil {
			continue
		}
		typegen.Declarations(provider)
		for _, tool := range provider.Tools {
			if !json.Valid(tool.InputSchema) || tool.OutputSchema != nil && !json.Valid(tool.OutputSchema) {
				t.Fatalf("%s\nhas the schemas %s and %s", spec, tool.InputSchema, tool.OutputSchema)
			}
			_, _ = tool.Call(t.Context(), []json.RawMessage{json.RawMessage(testbed.Damage(arguments[i%2], random))})
			if _, err := tool.Call(t.Context(), nil); tool.Name == "sound" && err != nil {
				t.Fatalf("%s\n%v", spec, err)
			} else if tool.Name == "sound" {
				checked++
			}
		}
	}
	if checked < 280 {
		t.Errorf("the sound operation was there only %d times", checked)
	}
}
