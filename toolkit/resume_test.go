package toolkit_test

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/client"
	"github.com/codemode/codemode/daemon"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/capacity"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/store/sqlite"
	"github.com/codemode/codemode/toolkit"
)

func (m model) resume(runID string, decisions []toolkit.Decision, parts ...string) toolkit.Output {
	m.t.Helper()
	output, err := m.Resume(m.ctx, runID, decisions)
	if err != nil {
		m.t.Fatal(err)
	}
	contains(m.t, output.Text, parts...)
	return output
}

func TestAFailedRunIsMendedWithoutRepeatingItsWrites(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		b := &bank{}
		m := newModel(t, testbed.New(t, pool.Config{Engine: engine}), over(b.provider()))
		failed := m.execute(`const made = await bank.credit({amount: 1}); made.data.id`, `bank.credit({\"amount\":1}) → {\"id\":\"tx_1\"}`, `{ id: string }`)
		contains(t, failed.Text, `"runId":"`+failed.RunID+`"`, `retryOf \"`+failed.RunID+`\"`)
		m.call("execute", arguments{"code": `[(await bank.credit({amount: 1})).id, (await bank.credit({amount: 2})).id]`, "retryOf": failed.RunID},
			`"result":["tx_1","tx_2"]`, "not made again: 1", "!runId")
		m.execute(`await bank.echo(1); throw 1`, "!retryOf")
		m.call("execute", arguments{"code": `await bank.credit({amount: 3})`, "retryOf": "guessed"}, "UNKNOWN_RUN")
		b.wantWritten(t, 1, 2)
	})
}

func TestSessions(t *testing.T) {
	m := newModel(t, nil, toolkit.Config{})
	m.call("execute", arguments{"code": `const a = 1`, "session": "s"})
	m.call("execute", arguments{"code": `a + 1`, "session": "s"}, `"result":2`)
	m.execute(`a`, "`a` is from an earlier program of the session \\\"s\\\"")

	m.options = []toolkit.Option{toolkit.WithSession("conversation")}
	m.call("execute", arguments{"code": `a`, "session": "s"}, "a is not defined", "!note")
	m.execute(`const b = 2; { const c = 3 }`)
	m.execute(`b`, `"result":2`)
	m.execute(`c`, "!note")
	m.call("execute", arguments{"code": `b`, "session": "s"}, "Leave `session` out")
}

func TestAModelCanNeverApprove(t *testing.T) {
	b := &bank{}
	m := newModel(t, nil, over(b.provider()))
	if tools := m.Tools(m.ctx); len(tools) != 3 || tools[2].Name != "resume" {
		t.Fatalf("got %v", tools)
	}
	paused := m.execute(`console.log("before"); await bank.echo({n: 1});
		const made = await Promise.allSettled([1, 2].map((amount) => bank.refund({amount})));
		console.log("after");
		made.map((one) => one.value?.id ?? one.reason.message)`,
		`"kind":"paused"`, `"tool":"refund","args":[{"amount":2}]`, "Only a person can approve")
	if !paused.IsError || len(paused.Pending) != 2 {
		t.Fatalf("got %+v", paused)
	}
	m.call("resume", arguments{"runId": paused.RunID}, `"kind":"paused"`, `"logs":["before"]`)
	m.call("resume", arguments{"runId": paused.RunID, "decisions": toolkit.DecideAll(paused.Pending, true)}, `unknown key "decisions"`)
	stranger := m
	stranger.ctx = codemode.WithIdentity(m.ctx, "another")
	stranger.resume(paused.RunID, toolkit.DecideAll(paused.Pending, true), "UNKNOWN_RUN")
	b.wantWritten(t)

	decisions := []toolkit.Decision{{Index: paused.Pending[0].Index, Reason: "too late"}, {Index: paused.Pending[1].Index, Approve: true}}
	m.resume(paused.RunID, decisions, `was not called: too late","tx_1"]`, `"logs":["before","after"]`, `"bank.echo":"{ n: number }"`)
	m.call("resume", arguments{"runId": paused.RunID}, `"tx_1"]`)
	b.wantWritten(t, 2)
}

func TestAToolCanBeAllowedForTheRestOfARun(t *testing.T) {
	b, asked := &bank{}, 0
	config := over(b.provider())
	config.Policy.Confirm = []string{"credit"}
	config.Approve = func(_ context.Context, pending []codemode.PendingCall) ([]toolkit.Decision, error) {
		asked++
		return []toolkit.Decision{{Index: pending[0].Index, Approve: true, ForRun: pending[0].Tool == "credit"}}, nil
	}
	m := newModel(t, nil, config)
	m.execute(`await Promise.all([1, 2].map((amount) => bank.credit({amount})));
		for (const amount of [3, 4, 5]) await bank.credit({amount});
		await bank.refund({amount: 6}); await bank.refund({amount: 7})`, `"tx_7"`)
	m.execute(`await bank.credit({amount: 8})`, `"tx_8"`)
	if b.wantWritten(t, 1, 2, 3, 4, 5, 6, 7, 8); asked != 4 || len(m.Tools(m.ctx)) != 2 {
		t.Errorf("the person was asked %d times", asked)
	}
}

