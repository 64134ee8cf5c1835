package mcpoauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	mcpclient "github.com/codemode/codemode/internal/mcp/client"
	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
	"github.com/codemode/codemode/internal/names"
)

// A Login is one sign-in of a person to a server.
type Login struct {
	Server *mcpconfig.Server
	File   File

	// Version is ours, as the server is told it.
	Version string

	// Open shows the person the page on which they sign in. It must not wait for them.
	Open func(address string)

	// Pasted, if not nil, has addresses that the person copied from a browser which cannot reach this machine.
	Pasted <-chan string
}

// Run returns once the tokens are in the file, with the issuer that gave them.
func (l *Login) Run(ctx context.Context) (issuer string, err error) {
	stored, err := l.File.read()
	if err != nil {
		return "", err
	}
	refusal, challenged := l.provokeChallenge(ctx)
	httpClient := httpClientFor(l.Server)
	found, err := discover(ctx, httpClient, l.Server, refusal)
	switch {
	case err != nil:
		return "", err
	case found.guessed && !challenged:
		return "", errors.New("it does not ask for a sign-in, and has no OAuth metadata")
	case !slices.Contains(found.CodeChallengeMethodsSupported, "S256"):
		return "", errors.New("its authorization server does not offer PKCE with S256, which MCP requires")
	}
	err = cmp.Or(checkURL(found.AuthorizationEndpoint), stored.checkIssuer(l.Server, found.Issuer))
	if err != nil {
		return "", err
	}

	redirect, err := listenForRedirect(l.Server.OAuth.RedirectURL)
	if err != nil {
		return "", err
	}
	defer redirect.close()
	g := &grant{
		Issuer:        found.Issuer,
		Resource:      found.resource,
		TokenURL:      found.TokenEndpoint,
		RevocationURL: found.RevocationEndpoint,
		Scopes:        l.scopes(found, stored.grantFor(l.Server)),
	}
	g.Client, err = l.register(ctx, httpClient, found, redirect.address, g.Scopes)
	if err != nil {
		return "", err
	}
	form, err := l.authorize(ctx, found, g, redirect)
	if err != nil {
		return "", err
	}
	err = g.requestToken(ctx, l.Server, form)
	if err != nil {
		return "", err
	}
	return g.Issuer, l.File.update(ctx, func(stored *contents) bool {
		stored.put(l.Server, g)
		return true
	})
}

// provokeChallenge starts the server without credentials, to hear what it wants. Some ask only when a tool is called.
func (l *Login) provokeChallenge(ctx context.Context) (refusal challenge, challenged bool) {
	var listener challengeListener
	server := mcpclient.New(l.Server, mcpclient.Options{
		Version:      l.Version,
		StartTimeout: requestTimeout,
		MaxMessage:   16 << 20,
		OnOutput:     func(string, string) {},
		OnChange:     func(*mcpclient.Server) {},
		Credentials:  &listener,
	})
	defer server.Close()
	_, _ = server.Ready(ctx) // if it cannot be reached, discovery says so
	heard := listener.heard.Load()
	if heard == nil {
		return challenge{}, false
	}
	return *heard, true
}

type challengeListener struct{ heard atomic.Pointer[challenge] }

func (*challengeListener) Header(context.Context) (http.Header, error) { return nil, nil }

func (*challengeListener) Stamp() string { return "" }

func (l *challengeListener) Renew(_ context.Context, _ http.Header, response *http.Response, _ bool) error {
	l.heard.Store(new(challengeOf(response)))
	return mcpclient.ErrNoAdvice
}

const offlineAccess = "offline_access"

// scopes keeps those of the sign-in before, so that gaining one permission does not lose another. Scopes in the
// configuration are all that the operator allows.
func (l *Login) scopes(found *authority, before *grant) []string {
	scopes := found.scopes
	if l.Server.OAuth.Scopes == nil && before != nil && before.Issuer == found.Issuer {
		scopes = union(before.Scopes, scopes, before.WantedScopes)
	}
	if slices.Contains(found.ScopesSupported, offlineAccess) {
		scopes = union(scopes, []string{offlineAccess})
	}
	return scopes
}

