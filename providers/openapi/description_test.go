package openapi_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codemode/codemode/providers/openapi"
	"github.com/codemode/codemode/typegen"
)

func TestSchemas(t *testing.T) {
	s := serve(t, nil)
	a := load(t, `
components:
	schemas:
		Id: {type: integer, readOnly: true}
		Base: {properties: {id: {$ref: "#/components/schemas/Id"}, password: {type: string, writeOnly: true}}}
		Animal: {discriminator: {propertyName: kind}, properties: {kind: {type: string}}}
		Node:
			allOf:
				- $ref: "#/components/schemas/Base"
				- required: [id, name]
					properties:
						name: {type: string, nullable: true, pattern: "/^a/"}
						parent: {$ref: "#/components/schemas/Node", nullable: true, type: string}
						country: {type: string, enum: [NO, 01, 2, true], nullable: true}
						size: {type: number, minimum: "0", exclusiveMinimum: true}
						pet: {$ref: "#/components/schemas/Animal"}
paths:
	/:
		put:
			operationId: put
			requestBody: {content: {application/json: &node {schema: {$ref: "#/components/schemas/Node"}}}}
			responses: {200: {content: {application/xml: {}, application/json: {<<: *node}}}, 404: {content: {text/plain: {}}}}
		get: {operationId: photo, responses: {2XX: {content: {image/png: {}}}}}
		delete: {operationId: remove, responses: {204: {}}}
`, openapi.Config{BaseURL: s.URL})
	for _, body := range []string{
		`{"name":null,"parent":null,"country":null}`,
		`{"id":1,"name":"b","password":"p","parent":{"name":"c","parent":{"name":"d"}}}`,
		`{"name":"b","country":"01","size":0.5,"pet":{"kind":"cat","lives":9}}`,
		`{"name":"b","country":"2"}`,
	} {
		a.must("put", `{"body":`+body+`}`)
		want(t, s.last(t).body, body)
	}
	want(t, s.last(t).Header.Get("Accept"), "application/json, */*;q=0.1")
	a.fails("put", `{"body":{}}`, `"name"`)
	a.fails("put", `{"body":{"name":"a","size":0}}`, "more than 0")
	a.fails("put", `{"body":{"name":"a","weight":0}}`, "unknown key")
	a.fails("photo", `{"size":1}`, "unknown key")
	wantIn(t, typegen.Declarations(a.Provider), "Promise<api_put_Node>", "name: string | null", "parent?: api_put_Node | null",
		`country?: "NO" | "01" | "2" | "true" | null`, "type api_put_Base = { id?: api_put_Id }", "Promise<Uint8Array>", "Promise<null>")
}

func TestSchemasOfVersion31(t *testing.T) {
	a := load(t, `
openapi: 3.1.0
components:
	schemas:
		Tag: {$id: "https://schemas.invalid/tag", properties: {a: {$ref: "#/$defs/A"}, b: {$ref: "#/components/schemas/B"}}, $defs: {A: {const: a}}}
		B: {$anchor: bee, type: [boolean, null]}
paths:
	/: {get: {responses: {200: {content: {application/json: {schema: {properties: {tag: {$ref: "https://schemas.invalid/tag"}, b: {$ref: "#bee"}}}}}}}}}
`, openapi.Config{BaseURL: "http://unused.invalid"})
	want(t, a.warnings, "")
	wantIn(t, typegen.Declarations(a.Provider), `type api_get_A = "a"`, "= boolean | null")
}

// In some APIs every type leads to every other.
func TestSchemasStayBoundedAndDeclarationsWhole(t *testing.T) {
	const types = 300
	var paths, schemas strings.Builder
	for i := range types {
		fmt.Fprintf(&paths, "  /%d: {get: {responses: {200: {content: {application/json: {schema: {$ref: '#/x/T%d'}}}}}}}\n", i%3*100, i%3*100)
		fmt.Fprintf(&schemas, "  T%d: {description: %s, properties: {next: {$ref: '#/x/T%d'}}}\n", i, strings.Repeat("x", 2000), (i+1)%types)
	}
	a := load(t, "paths:\n"+paths.String()+"x:\n"+schemas.String(), openapi.Config{})
	if size := len(a.Tools[0].OutputSchema); size > 300<<10 {
		t.Errorf("a schema has %d bytes", size)
	}
	want(t, strings.Count(typegen.Declarations(a.Provider), "= { next?: api_"), types)
}

