// Package identity decides who may use an HTTP listener: where it may listen, which pages of a browser may reach it,
// and what each caller is called.
package identity

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/codemode/codemode"
)

// Anonymous is the identity of every caller where there is no [Hook].
const Anonymous = "anonymous"

// Stdio is the identity of the caller on standard input.
const Stdio = "stdio"

// A Hook returns the identity behind a request. Its error rejects the request with 401, and is shown to the caller.
type Hook func(*http.Request) (identity string, err error)

// A Policy guards one listener. The zero Policy listens only on loopback, and admits whoever is not a web page.
type Policy struct {
	// Address is HOST:PORT.
	Address string

	// OnConnection, if not nil, authenticates each request.
	OnConnection Hook

	// AllowUnauthenticated lets Address be other than loopback although OnConnection is nil.
	AllowUnauthenticated bool

	// Origins are the browser origins that are not foreign, such as https://app.example.com.
	Origins []string

	// Hosts are the names, besides localhost, by which callers may address a listener on loopback.
	Hosts []string

	// TLS, if not nil, makes the listener speak TLS.
	TLS *tls.Config

	// OnReject, if not nil, is told of each request that is turned away.
	OnReject func(r *http.Request, status int)
}

// ErrExposed says that a listener would be open to the network with no authentication.
var ErrExposed = errors.New("it is not a loopback address, and callers are not authenticated")

// Listen opens the listener, if the policy allows its address.
func (p Policy) Listen() (net.Listener, error) {
	for _, origin := range p.Origins {
		if u, err := url.Parse(origin); err != nil || u.Host == "" || strings.TrimSuffix(origin, "/") != u.Scheme+"://"+u.Host {
			return nil, fmt.Errorf("%q is not an origin such as https://app.example.com", origin)
		}
	}
	address, err := net.ResolveTCPAddr("tcp", p.Address)
	switch {
	case err != nil || p.Address == "":
		return nil, fmt.Errorf("cannot listen on %q: it must be HOST:PORT, such as 127.0.0.1:8780", p.Address)
	case !address.IP.IsLoopback() && p.OnConnection == nil && !p.AllowUnauthenticated:
		return nil, fmt.Errorf("will not listen on %s: %w", p.Address, ErrExposed)
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, err
	}
	if p.TLS != nil {
		return tls.NewListener(listener, p.TLS), nil
	}
	return listener, nil
}

// Guard answers 403 to a foreign Origin or a rebound Host, and 401 to a caller that OnConnection rejects. It answers
// the CORS preflight of a trusted origin. Other requests reach next, with their identity for [codemode.Identity].
func (p Policy) Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := p.checkBrowser(r); err != nil {
			p.reject(w, r, http.StatusForbidden, "FORBIDDEN", err)
			return
		}
		answered := p.allowPage(w, r)
		if answered {
			return
		}
		name := Anonymous
		if p.OnConnection != nil {
			var err error
			name, err = p.OnConnection(r)
			if err != nil {
				w.Header().Set("WWW-Authenticate", `Bearer realm="codemode"`)
				p.reject(w, r, http.StatusUnauthorized, "UNAUTHORIZED", err)
				return
			}
		}
		next.ServeHTTP(w, r.WithContext(codemode.WithIdentity(r.Context(), name)))
	})
}

// checkBrowser keeps out web pages, which can reach any address that their user can.
func (p Policy) checkBrowser(r *http.Request) error {
	host := (&url.URL{Host: r.Host}).Hostname()
	_, err := netip.ParseAddr(host)
	isAddress := err == nil
	named := slices.ContainsFunc(p.Hosts, func(h string) bool { return strings.EqualFold(h, host) || strings.EqualFold(h, r.Host) })

	// A health check over HTTP/1.0 may have no Host, which a browser's request always has.
	// Behind a sidecar proxy every caller arrives by loopback, under any name. A token then does the check's job.
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	bound, _, _ := net.SplitHostPort(p.Address)
	onLoopback := local != nil && local.IP.IsLoopback() && (p.OnConnection == nil || isLoopback(bound))
	if onLoopback && host != "" && !named && !isLoopback(host) && !net.ParseIP(host).IsUnspecified() {
		return fmt.Errorf("the Host %.100q is not a name of this listener", r.Host)
	}

	// Some clients that are not browsers send the listener's own origin. So does a page under a rebound name.
	ownIsSafe := isAddress || isLoopback(host) || named || p.OnConnection != nil
	for _, origin := range r.Header.Values("Origin") {
		_, authority, _ := strings.Cut(origin, "://")
		if !p.trusts(origin) && !(ownIsSafe && strings.EqualFold(authority, r.Host)) {
			return fmt.Errorf("the Origin %.100q is not trusted", origin)
		}
	}
	return nil
}

func isLoopback(host string) bool {
	return strings.EqualFold(strings.TrimSuffix(host, "."), "localhost") || net.ParseIP(host).IsLoopback()
}

func (p Policy) reject(w http.ResponseWriter, r *http.Request, status int, code string, cause error) {
	if p.OnReject != nil {
		p.OnReject(r, status)
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Connection", "close") // or the server would wait for a stranger's body
	w.WriteHeader(status)
	fault := map[string]any{"code": code, "message": cause.Error(), "retryable": false, "callsDispatched": 0}
	_ = json.NewEncoder(w).Encode(map[string]any{"fault": fault}) // the caller may be gone
}

// separator is in no identity of a token file.
const separator = ">"

// Under returns the identity of somebody for whom a caller asks. No other caller can name the same. Without a name it is
// the caller's own.
func Under(caller, name string) string {
	if name == "" {
		return caller
	}
	if caller == Stdio { // it shares its runs with the anonymous callers
		caller = Anonymous
	}
	return caller + separator + name
}

// LastingConversation returns a context's conversation, or "" if that is only a connection. A client that reconnects to send
// a call again has a new one.
func LastingConversation(ctx context.Context) string {
	conversation := codemode.Conversation(ctx)
	if strings.HasPrefix(conversation, codemode.ConnectionPrefix) {
		return ""
	}
	return conversation
}
