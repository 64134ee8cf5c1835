package mcpoauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/redact"
)

// The ways in which a client proves itself at the token endpoint.
const (
	authNone  = "none"
	authBasic = "client_secret_basic"
	authPost  = "client_secret_post"
	authJWT   = "private_key_jwt"
)

// configuredClient returns the client that was registered beforehand.
func configuredClient(settings *mcpconfig.OAuth, supported []string) client {
	switch {
	case settings.PrivateKey != "":
		return client{ID: settings.ClientID, AuthMethod: authJWT}
	case settings.ClientSecret != "":
		return client{ID: settings.ClientID, AuthMethod: secretAuthMethod(supported)}
	}
	return client{ID: settings.ClientID, AuthMethod: authNone}
}

// proveClient returns the client's secret, if it has one. If it has a key instead, it adds an assertion to the form.
func (g *grant) proveClient(settings *mcpconfig.OAuth, form url.Values) (secret string, err error) {
	if g.Client.ID != settings.ClientID {
		return g.Client.Secret, nil
	}
	if g.Client.AuthMethod != authJWT {
		return settings.ClientSecret, nil
	}
	assertion, err := signAssertion(settings, g.Issuer)
	form.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
	form.Set("client_assertion", assertion)
	return "", err
}

// secretAuthMethod chooses how to send a client's secret. Basic is the default of RFC 8414.
func secretAuthMethod(supported []string) string {
	if slices.Contains(supported, authPost) && !slices.Contains(supported, authBasic) {
		return authPost
	}
	return authBasic
}

// authStyle is never left to detection, which would send a code or a refresh token twice.
func (c client) authStyle() oauth2.AuthStyle {
	if c.AuthMethod == authBasic {
		return oauth2.AuthStyleInHeader
	}
	return oauth2.AuthStyleInParams
}

// requestToken posts to the token endpoint, and puts what it gets in the grant. Every kind of grant goes through
// package clientcredentials, since package oauth2 cannot name the resource in a refresh.
func (g *grant) requestToken(ctx context.Context, server *mcpconfig.Server, form url.Values) error {
	secret, err := g.proveClient(&server.OAuth, form)
	if err != nil {
		return err
	}
	form.Set("resource", g.Resource)
	if g.Client.AuthMethod == authBasic && form.Has("grant_type") { // the official Python server finds its client by this
		form.Set("client_id", g.Client.ID)
	}
	config := clientcredentials.Config{
		ClientID:       g.Client.ID,
		ClientSecret:   secret,
		TokenURL:       g.TokenURL,
		EndpointParams: form,
		AuthStyle:      g.Client.authStyle(),
	}
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, httpClientFor(server)))
	if err != nil {
		return describeTokenError(err, secret, form.Get("refresh_token"), form.Get("code"), form.Get("client_assertion"), g.AccessToken)
	}
	if token.Type() != "Bearer" && !strings.EqualFold(token.TokenType, "user") { // as Slack calls its bearer tokens
		return fmt.Errorf("the authorization server issued a token of the type %q, and only Bearer is supported", names.Shorten(token.TokenType))
	}
	g.AccessToken, g.IssuedAt, g.ExpiresAt = token.AccessToken, time.Now(), token.Expiry
	if token.RefreshToken != "" {
		g.RefreshToken = token.RefreshToken
	}
	return nil
}

// A tokenError is an issuer's refusal.
type tokenError struct {
	code, text string
}

func (e *tokenError) Error() string { return e.text }

// isFinal reports whether an error means that only a new sign-in can help.
func isFinal(err error) bool {
	refusal, ok := errors.AsType[*tokenError](err)
	return ok && slices.Contains([]string{"invalid_grant", "invalid_token", "bad_refresh_token"}, refusal.code)
}

// describeTokenError leaves out the response's body, and any of the secrets that the description quotes.
func describeTokenError(err error, secrets ...string) error {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return fmt.Errorf("the authorization server gave no token: %w", err)
	}
	hidden := redact.Secrets{}
	for _, secret := range secrets {
		hidden.AddEvenIfShort(secret, "<secret>")
	}
	said := hidden.Hide(strings.TrimSpace(refusal.ErrorCode + " " + refusal.ErrorDescription))
	text := fmt.Sprintf("the authorization server refused a token (HTTP %d) %s", refusal.Response.StatusCode, names.Cut(said, 300))
	return &tokenError{refusal.ErrorCode, strings.TrimSpace(text)}
}

// isDue reports whether the token should be renewed before it is used: in the last tenth of its life, or half minute.
func (g *grant) isDue() bool {
	margin := min(g.ExpiresAt.Sub(g.IssuedAt)/10, 30*time.Second)
	return !g.ExpiresAt.IsZero() && time.Until(g.ExpiresAt) <= margin
}

func (g *grant) header() http.Header {
	if g == nil || g.AccessToken == "" {
		return nil
	}
	return http.Header{"Authorization": {"Bearer " + g.AccessToken}}
}

func tokenOf(header http.Header) string {
	return strings.TrimPrefix(header.Get("Authorization"), "Bearer ")
}

// union keeps the order of first mention.
func union(lists ...[]string) (all []string) {
	for _, item := range slices.Concat(lists...) {
		if !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return all
}
