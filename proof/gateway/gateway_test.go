// Package gateway_test proves the command against the official MCP client and the reference servers, which
// `make peers` installs.
package gateway_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

type object = map[string]any

func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func configure(t *testing.T, servers object) string {
	text, _ := json.Marshal(object{"mcpServers": servers})
	return write(t, "mcp.json", string(text))
}

// reference returns a configuration of the three servers, and the folder that one of them serves.
func reference(t *testing.T) (config, folder string) {
	node := testbed.Need(t, "CODEMODE_NODE")
	script := func(name string) string {
		return "node_modules/@modelcontextprotocol/server-" + name + "/dist/index.js"
	}
	folder, _ = filepath.EvalSymlinks(t.TempDir())
	return configure(t, object{
		"fs":     object{"command": node, "args": []string{script("filesystem"), folder}, "confirm": []string{"move_file"}},
		"memory": object{"command": node, "args": []string{script("memory")}, "env": object{"MEMORY_FILE_PATH": filepath.Join(t.TempDir(), "memory.jsonl")}},
		// By default that tool fetches a public URL.
		"server-everything": object{"command": node, "args": []string{script("everything")}, "deny": []string{"gzip-file-as-resource"}},
	}), folder
}

func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	var said bytes.Buffer
	command := exec.CommandContext(t.Context(), program, args...)
	command.Stderr = &said
	printed, err := command.Output()
	if err != nil {
		t.Fatalf("%v\n%s\n%s", err, printed, &said)
	}
	return string(printed)
}

func drive(t *testing.T, args ...string) {
	t.Helper()
	if report := output(t, testbed.Need(t, "CODEMODE_NODE"), append([]string{"--test-reporter=tap", "client.ts"}, args...)...); !strings.Contains(report, "# pass 10\n") {
		t.Error(report)
	}
}

func TestTheOfficialClientOverStdio(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		config, folder := reference(t)
		drive(t, folder, testbed.Command(t), "mcp", "--config", config, "--engine", string(engine))
	})
}

// listen starts a gateway that knows the callers ada and bob, and returns its URL.
func listen(t *testing.T, config string) string {
	tokens := write(t, "tokens", "ada:ada-0123456789abcdef\nbob:bob-0123456789abcdef\n")
	return listenWith(t, "--config", config, "--token-file", tokens)
}

func listenWith(t *testing.T, flags ...string) string {
	command := exec.CommandContext(t.Context(), testbed.Command(t), append([]string{"mcp", "--listen", "127.0.0.1:0"}, flags...)...)
	said, _ := command.StderrPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() })
	for lines := bufio.NewScanner(said); lines.Scan(); {
		if url, ok := strings.CutPrefix(lines.Text(), "codemode: listening on "); ok {
			go func() { _, _ = io.Copy(io.Discard, said) }()
			return url
		}
	}
	t.Fatal("the gateway did not listen")
	return ""
}

func TestTheOfficialClientOverHTTP(t *testing.T) {
	config, folder := reference(t)
	drive(t, folder, listen(t, config), "ada-0123456789abcdef")
}

func TestTheClientIsWellTyped(t *testing.T) { testbed.TSC(t, ".", "-p", ".") }

