package mcp_test

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/providers/mcp"
)

// TestMain lets the test binary be a stdio server.
func TestMain(m *testing.M) {
	quirk, isServer := os.LookupEnv("FAKE_SERVER")
	if isServer {
		serveStdio(quirk)
		return
	}
	os.Exit(m.Run())
}

type message struct {
	ID, Result, Error json.RawMessage
	Method            string
	Params            struct {
		Name, TaskID                                  string
		Cursor                                        *string
		Arguments, Capabilities, InputResponses, Task json.RawMessage
		Meta                                          map[string]json.RawMessage `json:"_meta"`
	}
}

func (m *message) result(result string) string {
	return `{"jsonrpc":"2.0","id":` + string(m.ID) + `,"result":` + result + `}`
}

func (m *message) failure(failure string) string {
	return `{"jsonrpc":"2.0","id":` + cmp.Or(string(m.ID), "null") + `,"error":` + failure + `}`
}

func (m *message) value(value any) string {
	text, _ := json.Marshal(value)
	return m.result(`{"content":[],"structuredContent":` + string(text) + `}`)
}

const noSuchMethod = `{"code":-32601,"message":"no such method"}`

func toolList(names, more string) string {
	var tools []string
	for name := range strings.FieldsSeq(names) {
		tools = append(tools, fmt.Sprintf(`{"name":%q,"annotations":{"readOnlyHint":%t}}`, name, !strings.HasPrefix(name, "write")))
	}
	return `{"tools":[` + strings.Join(tools, ",") + `]` + more + `}`
}

// serveStdio serves one request at a time, and misbehaves as its tools' names say.
func serveStdio(quirk string) {
	var capabilities json.RawMessage
	var asking *message
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		m := &message{}
		_ = json.Unmarshal(lines.Bytes(), m)
		switch strings.TrimSpace(m.Method + " " + m.Params.Name) {
		case "initialize":
			capabilities = m.Params.Capabilities
			if quirk == "stateless" {
				fmt.Println(m.failure(`{"code":-32600,"message":"no"}`))
				continue
			}
			fmt.Print("Starting... ")
			fmt.Println(m.result(`{"protocolVersion":"2025-06-18","capabilities":{"tools":[]}}`))
		case "server/discover":
			fmt.Println(m.result(`{"supportedVersions":["2026-07-28"]}`))
		case "notifications/initialized":
			fmt.Println(m.failure(`{"code":-32600,"message":"it has no id"}`))
		case "tools/list":
			fmt.Println(m.result(toolList("reply reject dots null_id hang pid capabilities ask slow", `,"nextCursor":""`)))
		case "tools/call reply":
			fmt.Println(m.result(string(m.Params.Arguments)))
		case "tools/call reject":
			fmt.Println(m.failure(string(m.Params.Arguments)))
		case "tools/call dots":
			fmt.Println("received", lines.Text())
			fmt.Println(`{"at":1} working...` + m.value("done"))
		case "tools/call null_id":
			fmt.Println(`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}`)
		case "tools/call hang":
			fmt.Println("began")
			time.Sleep(time.Hour)
		case "tools/call slow":
			fmt.Println("began")
			time.Sleep(300 * time.Millisecond)
			fmt.Println(m.value(true))
		case "tools/call pid":
			fmt.Println(m.value(os.Getpid()))
		case "tools/call capabilities":
			fmt.Println(m.value(capabilities))
		case "tools/call ask":
			asking = m
			fmt.Println(`{"jsonrpc":"2.0","id":"q",` + string(m.Params.Arguments[1:]))
		case "":
			fmt.Println(asking.value(json.RawMessage(string(m.Result) + string(m.Error))))
		}
	}
}

func local(quirk string) *mcp.Server {
	return &mcp.Server{Name: "m", Command: os.Args[0], Env: map[string]string{"FAKE_SERVER": quirk}}
}

// A fake is a remote server of either era. Its quirk, which runs under the lock, sees each request first.
type fake struct {
	stateless bool
	quirk     func(x *exchange) (handled bool)

	mu      sync.Mutex
	session int
	seen    map[string]int // by method, or by tool
}

