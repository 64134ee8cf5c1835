package mcpoauth

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"syscall"
	"time"

	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
)

// requestTimeout bounds each request to an issuer, and so how long the token file stays locked.
const requestTimeout = 20 * time.Second

// httpClientFor returns the client for the URLs that a server's metadata names. Those are the server's word, so a
// server on the internet cannot point them at this machine or its network, unless the operator has named the issuer.
func httpClientFor(server *mcpconfig.Server) *http.Client {
	dialer := &net.Dialer{ControlContext: func(ctx context.Context, _, address string, _ syscall.RawConn) error {
		target, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return checkAddress(target.Addr(), func() bool { return server.OAuth.Issuer != "" || isInternalServer(ctx, server.URL) })
	}}
	return &http.Client{
		Timeout:   requestTimeout,
		Transport: guardedTransport{&http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true}},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			// Metadata may move. A request with a code, a token or a secret may not.
			sameOrigin := next.URL.Scheme == via[0].URL.Scheme && next.URL.Host == via[0].URL.Host
			if len(via) >= 5 || via[0].Method != http.MethodGet && (!sameOrigin || next.Method != via[0].Method) {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
}

type guardedTransport struct{ direct http.RoundTripper }

func (t guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	err := checkURL(request.URL.String())
	if err != nil {
		return nil, err
	}
	proxy, err := http.ProxyFromEnvironment(request)
	if err != nil || proxy != nil {
		return http.DefaultTransport.RoundTrip(request) // the proxy resolves the name, and has rules of its own
	}
	return t.direct.RoundTrip(request)
}

// checkURL refuses an address to which a token would travel in the clear.
func checkURL(address string) error {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return errors.New("one of its OAuth addresses is missing, or is no URL")
	}
	onThisMachine := parsed.Hostname() == "localhost" || net.ParseIP(parsed.Hostname()).IsLoopback()
	if parsed.Scheme == "https" || parsed.Scheme == "http" && onThisMachine {
		return nil
	}
	return fmt.Errorf("OAuth needs https anywhere but on this machine, and %s://%s is not that", parsed.Scheme, parsed.Host)
}

func checkAddress(address netip.Addr, mayBeInternal func() bool) error {
	address = address.Unmap()
	if !address.IsGlobalUnicast() && !address.IsLoopback() {
		return fmt.Errorf("%v is not the address of an authorization server", address)
	}
	if isInternal(address) && !mayBeInternal() {
		return fmt.Errorf(`%v is an internal address and the server's is not: if that is right, set "issuer" under "oauth"`, address)
	}
	return nil
}

func isInternal(address netip.Addr) bool {
	address = address.Unmap()
	return address.IsLoopback() || address.IsPrivate() || netip.MustParsePrefix("100.64.0.0/10").Contains(address)
}

// isInternalServer is true only if all its addresses are, since whoever owns a name can add one.
func isInternalServer(ctx context.Context, address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", parsed.Hostname())
	return err == nil && !slices.ContainsFunc(addresses, func(a netip.Addr) bool { return !isInternal(a) })
}
