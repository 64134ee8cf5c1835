// Package clients proves the Python client, the adapters for agent frameworks and the packages, and holds the Go,
// TypeScript and Python clients to one set of cases. `make peers` installs what it needs.
package clients

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/codemode/codemode/internal/testbed"
)

func TestPythonClient(t *testing.T) {
	t.Parallel()
	pytest(t, "CODEMODE_PYTHON", "clients/python/tests")
}

func TestPythonClientOnTheOldestPython(t *testing.T) {
	t.Parallel()
	pytest(t, "CODEMODE_OLDEST_PYTHON", "clients/python/tests", "--ignore=clients/python/tests/frameworks")
}

func TestPackages(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "CODEMODE_PACKAGES")
	pytest(t, "CODEMODE_PYTHON", "packaging/tests")
}

func TestTypeScriptClient(t *testing.T) {
	t.Parallel()
	node := testbed.Need(t, "CODEMODE_NODE")
	suites := []string{"clients/typescript/test/runs.test.ts", "clients/typescript/test/ai.test.ts", "clients/typescript/test/compare.test.ts"}
	t.Log(run(t, append([]string{node, "--test", "--test-reporter=spec", "--test-timeout=240000"}, suites...)...))
}

func pytest(t *testing.T, variable string, args ...string) {
	t.Helper()
	python := testbed.Need(t, variable)
	t.Log(run(t, append([]string{python, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"}, args...)...))
}

// run runs a command in the repository's root, and returns its standard output.
func run(t *testing.T, command ...string) string {
	t.Helper()
	testbed.Need(t, "CODEMODE_V8_WORKER")
	var stderr strings.Builder
	process := exec.CommandContext(t.Context(), command[0], command[1:]...)
	process.Dir = testbed.Root(t)
	process.Env = append(os.Environ(), "CODEMODE_COMMAND="+testbed.Command(t), "PYTHONPATH=clients/python/src")
	process.Stderr = &stderr
	output, err := process.Output()
	if err != nil {
		t.Fatalf("%v\n%s%s", err, output, &stderr)
	}
	return string(output)
}
