package release

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

const shopSpec = `{"openapi": "3.0.0", "paths": {
	"/credit": {"post": {"operationId": "credit", "parameters": [{"name": "id", "in": "query"}]}},
	"/refund": {"post": {"operationId": "refund", "parameters": [{"name": "id", "in": "query"}]}}}}`

func TestAStoreOfTheReleaseOpensAndResumes(t *testing.T) {
	released := filepath.Join(testbed.Need(t, "CODEMODE_RELEASED"), "bin", "codemode")
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		var mu sync.Mutex
		var written []string
		shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			written = append(written, r.URL.RequestURI())
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, len(written))
		}))
		defer shop.Close()
		folder := t.TempDir()
		config := fmt.Sprintf(`{"apis": {"shop": {"spec": "spec.json", "baseUrl": %q, "confirm": ["refund"]}}}`, shop.URL)
		for name, text := range map[string]string{"spec.json": shopSpec, "mcp.json": config} {
			if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		store, tools := []string{"--store", "runs.db"}, []string{"--store", "runs.db", "--config", "mcp.json"}
		unfinished := func(args ...string) (runID string) {
			command := exec.CommandContext(t.Context(), released, slices.Concat(args, tools, []string{"--json"})...)
			command.Dir = folder
			output, _ := command.Output() // it exits with 1
			var result struct{ RunID string }
			if json.Unmarshal(output, &result) != nil || result.RunID == "" {
				t.Fatalf("the release printed %s", output)
			}
			return result.RunID
		}
		today := func(want string, args ...string) {
			t.Helper()
			got := run(t, folder, testbed.Command(t), slices.Concat(args, tools, []string{"--engine", string(engine)})...)
			if got = strings.Join(strings.Fields(got), ""); got != want {
				t.Errorf("%v: got %s, want %s", args, got, want)
			}
		}

		// The release denies the first refund and acts on that, and approves the second and does not.
		paused := unfinished("run", "-e", `[await shop.credit({id: 1}), await shop.refund({id: 2}).catch((e) => e.outcome), await shop.refund({id: 3})]`)
		run(t, folder, released, append([]string{"approve", paused, "--deny"}, store...)...)
		unfinished("resume", paused)
		run(t, folder, released, append([]string{"approve", paused}, store...)...)
		failed := unfinished("run", "-e", `await shop.credit({id: 4}); oops()`)
		run(t, folder, released, append([]string{"run", "--session", "s", "-e", `const first = await shop.credit({id: 5})`}, tools...)...)

		today(`[1,"denied",4]`, "resume", paused)
		today(`[1,"denied",4]`, "resume", paused)
		today(`[2,5]`, "run", "--retry-of", failed, "-e", `[await shop.credit({id: 4}), await shop.credit({id: 6})]`)
		today(`3`, "run", "--session", "s", "-e", `first`)
		if want := []string{"/credit?id=1", "/credit?id=4", "/credit?id=5", "/refund?id=3", "/credit?id=6"}; !slices.Equal(written, want) {
			t.Errorf("the shop got %q, want %q", written, want)
		}
		if shown := run(t, folder, testbed.Command(t), append([]string{"runs", paused}, store...)...); !strings.Contains(shown, "denied by") || !strings.Contains(shown, "approved by") {
			t.Errorf("the decisions are not shown:\n%s", shown)
		}
	})
}
