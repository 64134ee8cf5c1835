package openapi

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
)

// A parameter is a value that goes into the path, the query, a header or a cookie.
type parameter struct {
	key      string // in the tool's argument
	name, in string
	required bool
	fallback any // the default of a required parameter, which is sent if the program gives none
	style
}

// A style says how a value is written as text.
type style struct {
	kind      string // simple, label, matrix, form or deepObject
	explode   bool
	delimiter string // between the items of a value that is not exploded; empty means a comma
	reserved  bool   // characters such as / and : are not escaped
	asJSON    bool
}

// readStyle reads a parameter, or the encoding of a form's field.
func readStyle(source *object, in string) style {
	s := style{kind: "form"}
	if in == inPath || in == inHeader {
		s.kind = "simple"
	}
	named := cmp.Or(source.Text("style"), s.kind)
	switch {
	case in == inPath && (named == "label" || named == "matrix"), in == inQuery && named == "deepObject":
		s.kind = named
	case named == "spaceDelimited":
		s.delimiter = " "
	case named == "pipeDelimited":
		s.delimiter = "|"
	}
	s.explode = named == "form"
	if source.Has("explode") {
		s.explode = isTrue(source.Get("explode"))
	}
	for _, key := range []string{"allowReserved", "x-multi-segment", "x-ms-skip-url-encoding"} {
		s.reserved = s.reserved || isTrue(source.Get(key))
	}
	return s
}

// A pair is a name and a value. Whether they are escaped yet is up to who makes it.
type pair struct{ name, value string }

// members returns a scalar or the items of an array as pairs without names, or the members of an object. A null is
// left out, and what nests deeper is written as JSON.
func (s style) members(value any) (members []pair, isObject bool) {
	if s.asJSON {
		return []pair{{"", jsonx.Format(value)}}, false
	}
	if o := asRecord(value); o != nil {
		for _, key := range o.Keys() {
			items, isList := o.Get(key).([]any)
			if !isList || !s.explode {
				items = []any{o.Get(key)}
			}
			members = appendTexts(members, key, items)
		}
		return members, true
	}
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	return appendTexts(nil, "", items), false
}

func appendTexts(pairs []pair, name string, values []any) []pair {
	for _, value := range values {
		if value != nil {
			pairs = append(pairs, pair{name, textOf(value)})
		}
	}
	return pairs
}

// errEmpty refuses what would vanish on the way, and might take a write's filter with it.
var errEmpty = errors.New("is empty, which cannot be written there, so it would be as if it were left out. Leave it out if you mean that")

var errNull = errors.New("is or has a null, which cannot be written there, so it would be as if it were left out. Leave it out if you mean that")

// hasNull reports whether a value is null, or has one within so many levels.
func hasNull(value any, depth int) bool {
	inner, _ := value.([]any)
	record := asRecord(value)
	for _, key := range record.Keys() {
		inner = append(inner, record.Get(key))
	}
	return value == nil || depth > 0 && slices.ContainsFunc(inner, func(item any) bool { return hasNull(item, depth-1) })
}

// hasEmpty reports whether a value is an empty list or object, or has one within so many levels.
func hasEmpty(value any, depth int) bool {
	record := asRecord(value)
	hasEmptyMember := func(key string) bool { return hasEmpty(record.Get(key), depth-1) }
	items, _ := value.([]any)
	hasEmptyItem := func(item any) bool { return hasEmpty(item, depth-1) }
	return isEmptyCollection(value) || depth > 0 && (slices.ContainsFunc(record.Keys(), hasEmptyMember) || slices.ContainsFunc(items, hasEmptyItem))
}

// check refuses a value of which the style would leave a part out. What lies deeper than it spells is written as JSON.
func (s style) check(value any) error {
	nulls, empties := 1, 0
	switch {
	case s.asJSON:
		return nil
	case s.kind == "deepObject":
		nulls, empties = jsonx.ValueDepth, jsonx.ValueDepth
	case s.explode && asRecord(value) != nil:
		nulls, empties = 2, 1
	}
	if hasEmpty(value, empties) {
		return errEmpty
	}
	if hasNull(value, nulls) {
		return errNull
	}
	return nil
}

// isEmptyCollection reports whether a value is a list or an object with nothing in it but nulls.
func isEmptyCollection(value any) bool {
	members, _ := style{}.members(value)
	return value != nil && len(members) == 0
}

// textOf returns a string as it is, bytes as Base64, and anything else as JSON.
func textOf(value any) string {
	if text, isString := value.(string); isString {
		return text
	}
	if o := jsonx.AsObject(value); o.Has(jsonx.BinaryTag) {
		return o.Text("data")
	}
	return jsonx.Format(value)
}

// asRecord returns a value that is an object, and not bytes.
func asRecord(value any) *object {
	if o := jsonx.AsObject(value); !o.Has(jsonx.BinaryTag) {
		return o
	}
	return nil
}

