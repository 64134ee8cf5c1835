package openapi

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A route is a path with variables, such as /pets/{id}.json.
type route struct{ segments []segment }

// A segment is what stands between two slashes: literal text, with a variable between each two pieces of it.
type segment struct {
	literals  []string // escaped
	variables []string
	greedy    bool // written {name+} or {+name}: its value may span segments
}

func parseRoute(path string) (*route, error) {
	r := &route{}
	for text := range strings.SplitSeq(strings.TrimPrefix(path, "/"), "/") {
		var s segment
		for {
			literal, rest, opened := strings.Cut(text, "{")
			s.literals = append(s.literals, escapeLiteral(literal))
			if !opened {
				break
			}
			written, rest, closed := strings.Cut(rest, "}")
			name := strings.Trim(written, "+*")
			if !closed || name == "" {
				return nil, errors.New("its path has a { without a name and a }")
			}
			s.variables = append(s.variables, name)
			s.greedy = s.greedy || name != written
			text = rest
		}
		r.segments = append(r.segments, s)
	}
	return r, nil
}

// escapeLiteral takes a piece of a path that its author may or may not have escaped.
func escapeLiteral(text string) string {
	const allowed = ":@!$&'()*+,;="
	if _, err := url.PathUnescape(text); err != nil {
		return escape(text, allowed)
	}
	return escape(text, allowed+"%")
}

func (r *route) variables() (all []string) {
	for _, s := range r.segments {
		all = append(all, s.variables...)
	}
	return all
}

func (r *route) isGreedy(variable string) bool {
	return slices.ContainsFunc(r.segments, func(s segment) bool { return s.greedy && slices.Contains(s.variables, variable) })
}

// fill returns the escaped path, given the escaped text of each variable. It refuses a value that would lead a server
// up or across its tree of paths.
func (r *route) fill(values map[string]string) (string, error) {
	var path strings.Builder
	for _, s := range r.segments {
		text := s.literals[0]
		for i, name := range s.variables {
			text += values[name] + s.literals[i+1]
		}
		// Many servers and proxies decode a path before they look at it.
		decoded := decode(text)
		if s.variables != nil && (len(splitPath(decoded)) == 0 || hasDotSegment(decoded)) {
			return "", fmt.Errorf(`%s may not be empty, or have "." or ".." as a part, since it goes into the path`, s.variables[0])
		}
		path.WriteString("/" + text)
	}
	return path.String(), nil
}

func decode(escaped string) string {
	decoded, _ := url.PathUnescape(escaped) // it was escaped here
	return decoded
}

// splitPath splits a decoded path as the most lenient server would.
func splitPath(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' })
}

func hasDotSegment(path string) bool {
	return slices.ContainsFunc(splitPath(path), func(part string) bool {
		part, _, _ = strings.Cut(part, ";") // Java's servers drop what follows
		return part == "." || part == ".."
	})
}

// routes finds the operation that a server would take a path to mean. Without it, the id "me" would turn a call of
// /users/{id} into one of /users/me, which the policy may deny.
type routes struct {
	operations []*operation

	once     sync.Once // most programs call a few of many APIs, so the index waits for the first call
	matchers map[routeKey][]matcher
}

type routeKey struct {
	method, server string
	segments       int
}

type matcher struct {
	operation *operation
	segments  []segment // without the empty ones
}

func (all *routes) add(op *operation) { all.operations = append(all.operations, op) }

func newMatcher(op *operation) matcher {
	isEmpty := func(s segment) bool { return s.variables == nil && s.literals[0] == "" }
	return matcher{op, slices.DeleteFunc(slices.Clone(op.route.segments), isEmpty)}
}

func (all *routes) index() {
	all.matchers = map[routeKey][]matcher{}
	for _, op := range all.operations {
		if op.server != nil {
			m := newMatcher(op)
			key := routeKey{op.method, op.server.String(), len(m.segments)}
			all.matchers[key] = append(all.matchers[key], m)
		}
	}
}

// rival returns another operation to which an escaped path of this one could lead, or nil.
func (all *routes) rival(op *operation, path string) *operation {
	all.once.Do(all.index)
	own := newMatcher(op)
	var asSent []string
	for part := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
		asSent = append(asSent, decode(part))
	}
	for _, parts := range [][]string{asSent, splitPath(decode(path))} {
		for _, other := range all.matchers[routeKey{op.method, op.server.String(), len(parts)}] {
			wins := len(parts) != len(own.segments) || other.precedes(own)
			if other.operation != op && wins && other.matches(parts) {
				return other.operation
			}
		}
	}
	return nil
}

// precedes reports whether a router would try m first: it has more literal text, where the two first differ in that.
func (m matcher) precedes(other matcher) bool {
	for i, s := range m.segments {
		if difference := s.weight() - other.segments[i].weight(); difference != 0 {
			return difference > 0
		}
	}
	return false
}

func (s segment) weight() int {
	if s.variables == nil {
		return 1 << 20
	}
	return len(strings.Join(s.literals, ""))
}

// matches ignores case, as many routers do.
func (m matcher) matches(parts []string) bool {
	for i, s := range m.segments {
		if s.variables == nil && !strings.EqualFold(decode(s.literals[0]), parts[i]) {
			return false
		}
	}
	for i, s := range m.segments {
		if s.variables != nil && s.weight() > 0 && !s.pattern().MatchString(parts[i]) {
			return false
		}
	}
	return true
}

func (s segment) pattern() *regexp.Regexp {
	quoted := make([]string, len(s.literals))
	for i, literal := range s.literals {
		quoted[i] = regexp.QuoteMeta(strings.ToValidUTF8(decode(literal), "\uFFFD"))
	}
	return regexp.MustCompile("(?is)^" + strings.Join(quoted, ".+") + "$")
}
