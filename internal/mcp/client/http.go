package mcpclient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/codemode/codemode/internal/httpx"
	"github.com/codemode/codemode/internal/redact"
)

// Credentials supply the headers by which a remote server knows its caller.
type Credentials interface {
	// Header returns them for one request. It may return none.
	Header(ctx context.Context) (http.Header, error)

	// Renew is told of a 401 or 403 in answer to the header that it gave. It returns nil if the request is worth
	// sending again, and otherwise an error that says what to do, or [ErrNoAdvice]. If last is true, the
	// request has been sent again already, and only the advice is wanted.
	Renew(ctx context.Context, sent http.Header, response *http.Response, last bool) error

	// Stamp changes when the credentials may have, as after a sign-in. It must be quick.
	Stamp() string
}

// ErrNoAdvice is the error of [Credentials.Renew] when there is nothing to add to the server's refusal.
var ErrNoAdvice = errors.New("the credentials were refused")

// checkRedirect follows only redirects that keep the origin and the method, so that credentials stay with their server.
func checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) >= 10 || !sameOrigin(next.URL, via[0].URL) || next.Method != via[0].Method {
		return http.ErrUseLastResponse
	}
	return nil
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && a.Host == b.Host }

// do makes one HTTP request with the server's headers and credentials. out is nil if it has no body. Any status but
// 2xx is a *statusError. A request that is refused for its credentials is sent once more if they can be renewed.
func (s *Server) do(ctx context.Context, method, address string, header http.Header, out *outgoing) (*http.Response, error) {
	if out == nil {
		out = &outgoing{}
	}
	for renewed := false; ; renewed = true {
		credentials, err := s.credentials(ctx)
		if err != nil {
			return nil, err
		}
		response, err := s.doOnce(ctx, method, address, s.allHeaders(header, credentials), out)
		if err != nil {
			return nil, err
		}
		if response.StatusCode/100 == 2 {
			return response, nil
		}
		refusal := s.readStatusError(response)
		if !isDenial(refusal) || s.options.Credentials == nil {
			return nil, refusal
		}
		err = s.options.Credentials.Renew(ctx, credentials, response, renewed)
		if err != nil && !errors.Is(err, ErrNoAdvice) {
			refusal.advice = err.Error()
		}
		if err != nil || renewed {
			return nil, refusal
		}
		out.undo()
	}
}

func (s *Server) credentials(ctx context.Context) (http.Header, error) {
	if s.options.Credentials == nil {
		return nil, nil
	}
	header, err := s.options.Credentials.Header(ctx)
	if err != nil {
		return nil, credentialsError{err}
	}
	s.tokens.note(header.Get("Authorization"))
	return header, nil
}

// A credentialsError says that a request was not sent for want of credentials. A new connection would not help.
type credentialsError struct{ error }

// allHeaders lets the protocol's own headers win over the credentials, and those over the configuration's.
func (s *Server) allHeaders(protocol, credentials http.Header) http.Header {
	all := http.Header{}
	for name, value := range s.Config.Headers {
		all.Set(name, value)
	}
	for _, header := range []http.Header{credentials, protocol} {
		for name, values := range header {
			all[http.CanonicalHeaderKey(name)] = values
		}
	}
	return all
}

func (s *Server) doOnce(ctx context.Context, method, address string, header http.Header, out *outgoing) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(out.text))
	if err != nil {
		return nil, withoutURL(err)
	}
	request.Header = header
	exchange := &httpx.Exchange{IsWrite: out.from != nil && out.from.isWrite, Begin: out.begin}
	response, err := (&http.Client{Transport: exchange, CheckRedirect: checkRedirect}).Do(request)
	if !exchange.Sent() {
		out.undo()
	}
	return response, withoutURL(err)
}

// withoutURL drops the URL from an error, since it may hold a credential.
func withoutURL(err error) error {
	failure, ok := errors.AsType[*url.Error](err)
	if ok {
		return failure.Err
	}
	return err
}

const eventStream = "text/event-stream"

func mediaType(response *http.Response) string {
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")) // empty if there is none
	return kind
}

// discard reads a short body to its end, so that the HTTP connection can be used again.
func discard(response *http.Response) {
	if mediaType(response) != eventStream {
		_, _ = io.CopyN(io.Discard, response.Body, 4<<10)
	}
	_ = response.Body.Close()
}

// openStream asks for server-sent events.
func (s *Server) openStream(ctx context.Context, header http.Header) (io.ReadCloser, error) {
	header.Set("Accept", eventStream)
	response, err := s.do(ctx, http.MethodGet, s.Config.URL, header, nil)
	if err != nil {
		return nil, err
	}
	if mediaType(response) != eventStream {
		_ = response.Body.Close()
		return nil, fmt.Errorf("%w: its content type is %q", errNoStream, mediaType(response))
	}
	return response.Body, nil
}

var errNoStream = errors.New("it sent no stream of events")

// sentTokens are the latest tokens that a server was sent. Some servers quote the Authorization header, in an error or
// in a tool's result, and from there it must not reach a guest.
type sentTokens struct {
	mu      sync.Mutex
	latest  []string
	secrets redact.Secrets // replaced, never changed in place
}

func (t *sentTokens) note(authorization string) {
	const kept = 4
	token := redact.Token(authorization)
	t.mu.Lock()
	defer t.mu.Unlock()
	if slices.Contains(t.latest, token) {
		return
	}
	t.latest, t.secrets = slices.Concat([]string{token}, t.latest[:min(len(t.latest), kept-1)]), redact.Secrets{}
	for _, token := range t.latest {
		t.secrets.Add(token, "<token>")
	}
}

func (t *sentTokens) hide(message []byte) []byte {
	t.mu.Lock()
	secrets := t.secrets
	t.mu.Unlock()
	return secrets.HideBytes(message)
}
