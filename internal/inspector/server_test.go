package inspector

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/runstore"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// A fixture is a server whose store has the run "paused", which awaits a decision on call 0.
type fixture struct {
	t        *testing.T
	server   *Server
	executor *durable.Executor
	request  codemode.Request
	seq      int64
}

func newFixture(t *testing.T, stages ...codemode.Stage) *fixture {
	executor, err := durable.New(testbed.New(t, pool.Config{}), durable.Config{})
	if err != nil {
		t.Fatal(err)
	}
	pay := testbed.Echo.Tools[0]
	pay.Name, pay.NeedsApproval = "pay", true
	f := &fixture{t: t, executor: executor, request: codemode.Request{
		RunID: "paused", Code: `await bank.pay({to: "SECRET"})`, Stages: stages,
		Providers: []codemode.Provider{{Name: "bank", Tools: []codemode.Tool{pay}}},
	}}
	testbed.Execute(t, executor, f.request)
	f.seq = f.inspect().Seq

	f.server, err = Listen(Config{Store: executor.Store(), Address: DefaultAddress, User: "someone"})
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := f.server.Serve(t.Context()); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(serving.Wait)
	return f
}

func (f *fixture) inspect() *runstore.RunDetail {
	detail, err := runstore.Inspect(f.t.Context(), f.executor.Store(), "", "paused")
	if err != nil {
		f.t.Fatal(err)
	}
	return detail
}

func (f *fixture) approval() string {
	return fmt.Sprintf(`{"seq":%d,"indexes":[0],"approve":true}`, f.seq)
}

type response struct {
	status int
	header http.Header
	body   string
}

// send gets a path, or with a body posts it. headers are names and values in turn.
func (f *fixture) send(path, body string, headers ...string) response {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, _ := http.NewRequestWithContext(f.t.Context(), method, f.server.origin()+path, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	answered, err := http.DefaultClient.Do(request)
	if err != nil {
		f.t.Error(err)
		return response{}
	}
	defer answered.Body.Close()
	text, _ := io.ReadAll(answered.Body)
	return response{answered.StatusCode, answered.Header, string(text)}
}

func (f *fixture) sendWithToken(path, body string) response {
	return f.send(path, body, "Authorization", "Bearer "+f.server.token)
}

func TestOnlyTheTokenReadsOrApproves(t *testing.T) {
	f := newFixture(t)
	bearer := "Bearer " + f.server.token
	routes := [][2]string{{"/api/runs?", ""}, {"/api/run?run=paused", ""}, {"/api/call?run=paused&position=0", ""}, {"/api/decide?run=paused", f.approval()}}
	for _, c := range []struct {
		name, query string
		headers     []string
		status      int
	}{
		{"no token", "", nil, 401},
		{"an empty token", "", []string{"Authorization", "Bearer "}, 401},
		{"the token's beginning", "", []string{"Authorization", bearer[:len(bearer)-1]}, 401},
		{"the token in the query", "&token=" + f.server.token, nil, 401},
		{"another site", "", []string{"Authorization", bearer, "Origin", "https://example.com"}, 403},
		{"another port", "", []string{"Authorization", bearer, "Origin", "http://127.0.0.1:1"}, 403},
		{"a sandboxed frame", "", []string{"Authorization", bearer, "Origin", "null"}, 403},
		{"a rebound name", "", []string{"Authorization", bearer, "Host", "example.com", "Origin", "http://example.com"}, 403},
	} {
		for _, route := range routes {
			got := f.send(route[0]+c.query, route[1], c.headers...)
			if got.status != c.status || strings.Contains(got.body, "SECRET") || got.header.Get("Access-Control-Allow-Origin") != "" {
				t.Errorf("%s, %s: %+v", c.name, route[0], got)
			}
		}
	}
	if decisions := f.inspect().Journal.Decisions; len(decisions) > 0 {
		t.Fatalf("a refused request decided: %v", decisions)
	}
	for _, route := range routes {
		got := f.send(route[0], route[1], "Authorization", bearer, "Origin", f.server.origin())
		if got.status != http.StatusOK || route[1] == "" && !strings.Contains(got.body, "SECRET") {
			t.Errorf("%s with the token: %+v", route[0], got)
		}
	}
}

func TestThePagesFilesHoldNoSecret(t *testing.T) {
	f := newFixture(t)
	for path, status := range map[string]int{"/": 401, "/?token=wrong": 401, "/?token=" + f.server.token: 200, "/main.js": 200, "/types.d.ts": 404} {
		got := f.send(path, "")
		if got.status != status || strings.Contains(got.body, f.server.token) || strings.Contains(got.body, "SECRET") {
			t.Errorf("%s: status %d, %.100s", path, got.status, got.body)
		}
		policy := got.header.Get("Content-Security-Policy")
		if !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", path, policy)
		}
	}
	if got := f.send("/?token="+f.server.token, "", "Host", "example.com"); got.status != http.StatusForbidden {
		t.Errorf("a rebound name: status %d", got.status)
	}
	if link := f.server.RunURL("a b"); strings.Contains(link, f.server.token) || !strings.HasSuffix(link, "/#run=a+b") {
		t.Errorf("a run's link is %s", link)
	}
}

