package mcpconfig_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
	"github.com/codemode/codemode/internal/testbed"
)

// read writes a file into a new working directory, whose path takes the place of HERE.
func read(t *testing.T, name, text string) (*mcpconfig.File, error) {
	folder := t.TempDir()
	t.Chdir(folder)
	write(t, name, strings.ReplaceAll(text, "HERE", filepath.ToSlash(folder)))
	return mcpconfig.Read(name)
}

func write(t *testing.T, path, text string) {
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// granted lists which of the tools add and echo each server offers. A ? marks one that must be confirmed.
func granted(file *mcpconfig.File) string {
	var servers []string
	for _, s := range file.Servers {
		text := s.Name + ":"
		for _, tool := range []string{"add", "echo"} {
			if s.Refusal(tool, false) == "" {
				text += " " + tool
			}
			if s.Refusal(tool, false) == "" && s.NeedsConfirmation(tool, false) {
				text += "?"
			}
		}
		servers = append(servers, text)
	}
	return strings.Join(servers, ", ")
}

func TestRestrictionsOfOtherClientsAreKept(t *testing.T) {
	const two = `{"a": {"command": "c"}, "b": {"command": "c"}}`
	for _, c := range [][2]string{
		{`{"mcpServers": {"a": {"type": "local", "command": "c", "tools": ["add"]}}}`, "a: add"},
		{`{"mcpServers": {"a": {"command": "c", "tools": []}, "b": {"command": "c", "tools": "*"}}}`, "a:, b: add echo"},
		{`{"mcpServers": {"a": {"command": "c", "tools": "add, x", "policies": [{"confirm": true}]}}}`, "a: add?"},
		{`{"mcp": {"excluded": ["a"]}, "mcpServers": ` + two + `}`, "b: add echo"},
		{`{"mcp": {"allowed": ["a"]}, "tools": {"exclude": ["a__echo", "b__add"], "sandbox": false}, "mcpServers": ` + two + `}`, "a: add"},
		{`{"tools": {"exclude": ["echo", "mcp_b_*"]}, "mcpServers": ` + two + `}`, "a: add, b:"},
		{`{"excludeTools": ["a__echo"], "mcpServers": ` + two + `}`, "a: add, b: add echo"},
		{`{"excludeMCPServers": ["a"], "mcpServers": ` + two + `}`, "b: add echo"},
		{`{"deniedMcpServers": [{"serverName": "a"}], "mcpServers": ` + two + `}`, "b: add echo"},
		{`{"permissions": {"deny": ["Bash(rm:*)", "mcp__a"], "ask": ["mcp__b__echo"]}, "mcpServers": ` + two + `}`, "a:, b: add echo?"},
		{`{"permissions": {"deny": ["mcp__*__echo"]}, "mcpServers": ` + two + `}`, "a: add, b: add"},
		{`{"mcpServers": ` + two + `, "projects": {"HERE": {"allowedTools": [], "disabledMcpServers": ["a"],
			"mcpServers": {"b": {"command": "c", "deny": ["add"]}}}, "/other": {"mcpServers": {"c": {"command": "c"}}}}}`, "b: echo"},
		{`{"context_servers": ` + two + `, "agent": {"profiles": {"write": {"context_servers": {"a": {"tools": {"echo": false}}}}},
			"tool_permissions": {"tools": {"mcp:b:add": {"default": "confirm"}}}}}`, "a: add, b: add? echo"},
		{`{"context_servers": ` + two + `, "agent": {"default_profile": "p", "profiles": {"p": {"enable_all_context_servers": false,
			"context_servers": {"a": {"tools": {"echo": true}}}}}}}`, "a: echo, b:"},
		{`{"mcp": ` + two + `, "tools": {"write": false, "a*": false, "a_add": true}, "permission": {"b_echo": "ask", "bash": {"*": "deny"}}}`, "a: add, b: add echo?"},
		{`{"mcp": {"a": {"command": ["c"], "enabled": false}, "b": {"command": ["c"]}}, "permission": "ask"}`, "b: add? echo?"},
		{`{"deny": ["echo"], "tools": {"command": "c"}}`, "tools: add"},
		{"[mcp_servers.a]\ncommand = 'c'\ndisabled_tools = ['echo']\n[mcp_servers.a.tools.add]\napproval_mode = 'prompt'\n" +
			"[mcp_servers]\nb = {command = 'c', enabled = false}\nc.command = 'c'\nc.enabled_tools = ['echo']\n[[skills]]\n[skills.x]", "a: add?, c: echo"},
		{`{"readOnly": true, "apis": {"a": {"spec": "s", "readOnlyTools": ["x"]}}, "mcpServers": {"b": {"command": "c"}}}`, "b:, a:"},
	} {
		file, err := read(t, "mcp.json", c[0])
		if err != nil || granted(file) != c[1] || file.Warnings != nil {
			t.Errorf("%s\ngot %q, %v, %v", c[0], granted(file), file.Warnings, err)
		}
	}
}

func TestWhatHasNoEffectIsSaid(t *testing.T) {
	t.Setenv("TOKEN", "t")
	const one = `"mcpServers": {"a": {"command": "c"}}`
	for text, want := range map[string]string{
		`{"mcpServers": {"a": {"command": "c", "denny": ["*"]}}}`:                         `"a" has the unknown key "denny", which has no effect. Nearest: "deny"`,
		`{"mcpServers": {"a": {"command": "c", "alow": []}}}`:                             `Nearest: "allow"`,
		`{"mcpServers": {"a": {"command": "c", "disbled": true}}}`:                        `Nearest: "disabled"`,
		`{"mcpServers": {"a": {"command": "c", "policies": [{"dney": ["x"]}]}}}`:          `unknown key "dney"`,
		`{"apis": {"a": {"spec": "s", "baseUri": "http://h"}}}`:                           `Nearest: "baseUrl"`,
		`{"servers": {"a": {"command": "c", "sandboxEnabled": true}}}`:                    "without the editor's sandbox",
		`{"denny": ["*"], ` + one + `}`:                                                   `Nearest: "deny"`,
		`{"dney": ["*"], ` + one + `}`:                                                    `Nearest: "deny"`,
		`{"api": {"b": {"spec": "s"}}, ` + one + `}`:                                      `Nearest: "apis"`,
		`{"mcp": {"exclude": ["a"]}, ` + one + `}`:                                        `Nearest: "excluded"`,
		`{"mcp": {"excluded": ["a."]}, ` + one + `}`:                                      `not a server of this file. Nearest: "a"`,
		`{"permissions": {"deny": ["mcp__aa__x"]}, ` + one + `}`:                          "about no server",
		`{"blockedTools": ["x"], ` + one + `}`:                                            `"blockedTools" has no effect`,
		`{"deniedMcpServers": [{"serverUrl": "*"}], ` + one + `}`:                         "does not name a server",
		`{"agent": {"plan": {"tools": {"a_*": false}}}, ` + one + `}`:                     `the agent "plan"`,
		`{"projects": {"/other": {"disabledMcpServers": ["a"]}}, ` + one + `}`:            "turned off for /other",
		`{"context_servers": {"a": {"source": "extension", "settings": {}}}}`:             "comes from an extension",
		`{"mcpServers": {"a": {"command": "c", "env": {"A": "$TOKEN"}}}}`:                 "write ${TOKEN}",
		`{"mcpServers": {"a": {"url": "http://h", "headers": {"A": "Bearer $NOT_SET"}}}}`: "write ${NOT_SET}",
	} {
		file, err := read(t, "mcp.json", text)
		if err != nil || len(file.Warnings) != 1 || !strings.HasPrefix(file.Warnings[0], "mcp.json: line 1: ") || !strings.Contains(file.Warnings[0], want) {
			t.Errorf("%s\ngot %q, %v", text, file.Warnings, err)
		}
	}
	file, _ := read(t, "mcp.json", `{"theme": "dark", "model": "m", "numStartups": 4, "$schema": "s", "tips": {},
		"mcpServers": {"a": {"command": "c", "timeout": 5, "trust": false, "autoApprove": [], "_note": "", "env": {"PASSWORD": "pa$SWORD"}}}}`)
	if file.Warnings != nil {
		t.Errorf("a client's own settings gave %q", file.Warnings)
	}
}

func TestEntriesOfOtherClients(t *testing.T) {
	t.Setenv("TOKEN", "t")
	t.Setenv("HOME", "/home/u")
	t.Setenv("USERPROFILE", "/home/u")
	for _, c := range [][3]string{
		{"a.json", `{"a": {"command": "c", "args": ["~", "~/x", "--in=~/x", "a~/x", "{\"k\":{}}"]}}`, `c [/home/u /home/u/x --in=/home/u/x a~/x {"k":{}}] map[] map[]`},
		{"a.json", `{"mcp": {"a": {"type": "local", "command": ["c", "x"], "environment": {"A": "{env:TOKEN}"}}}}`, "c [x] map[A:t] map[]"},
		{"a.json", `{"context_servers": {"a": {"command": {"path": "c", "args": ["x"], "env": {"A": "1"}}, "settings": {}}}}`, "c [x] map[A:1] map[]"},
		{"a.json", `{"inputs": [{"id": "p", "default": "80"}], "servers": {"a": {"command": "c", "env": {"A": "${input:p}"}}}}`, "c [] map[A:80] map[]"},
		{"a.json", `{"mcpServers": {"a": {"command": "c", "args": ["X:${OWN}"], "env": {"OWN": "1"}}}}`, "c [X:${OWN}] map[OWN:1] map[]"},
		{".gemini/settings.json", `{"mcpServers": {"a": {"command": "c", "env": {"A": "$TOKEN/${TOKEN}$"}}}}`, "c [] map[A:t/t$] map[]"},
		{"a.toml", "[mcp_servers.a]\r\ncommand = \"c\"\r\nargs = [\n1_000, # n\n]\nenv_vars = ['TOKEN', 'NONE']\n[mcp_servers.a.env]\nA = 'C:\\x'", `c [1000] map[A:C:\x TOKEN:t] map[]`},
		{"a.toml", "[mcp_servers.a]\nurl = 'http://h'\nbearer_token_env_var = 'TOKEN'\nhttp_headers = {A = '1'}\nenv_http_headers = {B = 'TOKEN'}", " [] map[] map[A:1 Authorization:Bearer t B:t]"},
	} {
		file, err := read(t, c[0], c[1])
		if err != nil || len(file.Servers) != 1 || file.Warnings != nil {
			t.Errorf("%s\ngot %v, %v", c[1], file, err)
			continue
		}
		s := file.Servers[0]
		if got := fmt.Sprintf("%s %v %v %v", s.Command, s.Args, s.Env, s.Headers); got != c[2] {
			t.Errorf("%s\ngot %s", c[1], got)
		}
	}
	for text, want := range map[string]string{
		"[mcp_servers.a]\ncommand = c":               "a.toml: line 2",
		"[mcp_servers.a]\n\nargs = 'x'\ncommand='c'": `a.toml: line 3: "args" must be an array`,
		"[mcp_server.a]\ncommand = 'c'":              `Is "mcp_server" meant to be "mcpServers"?`,
	} {
		if _, err := read(t, "a.toml", text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s\ngot %v", text, err)
		}
	}
}

func TestAServerThatLacksSomethingIsDownAlone(t *testing.T) {
	for entry, want := range map[string]string{
		`{"command": "${NOT_SET}"}`:                 "NOT_SET, which is not set",
		`{"url": "${NOT_SET}/mcp"}`:                 "NOT_SET, which is not set",
		`{"command": "c", "args": ["${input:id}"]}`: "only an editor",
		`{"command": "c", "envFile": "none.env"}`:   "none.env",
	} {
		file, err := read(t, "mcp.json", `{"mcpServers": {"a": `+entry+`, "b": {"command": "c"}}}`)
		if err != nil || !strings.Contains(file.Servers[0].Problem, want) || file.Servers[1].Problem != "" {
			t.Errorf("%s\ngot %v", entry, err)
		}
	}
}

func TestWatching(t *testing.T) {
	file, _ := read(t, "mcp.json", `{"mcpServers": {"a": {"command": "c"}}}`)
	events := make(chan string, 10)
	watcher := mcpconfig.Watch("mcp.json", file,
		func(servers []*mcpconfig.Server) { events <- granted(&mcpconfig.File{Servers: servers}) },
		func(message string) { events <- message })
	defer watcher.Stop()
	edit := func(path, text, want string) {
		t.Helper()
		write(t, path+".new", text)
		_ = os.Rename(path+".new", path)
		watcher.Check()
		got := ""
		for len(events) > 0 {
			got += <-events
		}
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s\ngot %q", text, got)
		}
	}
	edit("mcp.json", `{"count": 2, "mcpServers": {"a": {"command": "c"}}}`, "")
	edit("mcp.json", `{"mcpServers": {"a": {"command": "c", "deny": ["add"]}}}`, "a: echo")
	edit("mcp.json", `{"mcpServers": {"a": `, "stay as they were: mcp.json: line")
	edit("mcp.json", `{"apis": {"b": {"spec": "b.yaml", "denny": []}}}`, `Nearest: "deny"`)
	edit("b.yaml", "openapi: 3.1.0", "b: add echo")

	write(t, "mcp.json", `{"mcpServers": {"polled": {"command": "c"}}}`)
	if got := testbed.Await(t, "the next poll", events); got != "polled: add echo" {
		t.Errorf("got %q", got)
	}
}

func TestAnEnvFileIsReadAsOtherToolsReadIt(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "mcp.json", `{"mcpServers": {"a": {"command": "c", "envFile": ".env"}}}`)
	for text, want := range map[string]string{
		`A="{\"headless\":false}"`:      `{"headless":false}`,
		"A= # fill in":                  "",
		"A=two\t# note":                 "two",
		`A="a\nb"`:                      "a\nb",
		`A='C:\new'`:                    `C:\new`,
		"A=\"l1\r\nl2\"\r\n":            "l1\nl2",
		"A='l1\nl2'":                    "l1\nl2",
		"## note#\nA=pa$HOME##1 # note": "pa$HOME##1",
		`export A = "${HOME}" #`:        "${HOME}",
	} {
		write(t, ".env", text)
		servers, err := mcpconfig.Load("mcp.json")
		if err != nil || servers[0].Env["A"] != want {
			t.Errorf("%q: got %v, %v", text, servers, err)
		}
	}
	for _, text := range []string{"SECRET", `A="SECRET`} {
		write(t, ".env", text)
		if _, err := mcpconfig.Load("mcp.json"); err == nil || !strings.Contains(err.Error(), "NAME=VALUE") || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
