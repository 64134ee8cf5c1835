package outcomes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/providers/mcp"
	"github.com/codemode/codemode/providers/openapi"
)

// A route is a kind of provider, with the ways in which a write can fail there.
type route struct {
	name    string
	write   string // the expression that makes it
	connect func(*world)
	// hangs are the failures that never end.
	failures, hangs []failure
	// isResponse, if not nil, reports whether the program gets a failure as a value.
	isResponse func(how string) bool
}

const (
	writeTool = `shop.write({ id: 1 })`
	// What codemode.raw("shop.write", …) does.
	writeRaw = `__callTool("shop", "__codemode_raw_v1__:write", { id: 1 })`
	// A read first leaves a connection. On one of those, net/http takes the header as leave to send a request again.
	writeFetch = `(readsFirst && await fetch(url), fetch(url, { method: "POST", headers: { "Idempotency-Key": "k" }, body: "1" }))`
)

var (
	httpFailures = slices.Concat(succeeded, didNotAct("400", "404", "409", "422", "429"), acted("408", "500", "502", "503", "504", "520", "524"))
	// These need a real connection.
	networkFailures = slices.Concat(didNotAct("unreachable"), acted("drop", "drop in the body"))
	rpcFailures     = slices.Concat(succeeded, didNotAct("isError", "rpc -32600", "rpc -32601", "rpc -32602"), acted("rpc -32001", "rpc -32603", "rpc 7"))
	redirects       = []failure{{"303 then 200", true, codemode.OutcomeOK}, {"303 then 404", true, codemode.OutcomeUnknown}}
	networkHangs    = slices.Concat(acted("hang"), didNotAct("handshake"))
)

func isStatus(how string) bool { return how[0] >= '0' && how[0] <= '9' }

func routes() []route {
	all := []route{goRoute("go", false), goRoute("client", true), {
		name: "caller", write: writeTool, connect: connectCaller,
		failures: slices.Concat(succeeded, didNotAct("error"), acted("unknown", "unexpected", "malformed")),
	}, {
		name: "mcp stdio", write: writeTool, connect: connectStdio,
		failures: slices.Concat(rpcFailures, acted("exit", "garbage")), hangs: acted("hang"),
	}, {
		name: "mcp stdio raw", write: writeRaw, connect: connectStdio,
		failures: slices.Concat(succeeded, didNotAct("isError")), isResponse: func(string) bool { return true },
	}, {
		name: "mcp raw by a client", write: writeRaw, connect: func(w *world) { connectStdio(w); w.executor = w.remote },
		failures: slices.Concat(succeeded, didNotAct("isError")), isResponse: func(string) bool { return true },
	}, {
		name: "served fetch", write: writeFetch, connect: connectServedFetch,
		failures: slices.Concat(httpFailures, didNotAct("ToolError"), acted("timeout", "panic")), hangs: acted("hang"), isResponse: isStatus,
	}}
	for _, version := range []string{"http1", "http2"} {
		sessionFailures := slices.Concat(didNotAct("session 404", "session 400"), acted("session 503"))
		rest := slices.Concat(httpFailures, networkFailures, redirects)
		remoteMCP := route{
			name: "mcp " + version, write: writeTool, connect: func(w *world) { connectMCP(w, version) },
			failures: slices.Concat(rpcFailures, httpFailures[1:], networkFailures, sessionFailures, acted("302", "rpc in 500", "rpc in 502")),
			hangs:    slices.Clone(networkHangs),
		}
		if version == "http2" { // the write has the connection over which the tools were listed
			needsHandshake := func(f failure) bool { return isUnconnectable(f.how) }
			remoteMCP.failures, remoteMCP.hangs = slices.DeleteFunc(remoteMCP.failures, needsHandshake), slices.DeleteFunc(remoteMCP.hangs, needsHandshake)
		}
		all = append(all, remoteMCP, route{
			name: "openapi " + version, write: writeTool, connect: func(w *world) { connectOpenAPI(w, version) },
			failures: slices.Concat(rest, acted("302")), hangs: networkHangs,
		}, route{
			name: "openapi raw " + version, write: writeRaw, connect: func(w *world) { connectOpenAPI(w, version) },
			failures: rest, isResponse: isStatus,
		}, route{
			name: "fetch " + version, write: writeFetch, connect: func(w *world) { connectFetch(w, version) },
			failures: rest, hangs: networkHangs, isResponse: isStatus,
		})
	}
	return all
}

