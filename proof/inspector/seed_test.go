package inspector

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/runstore"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/store/postgres"
	"github.com/codemode/codemode/store/sqlite"
)

// patient keeps a busy machine from ending a run.
var patient = codemode.Limits{Timeout: 5 * time.Minute, ComputeTimeout: 5 * time.Minute}

// open opens a store by the value of --store.
func open(tb testing.TB, name string) runstore.Store {
	tb.Helper()
	opener := sqlite.Open
	if strings.HasPrefix(name, "postgres") {
		opener = postgres.Open
	}
	store, err := opener(tb.Context(), name)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = store.Close() })
	return store.(runstore.Store)
}

func newExecutor(tb testing.TB, store runstore.Store) *durable.Executor {
	tb.Helper()
	executor, err := durable.New(testbed.New(tb, pool.Config{}), durable.Config{Store: store})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = executor.Close() })
	return executor
}

func echo(_ context.Context, args []json.RawMessage) (json.RawMessage, error) { return args[0], nil }

// markup is a text that names its field, and would change the page if it were parsed or its last character obeyed.
func markup(field string) string {
	return `"'></pre><img src=x onerror=alert(1)><script>alert(1)</script><b id=` + field + ">\u202e"
}

// seedHostile records runs that have markup in every field.
func seedHostile(t *testing.T, store runstore.Store) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, markup("response"))
	}))
	defer site.Close()
	fail := func(context.Context, []json.RawMessage) (json.RawMessage, error) {
		return nil, &codemode.ToolError{Message: markup("toolError"), Data: jsonx.Marshal(markup("errorData"))}
	}
	reply := func(context.Context, []json.RawMessage) (json.RawMessage, error) {
		return jsonx.Marshal(markup("reply")), nil
	}
	request := codemode.Request{
		Providers: []codemode.Provider{{Name: "t", Tools: []codemode.Tool{
			{Name: markup("tool"), Call: reply}, {Name: "fail", Call: fail}, {Name: markup("pendingTool"), Call: echo, NeedsApproval: true},
		}}},
		Outbound: codemode.Outbound{Native: true, AllowHosts: []string{site.Listener.Addr().String()}},
		Modules:  map[string]string{"m<b>": "// " + markup("module")},
		Inputs:   map[string]json.RawMessage{"given": jsonx.Marshal(markup("input"))},
		Limits:   patient,
	}
	executor := newExecutor(t, store)
	ctx := codemode.WithIdentity(t.Context(), markup("identity"))
	run := func(id, code string, wanted codemode.Kind) codemode.Result {
		t.Helper()
		request.RunID = id
		request.Code = "// " + markup("code") + "\nvar markup = (field) => " + jsonx.Format(markup("@")) + ".replace('@', field);\n" + code
		result, err := executor.Execute(ctx, request)
		var kind codemode.Kind
		if result.Error != nil {
			kind = result.Error.Kind
		}
		if err != nil || kind != wanted {
			t.Fatalf("%s: %v, %v", id, result.Error, err)
		}
		return result
	}

	run(markup("failedRun"), `
		await t[markup("tool")]({[markup("key")]: markup("argument")});
		await t.fail().catch(() => {});
		await __callTool(markup("provider"), "x", {}).catch(() => {});
		await fetch("`+site.URL+`/?" + markup("url"), {method: "POST", body: markup("request")});
		console.error(markup("log") + "\x1b[2J\0");
		throw Object.assign(new Error(markup("message")), {name: markup("name")});`, codemode.KindThrow)

	request.RetryOf = markup("failedRun")
	run(markup("mendedRun"), `markup("result")`, "")

	request.RetryOf, request.Session = "", markup("session")
	paused := run(markup("pausedRun"), `
		const ask = t[markup("pendingTool")];
		await Promise.all([ask("decided"), ask({to: "a\u200bb\u00a0\u3164\u{e0041}\u2066", note: markup("pending"), tail: "x".repeat(300000) + "THE END"})]);`,
		codemode.KindPaused)
	denial := codemode.Decision{Index: paused.Pending[0].Index, Reason: markup("reason")}
	if err := runstore.Decide(ctx, store, markup("identity"), paused.RunID, markup("by"), denial); err != nil {
		t.Fatal(err)
	}
}

// seedLarge records the run "large", which makes so many calls, of which the last but one fails.
func seedLarge(tb testing.TB, store runstore.Store, calls int) {
	tb.Helper()
	result := testbed.Execute(tb, newExecutor(tb, store), codemode.Request{
		RunID: "large", Limits: patient,
		Providers: []codemode.Provider{{Name: "t", Tools: []codemode.Tool{{Name: "read", ReadOnly: true, Call: echo}}}},
		Code: fmt.Sprintf(`const calls = Array.from({length: %d}, (_, n) => t.read({n}));
			await Promise.all(calls);
			await t.absent().catch(() => {});
			await t.read({n: "last"});`, calls-2),
	})
	if result.Error != nil {
		tb.Fatal(result.Error)
	}
}

// seedMany stores so many runs directly, which is far quicker than running them. Of the oldest 1,000, every tenth has
// failed, every tenth is of a session and called a rare tool, and three are paused. So a list that scans the newer runs
// to find those gets slower with their number.
func seedMany(tb testing.TB, store runstore.Store, count int) {
	tb.Helper()
	const batch = 500
	var changes []runstore.Change
	for i := range count {
		isOld := i < 1000
		run := &runstore.Run{}
		run.Key = runstore.RunKey("", fmt.Sprint("many-", i))
		run.Summary = runstore.Summary{Title: "await shop.list()", Calls: 1}
		result := codemode.Result{Value: json.RawMessage("1")}
		switch {
		case i < 3:
			result = codemode.Result{Error: &codemode.Error{Kind: codemode.KindPaused}, Pending: []codemode.PendingCall{{Provider: "shop", Tool: "refund"}}}
		case isOld && i%10 == 5:
			result = codemode.Result{Error: &codemode.Error{Kind: codemode.KindTimeout, Name: "Error", Message: "late"}}
		}
		change := run.End(result)
		change.Tags = append(change.Tags, runstore.ToolTag("shop.list"))
		if isOld && i%10 == 7 {
			run.Summary.Session = "old"
			change.Tags = append(change.Tags, runstore.SessionTag("old"), runstore.ToolTag("shop.rare"))
		}
		changes = append(changes, change)
		if len(changes) < batch && i < count-1 {
			continue
		}
		if err := store.Put(tb.Context(), changes...); err != nil {
			tb.Fatal(err)
		}
		changes = nil
	}
}
