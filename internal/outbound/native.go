package outbound

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/httpx"
)

// connectTimeout bounds a dial, and then a handshake, so that a dead host is an error that a program can catch.
const connectTimeout = 10 * time.Second

// manyConnections is the number past which a dial first closes those that are idle. MaxIdleConns does not count
// HTTP/2's.
const manyConnections = 128

// A network performs one run's requests. It shares no connection, session or cookie with any other, and takes no
// proxy from the environment, behind which the guard would see no address.
type network struct {
	policy    policy
	payload   int64
	transport *http.Transport
	open      atomic.Int64 // connections

	life  context.Context // its end closes every connection
	close context.CancelFunc
}

func newNetwork(allowed policy, payload int64) *network {
	n := &network{policy: allowed, payload: payload}
	n.life, n.close = context.WithCancel(context.Background())
	n.transport = &http.Transport{
		DialContext:            n.dial,
		ForceAttemptHTTP2:      true,
		TLSHandshakeTimeout:    connectTimeout,
		DisableCompression:     true,
		MaxResponseHeaderBytes: longestHead,
		MaxIdleConns:           16,
		MaxIdleConnsPerHost:    16,
		IdleConnTimeout:        httpx.IdleTimeout,
	}
	return n
}

// dial has the guard judge each address after the lookup and before the connect, so that there is no second lookup
// whose answer could differ.
func (n *network) dial(ctx context.Context, protocol, address string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if n.open.Load() >= manyConnections {
		n.transport.CloseIdleConnections()
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stop := context.AfterFunc(n.life, cancel)
	defer stop()
	dialer := net.Dialer{Timeout: connectTimeout, Control: func(_, resolved string, _ syscall.RawConn) error {
		dialled, err := netip.ParseAddrPort(resolved)
		if err != nil {
			return err
		}
		return n.policy.admitAddress(endpoint{host, dialled.Port()}, dialled.Addr())
	}}
	conn, err := dialer.DialContext(ctx, protocol, address)
	if err != nil {
		return nil, err
	}
	n.open.Add(1)
	forget := context.AfterFunc(n.life, func() { _ = conn.Close() })
	return &connection{Conn: conn, network: n, forget: forget}, nil
}

// A connection is closed when its network is, if not before.
type connection struct {
	net.Conn
	network *network
	forget  func() bool // undoes the closing with the network, and reports whether that was still to come
}

func (c *connection) Close() error {
	if c.forget() {
		c.network.open.Add(-1)
	}
	return c.Conn.Close()
}

func (n *network) roundTrip(ctx context.Context, req *outgoing) (response codemode.FetchResponse, err error) {
	if err := n.policy.admit(req.target.endpoint); err != nil {
		return response, explain(req, err)
	}
	exchange := httpx.Exchange{Transport: n.transport, IsWrite: !httpx.IsSafe(req.Method), Begin: req.sender.Begin}
	answer, err := exchange.RoundTrip(httpRequestOf(req).WithContext(ctx))
	req.wasSent = req.wasSent || exchange.Sent()
	if err != nil {
		if ctx.Err() != nil {
			// This also ends the dial or handshake that the request left behind, which net/http would see through.
			// Otherwise a guest could pile up sockets by aborting fetches.
			n.transport.CloseIdleConnections()
		}
		return response, explain(req, err)
	}
	defer answer.Body.Close()

	response.Status = answer.StatusCode
	_, response.StatusText, _ = strings.Cut(answer.Status, " ")
	for _, name := range slices.Sorted(maps.Keys(answer.Header)) {
		for _, value := range answer.Header[name] {
			response.Headers = append(response.Headers, [2]string{strings.ToLower(name), value})
		}
	}
	if response.Status < 200 || !hasBody(req.Method, response.Status) || req.isRedirectedBy(response) {
		return response, nil
	}
	response.Body, err = httpx.ReadBody(ctx, answer, n.payload)
	if errors.Is(err, httpx.ErrTooLong) {
		return response, overPayload(n.payload)
	} else if err != nil {
		return response, failed("the body from %v cannot be read: %s", req.target.endpoint, httpx.Cause(err))
	}
	return response, nil
}

func httpRequestOf(req *outgoing) *http.Request {
	made := &http.Request{Method: req.Method, URL: req.target.forHTTP(), Header: http.Header{}}
	for _, header := range req.Headers {
		made.Header.Add(header[0], narrow(header[1]))
	}
	for name, value := range map[string]string{"Accept": "*/*", "User-Agent": "codemode"} {
		if made.Header[name] == nil {
			made.Header.Set(name, value)
		}
	}
	// Only what httpx.ReadBody can undo is asked for, and part of a compressed body cannot be undone.
	if made.Header["Range"] != nil || made.Header.Get("Accept-Encoding") == "identity" {
		made.Header.Set("Accept-Encoding", "identity")
	} else {
		made.Header.Set("Accept-Encoding", "gzip, deflate")
	}
	if body := req.body; len(body) > 0 {
		made.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		made.Body, _ = made.GetBody()
		made.ContentLength = int64(len(body))
	}
	return made
}

// explain says why a request got no response.
func explain(req *outgoing, err error) error {
	cause := httpx.Cause(err)
	refused, isRefused := errors.AsType[refusal](err)
	if isRefused {
		cause = string(refused)
	}
	if req.redirects > 0 {
		return failed("after a redirect to %v: %s", req.target.endpoint, cause)
	}
	if isRefused {
		return failed("%s", cause)
	}
	return failed("%v: %s", req.target.endpoint, cause)
}
