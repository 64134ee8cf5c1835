package openapi_test

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"mime"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/providers/openapi"
)

// An arrival is a request as a server has parsed it.
type arrival struct {
	method string
	path   []string
	fields url.Values // of the query, the headers and a form
	json   []byte
	raw    string
}

func receive(r *http.Request) *arrival {
	a := &arrival{method: r.Method, fields: r.URL.Query()}
	for segment := range strings.SplitSeq(r.URL.EscapedPath(), "/") {
		decoded, _ := url.PathUnescape(segment)
		a.path = append(a.path, decoded)
	}
	for name, values := range r.Header {
		a.fields["header "+strings.ToLower(name)] = values
	}
	body, _ := io.ReadAll(r.Body)
	kind, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	switch {
	case strings.HasSuffix(kind, "json"):
		a.json = body
	case strings.HasSuffix(kind, "urlencoded"):
		form, _ := url.ParseQuery(string(body))
		maps.Copy(a.fields, form)
	case strings.HasPrefix(kind, "multipart"):
		parts := multipart.NewReader(bytes.NewReader(body), parameters["boundary"])
		for part, err := parts.NextPart(); err == nil; part, err = parts.NextPart() {
			content, _ := io.ReadAll(part)
			a.fields.Add(part.FormName(), string(content))
		}
	default:
		a.raw = string(body)
	}
	return a
}

// has reports whether a member of the argument has arrived whole, wherever its description puts it.
func (a *arrival) has(key string, value any) bool {
	record, isRecord := value.(map[string]any)
	items, isList := value.([]any)
	switch encoded, _ := json.Marshal(value); {
	case key == "body" && a.json != nil:
		return testbed.SameJSON(a.json, encoded)
	case isRecord && record["data"] != nil: // a file
		return a.has(key, record["data"])
	case isRecord && key == "body":
		return !slices.ContainsFunc(slices.Collect(maps.Keys(record)), func(field string) bool { return !a.has(field, record[field]) })
	case value == nil || isList && len(items) == 0: // to a read, these mean no filter
		return a.method == http.MethodGet
	case isRecord:
		return strings.Contains(a.fields.Encode(), url.QueryEscape(key)) || len(record) == 0 && a.method == http.MethodGet
	case !isList:
		items = []any{value}
	}
	var texts []string
	for _, item := range items {
		texts = append(texts, fmt.Sprint(item))
	}
	for _, got := range [][]string{a.fields[key], a.fields[strings.TrimSuffix(key, "_query")], a.fields["header "+strings.ToLower(key)], {a.raw}} {
		if slices.Equal(got, texts) || slices.Equal(got, []string{strings.Join(texts, ",")}) {
			return true
		}
	}
	return a.fields[key] == nil && strings.Contains(strings.Join(a.path, "/"), strings.Join(texts, ","))
}

// CODEMODE_ROUNDS sets how many arguments each operation gets.
func TestGeneratedArgumentsArriveAsGiven(t *testing.T) {
	rounds, _ := strconv.Atoi(cmp.Or(os.Getenv("CODEMODE_ROUNDS"), "2"))
	gitea, _ := startGitea(t)
	for name, spec := range map[string]string{
		"gitea": gitea + "/swagger.v1.json", "github": peer(t, github), "petstore": peer(t, "@readme/oas-examples/3.0/json/petstore.json"),
	} {
		t.Run(name, func(t *testing.T) {
			testbed.Each(t, func(t *testing.T, engine pool.Engine) { sendGenerated(t, engine, spec, rounds) })
		})
	}
}

type toHandler http.HandlerFunc

func (serve toHandler) RoundTrip(r *http.Request) (*http.Response, error) {
	var wire bytes.Buffer
	if err := r.Write(&wire); err != nil {
		return nil, err
	}
	read, err := http.ReadRequest(bufio.NewReader(&wire))
	if err != nil {
		return nil, err
	}
	recorder := httptest.NewRecorder()
	serve(recorder, read)
	return recorder.Result(), nil
}

func sendGenerated(t *testing.T, engine pool.Engine, spec string, rounds int) {
	var document []byte
	if response, err := http.Get(spec); err == nil { // or it is a file
		document, _ = io.ReadAll(response.Body)
		_ = response.Body.Close()
	}
	var arrived *arrival
	echo := toHandler(func(_ http.ResponseWriter, r *http.Request) { arrived = receive(r) })
	api := load(t, openapi.Config{Name: "api", Spec: spec, Document: document, BaseURL: "http://api.invalid", Transport: echo})
	executor := testbed.New(t, pool.Config{Engine: engine})

	sent, reached := 0, 0
	for i, tool := range api.Tools {
		var schema map[string]any
		decoder := json.NewDecoder(bytes.NewReader(tool.InputSchema))
		decoder.UseNumber()
		_ = decoder.Decode(&schema)
		g := &generator{Rand: rand.New(rand.NewPCG(1, uint64(i)))}
		g.definitions, _ = schema["$defs"].(map[string]any)
		before := sent
		for range rounds {
			given, _ := g.value(schema, 0).(map[string]any)
			argument, _ := json.Marshal(given)
			arrived = nil
			result := testbed.Execute(t, executor, codemode.Request{
				Code: fmt.Sprintf("await api[%q](given)", tool.Name), Inputs: map[string]json.RawMessage{"given": argument},
				Providers: []codemode.Provider{{Name: "api", Tools: []codemode.Tool{tool}}},
			})
			if arrived == nil {
				testbed.WantError(t, result, codemode.KindThrow, "which was not called")
				continue
			}
			sent++
			for key, value := range given {
				if !arrived.has(key, value) {
					t.Errorf("%s(%s): %s did not arrive: %v %v %s", tool.Name, argument, key, arrived.path, arrived.fields, arrived.json)
				}
			}
		}
		reached += min(sent-before, 1)
	}
	t.Logf("%d of %d arguments were sent, to %d of %d operations", sent, rounds*len(api.Tools), reached, len(api.Tools))
	if reached < len(api.Tools)*3/4 {
		t.Error("too few operations were reached")
	}
}
