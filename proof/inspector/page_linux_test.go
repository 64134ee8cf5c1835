package inspector

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/codemode/codemode/internal/runstore/storetest"
	"github.com/codemode/codemode/internal/testbed"
)

// stores are the kinds of store. Each function returns one that makes values of --store.
var stores = []struct {
	name  string
	start func(testing.TB) func() string
}{
	{"sqlite", func(tb testing.TB) func() string {
		return func() string { return filepath.Join(tb.TempDir(), "runs.db") }
	}},
	{"postgres", func(tb testing.TB) func() string { return storetest.StartPostgres(tb).NewURL }},
}

// TestThePageInChromium runs page.test.js.
func TestThePageInChromium(t *testing.T) {
	testbed.Need(t, "CODEMODE_CHROMIUM")
	node, command := testbed.Need(t, "CODEMODE_NODE"), testbed.Command(t)
	for _, kind := range stores {
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			newStore := kind.start(t)
			empty, seeded := newStore(), newStore()
			open(t, empty)
			store := open(t, seeded)
			seedMany(t, store, 120)
			seedHostile(t, store)
			seedLarge(t, store, 10_000)

			script := exec.CommandContext(t.Context(), node, "--test-reporter=spec", "page.test.js")
			script.Env = append(os.Environ(), "CODEMODE_COMMAND="+command, "EMPTY_STORE="+empty, "SEEDED_STORE="+seeded, "FOLDER="+t.TempDir())
			output, err := script.CombinedOutput()
			t.Logf("%s", output)
			if err != nil {
				t.Error(err)
			}
		})
	}
}
