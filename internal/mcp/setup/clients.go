// Package setup moves the servers in MCP clients' files behind the gateway, and back.
//
// Each list of servers gets a file of its own for the gateway, so no client gains a server that only another had.
package setup

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
)

// Places are the folders in which files are looked for.
type Places struct {
	Home, Config, Project string // Config is as [os.UserConfigDir]
}

// A client is a program that has files of servers.
type client struct {
	id, title     string
	user, project []string // its files of servers; the project's are relative

	// userSettings and projectSettings are further files in which it restricts servers.
	userSettings, projectSettings []string

	// reference is how its files name a variable, with %s for the name. It is empty for a client that hands a server
	// its whole environment, or has no such form.
	reference string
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
	claudeSettings := filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), home(".claude")), "settings.json")
	return []client{
		{
			id: claudeCode, title: "Claude Code", user: []string{claudeFile}, project: []string{".mcp.json"},
			userSettings: []string{claudeSettings}, projectSettings: []string{".claude/settings.json", ".claude/settings.local.json"},
		},
		{id: "claude-desktop", title: "Claude Desktop", user: []string{config("Claude/claude_desktop_config.json")}},
		{id: "cline", title: "Cline", reference: "${env:%s}", user: []string{
			config("Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"),
		}},
		{
			id: "codex", title: "Codex", project: []string{".codex/config.toml"},
			user: []string{filepath.Join(cmp.Or(os.Getenv("CODEX_HOME"), home(".codex")), "config.toml")},
		},
		{id: copilot, title: "Copilot CLI", reference: "${%s}", user: []string{home(".copilot/mcp-config.json")}},
		{id: "cursor", title: "Cursor", reference: "${env:%s}", user: []string{home(".cursor/mcp.json")}, project: []string{".cursor/mcp.json"}},
		{id: gemini, title: "Gemini CLI", reference: "${%s}", user: []string{home(".gemini/settings.json")}, project: []string{".gemini/settings.json"}},
		{
			id: "opencode", title: "opencode", project: []string{"opencode.json", "opencode.jsonc"},
			user: []string{xdg("opencode/opencode.json"), xdg("opencode/opencode.jsonc")},
		},
		{
			id: "vscode", title: "VS Code", project: []string{".vscode/mcp.json"},
			user: []string{config("Code/User/mcp.json"), config("Code/User/settings.json")},
		},
		{id: "windsurf", title: "Windsurf", reference: "${env:%s}", user: []string{home(".codeium/windsurf/mcp_config.json")}},
		{id: "zed", title: "Zed", user: []string{zed}, project: []string{".zed/settings.json"}},
	}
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
		joined = append(joined, filepath.Join(directory, path))
	}
	return joined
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
