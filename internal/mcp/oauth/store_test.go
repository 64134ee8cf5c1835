package mcpoauth

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
)

func fileWith(t *testing.T, text []byte) File {
	path := filepath.Join(t.TempDir(), "oauth.json")
	err := os.WriteFile(path, text, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	return File(path)
}

func TestVersion1IsReadAndNothingOfItIsLost(t *testing.T) {
	kept, err := os.ReadFile("testdata/version1.json")
	if err != nil {
		t.Fatal(err)
	}
	file := fileWith(t, kept)
	for _, c := range []struct {
		server mcpconfig.Server
		want   string
	}{
		{mcpconfig.Server{URL: "https://MCP.example.com/mcp/?team=1"}, "example-access-token"},
		{mcpconfig.Server{URL: "https://mcp.example.com/other"}, ""},
		{mcpconfig.Server{URL: "http://mcp.example.com/mcp"}, ""},
		{mcpconfig.Server{URL: "https://mcp.example.com.example.net/mcp"}, ""},
		{mcpconfig.Server{URL: "https://mcp.example.com/mcp", OAuth: mcpconfig.OAuth{Issuer: "https://other.example.com"}}, ""},
		{mcpconfig.Server{URL: "https://mcp.example.com/mcp", OAuth: mcpconfig.OAuth{ClientID: "another"}}, ""},
	} {
		header, err := Credentials(&c.server, file, "").Header(t.Context())
		if err != nil || tokenOf(header) != c.want {
			t.Errorf("%+v got %v, %v", c.server, header, err)
		}
	}

	written, _ := os.ReadFile(string(file))
	tenant := (&mcpconfig.Server{URL: "https://mcp.example.com/mcp?team=1"}).Tenant()
	migrated := strings.NewReplacer("\r", "", `"version": 1`, `"version": 2`, "/mcp\"\n      ]", "/mcp#"+tenant+"\"\n      ]").Replace(string(kept))
	if string(written) != migrated {
		t.Errorf("it was written back as %s", written)
	}
	header, _ := Credentials(&mcpconfig.Server{URL: "https://mcp.example.com/mcp?team=2"}, file, "").Header(t.Context())
	if header != nil {
		t.Errorf("a second tenant got %v", header)
	}
}

func TestVersion1ServesNoTenantOfSeveral(t *testing.T) {
	kept, _ := os.ReadFile("testdata/version1.json")
	config := fileWith(t, []byte(`{"mcpServers": {"a": {"url": "https://mcp.example.com/mcp?t=a"}, "b": {"url": "https://mcp.example.com/mcp?t=b"}}}`))
	servers, err := mcpconfig.Load(string(config))
	if err != nil {
		t.Fatal(err)
	}
	for _, server := range servers {
		if header, _ := Credentials(server, fileWith(t, kept), "").Header(t.Context()); header != nil {
			t.Errorf("%s got %v", server.Name, header)
		}
	}
}

func TestAFileThatCannotBeReadIsLeftAlone(t *testing.T) {
	for text, want := range map[string]string{
		`{"version": 3, "grants": {}}`:     "needs a newer codemode",
		`{"version": 1, "grants": [null]}`: "is damaged",
		`{"version": 1, "grants": [tok`:    "is damaged",
		`{}`:                               "is damaged",
	} {
		file := fileWith(t, []byte(text))
		err := file.update(t.Context(), func(*contents) bool { return true })
		after, _ := os.ReadFile(string(file))
		if err == nil || !strings.Contains(err.Error(), want) || string(after) != text {
			t.Errorf("%s gave %v, and is now %s", text, err, after)
		}
	}
}

// Nothing here is dialled.
func TestWhereMetadataMayPoint(t *testing.T) {
	for address, allowed := range map[string][2]bool{ // for a server on the internet, and for an internal one
		"203.0.113.9":     {true, true},
		"127.0.0.1":       {false, true},
		"::ffff:10.1.2.3": {false, true},
		"100.64.0.1":      {false, true},
		"fd00::1":         {false, true},
		"169.254.1.1":     {false, false},
		"0.0.0.0":         {false, false},
	} {
		for i, internal := range []bool{false, true} {
			err := checkAddress(netip.MustParseAddr(address), func() bool { return internal })
			if (err == nil) != allowed[i] {
				t.Errorf("%s, internal %t: %v", address, internal, err)
			}
		}
	}
	for address, allowed := range map[string]bool{
		"https://auth.example.com/a": true, "http://localhost:1/a": true, "http://[::1]:1/a": true,
		"http://auth.example.com/a": false, "file://host/a": false, "javascript:1": false, "": false,
	} {
		if (checkURL(address) == nil) != allowed {
			t.Errorf("%q should give %t", address, allowed)
		}
	}
}
