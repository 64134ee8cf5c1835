package mcpserver_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// TestMain lets the test binary be a stdio server.
func TestMain(m *testing.M) {
	switch os.Getenv("MOCK") {
	case "":
		os.Exit(m.Run())
	case "crash":
		fmt.Fprintln(os.Stderr, "cannot log in with", os.Getenv("API_KEY"))
		os.Exit(7)
	case "hang":
		_, _ = io.Copy(io.Discard, os.Stdin)
	default:
		fmt.Println("a banner, where only messages belong")
		server := &mock{}
		for lines := bufio.NewReader(os.Stdin); ; {
			line, err := lines.ReadBytes('\n')
			if err != nil {
				return
			}
			go server.serve(line, func(message string) { fmt.Println(message) })
		}
	}
}

// A mock is a server written without an SDK, so that it can misbehave.
type mock struct {
	mu           sync.Mutex
	capabilities json.RawMessage
	written      []int
	active, peak int
	cancelled    int
	grown        bool
	session      int
	json         bool // over HTTP, it answers without events
}

const firstPage = `
	{"name":"reply","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object"}},
	{"name":"write","description":"Stores a number.","inputSchema":{"type":"object","properties":{"n":{"type":"integer"},"dryRun":{"type":"boolean"}},"required":["n"]}},
	{"name":"meet","annotations":{"readOnlyHint":true}}, {"name":"meet-to-write"}, null, {"name":"odd","description":7,"annotations":[],"inputSchema":"no"}`

const secondPage = `{"name":"state","annotations":{"readOnlyHint":true}}, {"name":"die"}, {"name":"grow"}, {"name":"big"},
	{"name":"hang"}, {"name":"steps"}, {"name":"a-b"}, {"name":"a.b"}, {"name":"echo"}, {"name":"garble"}`

func (m *mock) serve(line []byte, send func(string)) {
	var message struct {
		ID     json.RawMessage
		Method string
		Params struct {
			Name, Cursor            string
			Arguments, Capabilities json.RawMessage
			Meta                    struct{ ProgressToken json.RawMessage } `json:"_meta"`
		}
	}
	_ = json.Unmarshal(line, &message)
	reply := func(result string) { // with the id last, as the TypeScript SDK has it
		send(`{"result":` + strings.ReplaceAll(result, "\n", "") + `,"jsonrpc":"2.0","id":` + string(message.ID) + `}`)
	}
	value := func(v any) {
		text, _ := json.Marshal(v)
		reply(`{"content":[],"structuredContent":` + string(text) + `}`)
	}
	pause := func(d time.Duration) {
		m.mu.Unlock()
		time.Sleep(d)
		m.mu.Lock()
	}
	var input struct{ N int }
	_ = json.Unmarshal(message.Params.Arguments, &input)
	m.mu.Lock()
	defer m.mu.Unlock()
	switch message.Method + message.Params.Cursor + " " + message.Params.Name {
	case "initialize ":
		m.capabilities = message.Params.Capabilities
		reply(`{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"mock","version":"1"},"instructions":"Write before you read."}`)
	case "tools/list ":
		reply(`{"tools":[` + firstPage + `],"nextCursor":"2"}`)
	case "tools/list2 ":
		reply(`{"tools":[` + secondPage + map[bool]string{true: `,{"name":"sprouted"}`}[m.grown] + `]}`)
	case "notifications/cancelled ":
		m.cancelled++
	case "tools/call reply":
		reply(string(message.Params.Arguments))
	case "tools/call echo":
		value(message.Params.Arguments)
	case "tools/call write":
		before := m.written
		pause(time.Duration(input.N%3) * time.Millisecond)
		m.written = slices.Concat(before, []int{input.N})
		value(input.N)
	case "tools/call meet", "tools/call meet-to-write": // returns once n such calls overlap
		m.active++
		for m.peak = max(m.peak, m.active); m.peak < input.N; {
			pause(time.Millisecond)
		}
		m.active--
		value(m.peak)
	case "tools/call state":
		value(map[string]any{"written": m.written, "cancelled": m.cancelled, "capabilities": m.capabilities, "env": os.Environ()})
	case "tools/call die":
		fmt.Fprintln(os.Stderr, "out of luck")
		os.Exit(3) //nolint:gocritic // the lock dies with the process
	case "tools/call grow":
		m.grown = true
		send(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
		value(true)
	case "tools/call big":
		value(strings.Repeat(`"id":1,`, input.N))
	case "tools/call garble":
		reply(`{"content":[NaN]}`)
	case "tools/call steps":
		for step := 1; step <= 3; step++ {
			send(fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%s,"progress":%d,"total":3}}`, message.Params.Meta.ProgressToken, step))
		}
		value(true)
	case "tools/call a-b", "tools/call a.b", "tools/call odd", "tools/call sprouted":
		value(message.Params.Name)
	}
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	m.mu.Lock()
	session := fmt.Sprint(m.session)
	m.mu.Unlock()
	switch theirs := r.Header.Get("Mcp-Session-Id"); {
	case r.Header.Get("Authorization") != "Bearer open-sesame":
		w.WriteHeader(http.StatusUnauthorized)
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case theirs != "" && theirs != session:
		w.WriteHeader(http.StatusNotFound)
	case strings.Contains(string(body), `"notifications/`):
		m.serve(body, nil)
		w.WriteHeader(http.StatusAccepted)
	case m.json:
		w.Header().Set("Mcp-Session-Id", session)
		w.Header().Set("Content-Type", "application/json")
		m.serve(body, func(message string) {
			if strings.HasPrefix(message, `{"result"`) {
				fmt.Fprint(w, message)
			}
		})
	default:
		w.Header().Set("Mcp-Session-Id", session)
		w.Header().Set("Content-Type", "text/event-stream")
		m.serve(body, func(message string) { fmt.Fprintf(w, ": comment\r\nevent: message\r\ndata: %s\r\n\r\n", message) })
	}
}
