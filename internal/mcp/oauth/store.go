// Package mcpoauth signs in to MCP servers, keeps the tokens, and renews them.
//
// A Source's lock is taken before the token file's.
package mcpoauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
	"github.com/codemode/codemode/internal/names"
)

// fileVersion is that of the token file's format. testdata has a file of each version, which must stay readable.
const fileVersion = 2

// A grant is what one issuer has allowed for one resource.
type grant struct {
	Issuer   string `json:"issuer"`
	Resource string `json:"resource"`

	// Servers are the only URLs to which the token is sent. See serverKey.
	Servers []string `json:"servers"`

	// AnyTenant marks a grant of version 1, which did not note the queries of its servers. The first that uses it takes it.
	AnyTenant bool `json:"anyTenant,omitempty"`

	Client        client `json:"client"`
	TokenURL      string `json:"tokenUrl"`
	RevocationURL string `json:"revocationUrl,omitempty"`

	// AccessToken is empty once the issuer has refused to renew it.
	AccessToken  string    `json:"accessToken"`
	RefreshToken string    `json:"refreshToken,omitempty"`
	IssuedAt     time.Time `json:"issuedAt"`
	ExpiresAt    time.Time `json:"expiresAt,omitzero"`

	// WantedScopes are those that the server has asked for since. The next sign-in adds them to Scopes.
	Scopes       []string `json:"scopes,omitempty"`
	WantedScopes []string `json:"wantedScopes,omitempty"`
}

// A client is how we are known to an issuer.
type client struct {
	ID string `json:"id"`

	// Secret is stored only if it came from a dynamic registration. One from the configuration stays there.
	Secret string `json:"secret,omitempty"`

	// AuthMethod is a token_endpoint_auth_method.
	AuthMethod string `json:"authMethod"`
}

type contents struct {
	Version int      `json:"version"`
	Grants  []*grant `json:"grants"`

	// Issuers has the issuer that each configured client was first proved to, by "address clientId". It outlasts a sign-out.
	Issuers map[string]string `json:"issuers,omitempty"`
}

// serverKey holds no credential that the URL may have.
func serverKey(server *mcpconfig.Server) string {
	if tenant := server.Tenant(); tenant != "" {
		return server.Address() + "#" + tenant
	}
	return server.Address()
}

// grantFor returns nil if nobody has signed in to the server.
func (c *contents) grantFor(server *mcpconfig.Server) (found *grant) {
	for _, g := range c.Grants {
		switch {
		case g.AnyTenant && server.IsOnlyTenant() && slices.Contains(g.Servers, server.Address()):
			found = g
		case !g.AnyTenant && slices.Contains(g.Servers, serverKey(server)):
			return g
		}
	}
	return found
}

// claim makes a grant of version 1 that of one tenant.
func (g *grant) claim(server *mcpconfig.Server) {
	if at := slices.Index(g.Servers, server.Address()); g.AnyTenant && at >= 0 {
		g.Servers[at], g.AnyTenant = serverKey(server), false
	}
}

// put stores a grant for a server, in place of the one with its issuer and resource. Tenants share none.
func (c *contents) put(server *mcpconfig.Server, fresh *grant) {
	key := serverKey(server)
	fresh.Servers = []string{key}
	isTenants := func(key string) bool { return strings.Contains(key, "#") }
	for _, old := range c.Grants {
		old.Servers = slices.DeleteFunc(old.Servers, func(other string) bool { return other == key || old.AnyTenant && other == server.Address() })
		if old.Issuer == fresh.Issuer && old.Resource == fresh.Resource && !isTenants(key) && !slices.ContainsFunc(old.Servers, isTenants) {
			fresh.Servers = append(fresh.Servers, old.Servers...)
			old.Servers = nil
		}
	}
	c.Grants = slices.DeleteFunc(c.Grants, func(g *grant) bool { return len(g.Servers) == 0 })
	c.Grants = append(c.Grants, fresh)
	c.pinIssuer(server, fresh.Issuer)
}

// pinKey is "" for a client that has nothing to give away.
func pinKey(server *mcpconfig.Server) string {
	if server.OAuth.ClientSecret == "" && server.OAuth.PrivateKey == "" {
		return ""
	}
	return server.Address() + " " + server.OAuth.ClientID
}

