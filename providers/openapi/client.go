package openapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/httpx"
	"github.com/codemode/codemode/internal/redact"
)

// A client sends one API's requests. It keeps no cookies, so nothing passes from one run or identity to another.
type client struct {
	transport   http.RoundTripper
	maxResponse int64

	idempotencyHeader string

	base           *url.URL        // as the operator gave it, or nil
	trusted        map[string]bool // the origins that get what follows
	header         http.Header
	authorize      func(*http.Request) error
	hasCredentials bool
}

func newClient(config Config) (*client, error) {
	c := &client{
		transport:      config.Transport,
		maxResponse:    responseLimit(config),
		trusted:        map[string]bool{},
		header:         http.Header{},
		authorize:      config.Authorize,
		hasCredentials: len(config.Headers)+len(config.Credentials) > 0 || config.Authorize != nil,
	}
	c.idempotencyHeader = config.IdempotencyHeader
	if c.idempotencyHeader != "" && (!isHeaderName(c.idempotencyHeader) || isTransportHeader(c.idempotencyHeader)) {
		return nil, fmt.Errorf("%q cannot be the header of an idempotency key", c.idempotencyHeader)
	}
	if c.maxResponse < 0 {
		return nil, errors.New("the limit on a response may not be negative")
	}
	if config.BaseURL != "" {
		base, err := url.Parse(config.BaseURL)
		if err != nil || !httpx.IsWeb(base) {
			return nil, errors.New("the base URL is not an http or https URL")
		}
		c.base = base
		c.trusted[origin(base)] = true
	}
	for _, text := range config.TrustedOrigins {
		trusted, err := url.Parse(text)
		if err != nil || !httpx.IsWeb(trusted) || strings.Trim(trusted.Path, "/") != "" || strings.Contains(trusted.Host, "*") {
			return nil, fmt.Errorf("%q is not an origin, such as https://example.com", text)
		}
		c.trusted[origin(trusted)] = true
	}
	for name, value := range config.Headers {
		if !isHeaderName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("the header %q has a name or a value that HTTP does not allow", name)
		}
		if !isTransportHeader(name) {
			c.header.Set(name, value)
		}
	}
	return c, nil
}

func (c *client) trusts(address *url.URL) bool { return c.trusted[origin(address)] }

// An exchange is a request with the redirects that were followed from it.
type exchange struct {
	httpx.Exchange
	response *http.Response // the last; nil after an error
	secrets  redact.Secrets
}

const maxRedirects = 10

// exchange sends a request, and returns the first response that is not a redirect to be followed. It never sends a
// write twice: a redirect of one is followed only if it says that the write is done, and then with GET.
func (c *client) exchange(ctx context.Context, req *request, sender dispatch.Sender, mayFollow func(*url.URL) bool) (*exchange, error) {
	done := &exchange{secrets: redact.Secrets{}}
	done.Transport, done.IsWrite, done.Begin = c.transport, !isRead(req.method), sender.Begin
	for range maxRedirects {
		made, err := c.prepare(ctx, req, done.secrets)
		if err != nil {
			return done, err
		}
		response, err := done.RoundTrip(made)
		if err != nil {
			return done, errors.New(done.secrets.Hide(httpx.Cause(err)))
		}
		target := redirectOf(response)
		if target == nil || !httpx.IsWeb(target) || !mayFollow(target) || !isRead(req.method) && !seesOther(response.StatusCode) {
			done.response = response
			return done, nil
		}
		_ = response.Body.Close()
		next := &request{method: req.method, url: target, header: req.header.Clone(), credentials: req.credentials}
		if !isRead(req.method) {
			next.method = http.MethodGet
		}
		next.header.Del("Content-Type")
		req = next
	}
	return done, fmt.Errorf("it redirected %d times", maxRedirects)
}

// redirectOf returns where a response redirects to, or nil.
func redirectOf(response *http.Response) *url.URL {
	if !isRedirect(response.StatusCode) {
		return nil
	}
	target, _ := response.Location() // nil if there is none
	return target
}

func isRedirect(status int) bool { return status/100 == 3 && status != http.StatusNotModified }

// seesOther reports whether a status says that a write was made, and that its result is elsewhere.
func seesOther(status int) bool { return status == http.StatusSeeOther }

// prepare makes the request for net/http, and notes the secrets that go into it.
func (c *client) prepare(ctx context.Context, req *request, secrets redact.Secrets) (*http.Request, error) {
	made, err := http.NewRequestWithContext(ctx, req.method, "", bytes.NewReader(req.body))
	if err != nil {
		return nil, err
	}
	made.URL = new(*req.url)
	made.Header = req.header.Clone()
	if made.Header.Get("User-Agent") == "" {
		made.Header.Set("User-Agent", "codemode")
	}
	if user := made.URL.User; user != nil {
		password, _ := user.Password()
		made.SetBasicAuth(user.Username(), password)
		made.URL.User = nil
	}
	if c.trusts(made.URL) {
		err = c.addCredentials(made, req.credentials, secrets)
	}

	return made, err
}

func (c *client) addCredentials(made *http.Request, credentials []credential, secrets redact.Secrets) error {
	own := made.Header.Clone()
	for name, values := range c.header {
		switch {
		case name == "Host":
			made.Host = values[0]
		case name == "Cookie":
			addCookie(made, values[0])
		case name == "Content-Type" && own[name] != nil: // only we know a multipart body's boundary
		default:
			made.Header[name] = slices.Clone(values)
		}
	}
	for _, each := range credentials {
		switch each.in {
		case inHeader:
			made.Header.Set(each.name, each.value)
		case inCookie:
			addCookie(made, each.name+"="+each.value)
		case inQuery:
			if !made.URL.Query().Has(each.name) { // a redirect may have kept it
				made.URL.RawQuery = joinQueries(made.URL.RawQuery, encodePairs([]pair{{each.name, escapeAll(each.value)}}, "&"))
			}
		}
		addSecret(secrets, each.value)
	}
	if c.authorize != nil {
		err := c.authorize(made)
		if err != nil {
			return err
		}
	}
	addSecretsOf(secrets, made, own)
	return nil
}

func addCookie(made *http.Request, cookie string) {
	if earlier := made.Header.Get("Cookie"); earlier != "" {
		cookie += "; " + earlier
	}
	made.Header.Set("Cookie", cookie)
}
