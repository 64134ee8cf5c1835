package mcpoauth

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
)

// A Logout says what came of signing out.
type Logout struct {
	// SignedIn is false if there was nothing to forget.
	SignedIn bool

	// NotRevoked is why the issuer may still honour the tokens, although it offers to revoke them.
	NotRevoked error
}

// SignOut forgets a server's tokens, and then asks their issuer to revoke them.
func SignOut(ctx context.Context, server *mcpconfig.Server, file File) (Logout, error) {
	if file.stamp() == "" {
		return Logout{}, nil
	}
	var g *grant
	err := file.update(ctx, func(stored *contents) bool {
		g = stored.grantFor(server)
		if g != nil && g.Client.ID == server.OAuth.ClientID {
			stored.pinIssuer(server, g.Issuer)
		}
		stored.Grants = slices.DeleteFunc(stored.Grants, func(other *grant) bool { return other == g })
		return g != nil
	})
	if err != nil || g == nil {
		return Logout{}, err
	}
	outcome := Logout{SignedIn: true}
	for _, token := range []string{g.RefreshToken, g.AccessToken} {
		if token != "" && g.RevocationURL != "" && outcome.NotRevoked == nil {
			outcome.NotRevoked = revoke(ctx, server, g, token)
		}
	}
	return outcome, nil
}

// revoke follows RFC 7009.
func revoke(ctx context.Context, server *mcpconfig.Server, g *grant, token string) error {
	form := url.Values{"token": {token}}
	secret, err := g.proveClient(&server.OAuth, form)
	if err != nil {
		return err
	}
	form.Set("client_id", g.Client.ID)
	if g.Client.AuthMethod == authPost {
		form.Set("client_secret", secret)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, g.RevocationURL, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if g.Client.AuthMethod == authBasic {
		request.SetBasicAuth(url.QueryEscape(g.Client.ID), url.QueryEscape(secret))
	}
	response, err := httpClientFor(server).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	// Not every issuer can revoke access tokens. Those expire soon, and it is the refresh token that matters.
	if response.StatusCode/100 != 2 && (token == g.RefreshToken || g.RefreshToken == "") {
		return fmt.Errorf("HTTP %d", response.StatusCode)
	}
	return nil
}
