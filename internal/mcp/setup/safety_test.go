package setup_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
	"github.com/codemode/codemode/internal/mcp/setup"
)

const (
	twoServers = `{"mcpServers": {"books": {"command": "c"}, "git": {"command": "c", "args": ["books"]}}}`
	codexTwo   = "[mcp_servers.books]\ncommand = 'c'\n[mcp_servers.git]\ncommand = 'c'\n"
	booksOnly  = `{"mcpServers": {"books": {"command": "c"}}}`
)

// gateways returns the servers of all gateways that the steps have made.
func (m *machine) gateways(steps []*setup.Step) map[string]*mcpconfig.Server {
	m.Helper()
	all := map[string]*mcpconfig.Server{}
	for _, step := range steps {
		m.check(step.Err)
		if step.Changes {
			file, err := mcpconfig.Read(step.GatewayFile)
			m.check(err)
			if file.Warnings != nil {
				m.Errorf("the gateway warns: %v", file.Warnings)
			}
			for _, server := range file.Servers {
				all[server.Name] = server
			}
		}
	}
	return all
}

func TestAServerStaysIfSomethingMayRestrictIt(t *testing.T) {
	hook := func(matcher string) string {
		return `{"hooks": {"PreToolUse": [{` + matcher + `"hooks": [{"type": "command", "command": "git-guard"}]}]}}`
	}
	for name, c := range map[string]struct {
		files map[string]string
		moves string
	}{
		"a hook for a tool":        {map[string]string{".claude.json": twoServers, ".claude/settings.json": hook(`"matcher": "mcp__books__wipe",`)}, "git"},
		"a hook for two servers":   {map[string]string{".claude.json": twoServers, ".claude/settings.json": hook(`"matcher": "mcp__(mail|books)__.*",`)}, "git"},
		"a hook for any server":    {map[string]string{".claude.json": twoServers, ".claude/settings.json": hook(`"matcher": "Bash|mcp__.*__wipe",`)}, ""},
		"a hook for a tool's name": {map[string]string{".claude.json": twoServers, ".claude/settings.json": hook(`"matcher": ".*wipe",`)}, ""},
		"a hook for all tools":     {map[string]string{".claude.json": twoServers, "project/.claude/settings.json": hook("")}, ""},
		"a hook for other tools":   {map[string]string{".claude.json": twoServers, ".claude/settings.json": hook(`"matcher": "Bash|Notebook.*",`)}, "books git"},
		"rules for other tools": {map[string]string{
			".claude.json":          `{"toolUsage": {"mcp__books__add": 1}, "projects": {"/git/books": {"history": ["books"]}},` + twoServers[1:],
			".claude/settings.json": `{"permissions": {"allow": ["mcp__git__log"], "deny": ["Bash(git push)", "mcp__mail__send"]}, "x": [null]}`,
		}, "books git"},
		"an agent's tools": {map[string]string{".claude.json": twoServers, ".claude/agents/a.md": "---\ndisallowedTools: Bash, mcp__books__wipe\n---\nUse mcp__git__log"}, "git"},
		"not approved":     {map[string]string{"project/.mcp.json": twoServers, "project/.claude/settings.local.json": `{"enabledMcpjsonServers": ["git"]}`}, "git"},
		"all approved": {map[string]string{
			"project/.mcp.json": twoServers, "project/.claude/settings.local.json": `{"enabledMcpjsonServers": [], "enableAllProjectMcpServers": true}`,
		}, "books git"},
		"Cursor's CLI":   {map[string]string{".cursor/mcp.json": twoServers, ".cursor/cli-config.json": `{"permissions": {"deny": ["Mcp(books:wipe)", "Shell(git)"]}}`}, "git"},
		"Cursor's hooks": {map[string]string{".cursor/mcp.json": twoServers, ".cursor/hooks.json": `{"hooks": {"beforeMCPExecution": [{"command": "x"}]}}`}, ""},
		"Gemini's policies": {map[string]string{
			".gemini/settings.json": twoServers, ".gemini/policies/rules.toml": "[[rule]]\nmcpName = 'books'\ntoolName = 'wipe'\ndecision = 'deny'",
		}, "git"},
		"off in a project":    {map[string]string{".codex/config.toml": codexTwo, "project/.codex/config.toml": "[mcp_servers.books]\nenabled = false"}, "git"},
		"narrow in a project": {map[string]string{".codex/config.toml": codexTwo, "project/.codex/config.toml": "[mcp_servers.books]\ndisabled_tools = ['wipe']"}, "git"},
		"hidden in a project": {map[string]string{".cursor/mcp.json": twoServers, "project/.cursor/mcp.json": booksOnly}, "git"},
		"hidden by .mcp.json": {map[string]string{".claude.json": twoServers, "project/.mcp.json": booksOnly}, "git"},
		"hidden elsewhere":    {map[string]string{".claude.json": `{"projects": {"/other": ` + booksOnly + `},` + twoServers[1:]}, "git"},
		"Zed's input patterns": {map[string]string{".config/zed/settings.json": `{"context_servers": {"books": {"command": "c"}, "git": {"command": "c"}},
			"agent": {"tool_permissions": {"tools": {"mcp:books:wipe": {"always_deny": [{"pattern": "."}]}}}}}`}, "git"},
		"opencode's agents": {map[string]string{".config/opencode/opencode.json": `{"agent": {"plan": {"tools": {"books_wipe": false}}},
			"mcp": {"books": {"command": ["c"]}, "git": {"command": ["c"]}}}`}, "git"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, c.files)
			steps := m.setUp()
			if moved := strings.Join(slices.Sorted(maps.Keys(m.gateways(steps))), " "); moved != c.moves {
				t.Errorf("%q moved, not %q: %+v", moved, c.moves, steps[0].Staying)
			}
		})
	}
}

