package mcpoauth_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	mcpoauth "github.com/codemode/codemode/internal/mcp/oauth"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/providers/mcp"
)

// A site is an MCP server and its issuer in one. Each refresh token is good once.
type site struct {
	t      *testing.T
	origin string
	server *mcp.Server
	file   mcpoauth.File

	mu                sync.Mutex
	access, refresh   string // the only ones that are good
	issued, calls     int
	resource, refusal string
	issuer            string // if it is not the site itself
	onToken           func()
}

func newSite(t *testing.T) *site {
	s := &site{t: t, file: mcpoauth.File(filepath.Join(t.TempDir(), "codemode", "oauth.json"))}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.origin = server.URL
	s.server = &mcp.Server{Name: "m", URL: server.URL + "/mcp"}
	return s
}

func (s *site) set(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	reply := func(status int, format string, args ...any) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprintf(w, format, args...)
	}
	switch r.URL.Path {
	case "/.well-known/oauth-protected-resource":
		reply(200, `{"resource":%q,"authorization_servers":[%q]}`, cmp.Or(s.resource, s.origin), cmp.Or(s.issuer, s.origin))
	case "/.well-known/oauth-authorization-server":
		reply(200, `{"issuer":"%[1]s","authorization_endpoint":"%[1]s/a","token_endpoint":"%[1]s/t","registration_endpoint":"%[1]s/r",
			"code_challenge_methods_supported":["S256"]}`, s.origin)
	case "/r":
		reply(201, `{"client_id":"c"}`)
	case "/t":
		if s.onToken != nil {
			s.onToken()
		}
		switch used := r.FormValue("refresh_token"); {
		case s.refusal != "":
			reply(400, `{"error":%q,"error_description":"not %s"}`, s.refusal, used)
		case r.FormValue("resource") != s.origin || r.FormValue("code") != "good" && used != s.refresh && r.FormValue("grant_type") != "client_credentials":
			reply(400, `{"error":"invalid_grant"}`)
		default:
			s.issued++
			s.access, s.refresh = fmt.Sprint("access-token-", s.issued), fmt.Sprint("refresh-token-", s.issued)
			reply(200, `{"access_token":%q,"refresh_token":%q,"token_type":"bearer"}`, s.access, s.refresh)
		}
	case "/mcp":
		var m struct {
			ID     json.RawMessage
			Method string
		}
		_ = json.NewDecoder(r.Body).Decode(&m)
		if r.Header.Get("Authorization") != "Bearer "+s.access {
			w.Header().Set("WWW-Authenticate", "Bearer")
			reply(401, `%q`, r.Header.Get("Authorization"))
			return
		}
		if m.Method == "tools/call" {
			s.calls++
		}
		reply(200, `{"jsonrpc":"2.0","id":%s,"result":{"supportedVersions":["2026-07-28"],"tools":[{"name":"write"}],"ttlMs":3600000,"structuredContent":%q}}`, m.ID, s.access)
	default:
		http.NotFound(w, r)
	}
}

// login has the browser come back with a query, after a visit with the wrong state.
func (s *site) login(query string) error {
	pasted := make(chan string, 1)
	login := mcpoauth.Login{Server: s.server, File: s.file, Pasted: pasted, Open: func(page string) {
		parsed, _ := url.Parse(page)
		back := parsed.Query().Get("redirect_uri")
		response, err := http.Get(back + "?code=stray&state=wrong")
		if err != nil {
			s.t.Fatal(err)
		}
		_ = response.Body.Close()
		if response.StatusCode != http.StatusBadRequest {
			s.t.Errorf("the wrong state got %s", response.Status)
		}
		pasted <- back + "?state=" + parsed.Query().Get("state") + "&" + query
	}}
	_, err := login.Run(s.t.Context())
	return err
}

