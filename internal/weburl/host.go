package weburl

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

const forbiddenInHost = "\x00\t\n\r #/:<>?@[\\]^|"

// LongestIDN bounds a domain that needs Punycode, whose time is quadratic. The DNS allows 253 bytes.
const LongestIDN = 4096

var errLongIDN = fmt.Errorf("Invalid URL: its international domain name is over %d bytes", LongestIDN)

// parseHost sets the host, unless the text is none.
func (u *URL) parseHost(text string) error {
	var host string
	var err error
	switch {
	case strings.HasPrefix(text, "["):
		host, err = parseIPv6(text)
	case !IsSpecial(u.Scheme):
		host = controlSet.escape(text)
		if strings.ContainsAny(text, forbiddenInHost) {
			err = ErrInvalid
		}
	case text != "" || u.Scheme != "file":
		host, err = parseDomain(unescape(text))
		if host == "localhost" && u.Scheme == "file" {
			host = ""
		}
	}
	if err == nil {
		u.Host, u.HasHost = host, true
	}
	return err
}

var profile = sync.OnceValue(func() *idna.Profile {
	return idna.New(idna.MapForLookup(), idna.BidiRule(), idna.Transitional(false), idna.StrictDomainName(false), idna.CheckHyphens(false))
})

func parseDomain(domain string) (string, error) {
	switch {
	case !strings.ContainsFunc(domain, func(r rune) bool { return r >= utf8.RuneSelf }):
		domain = strings.ToLower(domain)
	case len(domain) > LongestIDN:
		return "", errLongIDN
	default:
		var err error
		domain, err = profile().ToASCII(strings.Map(remap, domain))
		if err == nil {
			_, err = profile().ToUnicode(domain) // ToASCII misses a letter that is right-to-left only once mapped
		}
		if err != nil {
			return "", ErrInvalid
		}
	}
	if domain == "" || strings.ContainsAny(domain, forbiddenInHost+"%") || controlSet.size(domain) > len(domain) {
		return "", ErrInvalid
	}
	trimmed := strings.TrimSuffix(domain, ".")
	last := trimmed[strings.LastIndexByte(trimmed, '.')+1:]
	if _, isNumber := parseIPv4Number(last); isNumber || last != "" && leadingDigits(last) == last {
		return parseIPv4(trimmed)
	}
	return domain, nil
}

// remap applies what UTS #46 has changed for old characters since Unicode 15.0, whose tables Go 1.26 has.
func remap(r rune) rune {
	switch {
	case r == 0x1E9E:
		return 0xDF
	case r == 0x04C0, r == 0x2132, r == 0x2183, 0x10A0 <= r && r <= 0x10C5:
		return unicode.ToLower(r)
	case r == 0x115F, r == 0x1160, r == 0x17B4, r == 0x17B5, r == 0x180E, r == 0x3164, r == 0xFFA0,
		0x2061 <= r && r <= 0x2063, 0x206A <= r && r <= 0x206F, 0x1D173 <= r && r <= 0x1D17A:
		return -1
	}
	// Five compatibility ideographs, which were refused because their decompositions had once been corrected.
	if i := slices.Index([]rune{0x2F868, 0x2F874, 0x2F91F, 0x2F95F, 0x2F9BF}, r); i >= 0 {
		return []rune{0x36FC, 0x5F53, 0x243AB, 0x7AEE, 0x45D7}[i]
	}
	return r
}

func parseIPv4(text string) (string, error) {
	parts := strings.SplitN(text, ".", 5)
	var address uint32
	for i, part := range parts {
		number, ok := parseIPv4Number(part)
		bits, shift := 8, 24-8*i
		if i == len(parts)-1 {
			bits, shift = 32-8*i, 0
		}
		if !ok || i > 3 || number >= 1<<bits {
			return "", ErrInvalid
		}
		address |= uint32(number << shift)
	}
	return netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, address))).String(), nil
}

// parseIPv4Number reads a decimal, octal or hexadecimal number in lower case. One that is too large is held to 2^33-1.
func parseIPv4Number(text string) (number uint64, ok bool) {
	base, digits := 10, text
	if strings.HasPrefix(text, "0x") {
		base, digits = 16, text[2:]
	} else if strings.HasPrefix(text, "0") {
		base = 8
	}
	if text == "" || strings.Trim(digits, "0123456789abcdef"[:base]) != "" {
		return 0, false
	}
	number, _ = strconv.ParseUint(digits, base, 33)
	return number, true
}

// parseIPv6 takes an address in brackets.
func parseIPv6(text string) (string, error) {
	inner, closed := strings.CutSuffix(text[1:], "]")
	address, err := netip.ParseAddr(inner)
	switch {
	case !closed || err != nil || !address.Is6() || address.Zone() != "":
		return "", ErrInvalid
	case address.Is4In6(): // Go would write it with dots
		b := address.As16()
		return fmt.Sprintf("[::ffff:%x:%x]", binary.BigEndian.Uint16(b[12:]), binary.BigEndian.Uint16(b[14:])), nil
	}
	return "[" + address.String() + "]", nil
}
