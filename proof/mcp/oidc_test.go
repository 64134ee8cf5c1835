package mcp

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/codemode/codemode/internal/testbed"
)

// A user has a home folder, a configuration file, and an issuer to sign in at.
type user struct {
	t              *testing.T
	home, resource string
}

func newUser(t *testing.T, oauth string) *user {
	testbed.Need(t, "CODEMODE_MCP_PEERS")
	issuer := exec.CommandContext(t.Context(), testbed.Need(t, "CODEMODE_NODE"), "issuer.mjs")
	stdout, err := issuer.StdoutPipe()
	if err == nil {
		err = issuer.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = issuer.Wait() })
	u := &user{t: t, home: t.TempDir()}
	for lines := bufio.NewScanner(stdout); !strings.HasPrefix(u.resource, "http://"); u.resource = lines.Text() {
		if !lines.Scan() {
			t.Fatal("the issuer did not start")
		}
	}
	config := fmt.Sprintf(`{"mcpServers": {"notes": {"url": %q, "oauth": %s}}}`, u.resource, oauth)
	err = os.WriteFile(filepath.Join(u.home, "mcp.json"), []byte(config), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	return u
}

// want runs the command, and fails the test unless its output has the text and none of the tokens.
func (u *user) want(text string, args ...string) {
	u.t.Helper()
	command := exec.CommandContext(u.t.Context(), testbed.Command(u.t), append(args, "--config", "mcp.json")...)
	self, _ := os.Executable()
	command.Dir = u.home
	command.Env = append(os.Environ(), "HOME="+u.home, "XDG_CONFIG_HOME=", "CODEMODE_OAUTH_FILE=", "BROWSER="+self, roleVariable+"=browser")
	command.Stdin = strings.NewReader(`return [...new Set(await Promise.all(Array.from({length: 20}, () => notes.whoami())))].join()`)
	output, _ := command.CombinedOutput()
	if !strings.Contains(string(output), text) {
		u.t.Errorf("codemode %s said %s\nwant %s", args, output, text)
	}
	for _, token := range u.counts("").Tokens {
		if strings.Contains(string(output), token) {
			u.t.Errorf("codemode %s showed a token: %s", args, output)
		}
	}
}

type counts struct {
	Grants map[string]int
	Tokens []string
}

func (u *user) counts(query string) (c counts) {
	response, err := http.Get(strings.TrimSuffix(u.resource, "mcp") + "counts?" + query)
	if err != nil {
		u.t.Error(err)
		return c
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&c)
	if err != nil {
		u.t.Error(err)
	}
	return c
}

func TestASignInAnExpiryAndARefresh(t *testing.T) {
	u := newUser(t, "{}")
	u.want("a person must run `codemode login notes --config "+filepath.Join(u.home, "mcp.json")+"`", "run", "-")

	u.counts("lifetime=1")
	u.want("Signed in to notes", "login", "notes")
	u.counts("lifetime=3600")
	time.Sleep(1100 * time.Millisecond) // until the token has expired

	var processes sync.WaitGroup
	for range 4 {
		processes.Go(func() { u.want("account-1 with <token>", "run", "-") })
	}
	processes.Wait()
	grants := u.counts("").Grants
	if grants["authorization_code"] != 1 || grants["refresh_token"] != 1 {
		t.Errorf("80 calls from 4 processes should take one refresh: %v", grants)
	}

	tokens, _ := filepath.Glob(filepath.Join(u.home, "*", "codemode", "oauth.json"))
	if len(tokens) != 1 {
		t.Fatalf("the token file is at %v", tokens)
	}
	kept, err := os.ReadFile(tokens[0])
	if err != nil {
		t.Fatal(err)
	}
	u.want("Signed out of notes", "logout", "notes")
	u.want("it needs a sign-in", "run", "-")
	err = os.WriteFile(tokens[0], kept, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	u.want("its sign-in is no longer valid", "run", "-") // a copy of the file is worthless too
}

func TestAServiceUsesItsClientCredentials(t *testing.T) {
	u := newUser(t, `{"grant": "client_credentials", "clientId": "service", "clientSecret": "service-secret"}`)
	u.want("service with <token>", "run", "-")
	grants := u.counts("").Grants
	if grants["client_credentials"] != 1 {
		t.Errorf("20 calls should take one token: %v", grants)
	}
	newUser(t, `{"grant": "client_credentials", "clientId": "service", "clientSecret": "wrong"}`).want("invalid_client", "run", "-")
}
