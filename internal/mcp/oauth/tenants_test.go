package mcpoauth_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
	mcpoauth "github.com/codemode/codemode/internal/mcp/oauth"
	"github.com/codemode/codemode/providers/mcp"
)

func TestEachTenantHasItsOwnSignIn(t *testing.T) {
	for name, entry := range map[string]string{
		"query":  `{"url": "%s/mcp?tenant=secret-%s"}`,
		"header": `{"url": "%s/mcp", "headers": {"X-Tenant": "secret-%s"}}`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			path := filepath.Join(t.TempDir(), "mcp.json")
			_ = os.WriteFile(path, fmt.Appendf(nil, `{"mcpServers": {"a": `+entry+`, "b": `+entry+`}}`, s.origin, "a", s.origin, "b"), 0o600)
			servers, err := mcpconfig.Load(path)
			if err != nil {
				t.Fatal(err)
			}
			tokens := func() (all []string) {
				for _, server := range servers {
					header, _ := mcpoauth.Credentials(server, s.file, "").Header(t.Context())
					all = append(all, header.Get("Authorization"))
				}
				return all
			}
			for i, want := range [][]string{{"Bearer access-token-1", ""}, {"Bearer access-token-1", "Bearer access-token-2"}} {
				s.server = servers[i]
				s.signedIn()
				if got := tokens(); !slices.Equal(got, want) {
					t.Errorf("after sign-in %d the tokens are %q", i+1, got)
				}
			}
			if stored, _ := os.ReadFile(string(s.file)); bytes.Contains(stored, []byte("secret-")) {
				t.Errorf("the file has a tenant in the clear: %s", stored)
			}
		})
	}
}

func TestClosingWaitsForARefresh(t *testing.T) {
	s := newSite(t).signedIn()
	began := make(chan struct{})
	s.set(func() {
		s.access = "revoked"
		s.onToken = func() {
			close(began)
			time.Sleep(300 * time.Millisecond)
		}
	})
	servers := mcp.Start([]*mcp.Server{s.server}, mcp.Options{OAuthFile: string(s.file)})
	<-began
	_ = servers.Close()

	stored, _ := os.ReadFile(string(s.file))
	left, _ := os.ReadDir(filepath.Dir(string(s.file)))
	if !bytes.Contains(stored, []byte("refresh-token-2")) || len(left) != 2 { // the file and its lock
		t.Errorf("the folder has %v, and the file %s", left, stored)
	}
}

func TestASecretStaysWithItsFirstIssuer(t *testing.T) {
	for _, isService := range []bool{false, true} {
		s, other := newSite(t), newSite(t)
		s.server.OAuth = mcp.OAuth{ClientID: "c", ClientSecret: "the-secret", ClientCredentials: isService}
		signIn := func() string {
			if isService {
				return s.open().Unavailable()["m"]
			}
			return strings.TrimSuffix(fmt.Sprint(s.login("code=good")), "<nil>")
		}
		if failure := signIn(); failure != "" {
			t.Fatal(failure)
		}

		var reached atomic.Bool
		other.set(func() { other.onToken = func() { reached.Store(true) } })
		s.set(func() { s.issuer = other.origin })
		if failure := signIn(); !strings.Contains(failure, s.origin) || !strings.Contains(failure, other.origin) || reached.Load() {
			t.Errorf("the new issuer was reached (%v), or is not named beside the old: %s", reached.Load(), failure)
		}
		s.server.OAuth.Issuer = other.origin
		if failure := signIn(); !reached.Load() {
			t.Errorf("the configured issuer was not used: %s", failure)
		}
	}
}
