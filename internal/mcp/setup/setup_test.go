package setup_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
	"github.com/codemode/codemode/internal/mcp/setup"
)

// A machine is a temporary home folder, with a project in it. In its files, ROOT stands for its path.
type machine struct {
	*testing.T
	setup.Options
}

func newMachine(t *testing.T, files map[string]string) *machine {
	if runtime.GOOS == "windows" {
		t.Skip("the expected files have Unix paths")
	}
	home := t.TempDir()
	for _, name := range []string{"XDG_CONFIG_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", home)
	t.Setenv("TOKEN", "s3cret-token")
	m := &machine{t, setup.Options{Command: "/bin/codemode", Confirm: setup.ConfirmNone, Timeout: 50 * time.Second, StartTimeout: 30 * time.Second,
		Places: setup.Places{Home: home, Config: home + "/.config", Project: home + "/project"}}}
	_ = os.Mkdir(m.Project, 0o700)
	t.Chdir(m.Project)
	for name, text := range files {
		m.write(name, text)
	}
	return m
}

func (m *machine) write(name, text string) {
	path := filepath.Join(m.Home, name)
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	m.check(os.WriteFile(path, []byte(strings.ReplaceAll(text, "ROOT", m.Home)), 0o640))
}

func (m *machine) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(m.Home, strings.TrimPrefix(name, m.Home)))
	return strings.ReplaceAll(string(text), m.Home, "ROOT")
}

func (m *machine) check(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *machine) want(name, text string) {
	m.Helper()
	if got := m.read(name); got != text {
		m.Errorf("%s is\n%s\nand not\n%s", name, got, text)
	}
}

func (m *machine) setUp() []*setup.Step {
	m.Helper()
	plan, err := setup.NewPlan(m.Options)
	m.check(err)
	if plan.HasChanges() {
		m.check(plan.Apply())
	}
	return plan.Steps
}

func (m *machine) undo() *setup.Undoing {
	m.Helper()
	undoing, err := setup.NewUndoing(m.Options)
	m.check(err)
	for _, step := range undoing.Steps {
		m.check(step.Err)
	}
	m.check(undoing.Apply())
	return undoing
}

// meaning says how a file's servers are started, and which of two tools they offer.
func (m *machine) meaning(path string) (text string) {
	m.Helper()
	file, err := mcpconfig.Read(path)
	m.check(err)
	for _, s := range file.Servers {
		maps.DeleteFunc(s.Env, func(name, value string) bool { return os.Getenv(name) == value }) // inherited
		text += fmt.Sprintln(s.Name, s.Command, s.Args, s.Env, s.URL, s.Headers, s.Refusal("add", false), s.Refusal("echo", false), s.NeedsConfirmation("add", false))
	}
	return text + strings.Join(file.Warnings, "\n")
}