func TestThePageParsesNoMarkup(t *testing.T) {
	sinks := regexp.MustCompile(`innerHTML|outerHTML|insertAdjacentHTML|document\.write|\beval\(|textContent =|innerText =|https?://`)
	scripts, _ := fs.Glob(pageFiles, "page/*.js")
	if len(scripts) == 0 {
		t.Fatal("there are no scripts")
	}
	for _, name := range scripts {
		text, _ := pageFiles.ReadFile(name)
		if sink := sinks.Find(text); sink != nil {
			t.Errorf("%s has %s: text goes through dom.js, and nothing is loaded from elsewhere", name, sink)
		}
	}
}

func TestAProgramWithFetchCannotReadOrApprove(t *testing.T) {
	f := newFixture(t)
	result := testbed.Execute(t, f.executor, codemode.Request{
		Outbound: codemode.Outbound{Native: true, AllowHosts: []string{f.server.listener.Addr().String()}},
		Code: fmt.Sprintf(`const origin = %q;
			const responses = [await fetch(origin), await fetch(origin + "/api/runs"), await fetch(origin + "/api/decide?run=paused", {method: "POST", body: %q})];
			responses.map((response) => response.status)`, f.server.origin(), f.approval()),
	})
	if string(result.Value) != "[401,401,401]" || len(f.inspect().Journal.Decisions) > 0 {
		t.Errorf("got %s, %v", result.Value, result.Error)
	}
}

func TestOnlyOneOfManyDecisionsCounts(t *testing.T) {
	f := newFixture(t)
	before := time.Now().Add(-time.Second)
	var accepted atomic.Int32
	var deciding sync.WaitGroup
	for i := range 8 {
		deciding.Go(func() {
			got := f.sendWithToken("/api/decide?run=paused", fmt.Sprintf(`{"seq":%d,"indexes":[0],"approve":%t}`, f.seq, i%2 == 0))
			if got.status == http.StatusOK {
				accepted.Add(1)
			} else if !strings.Contains(got.body, "was already") {
				t.Errorf("refused with %+v", got)
			}
		})
	}
	deciding.Wait()
	decisions := f.inspect().Journal.Decisions
	if accepted.Load() != 1 || len(decisions) != 1 || decisions[0].By != "someone" || decisions[0].At.Before(before) {
		t.Errorf("%d were accepted, and the store has %+v", accepted.Load(), decisions)
	}
}

func TestBadRequestsSayWhy(t *testing.T) {
	f := newFixture(t)
	const decide = "/api/decide?run=paused"
	for _, c := range [][3]string{
		{"/api/runs?before=x", "", "before must be a whole number"},
		{"/api/run", "", "there is no run"},
		{"/api/run?run=paused&identity=other", "", "there is no run"},
		{"/api/call?run=paused&position=1", "", "has 1 calls"},
		{"/api/call?run=paused&position=-1", "", "position must be"},
		{decide, "{", "cannot be read"},
		{decide, `{"reason":"` + strings.Repeat("x", maxDecisionBytes) + `"}`, "too large"},
		{decide, fmt.Sprintf(`{"seq":%d,"indexes":[0]}`, f.seq), "needs indexes and approve"},
		{decide, fmt.Sprintf(`{"seq":%d,"indexes":[0,1],"approve":true}`, f.seq), "no pending call with the index 1"},
		{decide, fmt.Sprintf(`{"seq":%d,"indexes":[0],"approve":true}`, f.seq+1), "not the one that was shown"},
	} {
		if got := f.sendWithToken(c[0], c[1]); got.status/100 != 4 || !strings.Contains(got.body, c[2]) {
			t.Errorf("%s %.60s: status %d, %s", c[0], c[1], got.status, got.body)
		}
	}
	if decisions := f.inspect().Journal.Decisions; len(decisions) > 0 {
		t.Errorf("a bad request decided: %v", decisions)
	}
}

func TestWhatIsShownIsWhatIsSent(t *testing.T) {
	const sent = `{"amount":12345678901234567890.10}`
	f := newFixture(t, func(ctx context.Context, call codemode.Call, next codemode.Handler) (json.RawMessage, error) {
		call.Args = []json.RawMessage{json.RawMessage(sent)}
		return next(ctx, call)
	})
	show := func(version string) (view *runView) {
		if err := json.Unmarshal([]byte(f.sendWithToken("/api/run?run=paused&version="+version, "").body), &view); err != nil {
			t.Fatal(err)
		}
		return view
	}
	pending := show("")
	if shown := strings.Join(strings.Fields(pending.Approvals[0].Args[0]), ""); shown != sent || pending.Calls[0].Outcome != journal.OutcomePending {
		t.Errorf("the page got %s, %+v", shown, pending.Calls)
	}
	if show(pending.Version) != nil {
		t.Error("a run that has not changed was sent again")
	}
	f.sendWithToken("/api/decide?run=paused", f.approval())
	if approved := show(pending.Version); approved == nil || approved.Calls[0].Outcome != journal.OutcomeApproved {
		t.Errorf("after the approval, the page got %+v", approved)
	}

	// The stage is gone, and the program's own arguments are others.
	f.request.Stages = nil
	if _, err := f.executor.Resume(t.Context(), f.request); err != nil {
		t.Fatal(err)
	}
	call := NewRun(f.inspect()).Calls[0]
	if call.Arguments(100) != sent || string(call.Reply.Bytes) != sent {
		t.Errorf("the record has %s, and the tool got %s", call.Args.Bytes, call.Reply.Bytes)
	}
}
