package outcomes

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
)

const relayVariable = "OUTCOMES_RELAY"

func TestMain(m *testing.M) {
	if address := os.Getenv(relayVariable); address != "" {
		relay(address)
		return
	}
	// Every server of httptest has the same certificate. A program's fetch has no other way to be told to trust it.
	server := httptest.NewTLSServer(nil)
	server.Close()
	folder := must(os.MkdirTemp("", "outcomes"))
	defer os.RemoveAll(folder)
	roots := filepath.Join(folder, "roots.pem")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	must(0, errors.Join(os.WriteFile(roots, certificate, 0o600), os.Setenv("SSL_CERT_FILE", roots)))
	m.Run()
}

// relay is an MCP server on standard input.
func relay(address string) {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		response, err := http.Post(address, "application/json", bytes.NewReader(lines.Bytes()))
		if err != nil {
			return
		}
		answer, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if len(answer) > 0 {
			fmt.Printf("%s\n", answer)
		}
	}
}

func isUnconnectable(how string) bool { return how == "unreachable" || how == "handshake" }

// listen returns the address of a server that speaks "http1" or "http2" over TLS, or "plain" HTTP.
// If the write is not to reach it, it serves one request on each connection, so that the write needs a handshake.
func listen(w *world, version string, handle http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(handle)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	w.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	if version == "plain" {
		server.Start()
		return server.URL
	}
	if runtime.GOOS != "linux" {
		w.Skip("only Linux takes its trusted certificates from SSL_CERT_FILE")
	}
	server.Config.SetKeepAlivesEnabled(!isUnconnectable(w.failure.how))
	if version == "http2" {
		server.EnableHTTP2 = true
		resetWithProtocolError(server.Config)
	}
	server.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		switch {
		case !w.isConnected.Load():
		case w.isBroken("unreachable"):
			return nil, errors.New("not now")
		case w.isBroken("handshake"):
			w.hang()
		}
		return nil, nil
	}}
	server.StartTLS()
	return server.URL
}

func (w *world) serveREST(out http.ResponseWriter, in *http.Request) {
	if in.Method == http.MethodPost {
		_, _ = io.Copy(io.Discard, in.Body)
		w.failHTTP(out, w.receive())
	} else if in.URL.Path == "/404" {
		out.WriteHeader(http.StatusNotFound)
	}
}

// failHTTP fails in any of the ways that HTTP has, and reports whether how was one.
func (w *world) failHTTP(out http.ResponseWriter, how string) bool {
	switch {
	case how == "hang":
		w.hang()
	case how == "drop":
		panic(http.ErrAbortHandler)
	case how == "drop in the body":
		out.Header().Set("Content-Type", "application/json")
		out.Header().Set("Content-Length", "100")
		fmt.Fprint(out, "{")
		_ = http.NewResponseController(out).Flush()
		panic(http.ErrAbortHandler)
	case isStatus(how):
		if how[0] == '3' {
			out.Header().Set("Location", "/"+how[len(how)-3:])
		}
		out.Header().Set("Retry-After", "3600") // or a 429 would be waited out
		out.WriteHeader(must(strconv.Atoi(how[:3])))
	default:
		return false
	}
	return true
}

// An mcpReceiver is a server with sessions.
type mcpReceiver struct {
	*world
	session    atomic.Int32
	lostStatus atomic.Int32 // its answer in a session that it has lost
}

func (r *mcpReceiver) serveHTTP(out http.ResponseWriter, in *http.Request) {
	var request struct {
		ID     json.RawMessage
		Method string
	}
	_ = json.NewDecoder(in.Body).Decode(&request)
	answer := func(status int, member string) {
		out.Header().Set("Content-Type", "application/json")
		out.WriteHeader(status)
		fmt.Fprintf(out, `{"jsonrpc":"2.0","id":%s,%s}`, request.ID, member)
	}
	session := in.Header.Get("Mcp-Session-Id")
	switch {
	case in.Method != http.MethodPost:
		out.WriteHeader(http.StatusMethodNotAllowed)
	case session != "" && session != fmt.Sprint(r.session.Load()):
		http.Error(out, "no such session", int(r.lostStatus.Load()))
	case request.ID == nil:
		out.WriteHeader(http.StatusAccepted)
	case request.Method == "initialize":
		out.Header().Set("Mcp-Session-Id", fmt.Sprint(r.session.Load()))
		answer(200, `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}`)
	case request.Method == "tools/list":
		answer(200, `"result":{"tools":[{"name":"write","inputSchema":{"type":"object"}}]}`)
	case request.Method == "tools/call":
		r.serveCall(out, answer)
	default:
		answer(200, `"error":{"code":-32601,"message":"no such method"}`)
	}
}

func (r *mcpReceiver) serveCall(out http.ResponseWriter, answer func(status int, member string)) {
	how := r.receive()
	last := how[strings.LastIndexByte(how, ' ')+1:]
	switch {
	case r.failHTTP(out, how):
	case how == "exit":
		panic(http.ErrAbortHandler)
	case how == "garbage":
		answer(200, `"result":{`)
	case how == "isError":
		answer(200, `"result":{"isError":true,"content":[{"type":"text","text":"refused"}]}`)
	case strings.HasPrefix(how, "session"):
		r.session.Add(1)
		r.lostStatus.Store(int32(must(strconv.Atoi(last))))
		http.Error(out, "no such session", int(r.lostStatus.Load()))
	case strings.HasPrefix(how, "rpc in"):
		answer(must(strconv.Atoi(last)), `"error":{"code":-32602,"message":"it failed"}`)
	case strings.HasPrefix(how, "rpc"):
		answer(200, `"error":{"code":`+last+`,"message":"it failed"}`)
	default:
		answer(200, `"result":{"content":[{"type":"text","text":"1"}]}`)
	}
}
