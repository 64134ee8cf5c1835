package mcpconfig_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
)

func readIn(t *testing.T, name, text string, others ...string) *mcpconfig.File {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	_ = os.WriteFile(path, []byte(text), 0o600)
	for _, env := range others {
		_ = os.WriteFile(filepath.Join(filepath.Dir(path), ".env"), []byte(env), 0o600)
	}
	read, err := mcpconfig.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	return read
}

func TestOtherClientsTimeoutsAndSettings(t *testing.T) {
	const codex = "[mcp_servers.m]\ncommand = 'x'\n"
	for _, c := range [][3]string{
		{"config.toml", codex + "startup_timeout_sec = 120\ntool_timeout_sec = 600.0", "2m0s 10m0s false"},
		{"config.toml", codex + "startup_timeout_ms = 20_000\nsupports_parallel_tool_calls = true", "20s 0s true"},
		{"cline.json", `{"mcpServers": {"m": {"command": "x", "timeout": 300}}}`, "0s 5m0s false"},
		{"copied.json", `{"mcpServers": {"m": {"command": "x", "timeout": 30000}}}`, "0s 30s false"},
		{".gemini/settings.json", `{"mcpServers": {"m": {"command": "x", "timeout": 3000}}}`, "0s 3s false"},
		{"opencode.json", `{"mcp": {"m": {"type": "local", "command": ["x"], "timeout": 9000}}}`, "9s 0s false"},
	} {
		read := readIn(t, c[0], c[1])
		s := read.Servers[0]
		if got := fmt.Sprint(s.StartTimeout, s.ToolTimeout, s.Parallel); got != c[2] || read.Warnings != nil {
			t.Errorf("%s gave %s, %q", c[1], got, read.Warnings)
		}
	}
}

func TestANestedTransportIsRead(t *testing.T) {
	read := readIn(t, "mcp.json", `{"mcpServers": {
		"a": {"transport": {"type": "sse", "url": "http://127.0.0.1:1/", "headers": {"A": "b"}}, "deny": ["x"]},
		"b": {"transport": {"type": "stdio", "command": "x", "args": ["y"]}, "env": {"K": "v"}}}}`)
	a, b := read.Servers[0], read.Servers[1]
	if !a.SSE || a.Headers["A"] != "b" || a.Refusal("x", true) == "" || b.Args[0] != "y" || b.Env["K"] != "v" || read.Warnings != nil {
		t.Errorf("got %+v\n%+v\n%q", a, b, read.Warnings)
	}
}

func TestAPathWithSingleBackslashesGetsAWarning(t *testing.T) {
	for value, wanted := range map[string]int{`d:\tools\notes`: 1, `--dir=C:\\a\bin`: 1, `.\run`: 1, `d:\\tools`: 0, `one\ntwo`: 0, `note:\nx`: 0} {
		if read := readIn(t, "mcp.json", `{"mcpServers": {"m": {"command": "x", "args": ["`+value+`"]}}}`); len(read.Warnings) != wanted {
			t.Errorf("%s gave %q", value, read.Warnings)
		}
	}
}

func TestAnEnvFileIsReadAsElsewhere(t *testing.T) {
	for line, wanted := range map[string]string{
		`A="{\"headless\":false}"`: `{"headless":false}`, "A= # fill in": "", "A=two\t# note": "two", `A="a\nb"`: "a\nb", `A='a\nb'`: `a\nb`,
		"A=\"l1\nl2\"": "l1\nl2", "A='l1\nl2'": "l1\nl2", "A=pa$sw#rd": "pa$sw#rd",
	} {
		read := readIn(t, "mcp.json", `{"mcpServers": {"m": {"command": "x", "envFile": ".env"}}}`, line+"\n")
		if got, isSet := read.Servers[0].Env["A"]; got != wanted || !isSet {
			t.Errorf("%s gave %q", line, got)
		}
	}
}