// register chooses among the three kinds of client, in the specification's order. A dynamic one is registered anew at
// each sign-in: an issuer that has forgotten the last would only say so in the browser.
func (l *Login) register(ctx context.Context, httpClient *http.Client, found *authority, redirect string, scopes []string) (client, error) {
	settings, methods := l.Server.OAuth, found.TokenEndpointAuthMethodsSupported
	switch {
	case settings.ClientID != "":
		return configuredClient(&settings, methods), nil
	case settings.ClientMetadataURL != "" && found.ClientIDMetadataDocumentSupported:
		return client{ID: settings.ClientMetadataURL, AuthMethod: authNone}, nil
	case found.RegistrationEndpoint == "":
		return client{}, errors.New(`its authorization server does not register clients: make one there, and put its "clientId" under "oauth"`)
	}

	method := authNone
	switch {
	case len(methods) == 0 || slices.Contains(methods, authNone):
	case slices.Contains(methods, authPost): // issuers disagree on whether Basic goes with a client_id in the body
		method = authPost
	default:
		method = authBasic
	}
	grantTypes := []string{"authorization_code"}
	if len(found.GrantTypesSupported) == 0 || slices.Contains(found.GrantTypesSupported, "refresh_token") {
		grantTypes = append(grantTypes, "refresh_token")
	}
	registered, err := oauthex.RegisterClient(ctx, found.RegistrationEndpoint, &oauthex.ClientRegistrationMetadata{
		ClientName:              "codemode",
		ApplicationType:         "native",
		RedirectURIs:            []string{redirect},
		GrantTypes:              grantTypes,
		ResponseTypes:           []string{"code"},
		TokenEndpointAuthMethod: method,
		Scope:                   registeredScope(scopes, found.ScopesSupported),
	}, httpClient)
	if err != nil {
		const advice = `If it takes only clients that it knows, put a "clientId" under "oauth"`
		return client{}, fmt.Errorf("its authorization server did not register us: %s. %s", names.Cut(err.Error(), 300), advice)
	}
	method = cmp.Or(registered.TokenEndpointAuthMethod, method)
	if registered.ClientSecret == "" {
		method = authNone
	} else if registered.TokenEndpointAuthMethod == "" {
		method = secretAuthMethod(methods)
	}
	if method == authNone {
		registered.ClientSecret = ""
	}
	return client{ID: registered.ClientID, Secret: registered.ClientSecret, AuthMethod: method}, nil
}

// registeredScope is empty if the issuer does not list all the scopes. Some issuers refuse a registration that names
// a resource's scopes, and others refuse at sign-in those that the registration left out.
func registeredScope(scopes, supported []string) string {
	if len(supported) > 0 && len(union(supported, scopes)) > len(union(supported)) {
		return ""
	}
	return strings.Join(scopes, " ")
}

// authorize sends the person to the issuer, and returns the form that redeems the code which they come back with.
func (l *Login) authorize(ctx context.Context, found *authority, g *grant, redirect *redirectListener) (url.Values, error) {
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("resource", g.Resource)}
	if slices.Contains(g.Scopes, offlineAccess) {
		options = append(options, oauth2.SetAuthURLParam("prompt", "consent")) // without which OpenID Connect ignores that scope
	}
	config := oauth2.Config{ClientID: g.Client.ID, Endpoint: oauth2.Endpoint{AuthURL: found.AuthorizationEndpoint}, RedirectURL: redirect.address, Scopes: g.Scopes}
	redirect.serve(state)
	l.Open(config.AuthCodeURL(state, options...))
	answer, err := redirect.await(ctx, l.Pasted)
	if err != nil {
		return nil, err
	}

	// RFC 9207: the code must not go to another issuer than the one that made it.
	switch {
	case answer.Has("iss") && answer.Get("iss") != found.Issuer:
		return nil, fmt.Errorf("the answer came from the issuer %q, not from %q", names.Shorten(answer.Get("iss")), found.Issuer)
	case !answer.Has("iss") && found.AuthorizationResponseIssParameterSupported:
		return nil, errors.New("the answer does not name its issuer, though the authorization server says that it does")
	case answer.Get("code") == "":
		said := strings.TrimSpace(answer.Get("error") + " " + answer.Get("error_description"))
		return nil, fmt.Errorf("the authorization server refused: %s", names.Cut(cmp.Or(said, "it gave no code"), 300))
	}
	return url.Values{
		"grant_type":    {"authorization_code"},
		"code":          {answer.Get("code")},
		"code_verifier": {verifier},
		"redirect_uri":  {redirect.address},
	}, nil
}