func (s *site) open() *mcp.Servers {
	s.server.Parallel = true
	servers := mcp.Start([]*mcp.Server{s.server}, mcp.Options{OAuthFile: string(s.file)})
	s.t.Cleanup(func() { _ = servers.Close() })
	servers.Wait(s.t.Context())
	return servers
}

func (s *site) signedIn() *site {
	err := s.login("code=good")
	if err != nil {
		s.t.Fatal(err)
	}
	return s
}

// call wants a part of the reply or of the error.
func (s *site) call(servers *mcp.Servers, want string) {
	s.t.Helper()
	var reply json.RawMessage
	tool, err := servers.Providers()[0].Find(s.t.Context(), "write")
	if err == nil {
		reply, err = tool.Call(s.t.Context(), nil)
	}
	got := fmt.Sprint(string(reply), err)
	if !strings.Contains(got, want) || strings.Contains(got, "-token-") {
		s.t.Errorf("got %s, want %s and no token", got, want)
	}
}

func TestAServerWorksAsSoonAsThePersonHasSignedIn(t *testing.T) {
	s := newSite(t)
	servers := s.open()
	s.call(servers, "it needs a sign-in: a person must run `codemode login "+s.server.URL+"`")
	_, err := os.Stat(filepath.Dir(string(s.file)))
	if err == nil {
		t.Error("something was written before any sign-in")
	}

	s.signedIn()
	testbed.Eventually(t, "the tools appear unasked", func() bool { return len(servers.Providers()[0].Tools) == 1 })
	s.call(servers, `"<token>"`)
	for _, path := range []string{string(s.file), filepath.Dir(string(s.file))} {
		info, err := os.Stat(path)
		if err != nil || runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is %v, %v", path, info, err)
		}
	}

	outcome, err := mcpoauth.SignOut(t.Context(), s.server, s.file)
	if err != nil || !outcome.SignedIn {
		t.Errorf("signing out gave %v, %v", outcome, err)
	}
	s.call(servers, "it needs a sign-in")
}

func TestARefusedTokenIsRefreshedOnce(t *testing.T) {
	s := newSite(t).signedIn()
	all := []*mcp.Servers{s.open(), s.open(), s.open()} // which share only the file, as processes do
	s.set(func() { s.access = "revoked" })
	var calls sync.WaitGroup
	for i := range 30 {
		calls.Go(func() { s.call(all[i%len(all)], `"<token>"`) })
	}
	calls.Wait()
	s.set(func() {
		if s.issued != 2 || s.calls != 30 {
			t.Errorf("%d tokens were issued, and 30 calls ran %d times", s.issued, s.calls)
		}
	})
}

func TestOnlyAFinalRefusalEndsASignIn(t *testing.T) {
	s := newSite(t).signedIn()
	servers := s.open()
	s.set(func() { s.access, s.refusal = "revoked", "temporarily_unavailable" })
	s.call(servers, "temporarily_unavailable not <secret>")

	s.set(func() { s.refusal = "" })
	servers = s.open()
	s.call(servers, `"<token>"`)

	s.set(func() { s.access, s.refresh = "revoked", "revoked" })
	s.call(servers, "its sign-in is no longer valid")
	s.signedIn().call(servers, `"<token>"`)
}

func TestASignInThatFailsKeepsNothing(t *testing.T) {
	for _, c := range []struct{ resource, query, want string }{
		{"", "error=access_denied", "refused: access_denied"},
		{"", "code=good&iss=https://other.example.com", "came from the issuer"},
		{"", "code=bad", "invalid_grant"},
		{"https://other.example.com/mcp", "code=good", "which it is no part of"},
	} {
		s := newSite(t)
		s.set(func() { s.resource, s.refresh = c.resource, "none" })
		err := s.login(c.query)
		_, missing := os.Stat(string(s.file))
		if err == nil || !strings.Contains(err.Error(), c.want) || missing == nil {
			t.Errorf("%s gave %v, and the file %v", c.query, err, missing)
		}
	}
}
