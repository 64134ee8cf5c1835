package durable_test

import (
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/runstore"
	"github.com/codemode/codemode/pool"
)

func TestApproval(t *testing.T) {
	eachPlace(t, func(w *world, executor func() *durable.Executor) {
		paused := w.execute(executor(), w.request(`
			const order = await shop.get();
			console.log("before");
			try { return [order, await shop.refund({order})] } catch { return "caught" } finally { console.log("after") }`))
		w.wantPending(paused, 1)
		if call := paused.Pending[0]; call.Tool != "refund" || string(call.Args[0]) != `{"order":1}` {
			w.Errorf("pending is %+v", call)
		}
		second := executor()
		w.wantPending(w.resume(second, paused.RunID), 1)
		w.wantSent("get")

		done := w.resume(second, paused.RunID, approve(1))
		w.wantValue(done, "[1,2]")
		if len(done.Logs) != 1 || done.Logs[0].Text != "after" || done.RunID != paused.RunID || !w.calls[1].Approved {
			w.Errorf("got %+v, after %+v", done, w.calls)
		}
		w.wantValue(w.resume(executor(), paused.RunID, approve(1)), "[1,2]")
		w.wantSent("get", `refund[{"order":1}]`)
	})
}

func TestDecisions(t *testing.T) {
	eachPlace(t, func(w *world, executor func() *durable.Executor) {
		e := executor()
		w.wantPending(w.execute(e, w.named("r", `
			const tell = (call) => call.catch((error) => [error.outcome, error.message]);
			[...await Promise.all([shop.refund(1), shop.ask(2)].map(tell)), await shop.refund(3)]`)), 0, 1)
		w.wantFault(codemode.FaultInvalidRequest, "no pending call with the index 2")(e.Resume(w.Context(), w.named("r", ""), approve(0), approve(2)))
		w.wantSent()

		denial := codemode.Decision{Index: 0, Reason: "too much"}
		w.wantPending(w.resume(e, "r", denial), 1)
		w.wantFault(codemode.FaultInvalidRequest, "already denied")(e.Resume(w.Context(), w.named("r", ""), approve(0)))
		w.wantPending(w.resume(e, "r", denial, approve(1)), 2)
		w.wantPending(w.resume(e, "r", denial, approve(1)), 2)

		w.must(runstore.Decide(w.Context(), e.Store(), "", "r", "operator", approve(2)))
		w.wantValue(w.resume(executor(), "r"), `[["denied","Approval was denied, so shop.refund was not called: too much"],1,2]`)
		w.wantSent("ask[2]", "refund[3]")
	})
}

func TestAResumedRunHasOnlyTheToolsGrantedNow(t *testing.T) {
	eachEngine(t, func(w *world) {
		e := w.executor(durable.Config{})
		paused := w.execute(e, w.request(`await shop.refund(1).catch(() => "refused")`))
		w.wantFault(codemode.FaultInvalidRequest, `provider "shop"`)(e.Resume(w.Context(), codemode.Request{RunID: paused.RunID}, approve(0)))
		w.wantPending(w.resume(e, paused.RunID), 0)

		result, err := e.Resume(w.Context(), codemode.Request{RunID: paused.RunID, Providers: []codemode.Provider{{Name: "shop"}}}, approve(0))
		w.must(err)
		w.wantValue(result, `"refused"`)
		w.wantSent()
	})
}

func TestARunBelongsToItsIdentity(t *testing.T) {
	w := newWorld(t, pool.QuickJS)
	e := w.onDisk()
	other := codemode.WithIdentity(w.Context(), "other")
	w.wantPending(w.execute(e, w.named("r", `await shop.refund(1)`)), 0)
	w.wantFault(codemode.FaultUnknownRun, "")(e.Resume(other, w.named("r", ""), approve(0)))
	w.wantFault(codemode.FaultUnknownRun, "")(e.Execute(other, w.mending("r", "1")))
	own, err := e.Execute(other, w.named("r", `"mine"`))
	w.must(err)
	w.wantValue(own, `"mine"`)

	result, err := e.Resume(codemode.WithIdentity(w.Context(), "anonymous"), w.named("r", ""), approve(0))
	w.must(err)
	w.wantValue(result, "1")
}

