package durable_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/runstore"
	"github.com/codemode/codemode/pool"
)

func TestAMendedRunRepeatsNoWrite(t *testing.T) {
	eachPlace(t, func(w *world, executor func() *durable.Executor) {
		const loop = `let sum = 0; for (let id = 0; id < 50; id++) { if (id === %d) null.x; sum += await %s } sum`
		failed := w.execute(executor(), w.request(fmt.Sprintf(loop, 30, `shop.add_credit({id, cents: 5})`)))
		w.wantError(failed, codemode.KindThrow, "")

		request := w.mending(failed.RunID, fmt.Sprintf(loop, -1, `shop["add-credit"]({cents: 5, id})`))
		request.RecordCalls = true
		mended := w.execute(executor(), request)
		w.wantValue(mended, "1275")
		if len(w.sent()) != 50 || mended.Calls[29].Outcome != codemode.OutcomeReused || mended.Calls[30].Outcome != codemode.OutcomeOK || warnings(mended) != "" {
			w.Errorf("%d credits were made, by %+v", len(w.sent()), mended)
		}
	})
}

func TestWhatAMendedRunReuses(t *testing.T) {
	eachEngine(t, func(w *world) {
		e := w.executor(durable.Config{})
		const prelude = `const tell = (call) => call.catch((error) => error.outcome ?? "error");`
		failed := w.execute(e, w.request(prelude+`
			await shop.add_credit("a"); await shop.add_credit("a"); await shop.add_credit("left");
			await shop.get(); await tell(shop.fail()); await tell(shop.lose()); null.x`))
		mended := w.execute(e, w.mending(failed.RunID, prelude+`[
			await shop.add_credit("other"), await shop.add_credit("a"), await shop.add_credit("a"), await shop.add_credit("a"),
			await shop.get(), await tell(shop.fail()), await tell(shop.lose())]`))
		w.wantValue(mended, `[7,1,2,8,9,"error","unknown"]`)
		if warned := warnings(mended); !strings.Contains(warned, `shop["add-credit"]("left")`) || strings.Contains(warned, `"a"`) {
			w.Errorf("the warning is %q", warned)
		}
		if len(w.sent()) != 10 {
			w.Errorf("the shop got %q", w.sent())
		}
	})
}

func TestAWriteThatPanickedIsNotSentAgain(t *testing.T) {
	w := newWorld(t, pool.QuickJS)
	e := w.executor(durable.Config{})
	failed := w.execute(e, w.request(`await shop.crash()`))
	w.wantError(failed, codemode.KindThrow, "after writing")
	w.wantValue(w.execute(e, w.mending(failed.RunID, `await shop.crash().catch((error) => error.outcome)`)), `"unknown"`)
	w.wantSent("crash")
}

func TestAChainOfRetries(t *testing.T) {
	eachPlace(t, func(w *world, executor func() *durable.Executor) {
		e := executor()
		const write = `await new Promise((wake) => setTimeout(wake, 3));
			await shop.add_credit([Date.now(), performance.now(), Math.random(), crypto.randomUUID()]);`
		run := w.execute(e, w.request(write+write+"null.x"))
		for _, code := range []string{write + "null.x", "not a program", write + write + write + "null.x", "null.x"} {
			run = w.execute(e, w.mending(run.RunID, code))
		}
		w.wantValue(w.execute(executor(), w.mending(run.RunID, strings.Repeat(write, 4))), "4")
		if len(w.sent()) != 4 {
			w.Errorf("the shop got %q", w.sent())
		}
	})
}

func TestMendingTheSameRunAgainRepeatsNoWrite(t *testing.T) {
	eachPlace(t, func(w *world, executor func() *durable.Executor) {
		e := executor()
		const one, two, three = "await shop.add_credit(1);", "await shop.add_credit(2);", "await shop.add_credit(3);"
		first := w.execute(e, w.request(one+"null.x"))
		w.wantError(w.execute(e, w.mending(first.RunID, one+two+"null.x")), codemode.KindThrow, "")
		paused := w.execute(e, w.mending(first.RunID, one+two+three+"await shop.refund()"))
		w.wantPending(paused, 3)
		for range 2 {
			w.wantValue(w.execute(executor(), w.mending(first.RunID, one+two+three+"await shop.add_credit(4)")), "4")
		}
		w.wantError(w.resume(e, paused.RunID, approve(3)), codemode.KindAbandoned, "mends it")
		w.wantSent("add-credit[1]", "add-credit[2]", "add-credit[3]", "add-credit[4]")
	})
}

