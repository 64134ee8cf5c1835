package setup_test

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
	"github.com/codemode/codemode/internal/mcp/setup"
	"github.com/codemode/codemode/internal/testbed"
)

// Whatever is wrong with a file, nothing panics, and what setup writes can be read and undone.
func TestDamagedFiles(t *testing.T) {
	const name = "client.json"
	files := []string{
		`{"inputs": [{"id": "a", "default": "d"}], "mcp": {"excluded": ["x"], "servers": {"v": {"command": "c", "args": ["${input:a}"]}}},
		"permissions": {"deny": ["mcp__a"]}, "apis": {"s": {"spec": "s", "refs": ["."], "credentials": {"k": "v"}}},
		"mcpServers": {"a": {"command": "c", "env": {"A": "b"}, "tools": ["t"], "policies": [{"deny": ["u"]}]}, "b": {"url": "http://h", "headers": {"A": "b"}}},
		"projects": {"ROOT/project": {"disabledMcpServers": ["x"], "mcpServers": {"p": {"command": {"path": "c"}}}}}}`,
		`{"mcp": {"a": {"type": "local", "command": ["c"], "env_vars": ["A"], "tools": {"t": {"approval_mode": "prompt"}}}}, "tools": {"a_t": false},
		"agent": {"profiles": {"write": {"context_servers": {"a": {"tools": {"t": false}}}}}, "tool_permissions": {"tools": {"mcp:a:t": {"default": "deny"}}}}}`,
	}
	random := rand.New(rand.NewPCG(1, 2))
	m := newMachine(t, nil)
	m.Files = []string{m.Home + "/" + name}
	applied := 0
	for i := range 200 {
		text := testbed.Damage(files[i%2], random)
		m.write(name, text)
		_, _ = mcpconfig.Read(m.Files[0])
		plan, err := setup.NewPlan(m.Options)
		m.check(err)
		if !plan.HasChanges() || i%10 > 1 { // each change waits for the disk
			continue
		}
		m.check(plan.Apply())
		applied++
		if _, err := mcpconfig.Read(plan.Steps[0].GatewayFile); err != nil || !json.Valid([]byte(m.read(name))) {
			t.Fatalf("%s\n%v\n%s", text, err, m.read(name))
		}
		m.undo()
		m.want(name, text)
	}
	if applied < 10 {
		t.Errorf("only %d files were changed", applied)
	}
}
