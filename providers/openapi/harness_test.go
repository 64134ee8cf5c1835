package openapi_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/schema/argcheck"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/providers/openapi"
)

// A server on loopback keeps the requests that it gets.
type server struct {
	*httptest.Server
	mu       sync.Mutex
	requests []seen
}

type seen struct {
	*http.Request
	body string
}

// serve answers with the handler, or with {} if that is nil.
func serve(t *testing.T, handler http.HandlerFunc) *server {
	s := &server{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.requests = append(s.requests, seen{r, string(body)})
		s.mu.Unlock()
		if handler == nil {
			answer(200, "application/json", "{}")(w, r)
		} else {
			handler(w, r)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func answer(status int, contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = nil
		if contentType != "" {
			w.Header().Set("Content-Type", contentType)
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func (s *server) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.requests)
}

func (s *server) last(t *testing.T) seen {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.requests) == 0 {
		t.Fatal("the server got no request")
	}
	return s.requests[len(s.requests)-1]
}

type api struct {
	codemode.Provider
	t        *testing.T
	warnings string
}

// load takes YAML, to which it adds the version 3.0 if it has none. Tabs stand for two spaces.
func load(t *testing.T, spec string, config openapi.Config) *api {
	t.Helper()
	a := &api{t: t}
	if spec != "" {
		if !strings.Contains(spec, "swagger:") && !strings.Contains(spec, "openapi:") {
			spec = "openapi: 3.0.3\n" + spec
		}
		config.Document = []byte(strings.ReplaceAll(spec, "\t", "  "))
	}
	config.Name = "api"
	config.OnWarning = func(message string) { a.warnings += message + "\n" }
	var err error
	a.Provider, err = openapi.Load(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func (a *api) tool(name string) codemode.Tool {
	a.t.Helper()
	for _, tool := range a.Tools {
		if tool.Name == name {
			return tool
		}
	}
	a.t.Fatalf("there is no tool %q among %v\n%s", name, a.names(), a.warnings)
	return codemode.Tool{}
}

func (a *api) names() (names []string) {
	for _, tool := range a.Tools {
		names = append(names, tool.Name)
	}
	return names
}

// call checks the argument and calls the tool, as an executor would.
func (a *api) call(name, argument string) (string, error) {
	a.t.Helper()
	return a.callIn(a.t.Context(), name, argument)
}

func (a *api) callIn(ctx context.Context, name, argument string) (string, error) {
	a.t.Helper()
	tool := a.tool(name)
	checked, err := argcheck.Compile(tool.InputSchema).Check(ctx, []json.RawMessage{json.RawMessage(argument)}, argcheck.Reading{DropsNulls: tool.ReadOnly})
	if err != nil {
		return "", err
	}
	reply, err := tool.Call(ctx, []json.RawMessage{checked})
	return string(reply), err
}

func (a *api) must(name, argument string) string {
	a.t.Helper()
	reply, err := a.call(name, argument)
	if err != nil {
		a.t.Fatalf("%s(%s): %v", name, argument, err)
	}
	return reply
}

// fails returns the error as a ToolError, which is empty if it is not one.
func (a *api) fails(name, argument, message string) codemode.ToolError {
	a.t.Helper()
	reply, err := a.call(name, argument)
	if err == nil || !strings.Contains(err.Error(), message) {
		a.t.Fatalf("%s(%.200s) returned %.200s, %v; wanted an error with %q", name, argument, reply, err, message)
	}
	if failure, ok := errors.AsType[*codemode.ToolError](err); ok {
		return *failure
	}
	return codemode.ToolError{}
}

func want[T comparable](t *testing.T, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("got    %v\nwanted %v", got, wanted)
	}
}

func wantJSON[Text ~string | ~[]byte](t *testing.T, got Text, wanted string) {
	t.Helper()
	if !testbed.SameJSON([]byte(got), []byte(wanted)) {
		t.Errorf("got    %s\nwanted %s", got, wanted)
	}
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("wanted %q in\n%s", part, text)
		}
	}
}

func bytesOf(text string) string {
	tagged, _ := json.Marshal(codemode.Bytes(text))
	return string(tagged)
}
