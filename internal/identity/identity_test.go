package identity

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codemode/codemode"
)

func tokens(t *testing.T, text string) (Hook, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tokens")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return TokenFile(path)
}

func TestGuard(t *testing.T) {
	hook, err := tokens(t, "\uFEFF# callers\r\nada:one\r\n\r\n ada : two \nbob:a:b\n")
	if err != nil {
		t.Fatal(err)
	}
	open, locked := Policy{Address: "127.0.0.1:80"}, Policy{Address: "127.0.0.1:80", OnConnection: hook}
	trusting := Policy{Address: "127.0.0.1:80", Origins: []string{"https://app.example/"}, Hosts: []string{"proxy.example"}}
	wide, wideLocked := Policy{Address: ":80", AllowUnauthenticated: true}, Policy{Address: ":80", OnConnection: hook}
	const lo, lan = "127.0.0.1", "192.0.2.1"
	for _, c := range []struct {
		policy                             Policy
		local, host, origin, authorization string
		status                             int
		identity                           string
	}{
		{open, lo, "127.0.0.1:80", "", "", 200, Anonymous},
		{open, lo, "", "", "", 200, Anonymous},
		{open, lo, "LOCALHOST", "", "", 200, Anonymous},
		{open, lo, "[::1]:80", "", "", 200, Anonymous},
		{open, lo, "localhost:80", "http://localhost:80", "", 200, Anonymous},
		{open, lo, "localhost:80", "http://localhost:3000", "", 403, ""},
		{open, lo, "localhost:80", "https://evil.example", "", 403, ""},
		{open, lo, "localhost:80", "null", "", 403, ""},
		{open, lo, "evil.example:80", "", "", 403, ""},
		{open, lo, "127.0.0.1.evil.example", "", "", 403, ""},
		{trusting, lo, "proxy.example:443", "https://app.example", "", 200, Anonymous},
		{trusting, lo, "localhost", "http://app.example", "", 403, ""},
		{wide, lan, "codemode:80", "", "", 200, Anonymous},
		{wide, lan, "evil.example", "http://evil.example", "", 403, ""},
		{wide, lo, "evil.example", "", "", 403, ""},
		{wideLocked, lo, "codemode", "", "Bearer one", 200, "ada"},
		{locked, lo, "evil.example", "", "Bearer one", 403, ""},
		{locked, lo, "localhost", "https://evil.example", "Bearer one", 403, ""},
		{locked, lo, "localhost", "", "bearer two", 200, "ada"},
		{locked, lo, "localhost", "", "Bearer a:b", 200, "bob"},
		{locked, lo, "localhost", "", "", 401, ""},
		{locked, lo, "localhost", "", "Bearer ", 401, ""},
		{locked, lo, "localhost", "", "Bearer ada", 401, ""},
		{locked, lo, "localhost", "", "Basic one", 401, ""},
	} {
		ctx := context.WithValue(t.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.ParseIP(c.local)})
		r, w := httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil), httptest.NewRecorder()
		r.Host = c.host
		r.Header.Set("Authorization", c.authorization)
		if c.origin != "" {
			r.Header.Set("Origin", c.origin)
		}
		c.policy.Guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, codemode.Identity(r.Context())) })).ServeHTTP(w, r)
		if w.Code != c.status || c.status == 200 && w.Body.String() != c.identity {
			t.Errorf("%+v: got %d %s", c, w.Code, w.Body)
		}
	}
}

func TestBadTokenFiles(t *testing.T) {
	for text, want := range map[string]string{
		"": "no NAME:TOKEN", "secret": "line 1", "a:b\n:secret": "line 2", "a:": "line 1", "a:secret x": "no spaces", "a:secret\nb:secret": "same token",
		"stdio:secret": "operator's own", "anonymous:secret": "operator's own", "a>b:secret": "cannot have >",
	} {
		if _, err := tokens(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestWillNotListenElsewhereUnauthenticated(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "192.0.2.1:0"} {
		if _, err := (Policy{Address: address}).Listen(); !errors.Is(err, ErrExposed) {
			t.Errorf("%s: got %v", address, err)
		}
	}
}