func TestAChosenID(t *testing.T) {
	eachPlace(t, func(w *world, executor func() *durable.Executor) {
		const code = `await shop.add_credit(1); await shop.hang()`
		first, second := executor(), executor()
		ended := w.begin(first, w.named("r", code))
		w.wantFault(codemode.FaultRunInProgress, "")(second.Execute(w.Context(), w.named("r", code)))
		w.wantFault(codemode.FaultRunInProgress, "")(second.Resume(w.Context(), w.named("r", "")))
		w.wantFault(codemode.FaultRunInProgress, "")(second.Execute(w.Context(), w.mending("r", code)))
		close(w.proceed)
		w.wantValue((<-ended).result, "2")

		w.wantValue(w.execute(second, w.named("r", code)), "2")
		w.wantFault(codemode.FaultInvalidRequest, "other code")(second.Execute(w.Context(), w.named("r", code+";")))
		w.wantSent("add-credit[1]", "hang")
	})
}

func TestARefusedRequestLeavesItsIDFree(t *testing.T) {
	w := newWorld(t, pool.QuickJS)
	e := w.onDisk()
	wrong := w.named("r", "1")
	wrong.Limits.Memory = 1
	w.wantFault(codemode.FaultInvalidRequest, "memory")(e.Execute(w.Context(), wrong))
	w.wantPending(w.execute(e, w.named("r", "await shop.refund()")), 0)
	w.wantFault(codemode.FaultInvalidRequest, "memory")(e.Resume(w.Context(), wrong, approve(0)))
	w.wantPending(w.resume(e, "r"), 0)
	w.wantValue(w.resume(e, "r", approve(0)), "1")

	w.wantFault(codemode.FaultInvalidRequest, "control characters")(e.Execute(w.Context(), w.named("a\x00", "1")))
	w.wantFault(codemode.FaultInvalidRequest, "control characters")(e.Execute(w.Context(), w.in("\xff", "1")))
	w.wantFault(codemode.FaultUnknownRun, "")(e.Resume(w.Context(), w.named("a\x00", "")))
}

func TestAnInterruptedRunRepeatsItsReadsAndNoWrite(t *testing.T) {
	eachPlace(t, func(w *world, executor func() *durable.Executor) {
		request := w.named("r", `
			await shop.add_credit(1);
			await Promise.all([shop.hang().catch((error) => error.outcome), shop.hang_read().then(() => "read")])`)
		if result := w.interrupt(executor(), request, 2); result.RunID != "r" {
			w.Errorf("the run is kept as %q", result.RunID)
		}
		close(w.proceed)
		w.wantValue(w.execute(executor(), request), `["unknown","read"]`)
		w.wantSent("add-credit[1]", "hang", "hang-read", "hang-read")
		keys := map[string]bool{}
		for _, call := range w.calls {
			keys[call.Key] = true
		}
		if len(keys) != 3 {
			w.Errorf("three calls had the keys %v", keys)
		}
	})
}

func TestAnApprovedWriteIsNotSentTwice(t *testing.T) {
	w := newWorld(t, pool.QuickJS)
	e := w.onDisk()
	request := w.named("r", `await shop.hang().catch((error) => error.outcome)`)
	for i := range request.Providers[0].Tools {
		request.Providers[0].Tools[i].NeedsApproval = true
	}
	w.wantPending(w.execute(e, request), 0)
	w.must(runstore.Decide(w.Context(), e.Store(), "", "r", "", approve(0)))
	w.interrupt(e, request, 1)
	w.wantValue(w.resume(e, "r", approve(0)), `"unknown"`)
	w.wantSent("hang")
}

func TestHandlesAreRetained(t *testing.T) {
	eachPlace(t, func(w *world, executor func() *durable.Executor) {
		e := executor()
		request := w.request(`const first = await shop.get(); ({next: async () => [first, await shop.add_credit()]})`)
		request.RetainHandles = true
		result := w.execute(e, request)
		invoked, err := e.Invoke(w.Context(), codemode.Invocation{Execution: result.Execution, Handle: codemode.Handle{ID: 1}})
		w.must(err)
		w.wantValue(invoked, "[1,2]")
		w.must(e.Release(w.Context(), result.Execution))
	})
}
