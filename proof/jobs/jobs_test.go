package jobs

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/toolkit"
)

// A ledger has the writes that acted. refuse, if not nil, may turn one down, and wait blocks until gate is closed.
type ledger struct {
	mu      sync.Mutex
	written []string
	refuse  func() error
	gate    chan struct{}
}

func (l *ledger) providers() []codemode.Provider {
	write := func(_ context.Context, args []json.RawMessage) (json.RawMessage, error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.refuse != nil {
			if err := l.refuse(); err != nil {
				return nil, err
			}
		}
		l.written = append(l.written, string(args[0]))
		return json.RawMessage(`"done"`), nil
	}
	wait := func(ctx context.Context, _ []json.RawMessage) (json.RawMessage, error) {
		select {
		case <-l.gate:
		case <-ctx.Done():
		}
		return nil, ctx.Err()
	}
	return []codemode.Provider{{Name: "t", OrderWrites: true, Tools: []codemode.Tool{
		{Name: "write", Call: write}, {Name: "pay", NeedsApproval: true, Call: write}, {Name: "wait", ReadOnly: true, Call: wait},
	}}}
}

func (l *ledger) want(t *testing.T, written string) {
	t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	if got := strings.Join(l.written, " "); got != written {
		t.Errorf("the ledger has %q, not %q", got, written)
	}
}

type model struct {
	*toolkit.Toolkit
	t   *testing.T
	ctx context.Context
}

func newKit(t *testing.T, executor codemode.Executor, config toolkit.Config) model {
	if executor == nil {
		executor = testbed.New(t, pool.Config{})
	}
	kit, err := toolkit.New(executor, config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(kit.Interrupt)
	return model{kit, t, t.Context()}
}

// until calls a tool, and waits with resume for an output that has all the parts.
func (m model) until(tool string, input map[string]any, parts ...string) toolkit.Output {
	m.t.Helper()
	for began := time.Now(); ; {
		output, err := m.Call(m.ctx, tool, jsonx.Marshal(input))
		if err == nil && !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(output.Text, part) }) {
			return output
		}
		if !output.IsRunning || time.Since(began) > time.Minute {
			m.t.Fatalf("%v, %s, which lacks one of %q", err, output.Text, parts)
		}
		tool, input = "resume", map[string]any{"runId": output.RunID}
	}
}

func (m model) execute(code string, parts ...string) toolkit.Output {
	m.t.Helper()
	return m.until("execute", map[string]any{"code": code}, parts...)
}

const slowJob = `await t.write(1); console.log("half"); await t.wait(); await t.write(2); return "finished"`

func eachStore(t *testing.T, test func(*testing.T, *ledger, model)) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		for _, executor := range []codemode.Executor{testbed.New(t, pool.Config{Engine: engine}), openDurable(t, engine, filepath.Join(t.TempDir(), "runs.db"), durable.Config{})} {
			l := &ledger{gate: make(chan struct{})}
			test(t, l, newKit(t, executor, toolkit.Config{Providers: l.providers(), YieldAfter: 30 * time.Millisecond}))
		}
	})
}

func TestARunOutlastsItsCall(t *testing.T) {
	eachStore(t, func(t *testing.T, l *ledger, m model) {
		running := m.execute(slowJob, `"status":"running"`, `"callsDone":1,"waitingFor":"t.wait","lastLog":"half"`)
		resume := map[string]any{"runId": running.RunID}
		if again := m.execute(slowJob); running.IsError || again.RunID != running.RunID {
			t.Errorf("%s, then %s", running.Text, again.Text)
		}
		m.execute("await t.write(3)", `"kind":"repeat"`, "First call `resume`")
		model{m.Toolkit, t, codemode.WithIdentity(m.ctx, "bob")}.until("resume", resume, "UNKNOWN_RUN")
		gone, leave := context.WithCancel(m.ctx)
		leave()
		_, _ = m.Call(gone, "resume", jsonx.Marshal(resume))

		close(l.gate)
		for range 2 {
			m.until("resume", resume, `"result":"finished"`)
		}
		m.execute("await t.write(4)", `"result":"done"`)
		l.want(t, "1 2 4")
	})
}

func TestACancelledRunReportsItsWritesAndCanOnlyBeMended(t *testing.T) {
	eachStore(t, func(t *testing.T, l *ledger, m model) {
		id := m.execute("await t.wait()", "waitingFor").RunID
		m.until("resume", map[string]any{"runId": id, "cancel": true}, "cancelled")
		id = m.execute(slowJob, `"waitingFor":"t.wait"`).RunID
		m.until("resume", map[string]any{"runId": id, "cancel": true}, "cancelled", `"completedCalls":["t.write(1)`)
		close(l.gate)
		m.until("resume", map[string]any{"runId": id}, "cancelled")
		l.want(t, "1")
		m.until("execute", map[string]any{"code": slowJob, "retryOf": id}, "finished")

		id = m.execute("await t.pay(9)", "paused").RunID
		m.until("resume", map[string]any{"runId": id, "cancel": true}, "cancelled")
		_, _ = m.Resume(m.ctx, id, []toolkit.Decision{{Approve: true}})
		l.want(t, "1 2")
	})
}

