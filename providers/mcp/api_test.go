package mcp_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/providers/mcp"
)

const shopSpec = `{"openapi": "3.1.0", "paths": {"/orders": {
	"get": {"operationId": "list", "parameters": [{"name": "limit", "in": "query", "schema": {"type": "integer"}}]},
	"post": {"operationId": "search"}, "delete": {"operationId": "clear"}}}}`

func TestAnAPIGetsTokensWithItsClientCredentials(t *testing.T) {
	var issued, valid atomic.Int32
	valid.Store(1)
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		id, secret, _ := r.BasicAuth()
		switch {
		case r.URL.Path == "/token" && id+":"+secret+" "+r.FormValue("scope") == "me:s3cret-value read":
			fmt.Fprintf(w, `{"access_token": "token-%d", "token_type": "bearer"}`, issued.Add(1))
		case r.URL.Path == "/token":
			http.Error(w, "invalid_client "+secret+r.FormValue("client_secret"), http.StatusUnauthorized)
		case r.Header.Get("Authorization") != fmt.Sprint("Bearer token-", valid.Load()):
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer shop.Close()
	executor := testbed.New(t, pool.Config{}) // while it can still find the module, to build a worker
	t.Chdir(t.TempDir())
	entry := func(secret string) string {
		return fmt.Sprintf(`{"spec": "shop.json", "baseUrl": %q, "oauth": {"clientId": "me", "clientSecret": %q, "tokenUrl": "%[1]s/token", "scope": "read"}}`, shop.URL, secret)
	}
	_ = os.WriteFile("shop.json", []byte(shopSpec), 0o600)
	_ = os.WriteFile("mcp.json", []byte(`{"apis": {"shop": `+entry("s3cret-value")+`, "wrong": `+entry("s3cret-wrong")+`}}`), 0o600)
	servers, err := mcp.Open("mcp.json", mcp.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer servers.Close()
	run := func(code string) codemode.Result {
		servers.Wait(t.Context())
		return testbed.Execute(t, executor, codemode.Request{Code: code, Providers: servers.Providers()})
	}
	testbed.WantValue(t, run(`await Promise.all([shop.list(), shop.list(), shop.list()])`), `[null,null,null]`)
	valid.Store(2) // the first token is revoked
	testbed.WantValue(t, run(`[await shop.clear().catch((error) => error.data.status), await shop.clear()]`), `[401,null]`)
	if issued.Load() != 2 {
		t.Errorf("%d tokens were issued", issued.Load())
	}
	shown := testbed.Show(run(`await wrong.clear()`))
	if !strings.Contains(shown, "was not sent") || !strings.Contains(shown, "401") || strings.Contains(shown, "s3cret") {
		t.Error(shown)
	}
}

func TestAPIsInAFile(t *testing.T) {
	var published atomic.Bool
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path != "/spec":
			fmt.Fprintf(w, "%s %s %s", r.Method, r.RequestURI, r.Header.Get("X-User"))
		case published.Load():
			fmt.Fprint(w, shopSpec)
		default:
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer shop.Close()
	folder := t.TempDir()
	save := func(name, text string) string {
		path := filepath.Join(folder, name)
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "URL", shop.URL)), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	save("shop.json", shopSpec)
	path := save("mcp.json", `{"deny": ["clear"], "mcpServers": {"lacking": {"command": "${NOT_SET}"}}, "apis": {
		"my-shop": {"spec": "shop.json", "baseUrl": "URL/v2", "readOnly": true, "readOnlyTools": ["search"], "alow": []},
		"late": {"spec": "URL/spec"}}}`)

	var warnings sync.Map
	servers, err := mcp.Open(path, mcp.Options{
		Watch: true, TrustEdits: true,
		OnWarning: func(message string) { warnings.Store(message, true) },
		Credentials: func(_ context.Context, identity, _ string) (http.Header, error) {
			return http.Header{"x-user": {identity}}, nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer servers.Close()
	executor := testbed.New(t, pool.Config{})
	run := func(code string) codemode.Result {
		t.Helper()
		servers.Settle(t.Context())
		result, err := executor.Execute(codemode.WithIdentity(t.Context(), "u"), codemode.Request{Code: code, Providers: servers.Providers()})
		if err != nil {
			t.Fatal(err)
		}
		return result
	}

	testbed.WantValue(t, run(`[await my_shop.list({limit: 2}), await my_shop.search()]`), `["GET /v2/orders?limit=2 u","POST /v2/orders u"]`)
	for code, message := range map[string]string{
		`my_shop.clear()`:            "deny list",
		`my_shop.list({limit: "x"})`: "must be an integer",
		`lacking.any()`:              "NOT_SET, which is not set",
		`late.list()`:                `API "late" could not be loaded: ` + shop.URL + "/spec: it answered 503",
	} {
		if result := run("await " + code); result.Error == nil || !strings.Contains(result.Error.Message, message) {
			t.Errorf("%s: %s", code, testbed.Show(result))
		}
	}
	published.Store(true)
	testbed.Eventually(t, "the spec to be fetched again", func() bool { return run(`await late.list()`).Error == nil })

	var all []string
	for message := range warnings.Range {
		all = append(all, message.(string))
	}
	if text := strings.Join(all, "\n"); !strings.Contains(text, `"alow"`) || strings.Contains(text, "matches no tool") {
		t.Errorf("the warnings are\n%s", text)
	}

	save("mcp.json", `{"apis": {"my-shop": {"spec": "shop.json", "baseUrl": "URL/v3", "checkArguments": false}}}`)
	testbed.WantValue(t, run(`[typeof late, await my_shop.clear(), await my_shop.list({limit: "x"})]`), `["undefined","DELETE /v3/orders u","GET /v3/orders?limit=x u"]`)
	save("shop.json", strings.Replace(shopSpec, "clear", "removeAll", 1))
	testbed.WantValue(t, run(`await my_shop.removeAll()`), `"DELETE /v3/orders u"`)
}
