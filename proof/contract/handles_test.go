package contract

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

type held struct {
	t       *testing.T
	e       executor
	id      string
	handles map[string]codemode.Handle
}

func retain(t *testing.T, e executor, limits codemode.Limits, call serve) held {
	t.Helper()
	if call == nil {
		call = testbed.Echo.Tools[0].Call
	}
	request := with(`let n = 0; ({
		add: (by = 1) => (console.log("adding"), n += by), tool: (x) => t.call(x), make: () => () => n, fail() { throw new Error("no") },
		spin() { for (;;); }, fill() { const a = []; for (;;) a.push({ n }) },
	})`, call)
	request.RetainHandles, request.Limits = true, limits
	result := testbed.Execute(t, e, request)
	h := held{t: t, e: e, id: result.Execution}
	if err := result.Decode(&h.handles); err != nil {
		t.Fatal(err)
	}
	return h
}

func (h held) try(ctx context.Context, name string, args ...json.RawMessage) (codemode.Result, error) {
	return h.e.Invoke(ctx, codemode.Invocation{Execution: h.id, Handle: h.handles[name], Args: args})
}

func (h held) invoke(name string, args ...json.RawMessage) codemode.Result {
	h.t.Helper()
	result, err := h.try(h.t.Context(), name, args...)
	if err != nil {
		h.t.Fatalf("%s: %v", name, err)
	}
	return result
}

func (h held) wantEnded() {
	h.t.Helper()
	_, err := h.try(h.t.Context(), "add")
	testbed.WantFault(h.t, err, codemode.FaultUnknownExecution, "")
}