func TestEachClientsServersMeanTheSameBehindTheGateway(t *testing.T) {
	const plain = `{"mcpServers": {"a": {"command": "c", "env": {"T": "${env:TOKEN}"}, "disabledTools": ["echo"]}, "b": {"url": "http://h"}}}`
	for name, c := range map[string]struct{ text, entry string }{
		".claude.json": {plain, `"codemode": {"command": "/bin/codemode", "args": ["mcp", "--config", "ROOT/.config/codemode/servers/claude-code.json", "--store"`},
		".config/Claude/claude_desktop_config.json": {plain, `"codemode"`},
		".cursor/mcp.json":                          {plain, `"env": {"TOKEN": "${env:TOKEN}"}`},
		".codeium/windsurf/mcp_config.json":         {plain, `"codemode"`},
		"project/.mcp.json":                         {plain, `"codemode-project"`},
		".copilot/mcp-config.json":                  {`{"mcpServers": {"a": {"type": "local", "command": "c", "tools": ["add"]}}}`, `"tools": ["*"]`},
		".gemini/settings.json": {
			`{"excludeTools": ["a__echo"], "mcpServers": {"a": {"command": "c", "env": {"T": "$TOKEN"}, "trust": true}}}`, `"TOKEN": "${TOKEN}"`,
		},
		"project/.vscode/mcp.json":        {`{"servers": {"a": {"type": "stdio", "command": "c", "args": ["${workspaceFolder}/x"]}}}`, `"type": "stdio"`},
		".config/Code/User/settings.json": {`{"mcp": {"servers": {"a": {"command": "c"}}}}`, `"codemode"`},
		".config/zed/settings.json": {
			`{"context_servers": {"a": {"source": "custom", "command": "c"}}, "agent": {"profiles": {"write": {"context_servers": {"a": {"tools": {"add": false}}}}}}}`,
			`"source": "custom"`,
		},
		".config/opencode/opencode.json": {
			`{"mcp": {"a": {"type": "local", "command": ["c", "x"], "environment": {"T": "{env:TOKEN}"}}}, "permission": {"a_*": "ask"}}`,
			`"command": ["/bin/codemode", "mcp"`,
		},
		".codex/config.toml": {
			"[mcp_servers.a]\ncommand = 'c'\ndisabled_tools = ['echo']\n[mcp_servers.b]\nurl = 'http://h'\nbearer_token_env_var = 'TOKEN'", `env_vars = ["TOKEN"]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, map[string]string{name: c.text})
			path := filepath.Join(m.Home, name)
			before := m.meaning(path)
			steps := m.setUp()
			if len(steps) != 1 || steps[0].Err != nil || steps[0].Staying != nil {
				t.Fatalf("the steps are %+v", steps[0])
			}
			step := steps[0]
			if after := m.meaning(step.GatewayFile); after != before {
				t.Errorf("before\n%safter\n%s", before, after)
			}
			servers, err := mcpconfig.Load(path)
			if err != nil || len(servers) != 1 || !reflect.DeepEqual(servers[0].Args[:3], []string{"mcp", "--config", step.GatewayFile}) {
				t.Errorf("%v\n%s", err, m.read(name))
			}
			if !strings.Contains(strings.ReplaceAll(step.Entry, m.Home, "ROOT"), c.entry) {
				t.Errorf("the entry is %s", step.Entry)
			}
			if filepath.Ext(name) == ".json" && !json.Valid([]byte(m.read(name))) {
				t.Errorf("this is no longer strict JSON: %s", m.read(name))
			}
			if strings.Contains(m.read(name)+m.read(step.GatewayFile), "s3cret") {
				t.Error("a variable's value was written to a file")
			}
			for path, mode := range map[string]os.FileMode{path: 0o640, step.GatewayFile: 0o600, step.Backup: 0o600} {
				if info, _ := os.Stat(path); info.Mode() != mode {
					t.Errorf("%s has the mode %v", path, info.Mode())
				}
			}
			m.want(step.Backup, c.text)
			if again := m.setUp(); again != nil {
				t.Errorf("a second setup has the step %+v", again[0])
			}

			m.undo()
			m.want(name, c.text)
			m.want(step.GatewayFile, "")
		})
	}
}

const commented = `// Mine
{
	"theme": "dark", // at night
	"mcpServers": {
		// My notes
		"notes": {
			"command": "c" /* needs the VPN */
		}, // the first
		"off": { "command": "c", "disabled": true },
		"last": { "command": "d" } // the last
		// "old": {}
	}
} // end`

func TestCommentsAndLayoutAreKept(t *testing.T) {
	for _, encode := range []func(string) string{
		func(text string) string { return text },
		func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") },
	} {
		m := newMachine(t, map[string]string{"dotfiles/cursor.json": encode(commented), ".cursor/other": ""})
		m.check(os.Symlink("../dotfiles/cursor.json", m.Home+"/.cursor/mcp.json"))
		m.setUp()
		m.want("dotfiles/cursor.json", encode(`// Mine
{
	"theme": "dark", // at night
	"mcpServers": {
		// My notes
		/* needs the VPN */
		// the first
		"off": { "command": "c", "disabled": true },
		// the last
		// "old": {}
		"codemode": {
			"command": "/bin/codemode",
			"args": ["mcp", "--config", "ROOT/.config/codemode/servers/cursor.json", "--store", "ROOT/.config/codemode/servers/cursor.db", "--store-max-size", "1GiB"]
		}
	}
} // end`))
		m.undo()
		m.want("dotfiles/cursor.json", encode(commented))
	}
}

func TestTOMLKeepsAllElse(t *testing.T) {
	const original = `# Mine
model = "m" # for now

# My notes
[mcp_servers.notes] # needs the VPN
command = "c"
args = [
  "a#b", # why
]

[mcp_servers.notes.env]
A = """
[not.a.table]"""

[mcp_servers]
inline = { command = "d" }
off = { command = "d", enabled = false }

[tui]
theme = "dark"`
	m := newMachine(t, map[string]string{".codex/config.toml": original})
	path := m.Home + "/.codex/config.toml"
	before := m.meaning(path)
	m.setUp()
	m.want(path, `# Mine
model = "m" # for now

# My notes
# needs the VPN
# why
[mcp_servers]
off = { command = "d", enabled = false }

[tui]
theme = "dark"

[mcp_servers.codemode]
command = "/bin/codemode"
args = ["mcp", "--config", "ROOT/.config/codemode/servers/codex.json", "--store", "ROOT/.config/codemode/servers/codex.db", "--store-max-size", "1GiB"]
`)
	m.write(".codex/config.toml", strings.Replace(m.read(path), "dark", "light", 1))
	m.undo()
	if after := m.meaning(path); after != before || !strings.Contains(m.read(path), "light") {
		t.Errorf("after the undo:\n%s", m.read(path))
	}
}

func TestAServerThatWouldChangeItsMeaningStays(t *testing.T) {
	m := newMachine(t, map[string]string{
		".config/Code/User/mcp.json": `{"inputs": [{"id": "k", "default": "d"}], "servers": {
			"asks": {"command": "c", "args": ["${input:k}"]}, "open": {"command": "c", "args": ["${workspaceFolder}"]},
			"boxed": {"command": "c", "sandboxEnabled": true}, "odd": {"command": "c", "onlyOnWeekdays": true}, "wrong": {"type": "ws"},
			"codemode": {"command": "c", "disabled": true}, "moves": {"command": "${NOT_SET_HERE}"}}}`,
		".gemini/settings.json": `{"mcp": {"allowed": ["a"]}, "mcpServers": {"a": {"command": "c"}}}`,
		".cursor/mcp.json":      `{"mcpServers": `,
	})
	steps := m.setUp()
	if len(steps) != 3 || steps[0].Err == nil || !strings.Contains(fmt.Sprint(steps[1].Err), `a server called "codemode"`) {
		t.Fatalf("the steps are %+v", steps)
	}
	code := steps[2]
	if len(code.Moved) != 1 || code.Moved[0].Name != "moves" || len(code.Staying) != 6 || !strings.HasPrefix(code.Entry, `"codemode-2"`) {
		t.Errorf("%+v", code)
	}
}

func TestClaudeCodesScopesAndSettings(t *testing.T) {
	const original = `{"mcpServers": {"all": {"command": "c"}, "off": {"command": "c"}, "denied": {"command": "c"}}, "projects": {
		"ROOT/project": {"mcpServers": {"local": {"command": "c"}}, "disabledMcpjsonServers": ["refused"]},
		"ROOT/other": {"disabledMcpServers": ["off"], "mcpServers": {"theirs": {"command": "c"}}}}}`
	m := newMachine(t, map[string]string{
		".claude.json":                        original,
		".claude/settings.json":               `{"permissions": {"deny": ["mcp__all__echo"]}}`,
		"other/.claude/settings.json":         `{"permissions": {"deny": ["mcp__denied"]}}`,
		"project/.claude/settings.local.json": `{"permissions": {"ask": ["mcp__local"], "deny": ["mcp__shared__add"]}}`,
		"project/.mcp.json":                   `{"mcpServers": {"shared": {"command": "c"}, "refused": {"command": "c"}}}`,
	})
	var got string
	for _, step := range m.setUp() {
		m.check(step.Err)
		got += m.meaning(step.GatewayFile)
	}
	const want = "all c [] map[]  map[]  it is on the deny list false\nlocal c [] map[]  map[]   true\nshared c [] map[]  map[] it is on the deny list  false\n"
	if got != want {
		t.Errorf("behind the gateway are\n%s", got)
	}
	m.undo()
	m.want(".claude.json", original)
}

func TestUndoKeepsLaterEdits(t *testing.T) {
	const name = ".cursor/mcp.json"
	m := newMachine(t, map[string]string{name: `{"count": 1, "mcpServers": {"a": {"command": "c"}}}`})
	gatewayFile := m.setUp()[0].GatewayFile

	// A server that is added later joins the first, and an edit of the gateway's file outlives both steps.
	m.write(name, strings.Replace(m.read(name), `"mcpServers": {`, `"mcpServers": {"b": {"command": "${env:TOKEN}"},`, 1))
	m.write(".config/codemode/servers/cursor.json", strings.Replace(m.read(gatewayFile), "{", `{"deny": ["x"],`, 1))
	m.setUp()
	if servers, _ := mcpconfig.Load(gatewayFile); len(servers) != 2 || strings.Count(m.read(name), "--config") != 1 {
		t.Errorf("%s\n%s", m.read(name), m.read(gatewayFile))
	}
	m.write(name, strings.Replace(m.read(name), `"count": 1`, `"count": 2`, 1))

	undoing := m.undo()
	var got, want any
	m.check(json.Unmarshal([]byte(m.read(name)), &got))
	_ = json.Unmarshal([]byte(`{"count": 2, "mcpServers": {"a": {"command": "c"}, "b": {"command": "${env:TOKEN}"}}}`), &want)
	if !reflect.DeepEqual(got, want) || len(undoing.Kept) != 1 || m.read(gatewayFile) == "" {
		t.Errorf("%s, keeping %v", m.read(name), undoing.Kept)
	}
	if steps := m.setUp(); len(steps[0].Moved) != 2 || len(steps[0].Warnings) != 1 {
		t.Errorf("with the gateway's file left over, the step is %+v", steps[0])
	}
}

func TestAFileThatChangesDuringTheQuestionIsLeftAlone(t *testing.T) {
	m := newMachine(t, map[string]string{".cursor/mcp.json": commented})
	plan, err := setup.NewPlan(m.Options)
	m.check(err)
	m.write(".cursor/mcp.json", commented+"\n")
	if err := plan.Apply(); !strings.Contains(fmt.Sprint(err), "changed in the meantime") {
		t.Errorf("got %v", err)
	}
	m.want(".cursor/mcp.json", commented+"\n")
}

// The fixture is a record as version 1 wrote it. Later builds must be able to undo it.
func TestARecordOfVersion1CanBeUndone(t *testing.T) {
	record, err := os.ReadFile("testdata/record-v1.json")
	m := newMachine(t, map[string]string{
		".config/codemode/setup.json":       string(record),
		".config/codemode/backups/mcp.json": `{"mcpServers": {"a": {"command": "c"}}}`,
		".cursor/mcp.json":                  `{"mcpServers": {"codemode": {"command": "codemode"}}}`,
	})
	m.check(err)
	m.undo()
	m.want(".cursor/mcp.json", `{"mcpServers": { "a": {"command": "c"} }}`)
}