func asBytes(value any) (data []byte, isBytes bool) {
	o := jsonx.AsObject(value)
	data, err := base64.StdEncoding.DecodeString(o.Text("data"))
	return data, o.Has(jsonx.BinaryTag) && err == nil
}

// An escaper makes text safe for its place.
type escaper func(text string) string

// join writes all the members as one text. It refuses an item that would be read as two.
func (s style) join(value any, separator string, escape escaper) (string, error) {
	members, isObject := s.members(value)
	_, isList := value.([]any)
	written := separator
	if separator != "," && separator != "." {
		written = escape(separator)
	}
	var texts []string
	for _, member := range members {
		name, text := escape(member.name), escape(member.value)
		if (isList || isObject) && !s.asJSON && separator != "." && strings.Contains(name+text, written) {
			return "", fmt.Errorf("has an item with %q in it, which is what separates the items", separator)
		}
		switch {
		case isObject && s.explode:
			texts = append(texts, name+"="+text)
		case isObject:
			texts = append(texts, name, text)
		default:
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, written), nil
}

// single writes a value for a path or a header.
func (s style) single(name string, value any, escape escaper) (string, error) {
	separator := cmp.Or(s.delimiter, ",")
	switch s.kind {
	case "label":
		if s.explode {
			separator = "."
		}
		text, err := s.join(value, separator, escape)
		return "." + text, err
	case "matrix":
		pairs, err := s.pairs(name, value, escape)
		var text strings.Builder
		for _, p := range pairs {
			text.WriteString(";" + escape(p.name))
			if p.value != "" {
				text.WriteString("=" + p.value)
			}
		}
		return text.String(), err
	}
	return s.join(value, separator, escape)
}

// pairs writes a value for a query, a cookie or a form. It escapes the values, and leaves the names to the caller.
func (s style) pairs(name string, value any, escape escaper) ([]pair, error) {
	if s.kind == "deepObject" && !s.asJSON {
		return appendDeep(nil, name, value, escape)
	}
	if !s.explode {
		text, err := s.join(value, cmp.Or(s.delimiter, ","), escape)
		return []pair{{name, text}}, err
	}
	members, isObject := s.members(value)
	for i := range members {
		if !isObject {
			members[i].name = name
		}
		members[i].value = escape(members[i].value)
	}
	return members, nil
}

// maxDeepName bounds a name such as a[b][c], which is repeated for each value below it.
const maxDeepName = 1024

// appendDeep writes a[b][c]=1. OpenAPI defines only one level. The rest is as PHP, Rails and qs read it.
func appendDeep(pairs []pair, name string, value any, escape escaper) (_ []pair, err error) {
	if len(name) > maxDeepName {
		return nil, errors.New("has keys that are too long, or nests too deep")
	}
	record := asRecord(value)
	items, isList := value.([]any)
	if record == nil && !isList && value != nil {
		return append(pairs, pair{name, escape(textOf(value))}), nil
	}
	for _, key := range record.Keys() {
		if strings.ContainsAny(key, "[]") {
			return nil, fmt.Errorf("has the key %q, whose brackets would be read as nesting", names.Shorten(key))
		}
		pairs, err = appendDeep(pairs, name+"["+key+"]", record.Get(key), escape)
		if err != nil {
			return nil, err
		}
	}
	for i, item := range items {
		index := ""
		if _, nests := item.([]any); nests || asRecord(item) != nil {
			index = strconv.Itoa(i)
		}
		pairs, err = appendDeep(pairs, name+"["+index+"]", item, escape)
		if err != nil {
			return nil, err
		}
	}
	return pairs, nil
}

// Characters that may go unescaped. Even with allowReserved, a value cannot hold those that would end it.
const (
	reserved        = ":/?@!$&'()*+,;=[]"
	reservedInQuery = ":/?@!$'()*,[]"
	reservedInPath  = ":/@"
)

// escape percent-encodes all but letters, digits, -._~ and the characters to keep.
func escape(text, keep string) string {
	const hex = "0123456789ABCDEF"
	var escaped strings.Builder
	for i := range len(text) {
		c := text[i]
		if isAlphanumeric(c) || strings.IndexByte("-._~", c) >= 0 || strings.IndexByte(keep, c) >= 0 {
			escaped.WriteByte(c)
		} else {
			escaped.Write([]byte{'%', hex[c>>4], hex[c&15]})
		}
	}
	return escaped.String()
}

func escapeAll(text string) string { return escape(text, "") }

func unescaped(text string) string { return text }

// escaper returns the escaper for a place that allows these reserved characters.
func (s style) escaper(allowed string) escaper {
	if !s.reserved {
		return escapeAll
	}
	return func(text string) string { return escape(text, allowed) }
}

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

// encodePairs joins pairs whose values are escaped. A name keeps the $ of OData's $filter.
func encodePairs(pairs []pair, separator string) string {
	texts := make([]string, len(pairs))
	for i, p := range pairs {
		texts[i] = escape(p.name, "$") + "=" + p.value
	}
	return strings.Join(texts, separator)
}
