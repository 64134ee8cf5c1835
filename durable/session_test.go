package durable_test

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/runstore"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

func TestASessionKeepsItsNames(t *testing.T) {
	eachPlace(t, func(w *world, executor func() *durable.Executor) {
		e := executor()
		first := w.execute(e, w.in("s", `const rate = await shop.add_credit(); const stamp = [Date.now(), Math.random()]; function total(n) { return n * rate } stamp`))
		w.wantValue(w.execute(e, w.in("s", `const rate = 10; total(2)`)), "20")
		w.wantError(w.execute(e, w.in("s", `let kept = 1; null.x`)), codemode.KindThrow, "")
		w.wantError(w.execute(e, w.in("s", `not a program`)), codemode.KindSyntax, "")

		endless := w.in("s", `kept = 2; for (;;);`)
		endless.Limits.Timeout = 100 * time.Millisecond
		w.wantError(w.execute(e, endless), codemode.KindTimeout, "")
		greedy := w.in("s", `kept = 3; for (const all = []; ; ) all.push(new Array(1e5).fill(1))`)
		w.wantError(w.execute(e, greedy), codemode.KindMemory, "")

		e = executor()
		w.wantValue(w.execute(e, w.in("s", `[total(3), kept]`)), "[30,1]")
		w.wantValue(w.execute(e, w.in("s", `stamp`)), string(first.Value))
		w.wantSent("add-credit")
		if first.Execution != "" {
			w.Error("the result names the session's isolate")
		}

		const ask = `typeof rate`
		w.wantValue(w.execute(e, w.request(ask)), `"undefined"`)
		w.wantValue(w.execute(e, w.in("other", ask)), `"undefined"`)
		foreign, err := e.Execute(codemode.WithIdentity(w.Context(), "other"), w.in("s", ask))
		w.must(err)
		w.wantValue(foreign, `"undefined"`)
		w.must(e.CloseSession(w.Context(), "s"))
		w.must(e.CloseSession(w.Context(), "s"))
		w.wantValue(w.execute(e, w.in("s", ask)), `"undefined"`)
	})
}

func TestASessionSaysIfASuccessIsNotKept(t *testing.T) {
	eachEngine(t, func(w *world) {
		e := w.executor(durable.Config{})
		request := w.in("s", `const n = 1; shop.get().then(() => { for (;;); }); n`)
		request.Limits.Drain = 100 * time.Millisecond
		result := w.execute(e, request)
		w.wantValue(result, "1")
		isKept := string(w.execute(e, w.in("s", "typeof n")).Value) == `"number"` // if the call took longer than the drain
		if strings.Contains(warnings(result), "session is back") == isKept {
			w.Errorf("kept: %v, with the warnings %q", isKept, warnings(result))
		}
	})
}

func TestEachRunOfASessionHasItsOwnTools(t *testing.T) {
	eachEngine(t, func(w *world) {
		e := w.executor(durable.Config{})
		w.execute(e, w.in("s", `const saved = shop.add_credit`))
		w.wantValue(w.execute(e, codemode.Request{Session: "s", Code: `await saved().catch(() => "refused")`}), `"refused"`)
		w.wantValue(w.execute(e, w.in("s", `await saved()`)), "1")
	})
}

func TestRunsOfASessionTakeTurnsAcrossExecutors(t *testing.T) {
	eachEngine(t, func(w *world) {
		executors := []*durable.Executor{w.onDisk(), w.onDisk()}
		var group sync.WaitGroup
		for i := range 8 {
			group.Go(func() {
				result, err := executors[i%2].Execute(w.Context(), w.in("s", `{ const n = globalThis.count ?? 0; await shop.get(); globalThis.count = n + 1 }`))
				if err != nil || result.Error != nil {
					w.Error(err, result.Error)
				}
			})
		}
		group.Wait()
		for _, e := range executors {
			w.wantValue(w.execute(e, w.in("s", "count")), "8")
		}
		w.must(executors[0].CloseSession(w.Context(), "s"))
		w.wantValue(w.execute(executors[1], w.in("s", "typeof count")), `"undefined"`)
	})
}

