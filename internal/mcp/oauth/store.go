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
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// fileVersion is that of the token file's format. testdata has a file of each version, which must stay readable.
const fileVersion = 1

// A grant is what one issuer has allowed for one resource.
type grant struct {
	Issuer   string `json:"issuer"`
	Resource string `json:"resource"`

	// Servers are the only URLs to which the token is sent. See serverKey.
	Servers []string `json:"servers"`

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
}

// serverKey drops what may hold a credential of its own.
func serverKey(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Scheme + "://" + strings.ToLower(parsed.Host) + strings.TrimSuffix(parsed.EscapedPath(), "/")
}

// grantFor returns nil if nobody has signed in to the server.
func (c *contents) grantFor(address string) *grant {
	for _, g := range c.Grants {
		if slices.Contains(g.Servers, serverKey(address)) {
			return g
		}
	}
	return nil
}

// put stores a grant for a server, in place of the one with its issuer and resource.
func (c *contents) put(address string, fresh *grant) {
	key := serverKey(address)
	fresh.Servers = []string{key}
	for _, old := range c.Grants {
		old.Servers = slices.DeleteFunc(old.Servers, func(server string) bool { return server == key })
		if old.Issuer == fresh.Issuer && old.Resource == fresh.Resource {
			fresh.Servers = append(fresh.Servers, old.Servers...)
			old.Servers = nil
		}
	}
	c.Grants = slices.DeleteFunc(c.Grants, func(g *grant) bool { return len(g.Servers) == 0 })
	c.Grants = append(c.Grants, fresh)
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
	next, err := os.CreateTemp(filepath.Dir(path), ".oauth-*") // for the owner alone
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