func TestADirectToolTakesThePathOfAnyCall(t *testing.T) {
	l := &ledger{}
	m := newKit(t, nil, toolkit.Config{Providers: l.providers(), Direct: []string{"t.write", "pay", "wait"}, Policy: toolkit.Policy{Deny: []string{"wait"}}})
	var offered []string
	for _, tool := range m.Tools(m.ctx) {
		offered = append(offered, tool.Name)
	}
	written := m.until("write", map[string]any{"id": int64(1234567890123456789)})
	if fmt.Sprint(offered) != "[execute search resume write pay]" || written.Text != "done" {
		t.Error(offered, written.Text)
	}
	m.until("wait", nil, "There is no tool")
	paused := m.until("pay", map[string]any{"n": 1}, "paused")
	l.want(t, `{"id":1234567890123456789}`)
	if output, _ := m.Resume(m.ctx, paused.RunID, toolkit.DecideAll(paused.Pending, true)); output.Text != "done" {
		t.Error(output.Text)
	}
}

func refusing(times int, failure *codemode.ToolError) *ledger {
	return &ledger{refuse: func() error {
		if times == 0 {
			return nil
		}
		times--
		return failure
	}}
}

func TestOnlyARefusedCallIsSentAgain(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		workers := testbed.New(t, pool.Config{Engine: engine})
		for _, c := range []struct {
			data, rate, written string
			isUnknown           bool
		}{
			{data: `{"status":429,"retryAfter":0.01}`, written: "1 2 3"},
			{data: `{"status":429}`, rate: "1000/s", written: "1 2 3"},
			{data: `{"status":429}`, written: "2 3"},
			{data: `{"status":429,"retryAfter":3600}`, written: "2 3"},
			{data: `{"status":503,"retryAfter":0.01}`, written: "2 3"},
			{data: `{"status":429,"retryAfter":0.01}`, isUnknown: true, written: "2 3"},
		} {
			l := refusing(1, &codemode.ToolError{Message: "no", Data: json.RawMessage(c.data), Unknown: c.isUnknown})
			providers := l.providers()
			providers[0].RateLimit = c.rate
			result := testbed.Execute(t, workers, codemode.Request{Code: "await Promise.allSettled([1, 2, 3].map((n) => t.write(n)))", Providers: providers})
			if l.want(t, c.written); result.Stats.ToolCalls != 3 {
				t.Error(result.Stats)
			}
		}
	})
}

func TestARateHoldsOverAllRuns(t *testing.T) {
	workers, providers := testbed.New(t, pool.Config{}), new(ledger).providers()
	providers[0].RateLimit = "4/100ms"
	var runs sync.WaitGroup
	began := time.Now()
	for range 4 {
		runs.Go(func() {
			testbed.WantValue(t, testbed.Execute(t, workers, codemode.Request{Code: "for (let i = 0; i < 3; i++) await t.write(i); await t.write(3)", Providers: providers}), `"done"`)
		})
	}
	if runs.Wait(); time.Since(began) < 300*time.Millisecond {
		t.Errorf("16 calls took %v", time.Since(began))
	}
	providers[0].RateLimit = "fast"
	_, err := workers.Execute(t.Context(), codemode.Request{Providers: providers})
	testbed.WantFault(t, err, codemode.FaultInvalidRequest, "5/s")
}

func TestAWriteThatWaitsToBeSentAgainIsSentAfterAnInterruption(t *testing.T) {
	path, l := filepath.Join(t.TempDir(), "runs.db"), &ledger{}
	ctx, interrupt := context.WithCancel(t.Context())
	l.refuse = func() error {
		l.refuse = nil
		time.AfterFunc(50*time.Millisecond, interrupt)
		return &codemode.ToolError{Message: "slow down", Data: json.RawMessage(`{"status":429,"retryAfter":40}`)}
	}
	request := codemode.Request{Code: "await t.write(1)", Providers: l.providers(), RunID: "r"}
	if _, err := openDurable(t, pool.QuickJS, path, durable.Config{}).Execute(ctx, request); err == nil {
		t.Fatal("it was not interrupted")
	}
	testbed.WantValue(t, testbed.Execute(t, openDurable(t, pool.QuickJS, path, durable.Config{}), request), `"done"`)
	l.want(t, "1")
}

func TestAJobMaySleepButNotLoopForEver(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		config := toolkit.Config{Providers: new(ledger).providers(), YieldAfter: time.Minute, Limits: codemode.Limits{ComputeTimeout: 500 * time.Millisecond}}
		m := newKit(t, testbed.New(t, pool.Config{Engine: engine}), config)
		const sleep = "const sleep = (ms) => new Promise((done) => setTimeout(done, ms));"
		m.execute(sleep+"await sleep(600); for (let i = 0; i < 10; i++) { await t.write(i); await sleep(60) } return 1", `"result":1`)
		m.execute(sleep+"for (;;) await sleep(5)", "of computing")
	})
}