type exchange struct {
	message
	*fake
	w http.ResponseWriter
	r *http.Request
}

func (x *exchange) send(status int, body string) bool {
	x.w.Header().Set("Content-Type", "application/json")
	x.w.WriteHeader(status)
	fmt.Fprint(x.w, body)
	return true
}

func (x *exchange) ok(body string) bool { return x.send(http.StatusOK, body) }

func (x *exchange) events(events ...string) bool {
	x.w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		fmt.Fprintf(x.w, "%s\n\n", event)
	}
	x.w.(http.Flusher).Flush()
	return true
}

// await lets other requests be served until a condition holds, or the client has left.
func (x *exchange) await(holds func() bool) {
	for !holds() && x.r.Context().Err() == nil {
		x.mu.Unlock()
		time.Sleep(5 * time.Millisecond)
		x.mu.Lock()
	}
}

func (x *exchange) inSession() bool {
	return x.r.Header.Get("Mcp-Session-Id") == fmt.Sprint(x.session)
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{fake: f, w: w, r: r}
	body, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(body, &x.message)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.seen[cmp.Or(x.Params.Name, x.Method, r.Method)]++
	switch {
	case f.quirk != nil && f.quirk(x):
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case x.Method == "server/discover" && f.stateless:
		x.ok(x.result(`{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{"listChanged":true}}}`))
	case x.Method == "initialize" && f.stateless:
		x.send(http.StatusBadRequest, x.failure(`{"code":-32602,"message":"no"}`))
	case x.Method == "initialize":
		f.session++
		w.Header().Set("Mcp-Session-Id", fmt.Sprint(f.session))
		x.ok(x.result(`{"protocolVersion":"2025-11-25","capabilities":{}}`))
	case !f.stateless && !x.inSession():
		w.WriteHeader(http.StatusNotFound)
	case x.ID == nil || x.Method == "":
		w.WriteHeader(http.StatusAccepted)
	case x.Method == "tools/list":
		x.ok(x.result(toolList("read write", `,"ttlMs":3600000`)))
	case x.Method == "tools/call":
		x.ok(x.value(f.session))
	default:
		x.send(http.StatusNotFound, x.failure(noSuchMethod))
	}
}

func (f *fake) count(what string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.seen[what]
}

func (f *fake) start(t *testing.T) *mcp.Server {
	f.seen = map[string]int{}
	return remote(t, f)
}

func remote(t *testing.T, handler http.Handler) *mcp.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return &mcp.Server{Name: "m", URL: server.URL + "/mcp"}
}

// A rig runs programs against servers.
type rig struct {
	*mcp.Servers
	t        *testing.T
	executor codemode.Executor
	identity string
}

func start(t *testing.T, options mcp.Options, servers ...*mcp.Server) *rig {
	return startOn(t, pool.QuickJS, options, servers...)
}

func startOn(t *testing.T, engine pool.Engine, options mcp.Options, servers ...*mcp.Server) *rig {
	options.OAuthFile = cmp.Or(options.OAuthFile, t.TempDir()+"/oauth.json")
	r := &rig{Servers: mcp.Start(servers, options), t: t, executor: testbed.New(t, pool.Config{Engine: engine})}
	t.Cleanup(func() { _ = r.Close() })
	r.Wait(t.Context())
	return r
}

func (r *rig) execute(request codemode.Request) codemode.Result {
	r.t.Helper()
	request.Providers = r.For(r.identity).Providers()
	result, err := r.executor.Execute(codemode.WithIdentity(r.t.Context(), r.identity), request)
	if err != nil {
		r.t.Error(err)
	}
	return result
}

// run wants the answer's JSON, or after a ! a part of the failure's message.
func (r *rig) run(code, want string) codemode.Result {
	r.t.Helper()
	result := r.execute(codemode.Request{Code: code})
	part, fails := strings.CutPrefix(want, "!")
	if fails {
		testbed.WantError(r.t, result, codemode.KindThrow, part)
	} else {
		testbed.WantValue(r.t, result, want)
	}
	if r.t.Failed() {
		r.t.Log("after", code)
	}
	return result
}
