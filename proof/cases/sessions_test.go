package cases

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

func withSessions(t *testing.T, engine pool.Engine) codemode.Executor {
	t.Helper()
	executor, err := durable.New(testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 1}), durable.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = executor.Close() })
	return executor
}

func TestSessions(t *testing.T) {
	cases := testbed.ReadCases(t, "testdata/sessions.turns")
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := withSessions(t, engine)
		for _, c := range cases {
			t.Run(c.Name, func(t *testing.T) {
				var endings []json.RawMessage
				list, _ := c.Want("result")
				programs := strings.Split(c.Code, "// next run\n")
				if err := json.Unmarshal([]byte(list), &endings); err != nil || len(endings) != len(programs) {
					t.Fatalf("the case needs an ending for each of its %d runs: %v", len(programs), err)
				}
				for i, program := range programs {
					request := c.Request(t)
					request.Code, request.Session = program, c.Name
					wantEnding(t, testbed.Execute(t, executor, request), string(endings[i]))
				}
			})
		}
	})
}

func wantEnding(t *testing.T, result codemode.Result, ending string) {
	t.Helper()
	kind, part, _ := strings.Cut(strings.Trim(ending, `"`), ": ")
	switch {
	case kind == "throw" || kind == "syntax":
		testbed.WantError(t, result, codemode.Kind(kind), part)
	case ending != "null":
		testbed.WantValue(t, result, ending)
	case result.Error != nil || result.Value != nil:
		t.Errorf("wanted no value, got %s", testbed.Show(result))
	}
}

func TestASessionGetsTheModulesOfEachRun(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := withSessions(t, engine)
		run := func(code, rate string) codemode.Result {
			modules := map[string]string{"rate.json": rate, "m": `export { default as rate } from "./rate.json"; globalThis.loads = (globalThis.loads ?? 0) + 1`}
			return testbed.Execute(t, executor, codemode.Request{Code: code, Modules: modules, Session: "s"})
		}
		testbed.WantValue(t, run(`import { rate as first } from "m"; first`, "1"), "1")
		testbed.WantValue(t, run(`import { rate } from "m"; [rate, loads]`, "1"), "[1,1]")
		testbed.WantValue(t, run(`import { rate } from "m"; [first, rate, loads]`, "2"), "[1,2,2]")

		failed := run("const { n } = { n: 1 }; function f() {}\n  let m = n.a.b", "2")
		if failed.Error == nil || failed.Error.Line != 2 || failed.Error.Column != 15 {
			t.Errorf("wanted an error at 2:15, got %s", testbed.Show(failed))
		}
	})
}
