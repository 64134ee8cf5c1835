package gateway_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode/internal/testbed"
)

// An agent is a client of the gateway that cannot ask a person.
type agent struct {
	*mcp.ClientSession
	t *testing.T
}

func startAgent(t *testing.T, flags ...string) agent {
	command := exec.Command(testbed.Command(t), append([]string{"mcp"}, flags...)...)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "proof"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: command}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return agent{session, t}
}

// call checks that the output has each of the parts, and returns its runId.
func (a agent) call(tool string, arguments object, parts ...string) string {
	a.t.Helper()
	result, err := a.CallTool(a.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		a.t.Fatal(err)
	}
	text := result.Content[0].(*mcp.TextContent).Text
	for _, part := range parts {
		if !strings.Contains(text, part) {
			a.t.Errorf("%v\nthere is no %s in %s", arguments, part, text)
		}
	}
	var output struct{ RunID string }
	_ = json.Unmarshal([]byte(text), &output)
	return output.RunID
}

func (a agent) execute(code string, parts ...string) string {
	a.t.Helper()
	return a.call("execute", object{"code": code}, parts...)
}

// untyped returns a configuration of three real servers that declare no output schemas, and the repository of one.
func untyped(t *testing.T) (config, repository string) {
	node, venv := testbed.Need(t, "CODEMODE_NODE"), testbed.Need(t, "CODEMODE_GATEWAY_VENV")
	repository, _ = filepath.EvalSymlinks(t.TempDir())
	git := func(args ...string) { output(t, "git", append([]string{"-C", repository}, args...)...) }
	git("init", "-q", "-b", "main")
	git("config", "user.name", "test")
	git("config", "user.email", "test@example.com")
	git("commit", "-q", "--allow-empty", "-m", "Begin")
	database := "sqlite://" + filepath.Join(t.TempDir(), "shop.db")
	return configure(t, object{
		"db":    object{"command": node, "args": []string{"node_modules/@bytebase/dbhub/dist/index.js", "--transport", "stdio", "--dsn", database}},
		"clock": object{"command": node, "args": []string{"node_modules/time-mcp/dist/index.js"}},
		"git":   object{"command": filepath.Join(venv, "bin", "mcp-server-git"), "args": []string{"--repository", repository}, "confirm": []string{"git_create_branch"}},
	}), repository
}

// Each task's first program guesses wrong, and its output has what the second needs.
func TestWrongGuessesAtRealServers(t *testing.T) {
	config, repository := untyped(t)
	store := filepath.Join(t.TempDir(), "runs.db")
	a := startAgent(t, "--config", config, "--store", store, "--timeout", "5m", "--start-timeout", "4m")
	quoted, _ := json.Marshal(repository)
	a.execute(`await Promise.allSettled([db.none(), clock.none(), git.none()])`) // each waits for its server
	a.execute(`(await codemode.search({query: "", limit: 200})).filter((tool) => !/resource/.test(tool.name) && !tool.declaration.includes("Promise<unknown>")).map((tool) => tool.name)`, `"result":[]`)

	t.Run("a write, and then a throw", func(t *testing.T) {
		a := agent{a.ClientSession, t}
		const writes = `await db.execute_sql({sql: "CREATE TABLE orders(id INTEGER PRIMARY KEY, total INTEGER)"});
			const made = await db.execute_sql({sql: "INSERT INTO orders(total) VALUES (30), (12) RETURNING id"});`
		failed := a.execute(writes+`made.rows[0].id`, `"kind":"throw"`, `{\"id\":2}`, "{ id: number }[]", "data: {", "retryOf")
		a.call("execute", object{"code": writes + `made.data.statements[0].rows[0].id`, "retryOf": failed}, `"result":1`, "not made again: 2")
	})
	t.Run("an empty answer, with no error", func(t *testing.T) {
		a := agent{a.ClientSession, t}
		const read = `const found = await db.execute_sql({sql: "SELECT total FROM orders"});`
		a.execute(read+`(found.rows ?? []).map((row) => row.total)`, `"result":[]`, "total?: number")
		a.execute(read+`found.data.statements[0].rows.map((row) => row.total)`, `"result":[30,12]`)
	})
	t.Run("text in place of an object", func(t *testing.T) {
		a := agent{a.ClientSession, t}
		a.execute(`(await clock.days_in_month({date: "2024-02-10"})).days`, "no value", `"clock.days_in_month":"string"`)
		a.execute(`await clock.days_in_month({date: "2024-02-10"})`, "29")
	})
	t.Run("a wrong key, and then text in place of a list", func(t *testing.T) {
		a := agent{a.ClientSession, t}
		a.execute(`await git.git_log({path: `+string(quoted)+`})`, `Nearest: \"repo_path\", which is required`)
		if err := os.WriteFile(filepath.Join(repository, "a.txt"), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		steps := `const repo_path = ` + string(quoted) + `;
			await git.git_add({repo_path, files: ["a.txt"]});
			await git.git_commit({repo_path, message: "Add a file"});
			const log = await git.git_log({repo_path});`
		failed := a.execute(steps+`log.map((commit) => commit.message).length`, `"git.git_log":"string"`, "Commit: ", "retryOf")
		a.call("execute", object{"code": steps + `log.match(/Commit: /g).length`, "retryOf": failed}, `"result":2`)
	})
	t.Run("a name of an earlier run", func(t *testing.T) {
		a := agent{a.ClientSession, t}
		a.execute(`log.length`, "`log` is from an earlier program", "`session`")
		a.call("execute", object{"code": `const log = await git.git_log({repo_path: ` + string(quoted) + `})`, "session": "s"})
		a.call("execute", object{"code": `log.includes("Add a file")`, "session": "s"}, `"result":true`)
	})

	// What was learnt, and a paused run, outlive the gateway.
	paused := a.execute(`await git.git_create_branch({repo_path: `+string(quoted)+`, branch_name: "next"})`, `"kind":"paused"`, "codemode approve ", "--store "+store)
	_ = a.Close()
	a = startAgent(t, "--config", config, "--store", store, "--timeout", "5m", "--start-timeout", "4m")
	a.call("resume", object{"runId": paused}, `"kind":"paused"`)
	output(t, testbed.Command(t), "approve", paused, "--store", store)
	a.call("resume", object{"runId": paused}, `"result":"Created branch 'next'`)
	a.execute(`await db.none().catch(() => {})`)
	a.call("search", object{"query": "execute_sql"}, "observed", "statements: {")
}
