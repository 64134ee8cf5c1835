package deploy

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codemode/codemode/internal/testbed"
)

const unitFile = "deploy/codemode.service"

func unitSettings(t *testing.T) map[string]string {
	t.Helper()
	settings := map[string]string{}
	for line := range strings.Lines(strings.ReplaceAll(read(t, testbed.Root(t), unitFile), "\\\n", "")) {
		if name, value, found := strings.Cut(strings.TrimSpace(line), "="); found && name[0] != '#' {
			settings[name] = value
		}
	}
	return settings
}

// unitShape puts the unit through the tests of every shape: its sums, and a daemon with its arguments.
func unitShape(t *testing.T) shape {
	t.Helper()
	unit := unitSettings(t)
	return shape{
		name: "codemode.service", args: strings.Fields(unit["ExecStart"])[1:], memory: unit["MemoryMax"], grace: unit["TimeoutStopSec"],
		exposure: "127.0.0.1:8780 127.0.0.1:8781 ${CREDENTIALS_DIRECTORY}/tokens",
	}
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	analyze, path := testbed.Need(t, "CODEMODE_SYSTEMD_ANALYZE"), filepath.Join(t.TempDir(), "codemode.service")
	unit := strings.Replace(read(t, testbed.Root(t), unitFile), "/usr/local/bin/codemode", testbed.Command(t), 1)
	// It exits with 0 from a setting that it does not know, so anything that it says of the unit is a failure.
	for text, wantsComplaint := range map[string]bool{unit: false, strings.Replace(unit, "KillMode=", "KilMode=", 1): true} {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		output, err := exec.Command(analyze, "verify", "--man=no", path).CombinedOutput()
		if complained := err != nil || strings.Contains(string(output), "codemode.service"); complained != wantsComplaint {
			t.Errorf("wanted a complaint: %v; got %v: %s", wantsComplaint, err, output)
		}
	}
}
