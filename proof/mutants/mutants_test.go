//go:build mutants

// Package mutants proves that the proofs can fail. Each mutant is a change of the source that breaks one guarantee,
// applied through the go command's -overlay, so that no build but this one ever holds it. `make mutants` runs it.
package mutants

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/codemode/codemode/internal/testbed"
)

type change struct{ file, from, to string }

type mutant struct {
	name    string
	changes []change

	// target is what make is asked for, with %s for the engine, and symptom is what it must say as it fails.
	target  []string
	symptom string
}

func family(folder, test string) []string {
	return []string{"test", "ARGS=" + folder + " -run '" + test + "'"}
}

const (
	worker = "internal/sandbox/worker/worker.go"
	runJS  = "internal/sandbox/guest/js/core/run.js"
)

var guard = []string{"guard", "ENGINES=%s"}

var mutants = []mutant{{
	"a delayed interrupt",
	[]change{{worker, "// the parent is gone\n\t\t}\n", "\n}\ntime.Sleep(5 * time.Second)\n"}},
	family("./proof/termination", "TestTermination/%s/^loop$$"), "it cost the worker",
}, {
	"a late deadline",
	[]change{{"pool/clock.go", "time.AfterFunc(c.end(), ring)", "time.AfterFunc(c.end()+1500*time.Millisecond, ring)"}},
	family("./proof/termination", "TestTermination/%s/^loop$$"), "after the deadline",
}, {
	"a larger metered limit",
	[]change{{worker, "w.engine.NewIsolate(memory, w)", "w.engine.NewIsolate(memory*3/2, w)"}},
	family("./proof/memory", "TestMemory/%s/a-fifth-over"), "wanted error memory",
}, {
	"a reopened memory path",
	[]change{
		{"internal/sandbox/guest/js/core/language.js", "delete global.SharedArrayBuffer;", ""},
		{"internal/sandbox/guest/js/core/language.js", "delete global.WebAssembly;", ""},
	},
	family("./proof/memory", "TestMemory/%s/^(webassembly|growable)"), `wanted result "ReferenceError"|WORKER_CRASHED`,
}, {
	"a reused isolate",
	[]change{
		{worker, "\t\tw.isolate.Dispose()\n\t\tif err := w.newIsolate(w.memory)", "\t\tif err := error(nil)"},
		{runJS, "limits.payload = payload;", "limits.payload = payload; answered = false; calls.reset(); timers?.reset();"},
	},
	family("./proof/containment", "TestContainment/%s/leave-a-global"), "global differs",
}, {
	"a dropped payload bound",
	[]change{{"pool/settings.go", "\tif s.limits.ComputeTimeout >=", "\ts.limits.Payload = 1 << 29\n\tif s.limits.ComputeTimeout >="}},
	family("./proof/containment", "TestContainment/%s/answer-too-large"), "wanted error payload",
}, {
	"a delay in start-up",
	[]change{{worker, "\tvar setup workerproto.Setup\n", "\tvar setup workerproto.Setup\n\ttime.Sleep(400 * time.Millisecond)\n"}},
	guard, "cold IS OVER",
}, {
	"a delay in each run",
	[]change{{worker, "\tw.setRunning(frame.ID)\n", "\tw.setRunning(frame.ID)\n\ttime.Sleep(25 * time.Millisecond)\n"}},
	guard, "steady IS OVER",
}}

func overlay(t *testing.T, root string, changes []change) string {
	folder, replace := t.TempDir(), map[string]string{}
	for i, c := range changes {
		path := filepath.Join(root, c.file)
		source, changed := replace[path]
		if !changed {
			source = path
		}
		text, err := os.ReadFile(source)
		if err != nil || strings.Count(string(text), c.from) != 1 {
			t.Fatalf("%s must have %q exactly once (%v)", c.file, c.from, err)
		}
		replace[path] = filepath.Join(folder, fmt.Sprint(i))
		if err := os.WriteFile(replace[path], []byte(strings.Replace(string(text), c.from, c.to, 1)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	text, _ := json.Marshal(map[string]any{"Replace": replace})
	path := filepath.Join(folder, "overlay.json")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// The mutants run at night, so this tells a change at once that it has moved the text of one.
func TestEveryMutantStillApplies(t *testing.T) {
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) { overlay(t, testbed.Root(t), m.changes) })
	}
}

func TestMutants(t *testing.T) {
	root := testbed.Root(t)
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			flags, bin := "GOFLAGS="+os.Getenv("GOFLAGS")+" -overlay="+overlay(t, root, m.changes), t.TempDir()
			for _, engine := range testbed.Engines {
				command := exec.Command("make", "-s", "BIN="+bin, m.target[0], fmt.Sprintf(m.target[1], engine))
				command.Dir, command.Env = root, append(os.Environ(), flags)
				if output, err := command.CombinedOutput(); err == nil || !regexp.MustCompile(m.symptom).Match(output) {
					t.Errorf("on %s it did not turn its proof red with %q (%v):\n%s", engine, m.symptom, err, output)
				}
			}
		})
	}
}
