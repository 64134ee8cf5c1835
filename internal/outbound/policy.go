package outbound

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/names"
)

// A policy is the list of allowed hosts. An entry whose port is zero is for every port. An empty list allows every
// host, and names no address.
type policy []endpoint

func newPolicy(entries []string) (p policy, err error) {
	for _, entry := range entries {
		allowed, valid := parseEntry(entry)
		if !valid {
			return nil, fmt.Errorf("the allowed host %q is not HOST or HOST:PORT, such as api.example.com or [::1]:8080: "+
				"it takes no scheme, path, range or wildcard", names.Shorten(entry))
		}
		p = append(p, allowed)
	}
	return p, nil
}

func parseEntry(entry string) (allowed endpoint, valid bool) {
	if address, err := netip.ParseAddr(entry); err == nil && address.Is6() {
		entry = "[" + entry + "]"
	}
	host, port, hasPort := cutPort(entry)
	if strings.ContainsFunc(host, func(c rune) bool { return c >= 0x80 }) && !strings.ContainsAny(host, `/\?#@:% `) {
		parsed, err := resolve("http://host/", "http://"+host)
		if err != nil {
			return allowed, false
		}
		entry = parsed.host
		if hasPort {
			entry += ":" + port
		}
	}
	allowed, valid = parseEndpoint(strings.ToLower(entry))
	allowed.host = strings.TrimSuffix(allowed.host, ".")
	return allowed, valid && !slices.Contains(strings.Split(allowed.host, "."), "")
}

func (p policy) lists(host string, port uint16) bool {
	return slices.Contains(p, endpoint{host, port}) || slices.Contains(p, endpoint{host, 0})
}

// admit judges where a URL leads, before any name is looked up.
func (p policy) admit(to endpoint) error {
	host := strings.TrimSuffix(to.host, ".")
	if len(p) > 0 && !p.lists(host, to.port) {
		return refusal(fmt.Sprintf("%v is not among the allowed hosts (%s)", to, p.summary()))
	}
	if isBadPort(to.port) && !slices.Contains(p, endpoint{host, to.port}) {
		return refusal(fmt.Sprintf("port %d belongs to another protocol, and is refused unless the allowed hosts name %v", to.port, to))
	}
	if address, err := netip.ParseAddr(host); err == nil {
		return p.admitAddress(to, address)
	}
	return nil
}

// admitAddress judges an address that is about to be dialled for an endpoint.
//
// To list a name is not to list what it resolves to, since whoever runs the name's DNS chooses that. The exception is
// localhost, which by definition names the loopback addresses, and no others.
func (p policy) admitAddress(to endpoint, address netip.Addr) error {
	address = address.WithZone("").Unmap()
	host, kind := strings.TrimSuffix(to.host, "."), kindOf(address)
	isLocalhost := host == "localhost" || strings.HasSuffix(host, ".localhost")
	switch {
	case kind == "" || p.lists(address.String(), to.port) || isLocalhost && address.IsLoopback() && p.lists(host, to.port):
		return nil
	case host == address.String():
		return refusal(fmt.Sprintf("%s is %s address, which is refused unless the allowed hosts name it", host, kind))
	}
	// The address is left out: it would tell the guest about the network that it is kept from.
	return refusal(fmt.Sprintf("%s resolves to %s address, which is refused unless the allowed hosts name that address", host, kind))
}

// A refusal is a policy's error, which has to be found again among a dialler's.
type refusal string

func (r refusal) Error() string { return string(r) }

func (p policy) summary() string {
	const shown = 10
	var entries []string
	for _, entry := range p[:min(len(p), shown)] {
		entries = append(entries, strings.TrimSuffix(entry.String(), ":0"))
	}
	if len(p) > shown {
		entries = append(entries, fmt.Sprintf("and %d more", len(p)-shown))
	}
	return strings.Join(entries, ", ")
}

// kindOf says what an address is, with its article, or "" if it is an ordinary one of the public Internet.
func kindOf(address netip.Addr) string {
	within := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) })
	}
	bytes := address.As16()
	switch {
	case address.IsLoopback():
		return "a loopback"
	case address.IsUnspecified():
		return "an unspecified"
	case address.IsPrivate():
		return "a private"
	case address.IsLinkLocalUnicast():
		return "a link-local"
	case address.IsMulticast():
		return "a multicast"
	case within("100.64.0.0/10"):
		return "a carrier-grade NAT"
	case within("64:ff9b::/96"): // NAT64, which is how a network with only IPv6 reaches every IPv4 host
		return kindOf(netip.AddrFrom4([4]byte(bytes[12:])))
	case within("2002::/16"): // 6to4
		return kindOf(netip.AddrFrom4([4]byte(bytes[2:6])))
	case within("0.0.0.0/8", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4"),
		within("168.63.129.16/32"),                        // Azure's host agent, which looks public
		within("2001::/23", "2001:db8::/32", "3fff::/20"), // Teredo is in the first
		!address.Is4() && !within("2000::/3"):
		return "a reserved"
	}
	return ""
}

// isBadPort reports whether the Fetch Standard blocks a port, because a server of another protocol, such as mail,
// could take the lines of a request's body for commands.
func isBadPort(port uint16) bool {
	switch port {
	case 1, 7, 9, 11, 13, 15, 17, 19, 20, 21, 22, 23, 25, 37, 42, 43, 53, 69, 77, 79, 87, 95, 101, 102, 103, 104, 109, 110,
		111, 113, 115, 117, 119, 123, 135, 137, 139, 143, 161, 179, 389, 427, 465, 512, 513, 514, 515, 526, 530, 531, 532,
		540, 548, 554, 556, 563, 587, 601, 636, 989, 990, 993, 995, 1719, 1720, 1723, 2049, 3659, 4045, 4190, 5060, 5061,
		6000, 6566, 6665, 6666, 6667, 6668, 6669, 6679, 6697, 10080:
		return true
	}
	return false
}
