package mcp

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/display"
	mcpclient "github.com/codemode/codemode/internal/mcp/client"
	mcpoauth "github.com/codemode/codemode/internal/mcp/oauth"
)

// credentialsOf returns nil for a server that has only what its configuration says.
func credentialsOf(config *Server, identity string, options *Options) mcpclient.Credentials {
	switch {
	case config.URL != "" && options.Credentials != nil:
		return &suppliedCredentials{options.Credentials, identity, config.Name}
	case mcpoauth.Applies(config):
		file := cmp.Or(mcpoauth.File(options.OAuthFile), mcpoauth.DefaultFile())
		return mcpoauth.Credentials(config, file, loginCommand(config, options.ConfigFile))
	}
	return nil
}

// suppliedCredentials are one identity's, from [Options.Credentials].
type suppliedCredentials struct {
	supply           func(ctx context.Context, identity, server string) (http.Header, error)
	identity, server string
}

func (c *suppliedCredentials) Header(ctx context.Context) (header http.Header, err error) {
	// This runs off the call's goroutine, where the executor would not catch a panic.
	defer func() {
		cause := recover()
		if cause != nil {
			header, err = nil, fmt.Errorf("%v", cause)
		}
	}()
	supplied, err := c.supply(codemode.WithIdentity(ctx, c.identity), c.identity, c.server)
	header = http.Header{}
	for name, values := range supplied {
		header[http.CanonicalHeaderKey(name)] = values
	}
	return header, err
}

func (*suppliedCredentials) Renew(context.Context, http.Header, *http.Response, bool) error {
	return mcpclient.ErrNoAdvice
}

func (*suppliedCredentials) Stamp() string { return "" }

// loginCommand returns what a person must run, in any folder, to sign in to a server.
func loginCommand(config *Server, file string) string {
	if file == "" {
		address, err := url.Parse(config.URL)
		if err != nil {
			return "codemode login"
		}
		address.User = nil // it may hold a credential, and so may the query
		if address.RawQuery != "" {
			address.RawQuery = "ITS_QUERY"
		}
		return "codemode login " + display.ShellWord(address.String())
	}
	absolute, err := filepath.Abs(file)
	if err == nil {
		file = absolute
	}
	return "codemode login " + display.ShellWord(config.Name) + " --config " + display.ShellWord(file)
}
