// Package httpx is the one way in which MCP servers, REST APIs and a program's fetch reach the network. It never sends a
// write twice, knows whether a request was sent, and says what a status means for a write.
package httpx

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"

	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/names"
)

// An Exchange sends the requests of one call: the first, and those of its redirects. It is an [http.RoundTripper].
type Exchange struct {
	// Transport is [DefaultTransport] if it is nil.
	Transport http.RoundTripper
	// IsWrite keeps net/http from sending a request again. Left to itself it does that over HTTP/1 if the request has an
	// Idempotency-Key, and over HTTP/2 after some resets of the stream.
	IsWrite bool
	// Begin, if not nil, is called once there is a connection, and before a byte of the request leaves. If it returns
	// false, none does.
	Begin func() bool

	sent atomic.Bool
}

// Sent reports whether any request may have reached a server.
func (e *Exchange) Sent() bool { return e.sent.Load() }

var errLost = errors.New("the connection was closed or reset before the answer")

// RoundTrip sends one request.
func (e *Exchange) RoundTrip(request *http.Request) (*http.Response, error) {
	transport := e.Transport
	if transport == nil {
		transport = DefaultTransport()
	}
	// Only net/http's own transport is known to report its connections. With another, only a failed dial is harmless.
	_, reports := transport.(*http.Transport)
	if !reports && !e.begin() {
		return nil, dispatch.ErrWithdrawn
	}

	ctx, cancel := context.WithCancelCause(request.Context())
	response, err := transport.RoundTrip(request.WithContext(httptrace.WithClientTrace(ctx, e.guard(cancel))))
	if err != nil {
		if !reports && !isDialError(err) {
			e.sent.Store(true)
		}
		if cause := context.Cause(ctx); errors.Is(cause, errLost) {
			err = cause
		}
		cancel(nil)
		return nil, err
	}
	e.sent.Store(true)
	response.Request = request
	response.Body = closer{response.Body, cancel}
	return response, nil
}

func (e *Exchange) begin() bool { return e.Begin == nil || e.Begin() }

// guard returns the hooks that judge each connection which one request gets.
func (e *Exchange) guard(cancel context.CancelCauseFunc) *httptrace.ClientTrace {
	var wasWritten atomic.Bool
	return &httptrace.ClientTrace{
		WroteHeaderField: func(string, []string) { wasWritten.Store(true) },
		GotConn: func(got httptrace.GotConnInfo) {
			switch {
			case e.IsWrite && wasWritten.Load():
				cancel(errLost)
			case !e.begin():
				cancel(dispatch.ErrWithdrawn)
			default:
				e.sent.Store(true)
				return
			}
			// HTTP/2 looks at the context before it writes, and shares its connection. HTTP/1 does neither.
			if !isHTTP2(got.Conn) {
				_ = got.Conn.Close()
			}
		},
	}
}

func isHTTP2(conn net.Conn) bool {
	secure, isSecure := conn.(*tls.Conn)
	return isSecure && secure.ConnectionState().NegotiatedProtocol == "h2"
}

func isDialError(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}

// A closer ends a request's context with its body.
type closer struct {
	io.ReadCloser
	cancel context.CancelCauseFunc
}

func (c closer) Close() error {
	defer c.cancel(nil)
	return c.ReadCloser.Close()
}

// DefaultTransport returns one like [http.DefaultTransport], or what the program has put in that one's place.
func DefaultTransport() http.RoundTripper {
	if _, isStandard := http.DefaultTransport.(*http.Transport); !isStandard {
		return http.DefaultTransport
	}
	return standardTransport()
}

// IdleTimeout is how long a connection is kept. Many servers close an idle one after five seconds, and a write that meets
// the closing cannot be sent again.
const IdleTimeout = 4 * time.Second

var standardTransport = sync.OnceValue(func() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 16
	transport.MaxResponseHeaderBytes = 256 << 10
	transport.IdleConnTimeout = IdleTimeout
	return transport
})

// Cause words an error without the addresses of this machine and its resolver, which Go's errors carry.
func Cause(err error) string {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		if lookup.IsNotFound {
			return "there is no such host"
		}
		return "the host's name could not be looked up"
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		if operation.Op == "remote error" {
			return operation.Error()
		}
		return Cause(operation.Err)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return "the response ended early"
	}
	return names.Cut(err.Error(), 512)
}
