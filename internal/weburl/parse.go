// Package weburl parses URLs as the WHATWG standard does. The guest's URL and the caller's check of a fetch both use
// it, so that the two cannot read one text in two ways.
//
// The parser is our own, since the Go libraries lag behind the public test vectors. Every function takes time in
// proportion to its input, but for Punycode, whose input has a small bound of its own.
package weburl

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
)

// A URL has each part as it is serialized.
type URL struct {
	Scheme, Username, Password, Host, Port, Path string
	Query, Fragment                              string // with their ? and #, or empty if there is none
	HasHost                                      bool   // an empty host is still a host
}

// ErrInvalid says that a text is no URL, in the words that the guest sees.
var ErrInvalid = errors.New("Invalid URL")

// DefaultPort returns a scheme's port, and whether the scheme is one of the special ones.
func DefaultPort(scheme string) (port string, special bool) {
	switch scheme {
	case "http", "ws":
		return "80", true
	case "https", "wss":
		return "443", true
	case "ftp":
		return "21", true
	}
	return "", scheme == "file"
}

// IsSpecial reports whether the standard gives a scheme rules of its own, as it does http.
func IsSpecial(scheme string) bool {
	_, special := DefaultPort(scheme)
	return special
}

// HasOpaquePath reports whether the path is one text with no segments, as in mailto:a@b.
func (u *URL) HasOpaquePath() bool { return !u.HasHost && !strings.HasPrefix(u.Path, "/") }