func TestTheGatewayAsksAsTheClientDid(t *testing.T) {
	zed := func(permissions string) map[string]string {
		return map[string]string{".config/zed/settings.json": `{"context_servers": {"books": {"command": "c"}}, "agent": {"tool_permissions": ` + permissions + `}}`}
	}
	claude := func(path, allowed string) map[string]string {
		return map[string]string{".claude.json": booksOnly, path: `{"permissions": {"allow": [` + allowed + `]}}`}
	}
	for name, c := range map[string]struct {
		files map[string]string
		want  string // of count, which is read-only, add and wipe
	}{
		"nothing allowed":       {map[string]string{".cursor/mcp.json": booksOnly}, "sent asked asked"},
		"one write allowed":     {claude(".claude/settings.json", `"mcp__books__add", "mcp__*", "wipe"`), "sent sent asked"},
		"the server allowed":    {claude(".claude/settings.json", `"mcp__books"`), "sent sent sent"},
		"allowed in a project":  {claude("project/.claude/settings.json", `"mcp__books"`), "sent asked asked"},
		"approved in the entry": {map[string]string{".cursor/mcp.json": `{"mcpServers": {"books": {"command": "c", "autoApprove": ["add"]}}}`}, "sent sent asked"},
		"Zed denies":            {zed(`{"default": "deny", "tools": {"mcp:books:count": {"default": "allow"}}}`), "sent refused refused"},
		"Zed confirms":          {zed(`{"default": "confirm", "tools": {"mcp:books:add": {"default": "allow"}}}`), "asked sent asked"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, c.files)
			m.Confirm = setup.ConfirmAsClient
			if got := fates(m.gateways(m.setUp())["books"]); got != c.want {
				t.Errorf("the calls are %s, not %s", got, c.want)
			}
		})
	}
}

func fates(server *mcpconfig.Server) string {
	var all []string
	for _, tool := range []string{"count", "add", "wipe"} {
		switch readOnly := tool == "count"; {
		case server.Problem != "" || server.Refusal(tool, readOnly) != "":
			all = append(all, "refused")
		case server.NeedsConfirmation(tool, readOnly):
			all = append(all, "asked")
		default:
			all = append(all, "sent")
		}
	}
	return strings.Join(all, " ")
}

