// Package outcomes proves that a run knows whether a write acted. It sends one write through every kind of provider,
// has that fail in every way, and counts the effects at the receiver.
package outcomes

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// A failure is how a receiver treats the first write. It takes any later one.
type failure struct {
	how string
	// acts says that the receiver makes the change before it fails.
	acts bool
	want codemode.Outcome
}

func didNotAct(hows ...string) (failures []failure) {
	for _, how := range hows {
		failures = append(failures, failure{how, false, codemode.OutcomeError})
	}
	return failures
}

func acted(hows ...string) (failures []failure) {
	for _, how := range hows {
		failures = append(failures, failure{how, true, codemode.OutcomeUnknown})
	}
	return failures
}

var succeeded = []failure{{"ok", true, codemode.OutcomeOK}}

// attempt makes the write, and says what the program could tell of its outcome.
const attempt = `const seen = await (async () => %s)().then(() => "answered", (error) => error.outcome ?? "error");`

// seenAs is what attempt should say. A program that asks for the whole response gets it, whatever that says.
func (r *route) seenAs(f failure) string {
	if f.want == codemode.OutcomeOK || r.isResponse != nil && r.isResponse(f.how) {
		return `"answered"`
	}
	return `"` + string(f.want) + `"`
}

func eachFailure(t *testing.T, test func(*world, *route, failure)) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executors := newExecutors(t, engine)
		for _, r := range routes() {
			for _, f := range r.failures {
				t.Run(r.name+"/"+f.how, func(t *testing.T) { test(newWorld(t, executors, &r, f), &r, f) })
			}
		}
	})
}

func TestAMendMakesTheWriteOnce(t *testing.T) {
	eachFailure(t, func(w *world, r *route, f failure) {
		program := fmt.Sprintf(attempt, r.write)
		first := w.execute(codemode.Request{Code: program + `throw new Error(JSON.stringify(seen))`})
		testbed.WantError(w, first, codemode.KindThrow, r.seenAs(f))
		w.wantRecorded(first.RunID, f.want)
		w.wantEffects("before the mend", f.acts)

		w.recover()
		want := `"answered"`
		if f.want == codemode.OutcomeUnknown {
			want = `"unknown"`
		}
		testbed.WantValue(w, w.execute(codemode.Request{Code: program + `return seen`, RetryOf: first.RunID}), want)
		w.wantEffects("after the mend", true)
	})
}

func TestAResumeSendsNothingAgain(t *testing.T) {
	eachFailure(t, func(w *world, r *route, f failure) {
		paused := w.execute(codemode.Request{Code: fmt.Sprintf(attempt, r.write) + `await person.ask(); return seen`})
		testbed.WantError(w, paused, codemode.KindPaused, "person.ask")

		w.recover()
		result := w.resume(paused.RunID, codemode.Decision{Index: paused.Pending[0].Index, Approve: true})
		testbed.WantValue(w, result, r.seenAs(f))
		w.wantRecorded(paused.RunID, f.want)
		w.wantEffects("after the resume", f.acts)
	})
}

// The run is cancelled while its write hangs, before or after the receiver has it.
func TestAnInterruptedWrite(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executors := newExecutors(t, engine)
		for _, r := range routes() {
			for _, f := range r.hangs {
				for _, next := range []string{"resume", "mend"} {
					t.Run(r.name+"/"+f.how+"/"+next, func(t *testing.T) {
						w := newWorld(t, executors, &r, f)
						program := fmt.Sprintf(attempt, r.write) + `return seen`
						id := w.interrupt(program)

						w.recover()
						var result codemode.Result
						if next == "resume" {
							result = w.resume(id)
						} else {
							result = w.execute(codemode.Request{Code: program, RetryOf: id})
						}
						testbed.WantValue(t, result, map[bool]string{true: `"unknown"`, false: `"answered"`}[f.acts])
						w.wantEffects("after the "+next, true)
					})
				}
			}
		}
	})
}

// A stage sees a tool's error and its reply, but cannot change what is known of the effect.
func TestAStageCannotHideAnOutcome(t *testing.T) {
	executors := newExecutors(t, pool.QuickJS)
	for name, change := range map[string]func(json.RawMessage, error) (json.RawMessage, error){
		"swallows": func(json.RawMessage, error) (json.RawMessage, error) { return []byte("null"), nil },
		"rewords":  func(json.RawMessage, error) (json.RawMessage, error) { return nil, &codemode.ToolError{Message: "no"} },
	} {
		for _, r := range []route{goRoute("go", false), goRoute("client", true)} {
			for _, f := range r.failures {
				t.Run(name+"/"+r.name+"/"+f.how, func(t *testing.T) {
					w := newWorld(t, executors, &r, f)
					stage := func(ctx context.Context, call codemode.Call, next codemode.Handler) (json.RawMessage, error) {
						return change(next(ctx, call))
					}
					program := fmt.Sprintf(attempt, r.write)
					first := w.execute(codemode.Request{Code: program + `oops()`, Stages: []codemode.Stage{stage}})
					w.execute(codemode.Request{Code: program, RetryOf: first.RunID})
					w.wantEffects("after the mend", true)
				})
			}
		}
	}
}
