package mcpconfig

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/codemode/codemode/internal/textfile"
)

// OAuth says how to sign in to a remote server. The zero value registers a client dynamically.
type OAuth struct {
	// Disabled leaves the server's demand for a sign-in unanswered.
	Disabled bool

	// ClientID is that of a client that was registered beforehand. ClientSecret is empty for a public one.
	ClientID, ClientSecret string

	// PrivateKey, in PEM, proves the client in place of a secret (private_key_jwt). KeyID may name it.
	PrivateKey, KeyID string

	// Issuer, if not empty, is the only authorization server that may be used.
	Issuer string

	// ClientMetadataURL is where the client's ID metadata document is hosted.
	ClientMetadataURL string

	// RedirectURL is the loopback address that the browser comes back to. If it is empty, a free port is used.
	RedirectURL string

	// Scopes, unless it is nil, are asked for in place of those that the server names.
	Scopes []string

	// ClientCredentials gets tokens for the client itself, with no person and no browser.
	ClientCredentials bool

	// sharesPath says that another server of the file differs from this one at most in its query, and sharesURL that one differs
	// in its headers alone.
	sharesPath, sharesURL bool
}

// Address returns a remote server's URL without the parts that may hold a credential.
func (s *Server) Address() string {
	parsed, err := url.Parse(s.URL)
	if err != nil {
		return ""
	}
	return parsed.Scheme + "://" + strings.ToLower(parsed.Host) + strings.TrimSuffix(parsed.EscapedPath(), "/")
}

// Tenant returns a digest of what else tells which account is meant at that address, or "" if nothing does. That is the
// query. The headers count only if two entries differ in nothing else, since a change of any would end the sign-in.
func (s *Server) Tenant() string {
	tenant := s.query()
	if s.OAuth.sharesURL {
		tenant += fmt.Sprintf("\n%q", s.Headers)
	}
	if tenant == "" {
		return ""
	}
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(s.Address()+tenant)))
}

// IsOnlyTenant reports whether no other server of its file is at the same address.
func (s *Server) IsOnlyTenant() bool { return !s.OAuth.sharesPath && !s.OAuth.sharesURL }

func (s *Server) query() string {
	parsed, err := url.Parse(s.URL)
	if err != nil {
		return ""
	}
	return strings.Join(slices.Sorted(strings.SplitSeq(parsed.RawQuery, "&")), "&")
}

func noteTenants(servers []*Server) {
	for _, s := range servers {
		for _, other := range servers {
			if s.URL != "" && other.URL != "" && s.Address() == other.Address() {
				s.OAuth.sharesPath = s.OAuth.sharesPath || s.query() != other.query()
				s.OAuth.sharesURL = s.OAuth.sharesURL || s.query() == other.query() && !maps.Equal(s.Headers, other.Headers)
			}
		}
	}
}

// readOAuth also reads the keys as Claude Code, Cursor, Gemini CLI and opencode spell them.
func (s *Server) readOAuth(entry node) {
	settings := entry.member("oauth")
	if !settings.present() {
		settings = entry.member("auth").lenient()
	}
	if settings.is('t') || settings.is('f') {
		s.OAuth.Disabled = !settings.flag(true)
		return
	}
	s.OAuth = OAuth{
		Disabled:          !settings.member("enabled").flag(true),
		ClientID:          s.expand(settings.member("clientId")),
		ClientSecret:      s.expand(settings.member("clientSecret")),
		PrivateKey:        s.readPrivateKey(settings.member("privateKeyFile")),
		KeyID:             s.expand(settings.member("keyId")),
		Issuer:            s.expand(settings.member("issuer")),
		ClientMetadataURL: s.readClientMetadataURL(settings.member("clientMetadataUrl")),
		RedirectURL:       s.readRedirect(settings),
		Scopes:            readScopes(settings.member("scopes", "scope")),
	}
	s.hide(s.OAuth.ClientSecret, "<clientSecret>")
	if s.OAuth.ClientSecret != "" && s.OAuth.ClientID == "" {
		settings.fail(`server %q has a "clientSecret" without a "clientId"`, s.Name)
	}
	if s.OAuth.PrivateKey != "" && (s.OAuth.ClientID == "" || s.OAuth.ClientSecret != "") {
		settings.fail(`server %q has a "privateKeyFile", which needs a "clientId" and no "clientSecret"`, s.Name)
	}

	grant := settings.member("grant", "grantType")
	switch fold(grant.text()) {
	case "", "authorizationcode":
	case "clientcredentials":
		s.OAuth.ClientCredentials = true
		if s.OAuth.ClientSecret == "" && s.OAuth.PrivateKey == "" {
			grant.fail(`server %q needs a "clientId" and a "clientSecret" or a "privateKeyFile" for this grant`, s.Name)
		}
	default:
		grant.fail(`server %q has the grant %q: use "authorization_code" or "client_credentials"`, s.Name, grant.text())
	}
}

func (s *Server) readPrivateKey(n node) string {
	path := home(s.expand(n))
	if path == "" {
		return ""
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(n.file.workspace(), path)
	}
	key, err := textfile.ReadFile(path, maxFile)
	if err != nil {
		n.fail("%v", err)
	}
	return key
}

func readScopes(n node) []string {
	if n.is('"') {
		return strings.Fields(n.text())
	}
	return n.texts()
}

func (s *Server) readClientMetadataURL(n node) string {
	address := s.expand(n)
	parsed, err := url.Parse(address)
	if address != "" && (err != nil || parsed.Scheme != "https" || len(parsed.Path) < 2) {
		n.fail("%q must be an https URL with a path", n.key)
	}
	return address
}

func (s *Server) readRedirect(settings node) string {
	redirect, port := settings.member("redirectUrl", "redirectUri"), settings.member("callbackPort")
	if !redirect.present() && port.present() {
		number, err := strconv.ParseUint(s.expand(port), 10, 16)
		if err != nil || number == 0 {
			port.fail("%q must be a port number", port.key)
		}
		return "http://localhost:" + strconv.FormatUint(number, 10) + "/callback"
	}
	address := s.expand(redirect)
	if address == "" {
		return ""
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" || parsed.Hostname() != "localhost" && !net.ParseIP(parsed.Hostname()).IsLoopback() {
		redirect.fail("%q must be an http URL on this machine, such as http://127.0.0.1:8765/callback", redirect.key)
	}
	return address
}
