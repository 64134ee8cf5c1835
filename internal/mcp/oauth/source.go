package mcpoauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	mcpclient "github.com/codemode/codemode/internal/mcp/client"
	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
)

// Applies reports whether OAuth is how a server gets its credentials, if it wants any.
func Applies(server *mcpconfig.Server) bool {
	for name := range server.Headers {
		if strings.EqualFold(name, "Authorization") {
			return false
		}
	}
	return server.URL != "" && !server.OAuth.Disabled
}

// Credentials returns those of a server to which OAuth applies. command is what a person must run to sign in.
func Credentials(server *mcpconfig.Server, file File, command string) mcpclient.Credentials {
	if server.OAuth.ClientCredentials {
		return &serviceSource{server: server, file: file}
	}
	return &Source{server: server, file: file, command: command}
}

// A Source has the token that a person got by signing in, from the token file.
type Source struct {
	server  *mcpconfig.Server
	file    File
	command string

	isClosed atomic.Bool

	mu     sync.Mutex // held during a refresh too, so that calls wait for one
	stamp  string
	grant  *grant // nil if nobody has signed in; never changed in place
	broken error  // why the file could not be read

	// The latest refresh that failed for a passing reason, which the calls that waited for it do not repeat.
	failure  error
	failedAt time.Time
}

// Stamp changes with the token file.
func (s *Source) Stamp() string { return s.file.stamp() }

// Header returns the token, renewed if it is about to expire. Without one the request is still sent, since the server
// may not need any.
func (s *Source) Header(ctx context.Context) (http.Header, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stamp := s.file.stamp()
	if stamp != s.stamp {
		s.stamp = stamp
		s.load()
		if s.grant != nil && s.grant.AnyTenant {
			s.claim(ctx)
		}
	}
	if s.grant == nil || s.grant.RefreshToken == "" || !s.grant.isDue() {
		return s.grant.header(), nil
	}
	err := s.refresh(ctx, s.grant.AccessToken)
	if err != nil && s.grant != nil && time.Now().After(s.grant.ExpiresAt) {
		return nil, fmt.Errorf("its token has expired, and %w. If that lasts, run `%s`", err, s.command)
	}
	return s.grant.header(), nil
}

// load needs the lock.
func (s *Source) load() {
	stored, err := s.file.read()
	s.grant, s.broken = nil, err
	if err == nil {
		s.grant = s.grantIn(stored)
	}
}

// claim keeps any other tenant from using a grant of version 1. It needs the lock.
func (s *Source) claim(ctx context.Context) {
	// A file that cannot be written still serves.
	_ = s.file.update(ctx, func(stored *contents) bool {
		s.grant = s.grantIn(stored)
		if s.grant != nil {
			s.grant.claim(s.server)
		}
		return s.grant != nil
	})
}

// Close waits for a refresh that is in progress, but not for long. The issuer may have used up the old token by then.
func (s *Source) Close() {
	const patience = 10 * time.Second
	s.isClosed.Store(true)
	idle := make(chan struct{})
	go func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		close(idle)
	}()
	select {
	case <-idle:
	case <-time.After(patience):
	}
}

// grantIn ignores a grant that the configuration no longer allows.
func (s *Source) grantIn(stored *contents) *grant {
	g, settings := stored.grantFor(s.server), s.server.OAuth
	if g == nil || settings.ClientID != "" && settings.ClientID != g.Client.ID || settings.Issuer != "" && !sameIssuer(settings.Issuer, g.Issuer) {
		return nil
	}
	return g
}

// refresh replaces a token, unless another call or process has done so already. It needs the lock.
//
// It goes on when its call is cancelled: an issuer may accept each refresh token once, so the next must not be lost.
func (s *Source) refresh(ctx context.Context, stale string) error {
	if s.isClosed.Load() {
		return errors.New("it has stopped")
	}
	if time.Since(s.failedAt) < time.Second {
		return s.failure
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*requestTimeout)
	defer cancel()
	var failure error
	err := s.file.update(ctx, func(stored *contents) bool {
		g := s.grantIn(stored)
		s.grant = g
		if g == nil || g.AccessToken != stale || g.RefreshToken == "" {
			return false
		}
		form := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {g.RefreshToken}}
		failure = g.requestToken(ctx, s.server, form)
		if isFinal(failure) {
			g.AccessToken, g.RefreshToken, failure = "", "", nil
		}
		return failure == nil
	})
	s.failure = cmp.Or(err, failure)
	if s.failure != nil {
		s.failedAt = time.Now()
	}
	return s.failure
}

