package mcpclient

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
)

// headerMark is the keyword by which a stateless server asks for a parameter to be copied to an HTTP header.
const headerMark = "x-mcp-header"

// A mirror is a parameter that has the mark.
type mirror struct {
	path   []string
	header string
}

// mirrorsOf returns a schema's marked parameters. If a mark is invalid, the tool must not be used.
func mirrorsOf(schema json.RawMessage) ([]mirror, error) {
	if !bytes.Contains(schema, []byte(headerMark)) {
		return nil, nil
	}
	tree, err := jsonx.Parse(schema, jsonx.SchemaDepth)
	if err != nil {
		return nil, err
	}
	var finder mirrorFinder
	finder.visit(tree, nil, true)
	return finder.mirrors, finder.err
}

type mirrorFinder struct {
	mirrors []mirror
	err     error
}

// visit walks a schema, or a list of them. direct says that it was reached through "properties" alone.
func (f *mirrorFinder) visit(tree any, path []string, direct bool) {
	list, _ := tree.([]any)
	for _, item := range list {
		f.visit(item, path, false)
	}
	schema := jsonx.AsObject(tree)
	for _, keyword := range schema.Keys() {
		switch keyword {
		case headerMark:
			f.add(schema, path, direct)
		case "const", "default", "enum", "examples": // these hold data, not schemas
		case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
			members := schema.Object(keyword)
			for _, name := range members.Keys() {
				f.visit(members.Get(name), append(slices.Clip(path), name), direct && keyword == "properties")
			}
		default:
			f.visit(schema.Get(keyword), path, false)
		}
	}
}

func (f *mirrorFinder) add(schema *jsonx.Object, path []string, direct bool) {
	header := schema.Text(headerMark)
	switch {
	case !direct || len(path) == 0:
		f.err = errors.New("an " + headerMark + " is not on a plain property")
	case !httpguts.ValidHeaderFieldName(header):
		f.err = fmt.Errorf("its %s %q is not the name of a header", headerMark, names.Shorten(header))
	case !slices.Contains([]string{"string", "integer", "boolean"}, schema.Text("type")):
		f.err = fmt.Errorf("its %s %q is not on a string, an integer or a boolean", headerMark, names.Shorten(header))
	case slices.ContainsFunc(f.mirrors, func(m mirror) bool { return strings.EqualFold(m.header, header) }):
		f.err = fmt.Errorf("its %s %q is used twice", headerMark, names.Shorten(header))
	default:
		f.mirrors = append(f.mirrors, mirror{path, header})
	}
}

// nameHeader returns the header that says what a request is about.
func nameHeader(name string) http.Header {
	return http.Header{"Mcp-Name": {encodeHeaderValue(name)}}
}

// callHeader returns the headers that mirror a call.
func callHeader(tool string, mirrors []mirror, argument json.RawMessage) http.Header {
	header := nameHeader(tool)
	if len(mirrors) == 0 {
		return header
	}
	var top map[string]json.RawMessage
	readLeniently(argument, &top)
	for _, m := range mirrors {
		value := top[m.path[0]]
		for _, name := range m.path[1:] {
			var members map[string]json.RawMessage
			readLeniently(value, &members)
			value = members[name]
		}
		text, ok := primitiveText(value)
		if ok {
			header.Set("Mcp-Param-"+m.header, encodeHeaderValue(text))
		}
	}
	return header
}

func primitiveText(value json.RawMessage) (string, bool) {
	const largestSafeInteger = 1<<53 - 1
	var decoded any
	readLeniently(value, &decoded)
	switch decoded := decoded.(type) {
	case string:
		return decoded, true
	case bool:
		return strconv.FormatBool(decoded), true
	case float64:
		return strconv.FormatFloat(decoded, 'f', -1, 64), math.Abs(decoded) <= largestSafeInteger
	}
	return "", false
}

// encodeHeaderValue wraps in base64 whatever a header would not carry unchanged, so that an argument stays text.
func encodeHeaderValue(text string) string {
	const prefix, suffix = "=?base64?", "?="
	unprintable := strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
	looksWrapped := strings.HasPrefix(text, prefix) && strings.HasSuffix(text, suffix)
	if unprintable || looksWrapped || strings.TrimSpace(text) != text {
		return prefix + base64.StdEncoding.EncodeToString([]byte(text)) + suffix
	}
	return text
}
