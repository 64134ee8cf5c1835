package layout

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/codemode/codemode/internal/testbed"
)

// The vocabulary and the client are for programs that do not want an engine linked in.
func TestTheClientLinksNoEngine(t *testing.T) {
	for _, name := range []string{module, module + "/client"} {
		list := exec.Command("go", "list", "-deps", name)
		list.Dir = testbed.Root(t)
		output, err := list.Output()
		if err != nil {
			t.Fatal(err)
		}
		for dependency := range strings.Lines(string(output)) {
			if strings.Contains(dependency, "/internal/sandbox/engine") || strings.Contains(dependency, "esbuild") || strings.HasPrefix(dependency, "modernc.org") {
				t.Errorf("%s imports %s", name, dependency)
			}
		}
	}
}
