package bench

import (
	"errors"
	"strings"
	"testing"

	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

func TestGate(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine})
		if err := NewWorkload(testbed.Echo).Gate(t.Context(), executor); err != nil {
			t.Fatal(err)
		}
		for name, change := range map[string]func(*Workload){
			"another seed":            func(w *Workload) { w.Input = generate(seed + 1) },
			"a program that skips":    func(w *Workload) { w.Program = strings.Replace(w.Program, "stop.abort()", "", 1) },
			"a program that rounds":   func(w *Workload) { w.Program = strings.Replace(w.Program, "total: cents", "total: (cents & ~1)", 1) },
			"a program that is wrong": func(w *Workload) { w.Program = "throw 1" },
		} {
			changed := NewWorkload(testbed.Echo)
			change(changed)
			if _, red := errors.AsType[*Void](changed.Gate(t.Context(), executor)); !red {
				t.Errorf("%s left the gate green", name)
			}
		}
	})
}
