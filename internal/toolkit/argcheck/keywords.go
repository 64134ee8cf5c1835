package argcheck

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
)

// fitsItself checks the keywords that need no other schema.
func (c *checker) fitsItself(s *object, value any, at *path) *mismatch {
	var wanted []string
	for _, name := range s.Texts("type") {
		described, has := hasType(value, name)
		if has {
			wanted = nil
			break
		}
		wanted = append(wanted, described)
	}
	constants := s.List("enum")
	if s.Has("const") {
		constants = []any{s.Get("const")}
	}
	nullByType := value == nil && slices.Contains(s.Texts("type"), "null") // schemas often leave it out of the enum
	if len(constants) > 0 && !nullByType && !slices.ContainsFunc(constants, func(constant any) bool { return equal(constant, value) }) {
		wanted = nil
		for _, constant := range constants {
			wanted = append(wanted, jsonx.Format(constant))
		}
	}
	if wanted != nil {
		return unwanted(at, wanted, value)
	}

	switch value := value.(type) {
	case json.Number:
		n, _ := value.Float64()
		if bound, ok := s.Number("exclusiveMinimum"); ok && n <= bound {
			return wrong(at, "must be more than %v, not %v", s.Get("exclusiveMinimum"), n)
		}
		if bound, ok := s.Number("exclusiveMaximum"); ok && n >= bound {
			return wrong(at, "must be less than %v, not %v", s.Get("exclusiveMaximum"), n)
		}
		return within(s, "minimum", "maximum", n, at, "must be %s %v, not %v")
	case string:
		// Go and JavaScript agree on what a pattern means only for ASCII.
		length := utf8.RuneCountInString(value)
		if source := s.Text("pattern"); source != "" && length == len(value) {
			if compiled := c.pattern(source); compiled != nil && !compiled.MatchString(value) {
				return wrong(at, "must match /%s/", source)
			}
		}
		return within(s, "minLength", "maxLength", float64(length), at, "must have %s %v characters, not %v")
	case []any:
		return within(s, "minItems", "maxItems", float64(len(value)), at, "must have %s %v items, not %v")
	case *object:
		return within(s, "minProperties", "maxProperties", float64(len(value.Keys())), at, "must have %s %v keys, not %v")
	}
	return nil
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

func unwanted(at *path, wanted []string, value any) *mismatch {
	return &mismatch{at, func() string {
		const shown = 30
		listed := strings.Join(wanted[:min(len(wanted), shown)], " or ")
		if len(wanted) > shown {
			listed += fmt.Sprintf(" or one of %d more", len(wanted)-shown)
		}
		return fmt.Sprintf("must be %s, not %s", listed, describe(value))
	}, wanted}
}

func describe(value any) string {
	switch value.(type) {
	case []any:
		return "an array"
	case *object:
		return "an object"
	}
	return names.Shorten(jsonx.Format(value))
}

// hasType is true of a type that JSON Schema does not have.
func hasType(value any, name string) (described string, has bool) {
	switch name {
	case "null":
		return name, value == nil
	case "boolean":
		_, has = value.(bool)
	case "string":
		_, has = value.(string)
	case "number":
		_, has = value.(json.Number)
	case "integer":
		digits, isNumber := value.(json.Number)
		n, _ := digits.Float64()
		return "an integer", isNumber && n == math.Trunc(n)
	case "array":
		_, has = value.([]any)
		return "an array", has
	case "object":
		_, has = value.(*object)
		return "an object", has
	default:
		has = true
	}
	return "a " + name, has
}

func equal(a, b any) bool {
	switch a := a.(type) {
	case json.Number:
		digits, ok := b.(json.Number)
		x, _ := a.Float64()
		y, _ := digits.Float64()
		return ok && x == y
	case []any:
		items, ok := b.([]any)
		return ok && slices.EqualFunc(a, items, equal)
	case *object:
		other := jsonx.AsObject(b)
		differs := func(key string) bool { return !other.Has(key) || !equal(a.Get(key), other.Get(key)) }
		return other != nil && len(a.Keys()) == len(other.Keys()) && !slices.ContainsFunc(a.Keys(), differs)
	}
	return a == b
}
