// Package cloudflare proves the TypeScript client: against Cloudflare's executor on workerd, under Cloudflare's MCP
// servers, and by its own tests. All are node:test suites; `make peers` installs what they need.
package cloudflare

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/codemode/codemode/internal/testbed"
)

func TestAgreesWithCloudflare(t *testing.T) { runSuite(t, "proof/cloudflare/differential.test.ts") }

func TestCloudflaresServers(t *testing.T) { runSuite(t, "proof/cloudflare/servers.test.ts") }

func TestClient(t *testing.T) {
	for _, suite := range []string{"executor", "transports", "package"} {
		t.Run(suite, func(t *testing.T) { runSuite(t, "clients/typescript/test/"+suite+".test.ts") })
	}
}

func runSuite(t *testing.T, path string) {
	t.Helper()
	node, root := testbed.Need(t, "CODEMODE_NODE"), testbed.Root(t)
	testbed.Need(t, "CODEMODE_V8_WORKER")
	// Go caches a test's result by the files that the test itself has opened.
	for _, folder := range []string{"clients/typescript/dist", "clients/typescript/test", "clients/typescript", "proof/cloudflare", "proof/cloudflare/testdata", "docs"} {
		if _, err := os.ReadDir(filepath.Join(root, folder)); err != nil {
			t.Fatalf("%v: run `make peers`", err)
		}
	}
	command := testbed.Command(t)
	if _, err := os.Stat(command); err != nil {
		t.Fatal(err)
	}
	suite := exec.CommandContext(t.Context(), node, "--test", "--test-reporter=spec", "--test-timeout=240000", path)
	suite.Dir, suite.Env = root, append(os.Environ(), "CODEMODE_COMMAND="+command)
	output, err := suite.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Logf("%s", output)
}