// Renew refreshes a token that the server has refused, or says how to sign in.
func (s *Source) Renew(ctx context.Context, sent http.Header, response *http.Response, last bool) error {
	refusal := challengeOf(response)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.load()
	if refusal.problem == "insufficient_scope" {
		s.noteScopes(ctx, refusal.scopes)
		return fmt.Errorf("it needs more permissions: a person must run `%s`", s.command)
	}
	if response.StatusCode == http.StatusForbidden {
		return mcpclient.ErrNoAdvice
	}
	if s.broken != nil {
		return s.broken
	}

	refused := tokenOf(sent)
	if !last && s.grant != nil && s.grant.AccessToken == refused && s.grant.RefreshToken != "" {
		err := s.refresh(ctx, refused)
		if err != nil {
			return fmt.Errorf("its token was refused, and %w. If that lasts, run `%s`", err, s.command)
		}
	}
	switch {
	case !last && s.grant != nil && s.grant.AccessToken != "" && s.grant.AccessToken != refused:
		return nil
	case s.grant != nil:
		s.noteScopes(ctx, refusal.scopes)
		return fmt.Errorf("its sign-in is no longer valid: a person must run `%s`", s.command)
	case refusal.bearer:
		return fmt.Errorf("it needs a sign-in: a person must run `%s`", s.command)
	}
	return fmt.Errorf("it needs credentials: if it takes OAuth, a person must run `%s`", s.command)
}

// noteScopes leaves the scopes in the file for the next sign-in. They are the server's text, so they are kept out of
// the command that a person is told to run. It needs the lock.
func (s *Source) noteScopes(ctx context.Context, scopes []string) {
	if s.grant == nil {
		return
	}
	known := union(s.grant.Scopes, s.grant.WantedScopes)
	if len(union(known, scopes)) == len(known) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	// If this fails, so will the sign-in, which then says why.
	_ = s.file.update(ctx, func(stored *contents) bool {
		const most = 200
		g := s.grantIn(stored)
		if g != nil {
			wanted := union(scopes, g.WantedScopes)
			g.WantedScopes = wanted[:min(len(wanted), most)]
		}
		return g != nil
	})
}

// A serviceSource gets tokens by the client credentials grant. They are kept in memory, since a new one is always to
// be had and a service may have nowhere to write.
type serviceSource struct {
	server *mcpconfig.Server
	file   File // only for the issuer

	mu    sync.Mutex // held while a token is fetched, so that calls wait for one
	grant *grant     // nil until the server has asked for a token
}

func (s *serviceSource) Stamp() string { return "" }

func (s *serviceSource) Header(ctx context.Context) (http.Header, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.grant != nil && s.grant.isDue() {
		err := s.fetch(ctx, s.grant)
		if err != nil && time.Now().After(s.grant.ExpiresAt) {
			return nil, err
		}
	}
	return s.grant.header(), nil
}

func (s *serviceSource) Renew(ctx context.Context, sent http.Header, response *http.Response, last bool) error {
	refusal := challengeOf(response)
	if last || response.StatusCode == http.StatusForbidden && refusal.problem != "insufficient_scope" {
		return mcpclient.ErrNoAdvice
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.grant != nil && s.grant.AccessToken != tokenOf(sent) {
		return nil
	}
	found, err := discover(ctx, httpClientFor(s.server), s.server, refusal)
	if err != nil {
		return err
	}
	next := &grant{
		Issuer:   found.Issuer,
		Resource: found.resource,
		TokenURL: found.TokenEndpoint,
		Client:   configuredClient(&s.server.OAuth, found.TokenEndpointAuthMethodsSupported),
		Scopes:   found.scopes,
	}
	if s.grant != nil {
		next.Scopes = union(s.grant.Scopes, next.Scopes)
	}
	if err := s.checkIssuer(next.Issuer); err != nil {
		return err
	}
	if err := s.fetch(ctx, next); err != nil {
		return err
	}
	if s.server.OAuth.Issuer == "" {
		// With nowhere to write, the issuer is remembered only by this process.
		_ = s.file.update(ctx, func(stored *contents) bool { return stored.pinIssuer(s.server, next.Issuer) })
	}
	return nil
}

func (s *serviceSource) checkIssuer(named string) error {
	if s.grant != nil {
		return checkSameIssuer(s.server, s.grant.Issuer, named)
	}
	if s.file.stamp() == "" || s.server.OAuth.Issuer != "" {
		return nil
	}
	stored, err := s.file.read()
	if err != nil {
		return err
	}
	return stored.checkIssuer(s.server, named)
}

func (s *serviceSource) fetch(ctx context.Context, next *grant) error {
	form := url.Values{}
	if len(next.Scopes) > 0 {
		form.Set("scope", strings.Join(next.Scopes, " "))
	}
	err := next.requestToken(ctx, s.server, form)
	if err == nil {
		s.grant = next
	}
	return err
}
