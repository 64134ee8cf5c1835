package gateway_test

import (
	"os"
	"strings"
	"testing"

	"github.com/codemode/codemode/internal/testbed"
)

// TestLongJobs takes minutes with CODEMODE_JOBS=full, as `make nightly` has it.
func TestLongJobs(t *testing.T) {
	testbed.NeedLinux(t)
	t.Parallel()
	report := output(t, testbed.Need(t, "CODEMODE_NODE"), "--test-reporter=tap", "jobs.ts", testbed.Command(t), t.TempDir(), os.Getenv("CODEMODE_JOBS"))
	t.Log(report)
	if !strings.Contains(report, "# pass 4\n") {
		t.Fail()
	}
}