func TestTheListenerKnowsItsCallers(t *testing.T) {
	url, session := listen(t, configure(t, object{})), ""
	const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`
	const ping = `{"jsonrpc":"2.0","id":2,"method":"ping"}`
	for _, c := range []struct {
		caller, origin, body string
		status               int
	}{
		{"eve", "", initialize, http.StatusUnauthorized},
		{"ada", "https://example.com", initialize, http.StatusForbidden},
		{"ada", "", initialize, http.StatusOK},
		{"bob", "", ping, http.StatusForbidden}, // in ada's session
		{"ada", "", ping, http.StatusOK},
	} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(c.body))
		for name, value := range map[string]string{
			"Authorization": "Bearer " + c.caller + "-0123456789abcdef", "Origin": c.origin, "Mcp-Session-Id": session,
			"Content-Type": "application/json", "Accept": "application/json, text/event-stream",
		} {
			if value != "" {
				request.Header.Set(name, value)
			}
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
		if session == "" {
			session = response.Header.Get("Mcp-Session-Id")
		}
		if response.StatusCode != c.status {
			t.Errorf("%v got %s", c, response.Status)
		}
	}
}

func TestTheReferenceServersUnderTypesAndRun(t *testing.T) {
	config, _ := reference(t)
	testbed.TypeCheck(t, output(t, testbed.Command(t), "types", "--config", config), "testdata/reference.ts")
	const code = `[await tools.echo(1), (await memory.read_graph()).entities.length, "write_file" in fs, "read_file" in fs].join()`
	if got := output(t, testbed.Command(t), "run", "--echo", "--read-only", "--config", config, "-e", code); got != `"1,0,false,true"`+"\n" {
		t.Errorf("got %s", got)
	}
}

func githubTools(t *testing.T) string {
	folder := os.Getenv("CODEMODE_VECTORS")
	if folder == "" {
		t.Skip("CODEMODE_VECTORS is not set")
	}
	return filepath.Join(folder, "github-mcp-tools.json")
}

func TestGitHubsDeclarations(t *testing.T) {
	declarations := output(t, testbed.Command(t), "types", "--tools", githubTools(t), "--name", "github")
	if count := strings.Count(declarations, "): Promise<"); count != 117 {
		t.Errorf("%d tools are declared", count)
	}
	testbed.TypeCheck(t, declarations, "testdata/github.ts")
}

func TestAClientListsUnderATenthOfGitHubsTools(t *testing.T) {
	var original mcp.ListToolsResult
	text, err := os.ReadFile(githubTools(t))
	if err != nil || json.Unmarshal(text, &original) != nil {
		t.Fatal("the tools cannot be read: ", err)
	}
	github := mcp.NewServer(&mcp.Implementation{Name: "github"}, &mcp.ServerOptions{PageSize: 50})
	for _, tool := range original.Tools {
		github.AddTool(tool, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return nil, nil })
	}
	remote := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return github }, nil))
	defer remote.Close()
	command := exec.Command(testbed.Command(t), "mcp", "--config", configure(t, object{"github": object{"url": remote.URL}}))
	session, err := mcp.NewClient(&mcp.Implementation{Name: "proof"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: command}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	listed, err := session.ListTools(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	before, _ := json.Marshal(original.Tools)
	after, _ := json.Marshal(listed.Tools)
	if t.Logf("%d bytes in place of %d", len(after), len(before)); len(after) >= len(before)/10 {
		t.Error("that is not under a tenth")
	}
	for _, tool := range original.Tools {
		if !bytes.Contains(after, []byte(tool.Name)) {
			t.Errorf("%s is not named", tool.Name)
		}
	}
}

func TestAFileMayListTheGatewayItself(t *testing.T) {
	self, _ := json.Marshal(testbed.Command(t))
	entry := `{"command":` + string(self) + `,"args":["mcp","--config","${workspaceFolder}/mcp.json"]}`
	indirect := strings.Replace(entry, `"mcp",`, `"--read-only=false","mcp",`, 1)
	config := write(t, "mcp.json", `{"mcpServers":{"direct":`+entry+`,"indirect":`+indirect+`}}`)
	got := output(t, testbed.Command(t), "run", "--config", config, "-e", `typeof direct + await indirect.search().catch((error) => error.message)`)
	if !strings.HasPrefix(got, `"undefined`) || !strings.Contains(got, "this gateway itself") {
		t.Errorf("got %s", got)
	}
}

func TestTheDaemonKeepsWritesInOrder(t *testing.T) {
	config, _ := reference(t)
	command := exec.CommandContext(t.Context(), testbed.Command(t), "serve", "--stdio", "--config", config)
	input, _ := command.StdinPipe()
	replies, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	const code = `await Promise.all([..."abcdefghij"].map((name) =>
			memory.create_entities({entities: [{name, entityType: "letter", observations: new Set(), unset: undefined}]})));
		(await memory.read_graph()).entities.map((entity) => entity.name).join("")`
	_ = json.NewEncoder(input).Encode(object{"jsonrpc": "2.0", "id": 1, "method": "execute", "params": object{"code": code, "richValues": true}})
	var reply string
	for lines := bufio.NewScanner(replies); !strings.Contains(reply, `"id":1`) && lines.Scan(); {
		reply = lines.Text()
	}
	if _ = input.Close(); command.Wait() != nil || !strings.Contains(reply, `"abcdefghij"`) {
		t.Errorf("got %s", reply)
	}
}
