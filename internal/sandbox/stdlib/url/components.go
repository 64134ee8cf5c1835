package url

import (
	"strings"

	"github.com/codemode/codemode/internal/weburl"
)

// A component is one of the parts of a URL that a URLPattern matches, in the order of url/pattern.js.
type component int

const (
	protocol component = iota
	username
	password
	hostname
	port
	pathname
	search
	hash
	componentCount
)

func (c component) String() string {
	return [...]string{"protocol", "username", "password", "hostname", "port", "pathname", "search", "hash"}[c]
}

// components is a URLPatternInit without its base.
type components [componentCount]struct {
	text  string
	given bool
}

func (c *components) put(which component, text string) { c[which].text, c[which].given = text, true }

// fill sets a component that has not been given.
func (c *components) fill(which component, text string) {
	if !c[which].given {
		c.put(which, text)
	}
}

// resolve removes the components' delimiters, and takes from the base, which may be nil, those that come before the
// first one given. A pattern inherits no credentials.
func (c *components) resolve(base *weburl.URL, isPattern bool) {
	c[protocol].text = strings.TrimSuffix(c[protocol].text, ":")
	c[search].text = strings.TrimPrefix(c[search].text, "?")
	c[hash].text = strings.TrimPrefix(c[hash].text, "#")
	if base == nil {
		return
	}
	inherited := [componentCount]string{
		base.Scheme, base.Username, base.Password, base.Host, base.Port, base.Path,
		strings.TrimPrefix(base.Query, "?"), strings.TrimPrefix(base.Fragment, "#"),
	}
	path := c[pathname].text
	absolute := strings.HasPrefix(path, "/")
	if isPattern {
		absolute = absolute || strings.HasPrefix(path, `\/`) || strings.HasPrefix(path, "{/")
		for i, text := range inherited {
			inherited[i] = escapePattern(text)
		}
	}
	if folder := inherited[pathname]; c[pathname].given && !absolute && !base.HasOpaquePath() {
		c[pathname].text = folder[:strings.LastIndexByte(folder, '/')+1] + path
	}
	if !isPattern && !c[protocol].given && !c[hostname].given && !c[port].given && !c[username].given {
		c.put(username, base.Username)
		c.fill(password, base.Password)
	}
	for _, which := range [...]component{protocol, hostname, port, pathname, search, hash} {
		if c[which].given {
			return
		}
		c.put(which, inherited[which])
	}
}

// syntaxOf returns the syntax of a component's pattern, in a URL that can or cannot be special.
func syntaxOf(which component, pattern string, special bool) syntax {
	s, scheme := syntax{segment: "[^]+?"}, ""
	switch {
	case which == pathname && special:
		s.segment, s.prefix = `[^\/]+?`, "/"
	case which == pathname:
		scheme = "opaque"
	case which == hostname:
		s.segment = `[^\.]+?`
		if len(pattern) >= 2 && (pattern[0] == '[' || pattern[:2] == "{[" || pattern[:2] == `\[`) {
			s.canonicalize = canonicalizeIPv6
			return s
		}
	}
	s.canonicalize = func(text string) (string, error) { return weburl.Canonicalize(which.String(), text, scheme) }
	return s
}

// canonicalizeIPv6 takes any piece of an address.
func canonicalizeIPv6(text string) (string, error) {
	if strings.Trim(text, "0123456789abcdefABCDEF[]:") != "" {
		return "", weburl.ErrInvalid
	}
	return strings.ToLower(text), nil
}
