package mcp_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/providers/mcp"
)

func TestWritesOfAllRunsTakeTurnsUnlessMarkedReadOnly(t *testing.T) {
	t.Parallel()
	active, peak := 0, 0
	f := &fake{quirk: func(x *exchange) bool {
		if x.Method != "tools/call" {
			return false
		}
		active++
		peak = max(peak, active)
		began := time.Now()
		x.await(func() bool {
			return peak >= 3 || string(x.Params.Arguments) == "{}" && time.Since(began) > 10*time.Millisecond
		})
		active--
		return x.ok(x.value(peak))
	}}
	server := f.start(t)
	r := start(t, mcp.Options{}, server)
	var runs sync.WaitGroup
	for range 3 {
		runs.Go(func() { r.run(`await Promise.all([m.write(), m.write(), m.write()])`, `[1,1,1]`) })
	}
	runs.Wait()

	server.ReadOnlyTools = []string{"wri*"}
	server.Policies = []mcp.Policy{{ReadOnly: true}}
	r.Update([]*mcp.Server{server})
	r.run(`await Promise.all([1, 2, 3].map((meet) => m.write({meet})))`, `[3,3,3]`)
}

func TestALongWaitForAnotherRunsWriteIsLogged(t *testing.T) {
	t.Parallel()
	var released atomic.Bool
	f := &fake{quirk: func(x *exchange) bool {
		x.await(func() bool { return x.Method != "tools/call" || released.Load() })
		return false
	}}
	r := start(t, mcp.Options{}, f.start(t))
	var first sync.WaitGroup
	first.Go(func() { r.run(`await m.write()`, `1`) })
	testbed.Eventually(t, "the first write arrives", func() bool { return f.count("write") == 1 })
	second := r.execute(codemode.Request{Code: `await m.write()`, OnLog: func(codemode.Log) { released.Store(true) }})
	first.Wait()
	logs := strings.Join(testbed.LogTexts(second), "")
	if !strings.Contains(logs, "m.write is queued behind another run's call") {
		t.Errorf("it logged %q", logs)
	}
}

func TestAnUpdateKeepsWhatIsUnchanged(t *testing.T) {
	t.Parallel()
	f := &fake{}
	server := f.start(t)
	r := start(t, mcp.Options{Policy: mcp.Policy{Confirm: []string{"m.write"}}}, server)
	before, changed := r.Providers(), r.Changed()
	if !before[0].Tools[1].NeedsApproval {
		t.Error("the options' policy should hold")
	}
	stale := codemode.Request{Code: `await m.read()`, Providers: before}

	server.Policies = []mcp.Policy{{Deny: []string{"read"}}}
	r.Update([]*mcp.Server{server})
	<-changed
	testbed.WantError(t, testbed.Execute(t, r.executor, stale), codemode.KindThrow, "it is on the deny list")

	server.Policies, server.Headers = nil, map[string]string{"X-Team": "a"}
	r.Update([]*mcp.Server{server})
	r.run(`await m.read()`, `2`) // the second session, not the third

	r.Update(nil)
	testbed.WantError(t, testbed.Execute(t, r.executor, stale), codemode.KindThrow, "no longer in the configuration")
	_ = r.Close()
	if f.count(http.MethodDelete) != 2 {
		t.Errorf("%d of 2 sessions were ended", f.count(http.MethodDelete))
	}
}

func TestEachIdentityHasItsOwnCredentialsAndTools(t *testing.T) {
	t.Parallel()
	f := &fake{stateless: true, quirk: func(x *exchange) bool {
		authorization := x.r.Header.Get("Authorization")
		owner := strings.TrimPrefix(authorization, "Bearer token-of-")
		if x.Method == "tools/list" {
			return x.ok(x.result(toolList("whoami only_"+owner, "")))
		}
		return x.Method == "tools/call" && x.ok(x.value(owner+": "+authorization))
	}}
	credentials := func(_ context.Context, identity, server string) (http.Header, error) {
		if identity == "" || server != "m" {
			return nil, errors.New("nobody is signed in")
		}
		return http.Header{"authorization": {"Bearer token-of-" + identity}}, nil
	}
	r := start(t, mcp.Options{Credentials: credentials}, f.start(t))
	r.run(`await m.whoami()`, "!nobody is signed in")
	for _, identity := range []string{"a", "b"} {
		r.identity = identity
		r.For(identity).Wait(t.Context())
		r.run(`[Object.keys(m), await m.whoami()]`, `[["whoami","only_`+identity+`"],"`+identity+`: Bearer <token>"]`)
	}
	r.run(`await m.only_a()`, "!not found")

	// A run that was given another's list still calls as itself.
	request := codemode.Request{Code: `await m.whoami()`, Providers: r.For("a").Providers()}
	result, err := r.executor.Execute(codemode.WithIdentity(t.Context(), "b"), request)
	if err != nil {
		t.Fatal(err)
	}
	testbed.WantValue(t, result, `"b: Bearer <token>"`)
}