func goRoute(name string, isRemote bool) route {
	return route{
		name: name, write: writeTool, hangs: acted("hang"),
		failures: slices.Concat(succeeded, didNotAct("ToolError", "wrapped ToolError"),
			acted("timeout", "reset", "plain", "unknown ToolError", "panic", "not JSON")),
		connect: func(w *world) {
			if isRemote {
				w.executor = w.remote
			}
			write := func(context.Context, []json.RawMessage) (json.RawMessage, error) { return w.serveInGo(w.receive()) }
			w.granted.Providers = []codemode.Provider{{Name: "shop", Tools: []codemode.Tool{{Name: "write", Call: write}}}}
		},
	}
}

func (w *world) serveInGo(how string) (json.RawMessage, error) {
	switch how {
	case "ToolError":
		return nil, &codemode.ToolError{Message: "refused"}
	case "wrapped ToolError":
		return nil, fmt.Errorf("the shop: %w", &codemode.ToolError{Message: "refused"})
	case "unknown ToolError":
		return nil, &codemode.ToolError{Message: "cut off", Unknown: true}
	case "timeout":
		return nil, context.DeadlineExceeded
	case "reset":
		return nil, &net.OpError{Op: "read", Err: io.ErrUnexpectedEOF}
	case "plain":
		return nil, errors.New("something broke")
	case "panic":
		panic("something broke")
	case "not JSON":
		return []byte("{"), nil
	case "hang":
		w.hang()
	}
	return []byte("1"), nil
}

func connectServedFetch(w *world) {
	w.granted.Inputs = map[string]json.RawMessage{"url": []byte(`"https://shop.example"`), "readsFirst": []byte("false")}
	w.granted.Outbound.Fetch = func(context.Context, codemode.FetchRequest) (codemode.FetchResponse, error) {
		how := w.receive()
		response := codemode.FetchResponse{Status: 200}
		_, _ = fmt.Sscan(how, &response.Status)
		_, err := w.serveInGo(how)
		return response, err
	}
}

func connectFetch(w *world, version string) {
	address := listen(w, version, w.serveREST)
	w.granted.Inputs = map[string]json.RawMessage{"url": must(json.Marshal(address)), "readsFirst": must(json.Marshal(!isUnconnectable(w.failure.how)))}
	_, host, _ := strings.Cut(address, "://")
	w.granted.Outbound = codemode.Outbound{Native: true, AllowHosts: []string{host}}
}

const description = `{"openapi": "3.0.0", "paths": {
	"/read": {"get": {"operationId": "read"}},
	"/write": {"post": {"operationId": "write", "parameters": [{"name": "id", "in": "query"}]}}}}`

func connectOpenAPI(w *world, version string) {
	provider := must(openapi.Load(w.Context(), openapi.Config{
		Name: "shop", Document: []byte(description), BaseURL: listen(w, version, w.serveREST), Headers: map[string]string{"Idempotency-Key": "k"},
	}))
	w.granted.Providers = []codemode.Provider{provider}
	if !isUnconnectable(w.failure.how) {
		must(provider.Tools[0].Call(w.Context(), nil)) // so that the write goes over a connection that was used before
	}
}

func connectMCP(w *world, version string) {
	receiver := &mcpReceiver{world: w}
	startMCP(w, &mcp.Server{Name: "shop", URL: listen(w, version, receiver.serveHTTP), Headers: map[string]string{"Idempotency-Key": "k"}})
}

// connectStdio starts this test as a local server, which passes each message on to a receiver here.
func connectStdio(w *world) {
	receiver := &mcpReceiver{world: w}
	startMCP(w, &mcp.Server{Name: "shop", Command: os.Args[0], Env: map[string]string{relayVariable: listen(w, "plain", receiver.serveHTTP)}})
}

func startMCP(w *world, server *mcp.Server) {
	servers := mcp.Start([]*mcp.Server{server}, mcp.Options{})
	w.Cleanup(func() { _ = servers.Close() })
	servers.Wait(w.Context())
	if reasons := servers.Unavailable(); len(reasons) > 0 {
		w.Fatal(reasons)
	}
	w.granted.Providers = servers.Providers()
	w.isUp = func() bool {
		_, err := w.granted.Providers[0].Find(w.Context(), "write")
		return err == nil
	}
}
