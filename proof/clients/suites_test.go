// Package clients proves the Python client, the adapters for agent frameworks and the packages, and holds the Go,
// TypeScript and Python clients to one set of cases. `make peers` installs what it needs.
package clients

import (
	"os"
	"os/exec"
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

func pytest(t *testing.T, variable string, args ...string) {
	t.Helper()
	python := testbed.Need(t, variable)
	run(t, python, append([]string{"-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"}, args...)...)
}

func run(t *testing.T, program string, args ...string) {
	t.Helper()
	testbed.Need(t, "CODEMODE_V8_WORKER")
	suite := exec.CommandContext(t.Context(), program, args...)
	suite.Dir = testbed.Root(t)
	suite.Env = append(os.Environ(), "CODEMODE_COMMAND="+testbed.Command(t))
	output, err := suite.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Logf("%s", output)
}
