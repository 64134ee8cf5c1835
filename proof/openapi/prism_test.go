package openapi_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/providers/openapi"
)

// A probe is an operation whose schema allows one value and refuses another. Prism must accept the first as we send
// it and refuse the second, which shows that it really read what we sent.
type probe struct{ name, path, declaration, good, bad string }

var values = map[string]struct{ schema, good, bad string }{
	"scalar": {`{"type": "string", "enum": ["blue"]}`, `"blue"`, `"red"`},
	"array":  {`{"type": "array", "minItems": 2, "items": {"type": "integer", "enum": [3, 4]}}`, `[3, 4]`, `[3, 5]`},
	"object": {
		`{"type": "object", "required": ["r", "g"], "properties": {"r": {"type": "integer", "enum": [1]}, "g": {"type": "string", "enum": ["x"]}}}`,
		`{r: 1, g: "x"}`, `{r: 1, g: "y"}`,
	},
}

func parameterProbes() (probes []probe) {
	for _, c := range []struct{ in, style, kinds string }{
		{"path", "simple", "scalar array object"},
		{"path", "label", "scalar array object"},
		{"path", "matrix", "scalar array object"},
		{"query", "form", "scalar array object"},
		{"query", "spaceDelimited", "array"},
		{"query", "pipeDelimited", "array"},
		{"query", "deepObject", "object"},
		{"header", "simple", "scalar array object"},
	} {
		for kind := range strings.FieldsSeq(c.kinds) {
			for _, explode := range []bool{false, true} {
				value := values[kind]
				if c.style == "label" && kind == "object" && explode {
					value.schema = `{"type": "string", "enum": ["r=1.g=x"]}` // Prism would look for commas between the members
				}
				p := probe{name: fmt.Sprint(c.in, "_", c.style, "_", kind, "_", explode), good: "{c: " + value.good + "}", bad: "{c: " + value.bad + "}"}
				if c.in == "path" {
					p.path = "/{c}"
				}
				p.declaration = fmt.Sprintf(`"parameters": [{"name": "c", "in": %q, "required": true, "style": %q, "explode": %t, "schema": %s}]`,
					c.in, c.style, explode, value.schema)
				probes = append(probes, p)
			}
		}
	}
	return probes
}

func bodyProbes() (probes []probe) {
	add := func(name, mediaType, media, good, bad string) {
		declaration := fmt.Sprintf(`"requestBody": {"required": true, "content": {%q: %s}}`, mediaType, media)
		probes = append(probes, probe{"body_" + name, "", declaration, "{body: " + good + "}", "{body: " + bad + "}"})
	}
	holding := func(schema string) string {
		return `"schema": {"type": "object", "required": ["c"], "properties": {"c": ` + schema + `}}`
	}
	const form, multipart = "application/x-www-form-urlencoded", "multipart/form-data"
	for kind, value := range values {
		add("json_"+kind, "application/json", `{"schema": `+value.schema+`}`, value.good, value.bad)
	}
	scalar, array, object := values["scalar"], values["array"], values["object"]
	add("vendor", "application/vnd.api+json", `{"schema": `+object.schema+`}`, object.good, object.bad)
	add("text", "text/plain", `{"schema": `+scalar.schema+`}`, scalar.good, scalar.bad)
	add("xml", "application/xml", `{"schema": {"type": "string", "enum": ["<a/>"]}}`, `"<a/>"`, `"<b/>"`)
	add("bytes", "application/octet-stream", `{"schema": {"type": "string", "format": "binary", "enum": ["AB"]}}`, `Uint8Array.of(65, 66)`, `Uint8Array.of(65)`)
	add("form", form, `{`+holding(`{"type": "string", "enum": ["a b&c=é"]}`)+`}`, `{c: "a b&c=é"}`, `{c: "a b"}`)
	add("form_object", form, `{`+holding(`{"type": "string", "enum": ["{\"r\":1,\"g\":\"x\"}"]}`)+`}`, "{c: "+object.good+"}", "{c: "+object.bad+"}")
	add("form_deepObject", form, `{`+holding(object.schema)+`, "encoding": {"c": {"style": "deepObject", "explode": true}}}`, "{c: "+object.good+"}", "{c: "+object.bad+"}")
	for _, style := range []string{"form", "spaceDelimited", "pipeDelimited"} {
		add("form_"+style, form, `{`+holding(array.schema)+`, "encoding": {"c": {"style": "`+style+`", "explode": false, "allowReserved": true}}}`, "{c: "+array.good+"}", "{c: "+array.bad+"}")
	}
	add("multipart", multipart, `{`+holding(scalar.schema)+`}`, `{c: "blue"}`, `{c: "red"}`)
	add("multipart_file", multipart, `{`+holding(`{"type": "string", "format": "binary", "enum": ["AB"]}`)+`}`, `{c: Uint8Array.of(65, 66)}`, `{c: Uint8Array.of(65)}`)
	return probes
}

