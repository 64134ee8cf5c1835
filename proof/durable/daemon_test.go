//go:build linux

package durable

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/client"
	"github.com/codemode/codemode/daemon"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// listen serves a daemon in this process, at which a caller's token is its identity.
func listen(t *testing.T, engine pool.Engine, config daemon.Config) string {
	t.Helper()
	config.Pool = testbed.Config(t, pool.Config{Engine: engine})
	config.OnConnection = func(r *http.Request) (string, error) {
		return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), nil
	}
	d, err := daemon.New(config)
	must(t, err)
	t.Cleanup(func() { _ = d.Close() })
	address, err := d.Listen("127.0.0.1:0")
	must(t, err)
	return address.String()
}

func dial(t *testing.T, address, identity string) *client.Client {
	return (&server{t: t, address: address}).dial(identity)
}

// shop has the writes credit and refund, which reply with how many writes there have been.
func shop(writes *atomic.Int32) []codemode.Provider {
	write := func(context.Context, json.RawMessage) (any, error) { return writes.Add(1), nil }
	return []codemode.Provider{{Name: "shop", Tools: []codemode.Tool{tool("credit", false, write), needingApproval(tool("refund", false, write))}}}
}

func TestTheClientIsAResumer(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		address := listen(t, engine, daemon.Config{})
		first, second, stranger := dial(t, address, "app"), dial(t, address, "app"), dial(t, address, "other")
		var writes atomic.Int32
		request := codemode.Request{Providers: shop(&writes), Session: "s", Code: `let ids = [await shop.credit(), await shop.refund(5)]; console.log(ids); null.x`}
		paused := testbed.Execute(t, first, request)
		if len(paused.Pending) != 1 || string(paused.Pending[0].Args[0]) != "5" || paused.Error.Kind != codemode.KindPaused {
			t.Fatalf("got %+v", paused)
		}

		request.RunID = paused.RunID
		approval := codemode.Decision{Index: 1, Approve: true}
		if _, err := stranger.Resume(t.Context(), request, approval); !fault.Is(err, codemode.FaultUnknownRun) {
			t.Errorf("another identity got %v", err)
		}
		must(t, stranger.CloseSession(t.Context(), "s"))
		for range 2 {
			failed, err := second.Resume(t.Context(), request, approval)
			if err != nil || failed.Error.Kind != codemode.KindThrow || len(failed.Logs) != 1 {
				t.Fatalf("got %+v, %v", failed, err)
			}
		}

		mended := codemode.Request{Providers: shop(&writes), Session: "s", RetryOf: paused.RunID, Code: `[ids, await shop.refund(5), await shop.credit()]`}
		wantValue(t, testbed.Execute(t, first, mended), "[[1,2],2,1]")
		must(t, second.CloseSession(t.Context(), "s"))
		wantValue(t, testbed.Execute(t, first, codemode.Request{Session: "s", Code: "typeof ids"}), `"undefined"`)
	})
}

func TestAWriteThatItsCallerCancelsIsOfUnknownOutcome(t *testing.T) {
	caller := dial(t, listen(t, pool.QuickJS, daemon.Config{}), "app")
	for range 10 { // the tool's error and the cancellation race
		ctx, cancel := context.WithCancel(t.Context())
		request := codemode.Request{Code: `await shop.pay().catch((error) => error.outcome)`}
		request.Providers = []codemode.Provider{{Name: "shop", Tools: []codemode.Tool{tool("pay", false, func(ctx context.Context, _ json.RawMessage) (any, error) {
			cancel()
			<-ctx.Done()
			return nil, ctx.Err()
		})}}}
		request.RunID = rand.Text()
		if _, err := caller.Execute(ctx, request); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
		var result codemode.Result
		testbed.Eventually(t, "the daemon to let go of the run", func() bool {
			var err error
			result, err = caller.Resume(t.Context(), request)
			return err == nil
		})
		wantValue(t, result, `"unknown"`)
	}
}

