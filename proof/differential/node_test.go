// Package differential runs the programs in testdata on Node and on both engines, and wants the same of each: the
// same value, or an error of the same name, and the same logs.
//
// A program is the body of an async function that returns plain JSON. `-- message` after it asks for the same error
// message too, and `-- on v8` keeps it from QuickJS. The programs of a file share one Node process.
//
// Each runs a second time with a journal, and with a move forced at every wait. That journal must replay to its answer.
package differential

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

type outcome struct {
	Result *string
	Error  *codemode.Error
	Logs   []string
}

func onNode(t *testing.T, node string, cases []testbed.Case) (outcomes []outcome) {
	var programs []string
	for _, c := range cases {
		programs = append(programs, c.Code)
	}
	input, _ := json.Marshal(programs)
	command := exec.CommandContext(t.Context(), node, "--no-warnings", "node.mjs")
	command.Env, command.Stdin, command.Stderr = []string{"TZ=UTC", "LANG=en_US.UTF-8"}, bytes.NewReader(input), os.Stderr
	output, err := command.Output()
	if err == nil {
		err = json.Unmarshal(output, &outcomes)
	}
	if err != nil || len(outcomes) != len(cases) {
		t.Fatalf("Node gave %d outcomes for %d programs: %v", len(outcomes), len(cases), err)
	}
	return outcomes
}

func TestAgreesWithNode(t *testing.T) {
	node := testbed.Need(t, "CODEMODE_NODE")
	paths, _ := filepath.Glob("testdata/*.txt")
	for _, path := range paths {
		cases := testbed.ReadCases(t, path)
		t.Run(cases[0].File, func(t *testing.T) {
			wanted := onNode(t, node, cases)
			auto := testbed.New(t, pool.Config{Engine: pool.Auto})
			for i, c := range cases {
				if c.IsFor(pool.Auto) {
					t.Run(c.Name+" moved to V8", func(t *testing.T) {
						result, _ := testbed.ExecuteAndMove(t, auto, c.Request(t))
						compare(t, c, wanted[i], result)
					})
				}
			}
			testbed.Each(t, func(t *testing.T, engine pool.Engine) {
				executor := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 1})
				for i, c := range cases {
					if c.IsFor(engine) {
						t.Run(c.Name, func(t *testing.T) { compare(t, c, wanted[i], testbed.Execute(t, executor, c.Request(t))) })
						t.Run(c.Name+" moved and replayed", func(t *testing.T) {
							compare(t, c, wanted[i], testbed.ExecuteAndReplay(t, testbed.Moving{Executor: executor}, c.Request(t)))
						})
					}
				}
			})
		})
	}
}

func compare(t *testing.T, c testbed.Case, want outcome, got codemode.Result) {
	_, sameMessage := c.Want("message")
	switch {
	case want.Error == nil && want.Result == nil && len(want.Logs) == 0:
		t.Fatal("the program shows nothing")
	case want.Error != nil:
		if got.Error == nil || got.Error.Name != want.Error.Name || sameMessage && got.Error.Message != want.Error.Message {
			t.Errorf("Node throws %v\ngot %s", want.Error, testbed.Show(got))
		}
	case want.Result == nil:
		if got.Error != nil || got.Value != nil {
			t.Errorf("Node returns undefined\ngot %s", testbed.Show(got))
		}
	case !testbed.SameJSON(got.Value, []byte(*want.Result)):
		t.Errorf("Node returns %.2000s\ngot %s", *want.Result, testbed.Show(got))
	}
	if logs := testbed.LogTexts(got); !slices.Equal(logs, want.Logs) {
		t.Errorf("Node logs %q\ngot       %q", want.Logs, logs)
	}
}