func TestOneBadOperationDegradesAlone(t *testing.T) {
	s := serve(t, nil)
	a := load(t, `
components: {parameters: {loop: {$ref: "#/components/parameters/loop"}}, schemas: {Loop: {$ref: "#/components/schemas/Loop"}}}
paths:
	/text: nonsense
	/list: {get: [1]}
	/open/{id: {get: {}}
	/odd:
		get: {parameters: [{$ref: "#/components/parameters/loop"}, 7, {name: q, in: nowhere}, {name: r, in: query, schema: 3}], responses: 5}
		put: {requestBody: {$ref: "#/none"}}
		post: {requestBody: {content: {application/json: {schema: {allOf: [{$ref: "#/none"}, {$ref: "#/components/schemas/Loop"}, {properties: {a: {type: int}}}]}}}}}
	/fine: {get: {}}
`, openapi.Config{BaseURL: s.URL})
	want(t, fmt.Sprint(a.names()), "[get_odd put_odd post_odd get_fine]")
	wantIn(t, a.warnings, "the path /text", "GET /list", "GET /open/{id", "GET /odd has a parameter", `"#/none"`)
	a.must("get_odd", `{"r":1}`)
	a.must("put_odd", `{"body":{"any":1}}`)
	a.must("post_odd", `{"body":{"a":1,"any":1}}`)
	a.must("get_fine", `{}`)
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestARefReadsOnlyWhatWasNamed(t *testing.T) {
	other := serve(t, answer(200, "", "const: fromOther"))
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/named/away" {
			http.Redirect(w, r, other.URL, http.StatusFound)
			return
		}
		answer(200, "", "const: from"+strings.ReplaceAll(r.URL.Path, "/", "_"))(w, r)
	})
	folder := t.TempDir()
	write(t, filepath.Join(folder, "secret.yaml"), "const: fromSecret")
	write(t, filepath.Join(folder, "api", "types", "a b.yaml"), "A: {properties: {b: {$ref: '#/B'}, c: {$ref: c.json}, r: {$ref: '../spec.yaml#/R'}}}\nB: {const: fromB}")
	write(t, filepath.Join(folder, "api", "types", "c.json"), `{"const": "fromC"}`)
	_ = os.Symlink(filepath.Join(folder, "secret.yaml"), filepath.Join(folder, "api", "link.yaml"))
	var refs []string
	for _, ref := range []string{
		"types/a%20b.yaml#/A", "../secret.yaml", "link.yaml", "file://" + filepath.ToSlash(folder) + "/secret.yaml",
		s.URL + "/named/a", s.URL + "/named-not", s.URL + "/named/%2e%2e/b", s.URL + "/named/away", other.URL,
	} {
		refs = append(refs, fmt.Sprintf("{$ref: %q}", ref))
	}
	spec := write(t, filepath.Join(folder, "api", "spec.yaml"), "openapi: 3.1.0\nR: {const: fromRoot}\n"+
		"paths: {/: {get: {responses: {200: {content: {application/json: {schema: {anyOf: ["+strings.Join(refs, ",")+"]}}}}}}}}")

	a := load(t, "", openapi.Config{Spec: spec})
	want(t, strings.Count(string(a.Tools[0].OutputSchema), "from"), 0)
	want(t, s.count(), 0)
	wantIn(t, a.warnings, `under "refs"`)

	a = load(t, "", openapi.Config{Spec: spec, Refs: []string{filepath.Join(folder, "api"), s.URL + "/named"}})
	wantIn(t, string(a.Tools[0].OutputSchema), "fromB", "fromC", "fromRoot", "from_named_a")
	want(t, strings.Count(string(a.Tools[0].OutputSchema), "from"), 4)
	want(t, s.count(), 2)
	want(t, other.count(), 0)
}

func TestDescriptionsAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{
		"\uFEFF{\"openapi\": \"3.0.0\", \"paths\": {\"/x\": {\"get\": {}}}}",
		"// ours\r\n{\"openapi\": 3.1, \"paths\": {\"/x\": {\"GET\": {},},},} // end",
		"{openapi: 3.0.0, paths: {/x: {get: {}}}}",
		"%YAML 1.1\n---\nswagger: 2.0\r\npaths:\r\n  /x:\r\n    get: {}\n---\n",
		"%YAML 1.2\n---\nopenapi: 3.1.0\npaths: {/x: {get: {}}}\n...\n",
	} {
		provider, err := openapi.Load(t.Context(), openapi.Config{Name: "api", Document: []byte(text)})
		if err != nil || len(provider.Tools) != 1 {
			t.Errorf("%q: %d tools, %v", text, len(provider.Tools), err)
		}
	}
}

func TestADescriptionThatCannotBeReadSaysWhy(t *testing.T) {
	bomb := "openapi: 3.0.0\na0: &a0 [x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	for text, message := range map[string]string{
		" ":                                   "empty",
		"<!doctype html>":                     "HTML",
		`{"name": "x"}`:                       "not an OpenAPI description",
		`{"swaggerVersion": "1.2"}`:           "not supported",
		"{\"openapi\": \"3.0.0\",\n\"a\" 1}":  "line 2",
		"openapi: 3.0.0\npaths:\n\t/x: {}":    "line 3: found character that cannot start any token. YAML is indented with spaces",
		"openapi:\u00a03.0.0\npaths: {}":      "no-break space",
		"openapi: 3.0.0\npaths: [1]":          `"paths" must be an object`,
		"openapi: 3.0.0\n---\nopenapi: 3.0.0": "second YAML document",
		"openapi: 3.0.0\na: &a [*a]":          "contains itself",
		bomb:                                  "too many values",
		`{"a":` + strings.Repeat("[", 5000):   "too deep",
	} {
		_, err := openapi.Load(t.Context(), openapi.Config{Name: "api", Document: []byte(text)})
		wantIn(t, fmt.Sprint(err), message)
	}
	s := serve(t, answer(401, "", ""))
	_, err := openapi.Load(t.Context(), openapi.Config{Name: "api", Spec: s.URL + "/spec?token=secret"})
	wantIn(t, fmt.Sprint(err), s.URL+"/spec: it answered 401")
}
