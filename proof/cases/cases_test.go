// Package cases runs the programs in testdata, whose right outcomes are written beside them, on both engines.
package cases

import (
	"regexp"
	"testing"

	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

func TestCases(t *testing.T) { testbed.RunCases(t, "testdata/*.txt") }

// A program cannot tell that it has moved to a fresh isolate, as each does here whenever it waits.
func TestCasesWithAMoveAtEveryWait(t *testing.T) {
	cases := testbed.ReadCases(t, "testdata/*.txt")
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 2})
		for _, c := range cases {
			if c.IsFor(engine) && mayWait.MatchString(c.Code) {
				t.Run(c.File+"/"+c.Name, func(t *testing.T) {
					c.Check(t, testbed.Execute(t, testbed.Moving{Executor: executor}, c.Request(t)))
				})
			}
		}
		if moves := executor.Stats().Moves; moves < 50 {
			t.Errorf("there were only %d moves", moves)
		}
	})
}

// mayWait leaves out the programs that have no way to wait, for which the test above would be the same.
var mayWait = regexp.MustCompile(`await|tools|__callTool|fetch|set[A-Z]|[tT]imeout|then|async|Message|import|require`)

func TestCasesWithAMoveToV8(t *testing.T) {
	testbed.Need(t, "CODEMODE_V8_WORKER")
	executor, moved := testbed.New(t, pool.Config{Engine: pool.Auto}), 0
	for _, c := range testbed.ReadCases(t, "testdata/*.txt") {
		if c.IsFor(pool.Auto) {
			t.Run(c.File+"/"+c.Name, func(t *testing.T) {
				result, hasMoved := testbed.ExecuteAndMove(t, executor, c.Request(t))
				if c.Check(t, result); hasMoved {
					moved++
				}
			})
		}
	}
	if moved < 200 {
		t.Errorf("only %d have moved", moved)
	}
}
