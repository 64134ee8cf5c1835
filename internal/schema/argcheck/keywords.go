package argcheck

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/codemode/codemode/internal/jsonx"
)

// fitsItself checks the keywords that need no other schema.
func (c *checker) fitsItself(s *object, value json.RawMessage, at *path) *mismatch {
	wanted := wantedConstants(s, value)
	if wanted == nil {
		wanted = wantedTypes(s, value)
	}
	if wanted != nil {
		return unwanted(at, wanted, value)
	}

	switch {
	case isNumber(value):
		return fitsNumber(s, number(value), at)
	case value[0] == '"' && (s.Has("pattern") || s.Has("minLength") || s.Has("maxLength")):
		return c.fitsString(s, jsonx.Unquote(value), at)
	case value[0] == '[' && (s.Has("minItems") || s.Has("maxItems")):
		return within(s, "minItems", "maxItems", float64(count(value)), at, "must have %s %v items, not %v")
	case value[0] == '{' && (s.Has("minProperties") || s.Has("maxProperties")):
		return within(s, "minProperties", "maxProperties", float64(count(value)), at, "must have %s %v keys, not %v")
	}
	return nil
}

// wantedTypes describes the schema's types, if the value has none of them.
func wantedTypes(s *object, value json.RawMessage) (wanted []string) {
	for _, name := range s.Texts("type") {
		if hasType(value, name) {
			return nil
		}
		switch name {
		case "null":
			wanted = append(wanted, name)
		case "integer", "array", "object":
			wanted = append(wanted, "an "+name)
		default:
			wanted = append(wanted, "a "+name)
		}
	}
	return wanted
}

// wantedConstants spells the schema's constants, if the value is none of them.
func wantedConstants(s *object, value json.RawMessage) (wanted []string) {
	constants := s.List("enum")
	if s.Has("const") {
		constants = []any{s.Get("const")}
	}
	if len(constants) == 0 {
		return nil
	}
	if isNull(value) && slices.Contains(s.Texts("type"), "null") { // schemas often leave it out of the enum
		return nil
	}
	if slices.ContainsFunc(constants, func(constant any) bool { return equal(constant, value) }) {
		return nil
	}
	for _, constant := range constants {
		wanted = append(wanted, jsonx.Format(constant))
	}
	return wanted
}

func fitsNumber(s *object, n float64, at *path) *mismatch {
	bound, bounded := s.Number("exclusiveMinimum")
	if bounded && n <= bound {
		return wrong(at, "must be more than %v, not %v", s.Get("exclusiveMinimum"), n)
	}
	bound, bounded = s.Number("exclusiveMaximum")
	if bounded && n >= bound {
		return wrong(at, "must be less than %v, not %v", s.Get("exclusiveMaximum"), n)
	}
	return within(s, "minimum", "maximum", n, at, "must be %s %v, not %v")
}

func (c *checker) fitsString(s *object, text string, at *path) *mismatch {
	length := utf8.RuneCountInString(text)
	source := s.Text("pattern")
	// Go and JavaScript agree on what a pattern means only for ASCII.
	if source != "" && length == len(text) {
		compiled := c.pattern(source)
		if compiled != nil && !compiled.MatchString(text) {
			return wrong(at, "must match /%s/", source)
		}
	}
	return within(s, "minLength", "maxLength", float64(length), at, "must have %s %v characters, not %v")
}

func within(s *object, least, most string, n float64, at *path, format string) *mismatch {
	if bound, ok := s.Number(least); ok && n < bound {
		return wrong(at, format, "at least", s.Get(least), n)
	}
	if bound, ok := s.Number(most); ok && n > bound {
		return wrong(at, format, "at most", s.Get(most), n)
	}
	return nil
}

// count returns the items of an array, or the members of an object.
func count(value json.RawMessage) (n int) {
	for range jsonx.Items(value) {
		n++
	}
	for range jsonx.Members(value) {
		n++
	}
	return n
}

func isNumber(value json.RawMessage) bool {
	return value[0] == '-' || '0' <= value[0] && value[0] <= '9'
}

func number(value json.RawMessage) float64 {
	n, _ := strconv.ParseFloat(string(value), 64) // one that is too large is an infinity
	return n
}

// hasType is true of a type that JSON Schema does not have.
func hasType(value json.RawMessage, name string) bool {
	switch name {
	case "null":
		return isNull(value)
	case "boolean":
		return value[0] == 't' || value[0] == 'f'
	case "string":
		return value[0] == '"'
	case "number":
		return isNumber(value)
	case "integer":
		return isNumber(value) && number(value) == math.Trunc(number(value))
	case "array":
		return value[0] == '['
	case "object":
		return value[0] == '{'
	}
	return true
}

// equal compares a constant of a schema with a value.
func equal(constant any, value json.RawMessage) bool {
	switch constant := constant.(type) {
	case nil:
		return isNull(value)
	case bool:
		return string(value) == strconv.FormatBool(constant)
	case string:
		const longestEscape = len(`\u0000`)
		return value[0] == '"' && len(value) <= longestEscape*len(constant)+2 && jsonx.Unquote(value) == constant
	case json.Number:
		return isNumber(value) && number(value) == number(json.RawMessage(constant))
	case []any:
		for i, item := range jsonx.Items(value) {
			if i >= len(constant) || !equal(constant[i], item) {
				return false
			}
		}
		return value[0] == '[' && count(value) == len(constant)
	}
	members := jsonx.AsObject(constant)
	for key, member := range jsonx.Members(value) {
		if !members.Has(key) || !equal(members.Get(key), member) {
			return false
		}
	}
	return value[0] == '{' && count(value) == len(members.Keys())
}
