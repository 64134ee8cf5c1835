package outcomes

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/toolkit"
)

// An MCP server gets one write at a time, over all runs.
func TestAWriteThatWaitedBehindAnotherRunWasNotSent(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		w := newWorld(t, newExecutors(t, engine), &route{connect: connectStdio}, acted("hang")[0])
		first, cancel := context.WithCancel(t.Context())
		go func() { _, _ = w.executor.Execute(first, w.request(codemode.Request{Code: writeTool})) }()
		testbed.Await(t, "the first write", w.hanging)

		failed := w.execute(codemode.Request{Code: writeTool + "; await new Promise((wake) => setTimeout(wake, 50)); oops()"})
		cancel()
		w.recover()
		w.wantEffects("before the mend", true)

		mended := w.execute(codemode.Request{Code: fmt.Sprintf(attempt, writeTool) + "return seen", RetryOf: failed.RunID})
		if testbed.WantValue(t, mended, `"answered"`); w.effects.Load() != 2 {
			t.Errorf("two writes had %d effects", w.effects.Load())
		}
	})
}

func TestTheModelIsToldOfAFetchOfUnknownOutcome(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		w := newWorld(t, newExecutors(t, engine), &route{connect: func(w *world) { connectFetch(w, "http1") }}, acted("drop")[0])
		kit := must(toolkit.New(testbed.New(t, pool.Config{Engine: engine}), toolkit.Config{Outbound: w.granted.Outbound}))
		code := fmt.Sprintf(`await fetch(%s, { method: "POST" })`, w.granted.Inputs["url"])
		output := must(kit.Call(t.Context(), "execute", fmt.Appendf(nil, `{"code": %q}`, code)))
		if _, listed, _ := strings.Cut(output.Text, "callsOfUnknownOutcome"); !strings.Contains(listed, "POST") || output.RunID == "" {
			t.Errorf("got %s", output.Text)
		}
	})
}