func TestTheGatewayFollowsWhatIsAddedLater(t *testing.T) {
	for path, c := range map[string]struct{ text, want string }{
		".claude/settings.json":           {`{"permissions": {"deny": ["mcp__books__wipe"]}}`, "sent sent refused"},
		"new/.claude/settings.local.json": {`{"permissions": {"ask": ["mcp__books__add"]}}`, "sent asked sent"},
		"new/.claude/settings.json":       {`{"hooks": {"PreToolUse": [{"matcher": "mcp__books__wipe"}]}}`, "refused refused refused"},
		"new/.mcp.json":                   {booksOnly, "refused refused refused"},
		"project/.mcp.json":               {booksOnly, "sent sent sent"},
	} {
		m := newMachine(t, map[string]string{".claude.json": twoServers, "new/README": ""})
		steps := m.setUp()
		m.write(path, c.text)
		t.Chdir(m.Home + "/new")
		if servers := m.gateways(steps); fates(servers["books"]) != c.want || fates(servers["git"]) != "sent sent sent" {
			t.Errorf("with %s the calls are %s, and the other server's %s", path, fates(servers["books"]), fates(servers["git"]))
		}
	}
}

func TestAServerThatHidesAMovedOneStays(t *testing.T) {
	m := newMachine(t, map[string]string{".cursor/mcp.json": twoServers})
	m.setUp()
	m.write("project/.cursor/mcp.json", booksOnly)
	if steps := m.setUp(); len(steps) != 1 || len(steps[0].Staying) != 1 || steps[0].Changes {
		t.Errorf("the steps are %+v", steps)
	}
}

func TestAServerGetsTheEnvironmentThatItsClientGave(t *testing.T) {
	const servers = `{"mcpServers": {"a": {"command": "c", "env": {"T": "${TOKEN}"}}, "b": {"command": "c"}}}`
	t.Setenv("AWS_PROFILE", "staging")
	for path, want := range map[string]string{".claude.json": "staging s3cret-token", ".gemini/settings.json": "staging "} {
		m := newMachine(t, map[string]string{path: servers})
		if env := m.gateways(m.setUp())["b"].Env; env["AWS_PROFILE"]+" "+env["TOKEN"] != want {
			t.Errorf("from %s it gets %q and %q", path, env["AWS_PROFILE"], env["TOKEN"])
		}
	}
}

func TestTimeoutsHoldForTheGatewayAndItsEntry(t *testing.T) {
	for path, c := range map[string]struct{ text, want string }{
		".codex/config.toml": {
			"[mcp_servers.a]\ncommand = 'c'\ntool_timeout_sec = 600\nstartup_timeout_sec = 120\n[mcp_servers.b]\ncommand = 'c'\ntool_timeout_sec = 90.5",
			`"--timeout", "10m0s", "--start-timeout", "2m0s"]` + "\ntool_timeout_sec = 610\nstartup_timeout_sec = 130",
		},
		".gemini/settings.json": {`{"mcpServers": {"a": {"command": "c", "timeout": 3000}}}`, `"1GiB"], "timeout": 60000}`},
	} {
		if entry := newMachine(t, map[string]string{path: c.text}).setUp()[0].Entry; !strings.HasSuffix(entry, c.want) {
			t.Errorf("the entry is %s", entry)
		}
	}
}

func TestAGatewayWithoutAStoreIsBroughtUpToDate(t *testing.T) {
	const entry = `{"mcpServers": {"codemode": {"command": "codemode", "args": ["mcp", "--config", "ROOT/.config/codemode/servers/cursor.json"]}}}`
	m := newMachine(t, map[string]string{".cursor/mcp.json": entry, ".config/codemode/servers/cursor.json": booksOnly})
	steps := m.setUp()
	if !strings.Contains(m.read(".cursor/mcp.json"), "--store") || !strings.Contains(m.read(steps[0].GatewayFile), "clientSettings") {
		t.Error(m.read(".cursor/mcp.json"), m.read(steps[0].GatewayFile))
	}
	if again := m.setUp(); again != nil {
		t.Errorf("a second setup has the step %+v", again[0])
	}
	m.undo()
	m.want(".cursor/mcp.json", entry)
}