func TestARunStaysPausedIfNothingIsDecided(t *testing.T) {
	b, gone := &bank{}, errors.New("the terminal is gone")
	config := over(b.provider())
	config.Approve = func(context.Context, []codemode.PendingCall) ([]toolkit.Decision, error) { return nil, gone }
	m := newModel(t, nil, config)
	paused, err := m.Call(m.ctx, "execute", json.RawMessage(`{"code":"await bank.refund({amount: 1})"}`))
	if !errors.Is(err, gone) || len(paused.Pending) != 1 {
		t.Fatalf("got %+v, %v", paused, err)
	}
	m.resume(paused.RunID, toolkit.DecideAll(paused.Pending, true), `"tx_1"`)
}

func TestRunsAndShapesOutliveTheProcess(t *testing.T) {
	b, path := &bank{}, filepath.Join(t.TempDir(), "runs.db")
	inProcess := func(use func(model)) {
		store, err := sqlite.Open(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		defer store.Close()
		executor, err := durable.New(testbed.New(t, pool.Config{}), durable.Config{Store: store})
		if err != nil {
			t.Fatal(err)
		}
		defer executor.Close()
		config := over(b.provider())
		config.HowToApprove = func(runID string) string { return "Open /approve/" + runID + "." }
		use(newModel(t, executor, config))
	}
	var paused toolkit.Output
	inProcess(func(m model) {
		paused = m.execute(`await bank.credit({amount: 1}); for (const amount of [2, 3]) await bank.refund({amount}); "done"`)
		contains(t, paused.Text, "Open /approve/"+paused.RunID)
	})
	inProcess(func(m model) {
		contains(t, m.description(), "observed", "Promise<{ id: string }>")
		m.resume(paused.RunID, []toolkit.Decision{{Index: paused.Pending[0].Index, Approve: true, ForRun: true}}, `"result":"done"`)
	})
	b.wantWritten(t, 1, 2, 3)
}

func TestAQuestionShowsWhatWillBeSent(t *testing.T) {
	padding, _ := json.Marshal(string(make([]byte, 5000)))
	call := codemode.PendingCall{Provider: "p", Tool: "pay", Args: []json.RawMessage{[]byte(`{"note":` + string(padding) + ",\n\"to\":\"a\u202eb\"}")}}
	contains(t, toolkit.Question([]codemode.PendingCall{call}), "Allow p.pay with this input?", `"to": "a\u202eb"`, "only a part is shown")
	contains(t, toolkit.Question([]codemode.PendingCall{{Provider: "p", Tool: "a\nb"}, call}), "Allow these 2 calls?\n1. p[\"a\\nb\"] []\n2. p.pay {", `"to":"a\u202eb"}`)
}

func TestAToolkitOverADaemonsClient(t *testing.T) {
	d, err := daemon.New(daemon.Config{Pool: testbed.Config(t, pool.Config{})})
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	address, err := d.Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	executor, err := client.Dial(t.Context(), client.Config{URL: "ws://" + address.String()})
	if err != nil {
		t.Fatal(err)
	}
	defer executor.Close()

	b := &bank{}
	config := over(b.provider())
	config.Policy = toolkit.Policy{Deny: []string{"wrapped"}, Confirm: []string{"echo"}}
	m := newModel(t, executor, config)
	m.execute(`await bank.wrapped({})`, "is not allowed")
	m.execute(`await codemode.raw("bank.credit", {sum: 1})`, "which is required")
	failed := m.execute(`(await bank.credit({amount: 1})).data.id`, `→ {\"id\":\"tx_1\"}`, "{ id: string }", "retryOf")
	paused := m.call("execute", arguments{"retryOf": failed.RunID, "session": "s", "code": `
		const made = await bank.credit({amount: 1});
		for (const amount of [2, 3]) await bank.refund({amount});`}, `"args":[{"amount":2}]`)
	m.resume(paused.RunID, []toolkit.Decision{{Index: paused.Pending[0].Index, Approve: true, ForRun: true}}, "!error")
	m.call("execute", arguments{"code": `made.id`, "session": "s"}, `"result":"tx_1"`)
	m.execute(`await bank.echo(1)`, `"kind":"paused"`)
	b.wantWritten(t, 1, 2, 3)
}

func TestAToolkitThatIsDroppedGivesItsMemoryBack(t *testing.T) {
	// Go may keep a stopped timer until it is due, and a run's deadline refers to its executor.
	workers := testbed.New(t, pool.Config{Limits: codemode.Limits{Timeout: 5 * time.Second}})
	journals := func() int64 { return workers.Runner().Budget().Held(capacity.Journals) }
	for range 3 {
		newModel(t, workers, over((&bank{}).provider())).execute(`await bank.credit({amount: 1}); oops()`, "runId")
	}
	if journals() == 0 {
		t.Fatal("the failed runs were not counted")
	}
	testbed.Eventually(t, "the memory", func() bool {
		runtime.GC()
		return journals() == 0
	})
}

func TestAMisspeltRestrictionIsAnError(t *testing.T) {
	shop := codemode.Provider{Name: "shop", Tools: []codemode.Tool{{Name: "refund", Call: testbed.Echo.Tools[0].Call}}}
	executor := testbed.New(t, pool.Config{})
	for _, policy := range []toolkit.Policy{{Confirm: []string{"shop.refnud"}}, {Deny: []string{"refund."}}} {
		_, err := toolkit.New(executor, toolkit.Config{Providers: []codemode.Provider{shop}, Policy: policy})
		testbed.WantFault(t, err, codemode.FaultInvalidRequest, "meant for shop.refund")
	}
}