func TestHandles(t *testing.T) {
	each(t, pool.Config{MaxWorkers: 1}, func(t *testing.T, e executor) {
		h, other := retain(t, e, codemode.Limits{}, nil), retain(t, e, codemode.Limits{}, nil)
		if !regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`).MatchString(h.id) || h.id == other.id {
			t.Fatalf("the ids are %q and %q", h.id, other.id)
		}
		testbed.WantValue(t, h.invoke("add", []byte("5")), "5")
		testbed.WantError(t, h.invoke("fail"), codemode.KindThrow, "no")
		added := h.invoke("add")
		if testbed.WantValue(t, added, "6"); added.Execution != h.id || len(added.Logs) != 1 {
			t.Errorf("got %+v", added)
		}
		testbed.WantValue(t, other.invoke("add"), "1")
		testbed.WantValue(t, h.invoke("tool", []byte(`{"a": 1}`)), `{"a":1}`)
		var made codemode.Handle
		if err := h.invoke("make").Decode(&made); err != nil {
			t.Fatal(err)
		}
		h.handles["made"] = made
		testbed.WantValue(t, h.invoke("made"), "6")

		// Arguments are measured as given, not as encoding/json would escape them.
		markup := `"` + strings.Repeat("<", 900) + `"`
		testbed.WantValue(t, retain(t, e, codemode.Limits{Payload: 1000}, nil).invoke("tool", []byte(markup), nil), markup)

		_, err := h.try(t.Context(), "add", []byte("{"))
		testbed.WantFault(t, err, codemode.FaultInvalidRequest, "argument")
		_, err = h.try(t.Context(), "unknown")
		testbed.WantFault(t, err, codemode.FaultInvalidRequest, "no handle 0")

		if err := e.Release(t.Context(), h.id); err != nil {
			t.Fatal(err)
		}
		h.wantEnded()
		testbed.WantFault(t, e.Release(t.Context(), h.id), codemode.FaultUnknownExecution, "")
		testbed.WantValue(t, other.invoke("add"), "2")
		if plain := testbed.Execute(t, e, codemode.Request{Code: "1", RetainHandles: true}); plain.Execution != "" {
			t.Errorf("an answer with no function is retained as %q", plain.Execution)
		}
	})
}

func TestInvocationsHaveTheExecutionsLimits(t *testing.T) {
	each(t, pool.Config{}, func(t *testing.T, e executor) {
		const timeout = 750 * time.Millisecond
		h := retain(t, e, codemode.Limits{Timeout: timeout}, nil)
		time.Sleep(timeout) // each has the time anew
		testbed.WantValue(t, h.invoke("add"), "1")
		testbed.WantError(t, h.invoke("spin"), codemode.KindTimeout, "after 750ms")
		h.wantEnded()

		h = retain(t, e, codemode.Limits{Memory: 16 << 20}, nil)
		testbed.WantError(t, h.invoke("fill"), codemode.KindMemory, "16 MiB")
		h.wantEnded()
	})
}

func TestAnInvocationInProgressCanBeEnded(t *testing.T) {
	each(t, pool.Config{}, func(t *testing.T, e executor) {
		for _, release := range []bool{true, false} {
			call, began, cancelled := blocker()
			h, ended := retain(t, e, codemode.Limits{}, call), make(chan error, 1)
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				_, err := h.try(ctx, "tool")
				ended <- err
			}()
			testbed.Await(t, "the tool", began)
			if release {
				if err := e.Release(t.Context(), h.id); err != nil {
					t.Fatal(err)
				}
				testbed.WantFault(t, testbed.Await(t, "the invocation", ended), codemode.FaultUnknownExecution, "")
			}
			if cancel(); !release && !errors.Is(testbed.Await(t, "the invocation", ended), context.Canceled) {
				t.Error("the invocation was not cancelled")
			}
			testbed.Await(t, "the tool's cancellation", cancelled)
			h.wantEnded()
		}
	})
}

func TestASlowOnLogKeepsNoInvocationGoing(t *testing.T) {
	each(t, pool.Config{}, func(t *testing.T, e executor) {
		call, began, cancelled := blocker()
		request := with(`({ f: () => (console.log(), t.call()) })`, call)
		request.RetainHandles = true
		id := testbed.Execute(t, e, request).Execution
		_, err := e.Invoke(t.Context(), codemode.Invocation{Execution: id, Handle: codemode.Handle{ID: 1}, OnLog: func(log codemode.Log) {
			if log.Level == "log" {
				testbed.Await(t, "the tool", began)
				_ = e.Release(t.Context(), id)
				testbed.Await(t, "the tool's cancellation", cancelled)
			}
		}})
		testbed.WantFault(t, err, codemode.FaultUnknownExecution, "")
	})
}

func TestCloseEndsInvocationsThatWait(t *testing.T) {
	each(t, pool.Config{}, func(t *testing.T, e executor) {
		call, began, _ := blocker()
		h, ended := retain(t, e, codemode.Limits{}, call), make(chan error, 2)
		for range cap(ended) {
			go func() {
				_, err := h.try(t.Context(), "tool")
				ended <- err
			}()
		}
		testbed.Await(t, "the tool", began)
		time.Sleep(50 * time.Millisecond) // for the other to start waiting
		_ = e.Close()
		for range cap(ended) {
			testbed.WantFault(t, testbed.Await(t, "an invocation", ended), codemode.FaultClosed, "")
		}
	})
}

func TestAnExecutionCannotInvokeItself(t *testing.T) {
	each(t, pool.Config{}, func(t *testing.T, e executor) {
		var h held
		h = retain(t, e, codemode.Limits{}, func(ctx context.Context, _ []json.RawMessage) (json.RawMessage, error) {
			_, err := h.try(ctx, "add")
			return nil, err
		})
		testbed.WantError(t, h.invoke("tool"), codemode.KindThrow, "inside its own tool call")
	})
}

func TestIdleExecutionsEnd(t *testing.T) {
	each(t, pool.Config{RetainTimeout: 50 * time.Millisecond}, func(t *testing.T, e executor) {
		h := retain(t, e, codemode.Limits{}, nil)
		time.Sleep(500 * time.Millisecond)
		h.wantEnded()
	})
}

func TestTheCapEndsTheLeastRecentlyUsed(t *testing.T) {
	each(t, pool.Config{MaxRetained: 2}, func(t *testing.T, e executor) {
		first, second := retain(t, e, codemode.Limits{}, nil), retain(t, e, codemode.Limits{}, nil)
		first.invoke("add")
		third := retain(t, e, codemode.Limits{}, nil)
		second.wantEnded()
		testbed.WantValue(t, first.invoke("add"), "2")
		testbed.WantValue(t, third.invoke("add"), "1")
	})
}
