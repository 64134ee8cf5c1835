package auto

import (
	"context"
	"encoding/json"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/store/sqlite"
)

const compute = `for (let i = 0, x = 0; i < 5e7; i++) x += i % 7;`

func newAuto(t *testing.T) *pool.Pool {
	testbed.Need(t, "CODEMODE_V8_WORKER")
	return testbed.New(t, pool.Config{Engine: pool.Auto})
}

// counting has t.next, which returns how often it has been called, and t.pay, which needs approval.
func counting(calls *atomic.Int32) []codemode.Provider {
	next := func(context.Context, []json.RawMessage) (json.RawMessage, error) { return json.Marshal(calls.Add(1)) }
	return []codemode.Provider{{Name: "t", Tools: []codemode.Tool{{Name: "next", Call: next}, {Name: "pay", NeedsApproval: true, Call: next}}}}
}

func want(t *testing.T, result codemode.Result, value string, engine pool.Engine) {
	t.Helper()
	if testbed.WantValue(t, result, value); result.Stats.Engine != string(engine) {
		t.Errorf("it ended on %s", result.Stats.Engine)
	}
}

func TestV8StartsOnlyWhenItIsNeeded(t *testing.T) {
	workers := newAuto(t)
	want(t, testbed.Run(t, workers, "await tools.echo(6) * 7"), "42", pool.QuickJS)
	if started := workers.Stats().Started; started != 1 {
		t.Errorf("%d workers have started", started)
	}
	want(t, testbed.Run(t, workers, `try { return (1234.5).toLocaleString("de-DE") } catch { return "refused" }`), `"1.234,5"`, pool.V8)
}

func TestAMoveRepeatsNoCallOrLogAndKeepsWhatWasDrawn(t *testing.T) {
	var calls atomic.Int32
	result := testbed.Execute(t, newAuto(t), codemode.Request{Providers: counting(&calls), Code: `const drawn = [Math.random(), Date.now(), crypto.randomUUID()];
		console.log("once"); const first = await t.next(drawn); const inFlight = t.next();` + compute + `[first, await inFlight, await t.next()]`})
	if want(t, result, "[1,2,3]", pool.V8); len(result.Logs) != 1 {
		t.Error(result.Logs)
	}
}

func TestARunThatDiffersOnV8GoesBack(t *testing.T) {
	workers := newAuto(t)
	for _, differing := range []string{"await t.next(typeof Math.sumPrecise)", "Math.sumPrecise([]); await t.next()"} {
		var calls atomic.Int32
		code := differing + `; try { new Intl.Segmenter() } catch {} await t.next()`
		want(t, testbed.Execute(t, workers, codemode.Request{Providers: counting(&calls), Code: code}), "2", pool.QuickJS)
	}
}

func TestWithoutAWorkingV8ItIsQuickJS(t *testing.T) {
	testbed.NeedLinux(t)
	for _, path := range []string{filepath.Join(t.TempDir(), "none"), "/bin/false"} {
		t.Setenv("CODEMODE_V8_WORKER", path)
		workers := testbed.New(t, pool.Config{Engine: pool.Auto})
		for range 2 {
			var calls atomic.Int32
			result := testbed.Execute(t, workers, codemode.Request{Providers: counting(&calls), Code: `await t.next(); new Intl.Segmenter()`})
			if testbed.WantError(t, result, codemode.KindThrow, "needs the v8 engine"); calls.Load() != 1 {
				t.Errorf("there were %d calls", calls.Load())
			}
		}
	}
}

func TestAPausedRunAndASessionGoOnWhereTheyWere(t *testing.T) {
	store, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "runs.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	var calls atomic.Int32
	execute := func(request codemode.Request, decisions ...codemode.Decision) codemode.Result {
		executor, err := durable.New(newAuto(t), durable.Config{Store: store})
		if err != nil {
			t.Fatal(err)
		}
		defer executor.Close()
		request.Providers = counting(&calls)
		if decisions == nil {
			return testbed.Execute(t, executor, request)
		}
		result, err := executor.Resume(t.Context(), request, decisions...)
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
	const german = `const text = (0.5).toLocaleString("de");`
	for _, code := range []string{german + "await t.pay(text); await t.pay(1); text", "await t.pay(0);" + german + "await t.pay(text); text"} {
		paused := execute(codemode.Request{Code: code, Plan: true})
		want(t, execute(codemode.Request{RunID: paused.RunID}, paused.Plan.Approve()), `"0,5"`, pool.V8)
	}
	execute(codemode.Request{Code: german, Session: "s"})
	if want(t, execute(codemode.Request{Code: "text", Session: "s"}), `"0,5"`, pool.V8); calls.Load() != 4 {
		t.Errorf("there were %d calls", calls.Load())
	}
}