func TestASessionWaitsForItsPausedRun(t *testing.T) {
	eachPlace(t, func(w *world, executor func() *durable.Executor) {
		e := executor()
		w.execute(e, w.in("s", `let n = 1`))
		paused := w.execute(e, w.in("s", `n += 10; n += await shop.refund(n)`))
		w.wantPending(paused, 0)
		w.wantFault(codemode.FaultRunInProgress, paused.RunID)(e.Execute(w.Context(), w.in("s", "n")))
		w.wantValue(w.resume(executor(), paused.RunID, approve(0)), "12")
		w.wantValue(w.execute(e, w.in("s", "n")), "12")

		paused = w.execute(e, w.in("s", `await shop.refund(n)`))
		w.must(e.CloseSession(w.Context(), "s"))
		w.wantError(w.resume(e, paused.RunID, approve(0)), codemode.KindAbandoned, "closed")
		w.wantSent("refund[11]")
	})
}

func TestASessionGoesOnFromBeforeAnInterruptedRun(t *testing.T) {
	eachEngine(t, func(w *world) {
		e := w.onDisk()
		w.execute(e, w.in("s", `let n = 1`))
		interrupted := w.interrupt(e, w.in("s", `n++; await shop.hang_read(); n`), 1)
		w.wantValue(w.execute(e, w.in("s", "n")), "1")
		w.wantError(w.resume(e, interrupted.RunID), codemode.KindAbandoned, "session went on")

		interrupted = w.interrupt(e, w.in("s", `n++; await shop.hang_read(); n`), 1)
		close(w.proceed)
		w.wantValue(w.resume(e, interrupted.RunID), "2")
		w.wantValue(w.execute(e, w.in("s", "n")), "2")
	})
}

func TestAnExpiredSessionSaysSo(t *testing.T) {
	w := newWorld(t, pool.QuickJS)
	e := w.executor(durable.Config{MaxAge: 50 * time.Millisecond})
	paused := w.execute(e, w.request(`await shop.refund()`))
	first := w.execute(e, w.in("s", `let n = 1`))
	testbed.Eventually(t, "the session's run to expire", func() bool {
		_, err := e.Resume(w.Context(), w.named(first.RunID, ""))
		return fault.Is(err, codemode.FaultUnknownRun)
	})
	for range 2 {
		w.wantFault(codemode.FaultSessionExpired, `"s" has expired`)(e.Execute(w.Context(), w.in("s", "1")))
	}
	w.must(e.CloseSession(w.Context(), "s"))
	w.wantValue(w.execute(e, w.in("s", "typeof n")), `"undefined"`)
	w.wantValue(w.resume(e, paused.RunID, approve(0)), "1")
}

func TestWhatASessionRefuses(t *testing.T) {
	w := newWorld(t, pool.QuickJS)
	e := w.executor(durable.Config{})
	request := w.in("s", "() => 1")
	request.RetainHandles = true
	w.wantFault(codemode.FaultInvalidRequest, "handles")(e.Execute(w.Context(), request))

	request = w.in("s", "await shop.get()")
	request.Dispatch = func(ctx context.Context, _ codemode.Call) (json.RawMessage, error) {
		_, err := e.Execute(ctx, w.in("s", "1"))
		return nil, err
	}
	w.wantError(w.execute(e, request), codemode.KindThrow, "inside its own tool call")
}

// countingStore counts what is read of journals.
type countingStore struct {
	runstore.Store
	reads int
}

func (s *countingStore) Chunks(ctx context.Context, seq int64) ([][]byte, error) {
	s.reads++
	return s.Store.Chunks(ctx, seq)
}

func TestAWarmSessionReadsNoJournal(t *testing.T) {
	eachEngine(t, func(w *world) {
		store := &countingStore{Store: w.store()}
		e := w.executor(durable.Config{Store: store})
		for range 5 {
			w.execute(e, w.in("s", `globalThis.n = (globalThis.n ?? 0) + 1`))
		}
		w.wantValue(w.execute(e, w.in("s", "n")), "5")
		if store.reads != 0 {
			w.Errorf("it read %d journals", store.reads)
		}
	})
}
