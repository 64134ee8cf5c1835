package repeats

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// books is an MCP server that notes each effect before it replies. It outlives the gateways.
type books struct {
	config string

	mu      sync.Mutex
	ledgers map[string][]entry // by job
}

// An entry is a call. Job keeps apart the tests that share a server, and MS delays the reply.
type entry struct {
	Tool string
	Job  string
	ID   int
	MS   int
}

func openBooks(t testing.TB) *books {
	b := &books{config: filepath.Join(t.TempDir(), "servers.json"), ledgers: map[string][]entry{}}
	server := mcp.NewServer(&mcp.Implementation{Name: "books"}, nil)
	for _, name := range []string{"add", "mail", "pay", "wipe", "count"} {
		tool := &mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object"}, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: name == "count"}}
		server.AddTool(tool, b.serve)
	}
	options := &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true}
	site := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options))
	t.Cleanup(site.Close)
	b.configure(t, fmt.Sprintf(`{"mcpServers": {"books": {"url": %q, "confirm": ["pay"]}}}`, site.URL))
	return b
}

func (b *books) configure(t testing.TB, text string) {
	if err := os.WriteFile(b.config, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func (b *books) serve(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	call := entry{Tool: request.Params.Name}
	if err := json.Unmarshal(request.Params.Arguments, &call); err != nil {
		return nil, err
	}
	b.mu.Lock()
	if call.Tool != "count" {
		b.ledgers[call.Job] = append(b.ledgers[call.Job], call)
	}
	count := len(b.ledgers[call.Job])
	b.mu.Unlock()
	time.Sleep(time.Duration(call.MS) * time.Millisecond)
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(count)}}}, nil
}

// written returns a job's writes, each as its tool and its id.
func (b *books) written(job string) (writes []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, write := range b.ledgers[job] {
		writes = append(writes, fmt.Sprint(write.Tool, write.ID))
	}
	return writes
}

// twice returns the writes that are in a list more than once.
func twice(writes []string) (repeated []string) {
	for i, write := range writes {
		if slices.Contains(writes[:i], write) {
			repeated = append(repeated, write)
		}
	}
	return repeated
}
