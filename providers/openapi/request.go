package openapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/size"
)

// A request is what a call asks for. The operator's headers and credentials are added as it is sent.
type request struct {
	method      string
	url         *url.URL
	header      http.Header
	body        []byte
	credentials []credential
}

// maxParameter bounds the JSON of one parameter. No server takes a URL or a header of nearly this size.
const maxParameter = 256 << 10

// arguments are the members of a call's one object.
type arguments map[string]json.RawMessage

func (a arguments) has(key string) bool { return a[key] != nil && string(a[key]) != "null" }

// readArguments checks what must hold even if the tool's schema is not enforced.
func (op *operation) readArguments(args []json.RawMessage) (arguments, error) {
	var keys []string
	for _, p := range op.parameters {
		keys = append(keys, p.key)
	}
	if op.body != nil {
		keys = append(append(keys, bodyKey), op.body.looseFields...)
	}
	for len(args) > 0 && string(args[len(args)-1]) == "null" {
		args = args[:len(args)-1]
	}
	given := arguments{}
	if len(args) > 1 || len(args) == 1 && json.Unmarshal(args[0], &given) != nil {
		return nil, fmt.Errorf("it takes one object: { %s }", strings.Join(keys, ", "))
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(keys, key) {
			return nil, fmt.Errorf("the argument has the unknown key %q%s", names.Shorten(key), names.Suggest(key, keys))
		}
	}
	return given, nil
}

// A builder collects the parts of a request.
type builder struct {
	op             *operation
	path           map[string]string
	query, cookies []pair
	header         http.Header
}

func (op *operation) newRequest(args []json.RawMessage) (*request, error) {
	given, err := op.readArguments(args)
	if err != nil {
		return nil, err
	}
	b := builder{op: op, path: map[string]string{}, header: http.Header{"Accept": {op.accept}}}
	for _, p := range op.parameters {
		err := b.add(p, given)
		if err != nil {
			return nil, fmt.Errorf("%s %w", p.key, err)
		}
	}
	if len(b.cookies) > 0 {
		b.header.Set("Cookie", encodePairs(b.cookies, "; "))
	}
	made := &request{method: op.method, header: b.header, credentials: op.credentials}
	made.url, err = b.url()
	if err != nil {
		return nil, err
	}
	if op.body != nil {
		err = op.body.addTo(made, given)
	}
	if err != nil {
		return nil, fmt.Errorf("%s %w", bodyKey, err)
	}
	return made, nil
}

func (b *builder) add(p *parameter, given arguments) (err error) {
	value := p.fallback
	switch {
	case len(given[p.key]) > maxParameter:
		return fmt.Errorf("is too long for a %s: it may have %s", p.in, size.Format(maxParameter))
	case given.has(p.key), given[p.key] != nil && p.in != inPath && !b.op.readOnly():
		value, err = jsonx.Parse(given[p.key], jsonx.SchemaDepth)
		if err != nil {
			return fmt.Errorf("cannot be sent: %w", err)
		}
	case value == nil && p.required && (p.in == inPath || given[p.key] == nil):
		return errors.New("is required")
	case value == nil:
		return nil
	}
	if !b.op.readOnly() {
		if err := p.check(value); err != nil {
			return err
		}
	}

	switch p.in {
	case inPath:
		s := p.style
		s.reserved = s.reserved || b.op.route.isGreedy(p.name)
		b.path[p.name], err = s.single(p.name, value, s.escaper(reservedInPath))
		return err
	case inHeader:
		text, err := p.single(p.name, value, unescaped)
		if !httpguts.ValidHeaderFieldValue(text) {
			return errors.New("may not have a line break or another control character, since it goes into a header")
		}
		b.header.Set(p.name, text)
		return err
	case inCookie:
		b.cookies, err = b.appendPairs(b.cookies, p, value, func(text string) string { return escape(text, "/:@=") })
		return err
	}
	b.query, err = b.appendPairs(b.query, p, value, p.escaper(reservedInQuery))
	return err
}

// appendPairs keeps the keys of an exploded object, which become names, from posing as anything else.
func (b *builder) appendPairs(all []pair, p *parameter, value any, escape escaper) ([]pair, error) {
	pairs, err := p.pairs(p.name, value, escape)
	for _, added := range pairs {
		if added.name != p.name && b.op.isTaken(p, added.name) {
			return nil, fmt.Errorf("may not have the key %q, which means something else in the %s", names.Shorten(added.name), p.in)
		}
	}
	return append(all, pairs...), err
}

func (op *operation) isTaken(p *parameter, name string) bool {
	isOther := func(other *parameter) bool { return other != p && other.in == p.in && other.name == name }
	fixed, _ := url.ParseQuery(op.fixedQuery) // a pair that cannot be read has no name to protect
	return name == methodOverride || fixed.Has(name) || op.isSetByOperator(p.in, name) || slices.ContainsFunc(op.parameters, isOther)
}

// url sets only the path and the query of the server's URL, so no argument can change the host.
func (b *builder) url() (*url.URL, error) {
	op := b.op
	path, err := op.route.fill(b.path)
	if err != nil {
		return nil, err
	}
	if len(b.path) > 0 {
		if rival := op.routes.rival(op, path); rival != nil {
			return nil, fmt.Errorf("the path would be %s, which belongs to the operation %q (%s)", names.Shorten(path), rival.name, rival)
		}
	}
	address := *op.server
	address.RawPath = strings.TrimSuffix(address.EscapedPath(), "/") + path
	address.Path = decode(address.RawPath)
	address.RawQuery = joinQueries(address.RawQuery, op.fixedQuery, encodePairs(b.query, "&"))
	address.Fragment = ""
	return &address, nil
}

func joinQueries(queries ...string) string {
	return strings.Join(slices.DeleteFunc(queries, func(query string) bool { return query == "" }), "&")
}

func (b *body) addTo(made *request, given arguments) error {
	argument := given[bodyKey]
	loose := arguments{}
	for _, name := range b.looseFields {
		if given[name] != nil {
			loose[name] = given[name]
		}
	}
	switch {
	case len(loose) > 0 && given.has(bodyKey):
		return errors.New("is given, and so are fields of the form beside it: put them all in one place")
	case len(loose) > 0:
		argument = jsonx.Marshal(loose)
	case given.has(bodyKey), argument != nil && b.kind == jsonBody && !isRead(made.method):
	case !b.required:
		return nil
	case argument == nil || b.kind != jsonBody: // in JSON, null is a body
		return errors.New("is required")
	}
	data, contentType, err := b.encode(argument)
	made.body = data
	made.header.Set("Content-Type", contentType)
	return err
}

func isHeaderName(name string) bool { return httpguts.ValidHeaderFieldName(name) }

// isTransportHeader reports whether a header is about the connection or the framing, which net/http must decide.
func isTransportHeader(name string) bool {
	switch strings.ToLower(name) {
	case "content-length", "transfer-encoding", "connection", "upgrade", "te", "trailer", "expect", "keep-alive", "accept-encoding":
		return true
	}
	return false
}
