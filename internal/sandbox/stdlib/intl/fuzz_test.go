package intl_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

var (
	seed  = flag.Int("seed", 1, "the seed of the generated calls")
	count = flag.Int("calls", 500, "how many calls of each kind to generate")
)

// A generated call gives Node's outcome, to the letter of its error, or on QuickJS is refused.
func TestGeneratedCallsAgreeWithNode(t *testing.T) {
	node := testbed.Need(t, "CODEMODE_NODE")
	// The share of calls that may be refused, in percent. The generator asks for many odd things on purpose.
	for kind, share := range map[string]int{"numbers": 1, "dates": 25, "zones": 25, "collation": 8, "plurals": 4, "relative": 0, "lists": 0, "parsing": 0} {
		t.Run(kind, func(t *testing.T) {
			code := program(t, kind)
			command := exec.CommandContext(t.Context(), node, "-")
			command.Env, command.Stderr = []string{"TZ=UTC", "LANG=en_US.UTF-8"}, os.Stderr
			command.Stdin = strings.NewReader("console.log(JSON.stringify((() => {" + code + "})()))")
			output, err := command.Output()
			if err != nil {
				t.Fatal(err)
			}
			want := outcomes(t, output)
			testbed.Each(t, func(t *testing.T, engine pool.Engine) {
				result := testbed.Run(t, testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 1}), code)
				if result.Error != nil {
					t.Fatal(testbed.Show(result))
				}
				refused := 0
				for i, got := range outcomes(t, result.Value) {
					if engine == pool.QuickJS && strings.Contains(got[1], "needs the v8 engine") {
						refused++
					} else if got != want[i] {
						t.Errorf("%s\nNode %s\ngot  %s", want[i][0], want[i][1], got[1])
					}
				}
				if refused*100 > share**count {
					t.Errorf("%d of %d calls were refused", refused, *count)
				}
			})
		})
	}
}

func program(t *testing.T, kind string) string {
	body, err := os.ReadFile("testdata/fuzz.js")
	if err != nil {
		t.Fatal(err)
	}
	table, err := os.ReadFile("tables/zones.txt")
	if err != nil {
		t.Fatal(err)
	}
	var zones []string
	for line := range strings.Lines(string(table)) {
		if name, _, ok := strings.Cut(line, "\t"); ok {
			zones = append(zones, name)
		}
	}
	list, _ := json.Marshal(zones)
	return fmt.Sprintf("const kind = %q, seed = %d, count = %d, zones = %s;\n%s", kind, *seed, *count, list, body)
}

func outcomes(t *testing.T, text []byte) (calls [][2]string) {
	if err := json.Unmarshal(text, &calls); err != nil || len(calls) != *count {
		t.Fatalf("%d outcomes of %d calls: %v", len(calls), *count, err)
	}
	return calls
}
