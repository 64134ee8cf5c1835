// Package vectors runs the web-platform-tests' data for URL and URLPattern inside the guest, on both engines. The
// data is not in the repository: CODEMODE_VECTORS names a folder that has it under url/.
package vectors

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// A suite is a file of vectors, and the script in testdata that checks one of them.
type suite struct {
	data, script string
	count        int     // the vectors that the file has at least
	share        float64 // how many must pass, whatever is listed

	// misses explains each vector that fails, by its name. One that fails and is not here fails the test, and so
	// does one that is here and passes.
	misses map[string]string
}

// Every vector passes, so no suite lists a miss.
var suites = []suite{
	{data: "urltestdata.json", script: "parse.js", count: 891, share: 0.99},
	{data: "setters_tests.json", script: "setters.js", count: 278, share: 0.99},
	{data: "urlpatterntestdata.json", script: "pattern.js", count: 369, share: 0.97},
}

func TestVectors(t *testing.T) {
	folder := os.Getenv("CODEMODE_VECTORS")
	if folder == "" {
		t.Skip("CODEMODE_VECTORS is not set: it names the folder of public test data")
	}
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 1})
		for _, s := range suites {
			t.Run(s.data, func(t *testing.T) {
				data, _ := json.Marshal(read(t, folder, "url", s.data))
				result := testbed.Execute(t, executor, codemode.Request{Code: read(t, "testdata", "run.js"), Modules: map[string]string{
					"data":       fmt.Sprintf("export default JSON.parse(%s)", data),
					"suite":      read(t, "testdata", s.script),
					"assertions": read(t, "testdata", "assertions.js"),
				}})
				var got outcome
				if err := json.Unmarshal(result.Value, &got); err != nil {
					t.Fatalf("%v: %s", err, testbed.Show(result))
				}
				s.judge(t, got)
			})
		}
	})
}

type outcome struct {
	Count  int
	Misses []struct{ Name, Cause string }
}

func (s suite) judge(t *testing.T, got outcome) {
	passed := got.Count - len(got.Misses)
	t.Logf("%d of %d pass", passed, got.Count)
	if got.Count < s.count || float64(passed) < s.share*float64(got.Count) {
		t.Errorf("wanted %.0f%% of at least %d", 100*s.share, s.count)
	}
	missed := map[string]bool{}
	for _, miss := range got.Misses {
		if missed[miss.Name] = true; s.misses[miss.Name] == "" {
			t.Errorf("%s: %s", miss.Name, miss.Cause)
		}
	}
	for name := range s.misses {
		if !missed[name] {
			t.Errorf("%s is listed as a miss, but passes", name)
		}
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