// slashes returns the characters that part a path's segments.
func (u *URL) slashes() string {
	if IsSpecial(u.Scheme) {
		return `/\`
	}
	return "/"
}

// cutSlash removes one slash from the start of a text.
func (u *URL) cutSlash(text string) (rest string, found bool) {
	if text != "" && strings.IndexByte(u.slashes(), text[0]) >= 0 {
		return text[1:], true
	}
	return text, false
}

// Parse is the standard's basic URL parser. Where that walks through states, this cuts the input at its delimiters,
// and so takes linear time. The base may be nil.
func Parse(input string, base *URL) (*URL, error) {
	input = dropBreaks(strings.TrimFunc(input, func(r rune) bool { return r <= ' ' }))
	input, fragment := cutBefore(input, "#")
	input, query := cutBefore(input, "?")
	scheme, rest, absolute := cutScheme(input)
	if !absolute {
		if base == nil || base.HasOpaquePath() && (input != "" || query != "" || fragment == "") {
			return nil, ErrInvalid
		}
		scheme = base.Scheme
	} else if base != nil && (base.Scheme != scheme || !IsSpecial(scheme)) {
		base = nil
	}

	u := &URL{Scheme: scheme}
	afterOne, oneSlash := u.cutSlash(rest)
	afterTwo, twoSlashes := u.cutSlash(afterOne)
	var err error
	switch {
	case base != nil && rest == "":
		*u = *base
	case scheme == "file":
		err = u.parseFile(rest, base)
	case IsSpecial(scheme) && (twoSlashes || base == nil):
		err = u.parseAuthority(strings.TrimLeft(rest, `/\`))
	case twoSlashes:
		err = u.parseAuthority(afterTwo)
	case base != nil:
		*u = *base
		u.Query = ""
		if oneSlash {
			u.Path = ""
		} else {
			u.Path = string(u.shorten([]byte(u.Path)))
		}
		u.appendPath(afterOne)
	case oneSlash:
		u.appendPath(afterOne)
	default:
		u.Path = opaquePath(rest, query != "" || fragment != "")
	}
	if query != "" {
		u.setQuery(query)
	}
	u.Fragment = fragmentSet.escape(fragment)
	return u, err
}

// cutScheme returns the scheme in lower case and what follows its colon, or else the whole text.
func cutScheme(text string) (scheme, rest string, found bool) {
	for i := range len(text) {
		switch c := text[i]; {
		case c == ':' && i > 0:
			return strings.ToLower(text[:i]), text[i+1:], true
		case !isLetter(c) && (i == 0 || !isDigit(c) && c != '+' && c != '-' && c != '.'):
			return "", text, false
		}
	}
	return "", text, false
}

// parseAuthority parses credentials, a host and a port, and the path after them.
func (u *URL) parseAuthority(text string) error {
	authority, path := cutBefore(text, u.slashes())
	at := strings.LastIndexByte(authority, '@')
	if at >= 0 {
		username, password, _ := strings.Cut(authority[:at], ":")
		u.Username, u.Password = userinfoSet.escape(username), userinfoSet.escape(password)
	}
	host, port, _ := cutPort(authority[at+1:])
	if host == "" && authority != "" {
		return ErrInvalid
	}
	if err := u.parseHost(host); err != nil {
		return err
	}
	u.startPath(path)
	if port == "" {
		return nil
	}
	return u.parsePort(port)
}

// cutPort splits at the first colon outside brackets.
func cutPort(text string) (host, port string, found bool) {
	inside := false
	for i := range len(text) {
		switch c := text[i]; {
		case c == '[' || c == ']':
			inside = c == '['
		case c == ':' && !inside:
			return text[:i], text[i+1:], true
		}
	}
	return text, "", false
}

func (u *URL) parsePort(digits string) error {
	number, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		return ErrInvalid
	}
	u.Port = strconv.FormatUint(number, 10)
	u.dropDefaultPort()
	return nil
}

func (u *URL) dropDefaultPort() {
	if port, _ := DefaultPort(u.Scheme); port == u.Port {
		u.Port = ""
	}
}

// parseFile parses what follows "file:". The base is a file URL, or nil.
func (u *URL) parseFile(text string, base *URL) error {
	u.HasHost = true
	afterOne, oneSlash := u.cutSlash(text)
	if afterTwo, twoSlashes := u.cutSlash(afterOne); twoSlashes {
		if startsWithDrive(afterTwo) {
			u.appendPath(afterTwo)
			return nil
		}
		host, path := cutBefore(afterTwo, `/\`)
		u.startPath(path)
		return u.parseHost(host)
	}
	if base != nil {
		u.Host = base.Host
		switch {
		case startsWithDrive(afterOne):
		case !oneSlash:
			u.Path = string(u.shorten([]byte(base.Path)))
		case startsWithDrive(base.Path[1:]) && base.Path[2] == ':':
			u.Path = base.Path[:3]
		}
	}
	u.appendPath(afterOne)
	return nil
}

// startsWithDrive reports whether a path's first segment is a Windows drive letter.
func startsWithDrive(path string) bool {
	return len(path) >= 2 && isLetter(path[0]) && (path[1] == ':' || path[1] == '|') &&
		(len(path) == 2 || path[2] == '/' || path[2] == '\\')
}

// startPath replaces the path.
func (u *URL) startPath(text string) {
	u.Path = ""
	if text != "" || IsSpecial(u.Scheme) || !u.HasHost {
		text, _ = u.cutSlash(text)
		u.appendPath(text)
	}
}

// appendPath adds segments to the path, and resolves those that are dots.
func (u *URL) appendPath(text string) {
	path := append(make([]byte, 0, len(u.Path)+len(text)+1), u.Path...)
	for slashes := u.slashes(); ; text = text[1:] {
		var segment string
		segment, text = cutBefore(text, slashes)
		dots := countDots(segment)
		if dots == 2 {
			path = u.shorten(path)
		}
		switch {
		case dots == 0 && len(path) == 0 && u.Scheme == "file" && startsWithDrive(segment):
			path = append(path, '/', segment[0], ':')
		case dots == 0:
			path = append(append(path, '/'), pathSet.escape(segment)...)
		case text == "":
			path = append(path, '/')
		}
		if text == "" {
			u.Path = string(path)
			return
		}
	}
}

// countDots returns 1 for a segment that means ".", 2 for one that means "..", and 0 for any other.
func countDots(segment string) int {
	if len(segment) <= len("%2e%2e") {
		if plain := unescape(segment); plain == "." || plain == ".." {
			return len(plain)
		}
	}
	return 0
}

// shorten removes a path's last segment, unless that is all that it has and is a file's drive.
func (u *URL) shorten(path []byte) []byte {
	if u.Scheme == "file" && len(path) == 3 && isLetter(path[1]) && path[2] == ':' {
		return path
	}
	return path[:max(bytes.LastIndexByte(path, '/'), 0)]
}

// opaquePath escapes a path that has no segments. A last space before a query or a fragment is escaped too, since it
// would be lost with them.
func opaquePath(text string, followed bool) string {
	path := controlSet.escape(text)
	if followed && strings.HasSuffix(path, " ") {
		return path[:len(path)-1] + "%20"
	}
	return path
}

func (u *URL) setQuery(text string) {
	if IsSpecial(u.Scheme) {
		u.Query = specialQuerySet.escape(text)
	} else {
		u.Query = querySet.escape(text)
	}
}

// Head returns the serialized URL up to its path.
func (u *URL) Head() string {
	switch {
	case !u.HasHost && strings.HasPrefix(u.Path, "//"):
		return u.Scheme + ":/." // or its first segment would read as a host
	case !u.HasHost:
		return u.Scheme + ":"
	}
	var credentials, port string
	if u.Password != "" {
		credentials = u.Username + ":" + u.Password + "@"
	} else if u.Username != "" {
		credentials = u.Username + "@"
	}
	if u.Port != "" {
		port = ":" + u.Port
	}
	return u.Scheme + "://" + credentials + u.Host + port
}
