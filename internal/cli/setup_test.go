package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSetupAndDoctor(t *testing.T) {
	home := t.TempDir()
	t.Chdir(home)
	for _, name := range []string{"HOME", "USERPROFILE", "AppData", "XDG_CONFIG_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR"} {
		t.Setenv(name, home)
	}
	t.Setenv("CODEMODE_V8_WORKER", filepath.Join(home, "absent"))
	const original = `{"mcpServers": {"notes": {"command": "./absent", "args": ["--key=s3cret"]}}}`
	path := filepath.Join(home, ".cursor", "mcp.json")
	_ = os.Mkdir(filepath.Dir(path), 0o700)
	for name, text := range map[string]string{
		path:          original,
		"shop.yaml":   "openapi: 3.0.0\nservers: [{url: 'http://unused.invalid'}]\npaths: {/a: {get: {}, put: {}, delete: {}}, /b: 1}",
		"good.json":   `{"apis": {"shop": {"spec": "shop.yaml", "confirm": true, "deny": ["delete_a", "drop"], "denny": []}}}`,
		"mixed.json":  `{"apis": {"shop": {"spec": "shop.yaml"}, "gone": {"spec": "gone.yaml"}}, "mcpServers": {"notes": {"command": "./absent"}}}`,
		"broken.json": "{\n[",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		args, stdin string
		status      int
		isOriginal  bool
		stdout      string // parts of it, with | between them
	}{
		{"setup", "", 0, true, "Cursor: |- notes (absent)|+ \"codemode\": {|Nothing was changed"},
		{"setup", "no\n", 0, true, "[y/N]|Nothing was changed"},
		{"setup --dry-run --yes", "", 0, true, "Nothing was changed"},
		{"setup --client zed --yes", "", 0, true, "There is no server to move"},
		{"setup --client cusor", "", 2, true, ""},
		{"setup --config absent.json", "", 1, true, "left alone"},
		{"setup", "Y\n", 0, false, "Its backup is|doctor --config"},
		{"setup --yes", "", 0, false, "There is no server to move"},
		{"setup --undo", "n\n", 0, false, "put back notes"},
		{"setup --undo --yes", "", 0, true, "Done"},
		{"setup --undo --yes", "", 0, true, "nothing to undo"},

		{"doctor --config good.json", "", 0, true, `shop works: 2 tools allowed, 1 of them read-only, 1 to be confirmed|"denny"|"drop", which matches no tool|the path /b`},
		{"doctor --config mixed.json", "", 1, true, "shop works|notes does not work|absent|gone does not work|gone.yaml"},
		{"doctor --config mixed.json --json", "", 1, true, `{"provider":"shop","tools":3,"readOnly":1,"confirm":0}`},
		{"doctor --config broken.json", "", 1, true, "broken.json cannot be used|broken.json: line"},
	} {
		var stdout, stderr strings.Builder
		status := execute(t.Context(), strings.Fields(c.args), strings.NewReader(c.stdin), &stdout, &stderr)
		text, _ := os.ReadFile(path)
		isRight := status == c.status && (string(text) == original) == c.isOriginal && !strings.Contains(stdout.String(), "s3cret")
		for part := range strings.SplitSeq(c.stdout, "|") {
			isRight = isRight && strings.Contains(stdout.String(), part)
		}
		if !isRight {
			t.Errorf("%s: status %d\n%s%s\n%s", c.args, status, &stdout, &stderr, text)
		}
	}
}

func TestACommandInACacheIsNotSetUp(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", "/home/u/.cache")
	for path, want := range map[string]bool{
		"/home/u/.cache/uv/archive-v0/x/bin/codemode": true, "/home/u/.npm/_npx/1/node_modules/x/codemode": true, "/tmp/go-build12/b001/exe/codemode": true,
		"/home/u/.local/share/uv/tools/x/bin/codemode": false, "/usr/lib/node_modules/x/codemode": false, "/home/u/go/bin/codemode": false,
	} {
		if isInCache(path) != want {
			t.Errorf("%s is in a cache: %v", path, !want)
		}
	}
}