func TestOverPOST(t *testing.T) {
	var writes atomic.Int32
	grant := func(_ context.Context, request *codemode.Request) {
		request.Providers = append(request.Providers, shop(&writes)...)
	}
	address := listen(t, pool.QuickJS, daemon.Config{Grant: grant})
	for _, step := range []struct {
		path, body string
		status     int
		want       string
	}{
		{"execute", `{"code": "let id = await shop.refund(5)", "runId": "r", "session": "s"}`, 200, `"pending":[{"index":0,"provider":"shop","tool":"refund","args":[5]}]`},
		{"execute", `{"code": "1", "runId": "r"}`, 400, "other code"},
		{"execute", `{"code": "1", "session": "s"}`, 409, "RUN_IN_PROGRESS"},
		{"execute", `{"code": "1", "retryOf": "none"}`, 404, "UNKNOWN_RUN"},
		{"execute", `{"code": "1", "decisions": []}`, 400, "decisions"},
		{"resume", `{}`, 400, "runId"},
		{"resume", `{"runId": "none"}`, 404, "UNKNOWN_RUN"},
		{"resume", `{"runId": "r", "code": "1"}`, 400, "retryOf"},
		{"resume", `{"runId": "r", "decisions": [{"approve": true}]}`, 400, "needs"},
		{"resume", `{"runId": "r", "decisions": [{"index": 0}]}`, 400, "needs"},
		{"resume", `{"runId": "r", "decisions": [{"index": 0, "approve": true, "args": 9}]}`, 400, "args"},
		{"resume", `{"runId": "r", "limits": {"timeoutMs": 1e9}, "decisions": [{"index": 0, "approve": false}]}`, 400, "timeout"},
		{"resume", `{"runId": "r", "decisions": [{"index": 0, "approve": true}]}`, 200, `"runId":"r"`},
		{"execute", `{"code": "id", "session": "s"}`, 200, `"result":1`},
		{"closeSession", `{}`, 400, "name"},
		{"closeSession", `{"session": "s"}`, 200, "{}"},
		{"execute", `{"code": "typeof id", "session": "s"}`, 200, `"result":"undefined"`},
	} {
		request, err := http.NewRequest(http.MethodPost, "http://"+address+"/v1/"+step.path, strings.NewReader(step.body))
		must(t, err)
		request.Header.Set("Authorization", "Bearer app")
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		body, _ := io.ReadAll(response.Body)
		must(t, response.Body.Close())
		if response.StatusCode != step.status || !strings.Contains(string(body), step.want) {
			t.Errorf("%s %s: got %d %s", step.path, step.body, response.StatusCode, body)
		}
	}
}

func TestALockedStoreSendsNoWrite(t *testing.T) {
	testbed.Need(t, "CODEMODE_COMMAND") // it waits for SQLite to give up, twice
	t.Parallel()
	path := newPath(t)
	caller := dial(t, listen(t, pool.QuickJS, daemon.Config{Durable: durable.Config{Store: openSQLite(t, path)}}), "app")
	other, err := sql.Open("sqlite", path)
	must(t, err)
	defer other.Close()
	other.SetMaxOpenConns(1)
	_, err = other.Exec("BEGIN IMMEDIATE")
	must(t, err)

	var writes atomic.Int32
	request := codemode.Request{Providers: shop(&writes), Code: `await shop.credit()`}
	_, err = caller.Execute(t.Context(), request)
	fault, _ := errors.AsType[*codemode.Fault](err)
	if fault == nil || fault.Code != codemode.FaultStoreUnavailable || !fault.Retryable || fault.CallsDispatched != 0 || !strings.Contains(fault.Message, "locked") {
		t.Errorf("got %v", err)
	}
	_, err = other.Exec("ROLLBACK")
	must(t, err)
	wantValue(t, testbed.Execute(t, caller, request), "1")
}
