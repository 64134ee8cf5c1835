// Package setup moves the servers in MCP clients' files behind the gateway, and back.
//
// Each list of servers gets a file of its own for the gateway, so no client gains a server that only another had.
package setup

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// Places are the folders in which files are looked for.
type Places struct {
	Home, Config, Project string // Config is as [os.UserConfigDir]
}

// A client is a program that has files of servers.
type client struct {
	id, title     string
	user, project []string // its files of servers; the project's are relative

	// userSettings and projectSettings are further files in which it restricts servers. One that ends with a slash is a folder of them.
	userSettings, projectSettings []string

	// reference is how its files name a variable, with %s for the name. It is empty for a client that hands a server
	// its whole environment, or has no such form.
	reference string

	// filtersEnv says that it keeps some of its environment from a server whose entry does not name that.
	filtersEnv bool
}

func (p Places) clients() []client {
	home := func(path string) string { return filepath.Join(p.Home, path) }
	config := func(path string) string { return filepath.Join(p.Config, path) }
	xdg := func(path string) string {
		return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), home(".config")), path)
	}
	zed := xdg("zed/settings.json")
	if runtime.GOOS == "windows" {
		zed = config("Zed/settings.json")
	}
	claudeFile := filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), p.Home), ".claude.json")
	claude := func(path string) string {
		return filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), home(".claude")), path)
	}
	codex := func(path string) string { return filepath.Join(cmp.Or(os.Getenv("CODEX_HOME"), home(".codex")), path) }
	return []client{
		{
			id: claudeCode, title: "Claude Code", user: []string{claudeFile}, project: []string{".mcp.json"},
			userSettings:    []string{claude("settings.json"), claude("settings.local.json"), claude("agents") + "/", managed("claude-code", "ClaudeCode", "managed-settings.json")},
			projectSettings: []string{".claude/settings.json", ".claude/settings.local.json", ".claude/agents/"},
		},
		{id: "claude-desktop", title: "Claude Desktop", user: []string{config("Claude/claude_desktop_config.json")}},
		{id: "cline", title: "Cline", filtersEnv: true, reference: "${env:%s}", user: []string{
			config("Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"),
		}},
		{
			id: "codex", title: "Codex", filtersEnv: true, user: []string{codex("config.toml")}, project: []string{".codex/config.toml"},
			userSettings: []string{codex("hooks.json")}, projectSettings: []string{".codex/hooks.json"},
		},
		{
			id: copilot, title: "Copilot CLI", reference: "${%s}", filtersEnv: true, user: []string{home(".copilot/mcp-config.json")},
			userSettings: []string{home(".copilot/config.json"), home(".copilot/hooks") + "/"}, projectSettings: []string{".github/hooks/"},
		},
		{
			id: "cursor", title: "Cursor", reference: "${env:%s}", user: []string{home(".cursor/mcp.json")}, project: []string{".cursor/mcp.json"},
			userSettings:    []string{home(".cursor/cli-config.json"), home(".cursor/permissions.json"), home(".cursor/hooks.json")},
			projectSettings: []string{".cursor/cli.json", ".cursor/hooks.json"},
		},
		{
			id: gemini, title: "Gemini CLI", reference: "${%s}", filtersEnv: true,
			user: []string{home(".gemini/settings.json")}, project: []string{".gemini/settings.json"},
			userSettings:    []string{home(".gemini/policies") + "/", managed("gemini-cli", "GeminiCli", "settings.json")},
			projectSettings: []string{".gemini/policies/"},
		},
		{
			id: "opencode", title: "opencode", project: []string{"opencode.json", "opencode.jsonc"},
			user: []string{xdg("opencode/opencode.json"), xdg("opencode/opencode.jsonc")},
		},
		{
			id: "vscode", title: "VS Code", project: []string{".vscode/mcp.json"}, projectSettings: []string{".vscode/settings.json", ".github/hooks/"},
			user: []string{config("Code/User/mcp.json"), config("Code/User/settings.json")},
		},
		{
			id: "windsurf", title: "Windsurf", reference: "${env:%s}", user: []string{home(".codeium/windsurf/mcp_config.json")},
			userSettings: []string{home(".codeium/windsurf/hooks.json")}, projectSettings: []string{".windsurf/hooks.json"},
		},
		{id: "zed", title: "Zed", user: []string{zed}, project: []string{".zed/settings.json"}},
	}
}