// pinIssuer reports whether that is news.
func (c *contents) pinIssuer(server *mcpconfig.Server, issuer string) bool {
	key := pinKey(server)
	if key == "" || c.Issuers[key] == issuer {
		return false
	}
	if c.Issuers == nil {
		c.Issuers = map[string]string{}
	}
	c.Issuers[key] = issuer
	return true
}

// checkIssuer keeps a server from having a client's secret sent to an issuer of its choice.
func (c *contents) checkIssuer(server *mcpconfig.Server, issuer string) error {
	known := c.Issuers[pinKey(server)]
	if g := c.grantFor(server); known == "" && g != nil && g.Client.ID == server.OAuth.ClientID {
		known = g.Issuer
	}
	return checkSameIssuer(server, known, issuer)
}

func checkSameIssuer(server *mcpconfig.Server, known, named string) error {
	if pinKey(server) == "" || server.OAuth.Issuer != "" || known == "" || sameIssuer(known, named) {
		return nil
	}
	const format = `it now names another authorization server, %q, which is not sent the client's secret: that belongs to %q. If the change is right, set "issuer" under "oauth"`
	return fmt.Errorf(format, names.Shorten(named), known)
}

// A File is the path of the token file, which many processes may share. It is empty if there can be none.
type File string

// FileVariable names the environment variable that overrides where the token file is.
const FileVariable = "CODEMODE_OAUTH_FILE"

// DefaultFile returns the user's own.
func DefaultFile() File {
	path := os.Getenv(FileVariable)
	if path != "" {
		return File(path)
	}
	folder, err := os.UserConfigDir()
	if err != nil {
		return ""
	}
	return File(filepath.Join(folder, "codemode", "oauth.json"))
}

// stamp changes when the file does. It is empty if there is no file within reach.
func (f File) stamp() string {
	info, err := os.Stat(string(f))
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.ModTime().UnixNano(), info.Size())
}

// read needs no lock, since the file is only ever replaced whole.
func (f File) read() (*contents, error) {
	text, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return &contents{Version: fileVersion}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("the token file cannot be read: %w", err)
	}
	var c contents
	err = json.Unmarshal(text, &c) // its error is not shown, since it may quote a token
	if c.Version > fileVersion {
		return nil, fmt.Errorf("the token file %s has version %d, which needs a newer codemode", f, c.Version)
	}
	if err != nil || c.Version < 1 || slices.Contains(c.Grants, nil) {
		return nil, fmt.Errorf("the token file %s is damaged: delete it, and sign in again", f)
	}
	for _, g := range c.Grants {
		g.AnyTenant = g.AnyTenant || c.Version == 1
	}
	c.Version = fileVersion
	return &c, nil
}

// update lets change edit the contents, while no other process does. They are written if it returns true.
func (f File) update(ctx context.Context, change func(*contents) bool) error {
	if f == "" {
		return errors.New("there is no folder for the token file: set HOME or " + FileVariable)
	}
	path := string(f)
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err != nil {
		return fmt.Errorf("the token file cannot be written: %w", err)
	}
	lock := flock.New(path+".lock", flock.SetPermissions(0o600))
	defer lock.Close()
	_, err = lock.TryLockContext(ctx, 20*time.Millisecond)
	if err != nil {
		return fmt.Errorf("the token file cannot be locked: %w", err)
	}
	c, err := f.read()
	if err != nil {
		return err
	}

	// The new file is made first: a refresh token that was used up must not be lost for want of a place for the next.
	_ = os.Remove(path + ".next") // a process that was killed may have left one
	next, err := os.OpenFile(path+".next", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("the token file cannot be written: %w", err)
	}
	defer os.Remove(next.Name())
	defer next.Close()
	if !change(c) {
		return nil
	}
	encoder := json.NewEncoder(next)
	encoder.SetIndent("", "  ")
	err = errors.Join(encoder.Encode(c), next.Sync(), next.Close())
	if err == nil {
		err = os.Rename(next.Name(), path)
	}
	if err != nil {
		return fmt.Errorf("the token file cannot be written: %w", err)
	}
	return nil
}
