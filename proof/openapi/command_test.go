package openapi_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode/internal/testbed"
)

const shopSpec = `
openapi: 3.1.0
paths:
  /orders:
    get: {operationId: listOrders, summary: List the orders}
    delete: {operationId: clearOrders}
`

// newShop returns a function that saves a configuration with more keys for the API, and returns its path.
func newShop(t *testing.T) (configure func(keys string) string) {
	testbed.Need(t, "CODEMODE_OPENAPI_PEERS") // these tests build the command, which plain `go test` has no time for
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%s with [%s]", r.Method, r.Header.Get("Authorization"))
	}))
	t.Cleanup(server.Close)
	folder := t.TempDir()
	save(t, filepath.Join(folder, "shop.yaml"), shopSpec)
	return func(keys string) string {
		return save(t, filepath.Join(folder, "apis.json"), fmt.Sprintf(`{"apis": {"shop": {"spec": "shop.yaml", "baseUrl": %q, %s}}}`, server.URL, keys))
	}
}

func save(t *testing.T, path, text string) string {
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("wanted %q in\n%s", part, text)
		}
	}
}

func TestTypesAndRunKeepThePolicy(t *testing.T) {
	config := newShop(t)(`"denny": []`)
	output, err := exec.Command(testbed.Command(t), "types", "--read-only", "--config", config).CombinedOutput()
	wantIn(t, string(output), "declare const shop", "listOrders(", `unknown key "denny"`)
	if err != nil || strings.Contains(string(output), "clearOrders") {
		t.Errorf("%v\n%s", err, output)
	}
	output, _ = exec.Command(testbed.Command(t), "run", "--deny-tool", "shop.clear*", "--config", config, "-e", "await shop.clearOrders()").CombinedOutput()
	wantIn(t, string(output), "deny list")
}

func TestTheDaemonFollowsEditsAndKeepsItsCallersToken(t *testing.T) {
	configure := newShop(t)
	const token = "the-callers-own-token-0123456789"
	address := "127.0.0.1:" + freePort(t)
	start(t, exec.Command(testbed.Command(t), "serve", "--listen", address, "--admin", "127.0.0.1:0", "--trust-config-edits",
		"--token-file", save(t, filepath.Join(t.TempDir(), "tokens"), "caller:"+token+"\n"), "--config", configure("")), "http://"+address)
	execute := func() string {
		request, _ := http.NewRequest(http.MethodPost, "http://"+address+"/v1/execute", strings.NewReader(`{"code": "await shop.clearOrders()"}`))
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return string(body)
	}
	wantIn(t, execute(), "DELETE with []")
	configure(`"headers": {"Authorization": "ours"}`)
	testbed.Eventually(t, "the header", func() bool { return strings.Contains(execute(), "DELETE with [ours]") })
	configure(`"readOnly": true`)
	testbed.Eventually(t, "the policy", func() bool { return strings.Contains(execute(), "only read-only tools") })
}

// The client here starts whatever setup has written into its file.
func TestAClientWorksAfterSetupAndSeesEdits(t *testing.T) {
	apis := newShop(t)("")
	home := t.TempDir()
	environment := []string{"HOME=" + home, "USERPROFILE=" + home, "AppData=" + home, "PATH=" + os.Getenv("PATH")}
	server := filepath.Join(testbed.Root(t), "proof/gateway/node_modules/@modelcontextprotocol/server-everything/dist/index.js")
	path := save(t, filepath.Join(home, ".copilot", "mcp-config.json"),
		fmt.Sprintf(`{"mcpServers": {"all": {"type": "local", "command": %q, "args": [%q], "tools": ["echo"]}}}`, testbed.Need(t, "CODEMODE_NODE"), server))
	setup := exec.Command(testbed.Command(t), "setup")
	setup.Dir, setup.Env, setup.Stdin = home, environment, strings.NewReader("y\n")
	if output, err := setup.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}

	var file struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
		}
	}
	if err := json.Unmarshal([]byte(read(t, path)), &file); err != nil || len(file.MCPServers) != 1 {
		t.Fatalf("%v\n%s", err, read(t, path))
	}
	entry := file.MCPServers["codemode"]
	gateway := exec.Command(entry.Command, append(entry.Args, "--trust-config-edits")...)
	gateway.Env = environment
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: gateway}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	call := func(tool, key, value string) string {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: map[string]string{key: value}})
		if err != nil {
			t.Fatal(err)
		}
		return result.Content[0].(*mcp.TextContent).Text
	}
	wantIn(t, call("execute", "code", `await all.echo({message: "hello"})`), "hello")
	wantIn(t, call("execute", "code", `await all.get_env()`), "allow list")

	// The server keeps running, and an API joins it.
	gatewayFile := entry.Args[slices.Index(entry.Args, "--config")+1]
	added := strings.Replace(read(t, apis), `"shop.yaml"`, fmt.Sprintf("%q", filepath.Join(filepath.Dir(apis), "shop.yaml")), 1)
	save(t, gatewayFile, strings.TrimSuffix(added, "}")+","+strings.TrimPrefix(read(t, gatewayFile), "{"))
	testbed.Eventually(t, "the API", func() bool { return strings.Contains(call("search", "query", "list orders"), "listOrders") })
	wantIn(t, call("execute", "code", `[await shop.listOrders(), await all.echo({message: "again"})]`), "GET with []", "again")
}