// forPrism escapes the delimiters that Prism cannot read as the specification writes them. It crashes on a bare comma
// in a path, and it looks for %20 between items after it has decoded them. The provider's own tests have the exact text.
type forPrism struct{}

func (forPrism) RoundTrip(r *http.Request) (*http.Response, error) {
	r, header := r.Clone(r.Context()), r.Header
	r.URL.RawPath = strings.NewReplacer(",", "%2C", ";", "%3B", "=", "%3D").Replace(r.URL.EscapedPath())
	if strings.Contains(r.URL.Path, "spaceDelimited") {
		body, _ := io.ReadAll(r.Body)
		text := strings.ReplaceAll(string(body), "%20", "%2520")
		r.URL.RawQuery = strings.ReplaceAll(r.URL.RawQuery, "%20", "%2520")
		r, _ = http.NewRequestWithContext(r.Context(), r.Method, r.URL.String(), strings.NewReader(text))
		r.Header = header
	}
	return http.DefaultTransport.RoundTrip(r)
}

func TestPrismValidatesWhatWeSend(t *testing.T) {
	prism := peer(t, "@stoplight/prism-cli/dist/index.js")
	probes := append(parameterProbes(), bodyProbes()...)
	var paths, calls []string
	for _, p := range probes {
		paths = append(paths, fmt.Sprintf(`"/%s%s": {"post": {"operationId": %q, %s, "responses": {"204": {"description": ""}}}}`, p.name, p.path, p.name, p.declaration))
		calls = append(calls, fmt.Sprintf(`%s: [await status(api.%[1]s(%s)), await status(api.%[1]s(%[3]s))]`, p.name, p.good, p.bad))
	}
	spec := filepath.Join(t.TempDir(), "spec.json")
	text := `{"openapi": "3.0.3", "info": {"title": "", "version": ""}, "paths": {` + strings.Join(paths, ",\n") + `}}`
	if err := os.WriteFile(spec, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	port := freePort(t)
	address := "http://127.0.0.1:" + port
	start(t, exec.Command(testbed.Need(t, "CODEMODE_NODE"), prism, "mock", "--no-multiprocess", "--host", "127.0.0.1", "--port", port, spec), address)

	provider := load(t, openapi.Config{Name: "api", Spec: spec, BaseURL: address, Transport: forPrism{}})
	for i := range provider.Tools {
		provider.Tools[i].EnforceSchema = false // so that the bad values reach Prism
	}
	code := `const status = (call) => call.then(() => "accepted", (error) => error.message);
		return {` + strings.Join(calls, ",\n") + `}`
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		result := testbed.Execute(t, testbed.New(t, pool.Config{Engine: engine}), codemode.Request{Code: code, Providers: []codemode.Provider{provider}})
		var answers map[string][2]string
		if json.Unmarshal(result.Value, &answers) != nil {
			t.Fatal(testbed.Show(result))
		}
		for _, p := range probes {
			if good := answers[p.name][0]; good != "accepted" {
				t.Errorf("%s: the right value: %s", p.name, good)
			}
			if bad := answers[p.name][1]; !strings.Contains(bad, "answered 422") {
				t.Errorf("%s: the wrong value: %s", p.name, bad)
			}
		}
	})
}
