package mcpoauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
	"github.com/codemode/codemode/internal/names"
)

// A challenge is what a server says when it refuses a request's credentials.
type challenge struct {
	bearer      bool // it named that scheme
	metadataURL string
	scopes      []string
	problem     string
}

func challengeOf(response *http.Response) (c challenge) {
	const mostScopes = 100
	all, _ := oauthex.ParseWWWAuthenticate(response.Header.Values("WWW-Authenticate")) // a broken one counts as none
	for _, one := range all {
		if one.Scheme == "bearer" {
			scopes := strings.Fields(one.Params["scope"])
			return challenge{true, one.Params["resource_metadata"], scopes[:min(len(scopes), mostScopes)], one.Params["error"]}
		}
	}
	return c
}

// An authority is who issues tokens for a server.
type authority struct {
	*oauthex.AuthServerMeta
	resource string
	scopes   []string // to ask for
	guessed  bool     // there was no metadata at all
}

// discover finds a server's authority by RFC 9728 and RFC 8414, or else where MCP 2025-03-26 had it.
func discover(ctx context.Context, httpClient *http.Client, server *mcpconfig.Server, refusal challenge) (*authority, error) {
	address, err := url.Parse(server.Address())
	if err != nil {
		return nil, err
	}
	err = checkURL(address.String())
	if err != nil {
		return nil, err
	}
	protected, err := findResourceMetadata(ctx, httpClient, address, refusal.metadataURL)
	if err != nil {
		return nil, err
	}
	described := protected != nil
	if !described {
		issuer := cmp.Or(server.OAuth.Issuer, address.Scheme+"://"+address.Host)
		protected = &oauthex.ProtectedResourceMetadata{Resource: address.String(), AuthorizationServers: []string{issuer}}
	}
	issuer, err := chooseIssuer(protected.AuthorizationServers, server.OAuth.Issuer)
	if err != nil {
		return nil, err
	}

	found := &authority{resource: protected.Resource, scopes: protected.ScopesSupported}
	if len(refusal.scopes) > 0 {
		found.scopes = refusal.scopes
	}
	if server.OAuth.Scopes != nil {
		found.scopes = server.OAuth.Scopes
	}
	found.AuthServerMeta, err = auth.GetAuthServerMetadata(ctx, issuer, httpClient)
	if err != nil {
		return nil, fmt.Errorf("the metadata of its authorization server cannot be used: %w", err)
	}
	if found.AuthServerMeta == nil {
		base := strings.TrimSuffix(issuer, "/")
		found.guessed = !described
		found.AuthServerMeta = &oauthex.AuthServerMeta{
			Issuer:                        issuer,
			AuthorizationEndpoint:         base + "/authorize",
			TokenEndpoint:                 base + "/token",
			RegistrationEndpoint:          base + "/register",
			CodeChallengeMethodsSupported: []string{"S256"},
		}
	}
	return found, nil
}

func chooseIssuer(offered []string, configured string) (string, error) {
	if len(offered) == 0 {
		return "", errors.New("its metadata names no authorization server")
	}
	for _, issuer := range offered {
		if configured == "" || sameIssuer(issuer, configured) {
			return issuer, nil
		}
	}
	return "", fmt.Errorf("it names the authorization server %q, and the configuration allows only %q", names.Shorten(offered[0]), configured)
}

func sameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

// findResourceMetadata returns nil if the server has none. The SDK's function is not used, since it wants the resource
// spelt exactly as the URL, and many servers name their origin.
func findResourceMetadata(ctx context.Context, httpClient *http.Client, server *url.URL, named string) (*oauthex.ProtectedResourceMetadata, error) {
	wellKnown := server.Scheme + "://" + server.Host + "/.well-known/oauth-protected-resource"
	for _, address := range slices.Compact([]string{named, wellKnown + server.EscapedPath(), wellKnown}) {
		if address == "" {
			continue
		}
		metadata, err := getResourceMetadata(ctx, httpClient, address)
		if err != nil {
			return nil, fmt.Errorf("its metadata cannot be fetched: %w", err)
		}
		if metadata == nil {
			continue
		}
		// Otherwise a server could get a token that is good at another.
		if !strings.HasPrefix(server.String()+"/", (&mcpconfig.Server{URL: metadata.Resource}).Address()+"/") {
			return nil, fmt.Errorf("its metadata is for the resource %q, which it is no part of", names.Shorten(metadata.Resource))
		}
		return metadata, nil
	}
	return nil, nil
}

func getResourceMetadata(ctx context.Context, httpClient *http.Client, address string) (*oauthex.ProtectedResourceMetadata, error) {
	const longest = 1 << 20
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	response, err := httpClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusInternalServerError {
		return nil, fmt.Errorf("HTTP %s", response.Status)
	}
	var metadata oauthex.ProtectedResourceMetadata
	decoded := json.NewDecoder(io.LimitReader(response.Body, longest)).Decode(&metadata) == nil
	if response.StatusCode != http.StatusOK || !decoded || metadata.Resource == "" {
		return nil, nil // some servers answer every path with a page
	}
	return &metadata, nil
}