// managed returns the path of an administrator's settings, given the client's folder on Linux and elsewhere.
func managed(linux, other, name string) string {
	switch runtime.GOOS {
	case "darwin":
		return filepath.Join("/Library/Application Support", other, name)
	case "windows":
		return filepath.Join(os.Getenv("ProgramFiles"), other, name)
	}
	return filepath.Join("/etc", linux, name)
}

// The clients that need something of their own.
const (
	claudeCode = "claude-code"
	copilot    = "copilot"
	gemini     = "gemini"
)

// Clients returns the names by which clients can be chosen.
func Clients() (ids []string) {
	for _, c := range (Places{}).clients() {
		ids = append(ids, c.id)
	}
	return ids
}

// A target is one list of servers.
type target struct {
	client
	path      string
	directory string // the project's; empty for the user's servers
	nested    bool   // the list is the project's part of Claude Code's user file
}

func (p Places) targets() (targets []target) {
	for _, c := range p.clients() {
		for _, path := range c.user {
			targets = append(targets, target{client: c, path: path})
		}
		if c.id == claudeCode {
			targets = append(targets, target{client: c, path: c.user[0], directory: p.Project, nested: true})
		}
		for _, path := range within(p.Project, c.project) {
			if len(c.user) == 0 || path != c.user[0] { // in the home folder they are the same
				targets = append(targets, target{client: c, path: path, directory: p.Project})
			}
		}
	}
	return targets
}

func within(directory string, paths []string) (joined []string) {
	for _, path := range paths {
		full := filepath.Join(directory, path)
		if strings.HasSuffix(path, "/") {
			full += "/"
		}
		joined = append(joined, full)
	}
	return joined
}

// settings returns the files whose restrictions hold for the list's servers wherever they are used.
func (t target) settings() []string {
	if t.directory == "" {
		return slices.Concat(t.userSettings, t.user)
	}
	return slices.Concat(t.userSettings, t.user, within(t.directory, slices.Concat(t.projectSettings, t.project)))
}

// followed returns the files that the gateway reads for rules that are added later. Those of a project are relative in the
// user's list, which serves any project.
func (t target) followed() []string {
	files := t.settings()
	if t.directory == "" {
		files = slices.Concat(files, t.projectSettings, t.project)
	}
	// Claude Code's own file has no rules for tools, and is large and forever being rewritten.
	return slices.DeleteFunc(files, func(path string) bool { return t.id == claudeCode && path == t.user[0] })
}

// gatewayName differs by scope, since in most clients a project's server hides the user's of the same name.
func (t target) gatewayName() string {
	switch {
	case t.nested:
		return "codemode-local"
	case t.directory != "":
		return "codemode-project"
	}
	return "codemode"
}

// A timeoutKey is one by which an entry gives its server time: for a call, or to start.
type timeoutKey struct {
	name       string
	unit       time.Duration
	isForStart bool
}

func (c client) timeoutKeys() []timeoutKey {
	keys := []timeoutKey{{"tool_timeout_sec", time.Second, false}, {"startup_timeout_sec", time.Second, true}, {"startup_timeout_ms", time.Millisecond, true}}
	switch c.id {
	case "cline", "zed":
		return append(keys, timeoutKey{"timeout", time.Second, false})
	case claudeCode, copilot, gemini, "opencode":
		return append(keys, timeoutKey{"timeout", time.Millisecond, false})
	}
	return keys
}
