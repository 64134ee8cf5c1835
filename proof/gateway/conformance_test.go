package gateway_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode/internal/testbed"
)

// programs stand for the tools that the suite calls by name. Each does that tool's work through the gateway.
var programs = map[string]string{
	"test_simple_text":         `"This is a simple text response for testing."`,
	"test_image_content":       `Uint8Array.fromBase64("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==")`,
	"test_error_handling":      `throw new Error("on purpose")`,
	"test_tool_with_progress":  `await fixture.steps()`,
	"test_logging_tool":        `console.log("a log")`,
	"test_trigger_tool_change": `await fixture.grow()`,

	// Confirmations.
	"test_streaming_elicitation":                `await fixture.write()`,
	"test_input_required_result_elicitation":    `await fixture.write()`,
	"test_input_required_result_request_state":  `await fixture.write()`,
	"test_input_required_result_tampered_state": `await fixture.write()`,
	"test_input_required_result_multi_round":    `await fixture.write(); await fixture.write()`,

	// A server's own questions.
	"test_elicitation": `await fixture.ask({username: {type: "string"}, email: {type: "string"}})`,
	"test_elicitation_sep1034_defaults": `await fixture.ask({name: {type: "string", default: "John Doe"}, age: {type: "integer", default: 30},
		score: {type: "number", default: 95.5}, status: {type: "string", enum: ["active", "inactive", "pending"], default: "active"},
		verified: {type: "boolean", default: true}})`,
	"test_elicitation_sep1330_enums": `const options = ["option1", "option2", "option3"], titled = [1, 2, 3].map((n) => ({const: "value" + n, title: "Option " + n}));
		await fixture.ask({untitledSingle: {type: "string", enum: options}, titledSingle: {type: "string", oneOf: titled},
			legacyEnum: {type: "string", enum: ["opt1", "opt2", "opt3"], enumNames: ["One", "Two", "Three"]},
			untitledMulti: {type: "array", items: {type: "string", enum: options}}, titledMulti: {type: "array", items: {anyOf: titled}}})`,
}

// fixture returns the URL of the server behind the gateway.
func fixture(t *testing.T) string {
	server := mcp.NewServer(&mcp.Implementation{Name: "fixture"}, nil)
	add := func(name string, serve func(context.Context, *mcp.CallToolRequest) error) {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: object{"type": "object"}}, func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "done"}}}, serve(ctx, call)
		})
	}
	nothing := func(context.Context, *mcp.CallToolRequest) error { return nil }
	add("write", nothing)
	var grown atomic.Int32
	add("grow", func(context.Context, *mcp.CallToolRequest) error {
		add(fmt.Sprint("grown", grown.Add(1)), nothing)
		return nil
	})
	add("steps", func(ctx context.Context, call *mcp.CallToolRequest) error {
		for _, progress := range []float64{0, 50, 100} {
			_ = call.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: call.Params.GetProgressToken(), Progress: progress, Total: 100})
			time.Sleep(50 * time.Millisecond)
		}
		return nil
	})
	add("ask", func(ctx context.Context, call *mcp.CallToolRequest) error {
		_, err := call.Session.Elicit(ctx, &mcp.ElicitParams{Message: "Fill this in", RequestedSchema: object{"type": "object", "properties": call.Params.Arguments}})
		return err
	})
	remote := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(func() {
		remote.CloseClientConnections()
		remote.Close()
	})
	return remote.URL
}

// renaming returns the URL of a proxy that turns a call of one of the suite's tools into one of execute. All other
// requests, and every response, pass as they are.
func renaming(t *testing.T, gateway string) string {
	target, _ := url.Parse(gateway)
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		FlushInterval: -1,
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host
			body, _ := io.ReadAll(r.In.Body)
			var message struct {
				JSONRPC string          `json:"jsonrpc"`
				ID      json.RawMessage `json:"id"`
				Method  string          `json:"method"`
				Params  object          `json:"params"`
			}
			_ = json.Unmarshal(body, &message)
			name, _ := message.Params["name"].(string)
			if message.Method == "tools/call" && programs[name] != "" {
				message.Params["name"], message.Params["arguments"] = "execute", object{"code": programs[name]}
				body, _ = json.Marshal(message)
				if r.In.Header.Get("Mcp-Name") == name {
					r.Out.Header.Set("Mcp-Name", "execute")
				}
			}
			if len(body) > 0 {
				r.Out.Body, r.Out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
			}
		},
	})
	t.Cleanup(func() {
		proxy.CloseClientConnections()
		proxy.Close()
	})
	return proxy.URL + target.Path
}

// A check that fails must be in testdata/conformance-exceptions.txt, and all that is there must fail.
func TestTheConformanceSuitesServerScenarios(t *testing.T) {
	suite := filepath.Join(testbed.Need(t, "CODEMODE_MCP_PEERS"), "@modelcontextprotocol", "conformance", "dist", "index.js")
	listed, err := os.ReadFile("testdata/conformance-exceptions.txt")
	if err != nil {
		t.Fatal(err)
	}
	exceptions := strings.Fields(regexp.MustCompile(`(?m)^#.*`).ReplaceAllString(string(listed), ""))
	unused := map[string]bool{}
	for _, exception := range exceptions {
		unused[exception] = true
	}
	config := configure(t, object{"fixture": object{"url": fixture(t), "confirm": []string{"write"}}})
	endpoint := renaming(t, listenWith(t, "--config", config))

	for _, revision := range []string{"2025-11-25", "2026-07-28"} {
		folder := t.TempDir()
		args := []string{suite, "server", "--url", endpoint, "--suite", "all", "--spec-version", revision, "--timeout", "120000", "--output-dir", folder}
		said, _ := exec.CommandContext(t.Context(), testbed.Need(t, "CODEMODE_NODE"), args...).CombinedOutput() // it fails for the exceptions
		results, _ := filepath.Glob(filepath.Join(folder, "*", "checks.json"))
		if len(results) < 30 {
			t.Fatalf("%d scenarios ran:\n%s", len(results), said)
		}
		whole := 0
		for _, file := range results {
			scenario := regexp.MustCompile(`^server-(.*)-\d{4}-\d\d-\d\dT`).FindStringSubmatch(filepath.Base(filepath.Dir(file)))[1]
			failures := failedChecks(t, file)
			if len(failures) == 0 {
				whole++
			}
			for check, message := range failures {
				delete(unused, scenario)
				delete(unused, scenario+"/"+check)
				if !slices.Contains(exceptions, scenario) && !slices.Contains(exceptions, scenario+"/"+check) {
					t.Errorf("%s: %s/%s: %s", revision, scenario, check, message)
				}
			}
		}
		t.Logf("%s: %d of %d scenarios pass whole", revision, whole, len(results))
	}
	if len(unused) > 0 {
		t.Errorf("these are no exceptions any more: %v", slices.Sorted(maps.Keys(unused)))
	}
}

func failedChecks(t *testing.T, file string) map[string]string {
	var checks []struct{ ID, Status, ErrorMessage string }
	text, err := os.ReadFile(file)
	if err != nil || json.Unmarshal(text, &checks) != nil || len(checks) == 0 {
		t.Fatalf("%s has no checks: %v", file, err)
	}
	failures := map[string]string{}
	for _, check := range checks {
		if check.Status == "FAILURE" {
			failures[check.ID] = check.ErrorMessage
		}
	}
	return failures
}