func TestAChainWithARunMissingIsNotMended(t *testing.T) {
	w := newWorld(t, pool.QuickJS)
	store := w.store()
	e := w.executor(durable.Config{Store: store})
	const one, two = "await shop.add_credit(1);", "await shop.add_credit(2);"
	first := w.execute(e, w.request(one+"null.x"))

	// A mend that is refused is no part of the chain.
	refused := w.mending(first.RunID, one)
	refused.Providers = append(refused.Providers, refused.Providers...)
	w.wantFault(codemode.FaultInvalidRequest, "")(e.Execute(w.Context(), refused))
	second := w.execute(e, w.mending(first.RunID, one+two+"null.x"))

	record, err := store.Get(w.Context(), runstore.RunKey("", second.RunID))
	w.must(err)
	w.must(store.Put(w.Context(), runstore.Change{Record: &record, Delete: true}))
	w.wantFault(codemode.FaultUnknownRun, second.RunID)(e.Execute(w.Context(), w.mending(first.RunID, one+two)))
	w.wantSent("add-credit[1]", "add-credit[2]")
}

func TestAMendedRunPausesAndGoesOn(t *testing.T) {
	eachPlace(t, func(w *world, executor func() *durable.Executor) {
		e := executor()
		first := w.execute(e, w.request(`await shop.add_credit(1); await shop.refund(1); await shop.add_credit(1); null.x`))
		w.wantError(w.resume(e, first.RunID, approve(1)), codemode.KindThrow, "")

		second := w.execute(e, w.mending(first.RunID, `[await shop.add_credit(1), await shop.refund(1), await shop.refund(2), await shop.add_credit(1)]`))
		w.wantPending(second, 2)
		w.wantValue(w.resume(executor(), second.RunID, approve(2)), "[1,2,4,3]")
	})
}

func TestAMendedRunKeepsItsClockAcrossAPause(t *testing.T) {
	eachEngine(t, func(w *world) {
		const write = `await new Promise((wake) => setTimeout(wake, 3)); await shop.add_credit([Date.now(), Math.random(), crypto.randomUUID()]);`
		e := w.onDisk()
		failed := w.execute(e, w.request(write+write+"null.x"))
		request := w.mending(failed.RunID, write+"await shop.refund();"+write+"const seen = Date.now()")
		request.Session = "s"
		w.wantValue(w.resume(e, w.execute(e, request).RunID, approve(1)), "")
		w.wantValue(w.execute(w.onDisk(), w.in("s", "typeof seen")), `"number"`)
		if len(w.sent()) != 3 {
			w.Errorf("the shop got %q", w.sent())
		}
	})
}

func TestARunThatIsMendedCannotGoOn(t *testing.T) {
	w := newWorld(t, pool.QuickJS)
	e := w.executor(durable.Config{})
	paused := w.execute(e, w.request(`await shop.refund(1); await shop.add_credit(1)`))
	w.wantValue(w.execute(e, w.mending(paused.RunID, `await shop.add_credit(1)`)), "1")
	w.wantError(w.resume(e, paused.RunID, approve(0)), codemode.KindAbandoned, "mends it")

	interrupted := w.interrupt(e, w.request(`await shop.hang()`), 1)
	w.wantValue(w.execute(e, w.mending(interrupted.RunID, `await shop.hang().catch((error) => error.outcome)`)), `"unknown"`)
	w.wantError(w.resume(e, interrupted.RunID), codemode.KindAbandoned, "")
	w.wantSent("add-credit[1]", "hang")
}

func TestAFetchIsAWriteByItsMethod(t *testing.T) {
	eachEngine(t, func(w *world) {
		e := w.executor(durable.Config{})
		var fetched []string
		outbound := codemode.Outbound{Fetch: func(_ context.Context, request codemode.FetchRequest) (codemode.FetchResponse, error) {
			fetched = append(fetched, request.Method+string(request.Body))
			return codemode.FetchResponse{Status: 201, Body: fmt.Append(nil, len(fetched))}, nil
		}}
		const prelude = `const ask = (method, body) => fetch("https://shop.test/", {method, body}).then((reply) => reply.json());`
		failed := w.execute(e, codemode.Request{Outbound: outbound, Code: prelude + `await ask("GET"); await ask("POST", "a"); await ask("DELETE"); null.x`})
		mended := w.execute(e, codemode.Request{Outbound: outbound, RetryOf: failed.RunID, Code: prelude + `[await ask("GET"), await ask("POST", "b"), await ask("POST", "a")]`})
		w.wantValue(mended, "[4,5,2]")
		if !strings.Contains(warnings(mended), "fetch(DELETE https://shop.test/)") {
			w.Errorf("the warning is %q", warnings(mended))
		}
	})
}
