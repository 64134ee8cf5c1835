package mcpconfig_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
)

func load(t *testing.T, text string) ([]*mcpconfig.Server, error) {
	folder := t.TempDir()
	for name, content := range map[string]string{"mcp.json": text, ".env": "# note\r\nexport A='x y' # why\r\nB=2 # two\r\n"} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return mcpconfig.Load(filepath.Join(folder, "mcp.json"))
}

func TestFilesAsPeopleHaveThem(t *testing.T) {
	t.Setenv("TOKEN", "t${x}")
	for text, want := range map[string]string{
		"\uFEFF// mine\r\n{\"mcpServers\": {\"a\": {\"command\": \"c\", /* x */ \"args\": [\"-y\", 80,], \"other\": {},},},} // end": "a c [-y 80] map[]  map[];",
		`{"inputs": [], "servers": {"a": {"type": "http", "url": "https://h/${env:TOKEN}", "headers": {"X": "${NONE:-d}"}}}}`:        "a  [] map[] https://h/t${x} map[X:d];",
		`{"mcp": {"servers": {"a": {"command": "c", "envFile": ".env", "env": {"B": true, "C": null, "D": "$TOKEN"}}}}}`:             "a c [] map[A:x y B:true D:$TOKEN]  map[];",
		`{"mcpServers": {"//": "note", "a": {"disabled": true, "command": "${NONE}"}, "b": {"enabled": false}}}`:                     "",
	} {
		servers, err := load(t, text)
		got := ""
		for _, s := range servers {
			got += fmt.Sprintf("%s %s %v %v %s %v;", s.Provider, s.Command, s.Args, s.Env, s.URL, s.Headers)
		}
		if err != nil || got != want {
			t.Errorf("%s\ngot %s, %v", text, got, err)
		}
	}
}

func TestProviderNames(t *testing.T) {
	pairs := strings.Fields(`my-db:my_db_2 my_db:my_db fetch:fetch console:console_ codemode:codemode_ 1password:_1password class:class_ __callTool:callTool 文件:文件 café:café ☃:server @a/b.c:a_b_c`)
	text := ""
	for _, pair := range pairs {
		text += fmt.Sprintf(`%q: {"command": "c"},`, strings.Split(pair, ":")[0])
	}
	servers, err := load(t, `{"mcpServers": {`+text+`}}`)
	if err != nil {
		t.Fatal(err)
	}
	for i, s := range servers {
		if s.Name+":"+s.Provider != pairs[i] {
			t.Errorf("got %s, want %s", s.Provider, pairs[i])
		}
	}
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	for entry, want := range map[string]string{
		`"a": {"command": "c" "args": []}`:                 "invalid character",
		`"a": {"command": "C:\Users"}`:                     `a backslash is written \\`,
		`"a": {"comand": "c"}`:                             `server "a" needs a "command"`,
		`"a": "c"`:                                         `"a" must be an object`,
		`"a": {"command": "c", "args": "-y x"}`:            `"args" must be an array`,
		`"a": {"command": "c", "env": {"A": []}}`:          `"A" must be a string`,
		`"a": {"command": "c", "url": "http://h"}`:         "has both",
		`"a": {"command": "c", "readOnly": "yes"}`:         "must be true or false",
		`"a": {"command": "c", "deny": [], "deny": []}`:    `"deny" repeats`,
		`"a": {"command": "c"}, "a": {"command": "d"}`:     `already a server called "a"`,
		`"a": {"url": "localhost:80"}`:                     "not an http or https URL",
		`"a": {"type": "ws", "url": "ws://h"}`:             `the type "ws"`,
		`"a": {"command": "${NOT_SET_ANYWHERE}"}`:          "NOT_SET_ANYWHERE, which is not set",
		`"a": {"command": "c", "args": ["${input:name}"]}`: "only an editor",
	} {
		_, err := load(t, "{\r\n\"mcpServers\": {\n"+entry+"\n}}")
		if err == nil || !strings.Contains(err.Error(), "mcp.json: line 3") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v", entry, err)
		}
	}
	for text, want := range map[string]string{"": "is empty", "[]": "must be an object", `{"a": {}}`: `no "mcpServers"`} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v", text, err)
		}
	}
}

func TestPatterns(t *testing.T) {
	server := mcpconfig.Server{Name: "file-system", Provider: "file_system"}
	for pattern, want := range map[string]bool{
		"*": true, "move/a-b": true, "movea_b": true, "m*a*b": true, "file-system.move*": true, "file_system.*": true, "*.movea_b": true,
		"move": false, "*file*": false, "other.*": false, "": false, "move/a-b*b": false,
	} {
		if server.Matches([]string{pattern}, "move/a-b") != want {
			t.Errorf("%q should give %v", pattern, want)
		}
	}
}
