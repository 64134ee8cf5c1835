package outbound

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/weburl"
)

// An endpoint is a host in its one spelling, without brackets, and a port.
type endpoint struct {
	host string
	port uint16
}

func (e endpoint) String() string { return net.JoinHostPort(e.host, strconv.Itoa(int(e.port))) }

// A target is an http or https URL, without a fragment.
type target struct {
	endpoint
	scheme, authority string
	resource          string // the path and the query
}

func (t target) String() string { return t.scheme + "://" + t.authority + t.resource }

// parseTarget reads a URL as the URL Standard writes one. It takes no other spelling, so that there is no host on
// which it and the next parser, the caller's or net/http's, could disagree.
func parseTarget(href string) (t target, err error) {
	href, _, _ = strings.Cut(href, "#")
	scheme, rest, _ := strings.Cut(href, ":")
	t.scheme = scheme
	if scheme != "http" && scheme != "https" {
		return t, fmt.Errorf("only http and https URLs can be fetched, not %q", names.Shorten(scheme+":"))
	}
	invalid := fmt.Errorf("%q is not a valid URL", names.Shorten(href))
	rest, hasAuthority := strings.CutPrefix(rest, "//")
	slash := strings.IndexByte(rest, '/')
	if !hasAuthority || slash < 0 || strings.ContainsFunc(rest, func(c rune) bool { return c <= ' ' || c >= 0x7f }) {
		return t, invalid
	}
	t.authority, t.resource = rest[:slash], rest[slash:]
	if strings.Contains(t.authority, "@") {
		return t, errors.New("a URL may not include credentials: send an Authorization header")
	}
	var valid bool
	t.endpoint, valid = parseEndpoint(t.authority)
	if !valid {
		return t, invalid
	}
	if t.port == 0 {
		t.port = 80
		if scheme == "https" {
			t.port = 443
		}
	}
	return t, nil
}

// parseEndpoint reads HOST or HOST:PORT, where a name is in lower-case ASCII. A port left out is zero.
func parseEndpoint(authority string) (e endpoint, valid bool) {
	host, port, hasPort := cutPort(authority)
	if hasPort {
		number, err := strconv.ParseUint(port, 10, 16)
		e.port = uint16(number)
		if err != nil || number == 0 {
			return e, false
		}
	}
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		address, err := netip.ParseAddr(host[1 : len(host)-1])
		e.host = address.Unmap().String()
		return e, err == nil && address.Is6() && address.Zone() == ""
	}
	if address, err := netip.ParseAddr(host); err == nil {
		e.host = host
		return e, address.Is4()
	}
	e.host = host
	name := strings.TrimSuffix(host, ".")
	last := name[strings.LastIndexByte(name, '.')+1:]
	// Some resolvers take 127.1 or 0x7f000001 for an address.
	numeric := strings.Trim(last, "0123456789") == "" || strings.HasPrefix(last, "0x") && strings.Trim(last[2:], "0123456789abcdef") == ""
	return e, !numeric && len(name) <= 253 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == ""
}

func cutPort(authority string) (host, port string, found bool) {
	if colon := strings.LastIndexByte(authority, ':'); colon > strings.LastIndexByte(authority, ']') {
		return authority[:colon], authority[colon+1:], true
	}
	return authority, "", false
}

// resolve reads a reference as the guest's URL does.
func resolve(base, reference string) (target, error) {
	href, err := weburl.Resolve(base, reference)
	if err != nil {
		return target{}, fmt.Errorf("%q is not a valid URL", names.Shorten(reference))
	}
	if len(href) > longestHead {
		return target{}, fmt.Errorf("its URL is over the limit of %s", size.Format(longestHead))
	}
	return parseTarget(href)
}

// forHTTP returns a URL that net/http sends as it is written, where url.Parse would escape it anew or refuse it.
func (t target) forHTTP() *url.URL {
	path, query, hasQuery := strings.Cut(t.resource, "?")
	made := &url.URL{Scheme: t.scheme, Host: t.authority, Opaque: path, RawQuery: query, ForceQuery: hasQuery}
	if strings.HasPrefix(path, "//") { // which as Opaque would be taken for a host
		made.Opaque, made.Path, made.RawPath = "", path, path
		if unescaped, err := url.PathUnescape(path); err == nil {
			made.Path = unescaped
		}
	}
	return made
}
