package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/httpx"
)

// apiTokens gets an API's access tokens by the client credentials grant, one at a time, and keeps them only in memory.
type apiTokens struct {
	server   *Server
	grant    *clientcredentials.Config
	fetching chan struct{} // held while a token is fetched
	current  atomic.Pointer[oauth2.Token]
}

const tokenTimeout = 20 * time.Second

func newAPITokens(server *Server) *apiTokens {
	client := server.API.Client
	grant := &clientcredentials.Config{ClientID: client.ID, ClientSecret: client.Secret, TokenURL: client.TokenURL, Scopes: client.Scopes}
	if client.Audience != "" {
		grant.EndpointParams = url.Values{"audience": {client.Audience}}
	}
	return &apiTokens{server: server, grant: grant, fetching: make(chan struct{}, 1)}
}

func (t *apiTokens) authorize(request *http.Request) error {
	ctx := request.Context()
	select {
	case t.fetching <- struct{}{}:
		defer func() { <-t.fetching }()
	case <-ctx.Done():
		return ctx.Err()
	}
	token := t.current.Load()
	if !token.Valid() {
		var err error
		token, err = t.fetch(ctx)
		if err != nil {
			return fmt.Errorf("there is no access token: %s", t.server.Secrets.Hide(err.Error()))
		}
		t.current.Store(token)
	}
	token.SetAuthHeader(request)
	return nil
}

func (t *apiTokens) fetch(ctx context.Context) (*oauth2.Token, error) {
	ctx, cancel := context.WithTimeout(ctx, tokenTimeout)
	defer cancel()

	// A redirect could carry the secret to another host.
	client := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	token, err := t.grant.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return nil, fmt.Errorf(`the "tokenUrl" answered %d %.100s`, refusal.Response.StatusCode, refusal.ErrorCode)
	}
	if err != nil {
		return nil, fmt.Errorf(`the "tokenUrl" failed: %s`, httpx.Cause(err))
	}
	return token, nil
}

type callFunc = func(ctx context.Context, args []json.RawMessage) (json.RawMessage, error)

// watch drops a token that the API has refused, so that the next call gets a new one.
func (t *apiTokens) watch(call callFunc) callFunc {
	return func(ctx context.Context, args []json.RawMessage) (json.RawMessage, error) {
		used := t.current.Load()
		reply, err := call(ctx, args)
		var response []byte
		if failure, ok := errors.AsType[*codemode.ToolError](err); ok {
			response = failure.Data
		} else if made, _ := codemode.CallFrom(ctx); made.Raw {
			response = reply
		}
		var head struct{ Status int }
		if json.Unmarshal(response, &head) == nil && head.Status == http.StatusUnauthorized {
			t.current.CompareAndSwap(used, nil)
		}
		return reply, err
	}
}
