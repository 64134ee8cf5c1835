package mcpconfig_test

import (
	"reflect"
	"strings"
	"testing"

	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
)

func TestOAuthAsOtherClientsSpellIt(t *testing.T) {
	for keys, want := range map[string]mcpconfig.OAuth{
		`"oauth": false`:  {Disabled: true},
		`"auth": "oauth"`: {},
		`"oauth": {"clientId": "a", "callbackPort": 8080}`:                           {ClientID: "a", RedirectURL: "http://localhost:8080/callback"},
		`"auth": {"CLIENT_ID": "a", "CLIENT_SECRET": "b", "scopes": ["x", "y"]}`:     {ClientID: "a", ClientSecret: "b", Scopes: []string{"x", "y"}},
		`"oauth": {"scope": "x y", "redirectUri": "http://127.0.0.1:7/back"}`:        {Scopes: []string{"x", "y"}, RedirectURL: "http://127.0.0.1:7/back"},
		`"oauth": {"grant": "client_credentials", "clientId": 1, "clientSecret": 2}`: {ClientID: "1", ClientSecret: "2", ClientCredentials: true},
	} {
		servers, err := load(t, `{"mcpServers": {"a": {"url": "https://h/mcp", `+keys+`}}}`)
		if err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(servers[0].OAuth, want) {
			t.Errorf("%s\ngot %+v", keys, servers[0].OAuth)
		}
	}
}

func TestWrongClientSettingsAreNamed(t *testing.T) {
	for keys, want := range map[string]string{
		`"oauth": {"grant": "password"}`:                   `the grant "password"`,
		`"oauth": {"grant": "client_credentials"}`:         `needs a "clientId" and a "clientSecret"`,
		`"oauth": {"clientSecret": "b"}`:                   `without a "clientId"`,
		`"oauth": {"redirectUrl": "https://example.com/"}`: "on this machine",
		`"oauth": {"callbackPort": 70000}`:                 "a port number",
		`"oauth": {"clientMetadataUrl": "http://h/c"}`:     "an https URL",
		`"roots": ["https://h"]`:                           "a folder or a file:// URI",
		`"protocolVersion": "1.0"`:                         "one of 2026-07-28",
	} {
		_, err := load(t, `{"mcpServers": {"a": {"url": "https://h/mcp", `+keys+`}}}`)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v", keys, err)
		}
	}
}

func TestAnEntrysRootsReplaceTheFiles(t *testing.T) {
	servers, err := load(t, `{"roots": ["my notes"], "mcpServers": {"a": {"command": "c"}, "b": {"command": "c", "roots": ["file:///b"]}}}`)
	if err != nil {
		t.Fatal(err)
	}
	shared, own := strings.Join(servers[0].Roots, " "), strings.Join(servers[1].Roots, " ")
	if !strings.HasPrefix(shared, "file:///") || !strings.HasSuffix(shared, "/my%20notes") || own != "file:///b" {
		t.Errorf("got %q and %q", shared, own)
	}
}
