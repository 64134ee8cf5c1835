// Package mcp proves the MCP client against programs that others wrote: the official conformance suite, and a real
// authorization server. `make peers` installs them, and CODEMODE_MCP_PEERS names their node_modules.
package mcp

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/codemode/codemode/internal/testbed"
)

// roleVariable makes the test binary the client that the suite runs, or the browser that `codemode login` opens.
const roleVariable = "CODEMODE_TEST_ROLE"

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "client":
		exit(runScenario(os.Args[len(os.Args)-1]))
	case "browser":
		exit(browse(os.Args[len(os.Args)-1]))
	}
	os.Exit(m.Run())
}

var passedScenario = regexp.MustCompile(`(?m)^✓ \S+: [1-9]\d* passed, 0 failed`)

// The suite fails if a scenario that is not in exceptions.yaml fails, and also if one that is there passes.
func TestTheConformanceSuitesClientScenarios(t *testing.T) {
	suite := filepath.Join(testbed.Need(t, "CODEMODE_MCP_PEERS"), "@modelcontextprotocol", "conformance", "dist", "index.js")
	node, command := testbed.Need(t, "CODEMODE_NODE"), testbed.Command(t)
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for name, run := range map[string]struct {
		args   string
		passes int
	}{
		"2025-11-25": {"--suite all --spec-version 2025-11-25", 19},
		"2026-07-28": {"--suite all --spec-version 2026-07-28", 33},
		"2025-03-26": {"--suite backcompat", 2},
		"extensions": {"--suite extensions", 2},
	} {
		t.Run(name, func(t *testing.T) {
			args := []string{suite, "client", "--command", self, "--timeout", "180000", "--expected-failures", "exceptions.yaml"}
			referee := exec.CommandContext(t.Context(), node, append(args, strings.Fields(run.args)...)...)
			referee.Env = append(os.Environ(), roleVariable+"=client", "CODEMODE_COMMAND="+command, "NO_COLOR=1")
			output, err := referee.CombinedOutput()
			passes := len(passedScenario.FindAll(output, -1))
			if err != nil || passes != run.passes {
				t.Errorf("%d scenarios passed, want %d: %v\n%s", passes, run.passes, err, output)
			}
		})
	}
}
