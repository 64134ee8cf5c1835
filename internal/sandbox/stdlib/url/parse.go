package url

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
)

// A record is a URL, with each part as it is serialized.
type record struct {
	scheme, username, password, host, port, path string
	query, fragment                              string // with their ? and #, or empty if there is none
	hasHost                                      bool   // an empty host is still a host
}

var errInvalid = errors.New("Invalid URL")

// defaultPort returns a scheme's port, and whether the scheme is one of the special ones.
func defaultPort(scheme string) (port string, special bool) {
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

func isSpecial(scheme string) bool {
	_, special := defaultPort(scheme)
	return special
}

func (u *record) hasOpaquePath() bool { return !u.hasHost && !strings.HasPrefix(u.path, "/") }

// slashes returns the characters that part a path's segments.
func (u *record) slashes() string {
	if isSpecial(u.scheme) {
		return `/\`
	}
	return "/"
}

// cutSlash removes one slash from the start of a text.
func (u *record) cutSlash(text string) (rest string, found bool) {
	if text != "" && strings.IndexByte(u.slashes(), text[0]) >= 0 {
		return text[1:], true
	}
	return text, false
}

// parse is the standard's basic URL parser. Where that walks through states, this cuts the input at its delimiters,
// and so takes linear time. The base may be nil.
func parse(input string, base *record) (*record, error) {
	input = dropBreaks(strings.TrimFunc(input, func(r rune) bool { return r <= ' ' }))
	input, fragment := cutBefore(input, "#")
	input, query := cutBefore(input, "?")
	scheme, rest, absolute := cutScheme(input)
	if !absolute {
		if base == nil || base.hasOpaquePath() && (input != "" || query != "" || fragment == "") {
			return nil, errInvalid
		}
		scheme = base.scheme
	} else if base != nil && (base.scheme != scheme || !isSpecial(scheme)) {
		base = nil
	}

	u := &record{scheme: scheme}
	afterOne, oneSlash := u.cutSlash(rest)
	afterTwo, twoSlashes := u.cutSlash(afterOne)
	var err error
	switch {
	case base != nil && rest == "":
		*u = *base
	case scheme == "file":
		err = u.parseFile(rest, base)
	case isSpecial(scheme) && (twoSlashes || base == nil):
		err = u.parseAuthority(strings.TrimLeft(rest, `/\`))
	case twoSlashes:
		err = u.parseAuthority(afterTwo)
	case base != nil:
		*u = *base
		if u.query = ""; oneSlash {
			u.path = ""
		} else {
			u.path = string(u.shorten([]byte(u.path)))
		}
		u.appendPath(afterOne)
	case oneSlash:
		u.appendPath(afterOne)
	default:
		u.path = opaquePath(rest, query != "" || fragment != "")
	}
	if query != "" {
		u.setQuery(query)
	}
	u.fragment = fragmentSet.escape(fragment)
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
func (u *record) parseAuthority(text string) error {
	authority, path := cutBefore(text, u.slashes())
	at := strings.LastIndexByte(authority, '@')
	if at >= 0 {
		username, password, _ := strings.Cut(authority[:at], ":")
		u.username, u.password = userinfoSet.escape(username), userinfoSet.escape(password)
	}
	host, port, _ := cutPort(authority[at+1:])
	if host == "" && authority != "" {
		return errInvalid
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

func (u *record) parsePort(digits string) error {
	number, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		return errInvalid
	}
	u.port = strconv.FormatUint(number, 10)
	u.dropDefaultPort()
	return nil
}

func (u *record) dropDefaultPort() {
	if port, _ := defaultPort(u.scheme); port == u.port {
		u.port = ""
	}
}

// parseFile parses what follows "file:". The base is a file URL, or nil.
func (u *record) parseFile(text string, base *record) error {
	u.hasHost = true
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
		u.host = base.host
		switch {
		case startsWithDrive(afterOne):
		case !oneSlash:
			u.path = string(u.shorten([]byte(base.path)))
		case startsWithDrive(base.path[1:]) && base.path[2] == ':':
			u.path = base.path[:3]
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
func (u *record) startPath(text string) {
	if u.path = ""; text != "" || isSpecial(u.scheme) || !u.hasHost {
		text, _ = u.cutSlash(text)
		u.appendPath(text)
	}
}

// appendPath adds segments to the path, and resolves those that are dots.
func (u *record) appendPath(text string) {
	path := append(make([]byte, 0, len(u.path)+len(text)+1), u.path...)
	for slashes := u.slashes(); ; text = text[1:] {
		var segment string
		segment, text = cutBefore(text, slashes)
		dots := countDots(segment)
		if dots == 2 {
			path = u.shorten(path)
		}
		switch {
		case dots == 0 && len(path) == 0 && u.scheme == "file" && startsWithDrive(segment):
			path = append(path, '/', segment[0], ':')
		case dots == 0:
			path = append(append(path, '/'), pathSet.escape(segment)...)
		case text == "":
			path = append(path, '/')
		}
		if text == "" {
			u.path = string(path)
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
func (u *record) shorten(path []byte) []byte {
	if u.scheme == "file" && len(path) == 3 && isLetter(path[1]) && path[2] == ':' {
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

func (u *record) setQuery(text string) {
	if isSpecial(u.scheme) {
		u.query = specialQuerySet.escape(text)
	} else {
		u.query = querySet.escape(text)
	}
}

// head returns the serialized URL up to its path.
func (u *record) head() string {
	switch {
	case !u.hasHost && strings.HasPrefix(u.path, "//"):
		return u.scheme + ":/." // or its first segment would read as a host
	case !u.hasHost:
		return u.scheme + ":"
	}
	var credentials, port string
	if u.password != "" {
		credentials = u.username + ":" + u.password + "@"
	} else if u.username != "" {
		credentials = u.username + "@"
	}
	if u.port != "" {
		port = ":" + u.port
	}
	return u.scheme + "://" + credentials + u.host + port
}
