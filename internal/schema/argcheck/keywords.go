package argcheck

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"math/big"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/codemode/codemode/internal/jsonx"
)

// fitsItself checks the keywords that need no other schema.
func (c *checker) fitsItself(s *object, value json.RawMessage, at *path) *mismatch {
	if constants := wantedConstants(s, value); constants != nil {
		failure := unwanted(at, constants, value)
		failure.isTag = true
		return failure
	}

	switch wanted := wantedTypes(s, value); {
	case slices.Contains(wanted, "an integer") && isLongNumeral(value):
		return unwanted(at, wanted, value).advise("A BigInt keeps all its digits: write " + jsonx.Unquote(value) + "n, or use BigInt()")
	case wanted != nil:
		return unwanted(at, wanted, value)
	case c.mayBeRounded(value) && slices.Contains(s.Texts("type"), "integer") && !slices.Contains(s.Texts("type"), "number"):
		return wrong(at, "is %s, which is too large to be exact as a number. Keep it as a BigInt, as in 123n", value)
	case isNumber(value):
		return fitsNumber(s, value, at)
	case value[0] == '"' && (s.Has("pattern") || s.Has("minLength") || s.Has("maxLength")):
		return c.fitsString(s, jsonx.Unquote(value), at)
	case value[0] == '[' && (s.Has("minItems") || s.Has("maxItems")):
		return fitsCount(s, "Items", count(value), "item", at)
	case value[0] == '{' && (s.Has("minProperties") || s.Has("maxProperties")):
		return fitsCount(s, "Properties", count(value), "key", at)
	}
	return nil
}

// isLongNumeral reports whether a value is a string with an integer that a double might round.
func isLongNumeral(value json.RawMessage) bool {
	const exactDigits, longest = 15, 80
	digits := bytes.Trim(value, `"`)
	return value[0] == '"' && len(digits) > exactDigits && len(digits) < longest && len(bytes.Trim(digits, "0123456789")) == 0
}

// wantedTypes describes the schema's types, if the value has none of them.
func wantedTypes(s *object, value json.RawMessage) (wanted []string) {
	for _, name := range s.Texts("type") {
		if hasType(value, name) {
			return nil
		}
		switch {
		case name == "null":
			wanted = append(wanted, name)
		case name == "object" && s.Object("properties").Has(jsonx.BinaryTag):
			wanted = append(wanted, "bytes, such as a Uint8Array")
		case name == "integer" || name == "array" || name == "object":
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

var numberBounds = []struct {
	keyword, relation string
	refused           []int // results of comparing the value with the bound
}{
	{"exclusiveMinimum", "more than", []int{-1, 0}},
	{"exclusiveMaximum", "less than", []int{0, 1}},
	{"minimum", "at least", []int{-1}},
	{"maximum", "at most", []int{1}},
}

func fitsNumber(s *object, value json.RawMessage, at *path) *mismatch {
	for _, b := range numberBounds {
		bound, isBounded := s.Get(b.keyword).(json.Number)
		if isBounded && slices.Contains(b.refused, compare(value, bound)) {
			return wrong(at, "must be %s %s, not %s", b.relation, bound, describe(value))
		}
	}
	return nil
}

// compare is exact for two integers, which as doubles may round to the same.
func compare(value json.RawMessage, other json.Number) int {
	const exactBelow = 1 << 53
	a, b := number(value), number(json.RawMessage(other))
	if a != b || math.Abs(a) < exactBelow || math.IsInf(a, 0) {
		return cmp.Compare(a, b)
	}
	x, isWhole := new(big.Int).SetString(string(value), 10)
	y, bothWhole := new(big.Int).SetString(string(other), 10)
	if !isWhole || !bothWhole {
		return 0
	}
	return x.Cmp(y)
}

func (c *checker) fitsString(s *object, text string, at *path) *mismatch {
	length := utf8.RuneCountInString(text)
	source := s.Text("pattern")
	// Go and JavaScript agree on what a pattern means only for ASCII.
	if source != "" && (c.isRE2 || length == len(text)) {
		compiled := c.pattern(source)
		if compiled != nil && !compiled.MatchString(text) {
			return wrong(at, "must match /%s/", source)
		}
	}
	return fitsCount(s, "Length", length, "character", at)
}

// fitsCount checks a pair of keywords such as minItems and maxItems.
func fitsCount(s *object, suffix string, n int, unit string, at *path) *mismatch {
	relation := "at least"
	bound, isBounded := s.Number("min" + suffix)
	if !isBounded || float64(n) >= bound {
		relation = "at most"
		bound, isBounded = s.Number("max" + suffix)
		if !isBounded || float64(n) <= bound {
			return nil
		}
	}
	if bound != 1 {
		unit += "s"
	}
	return wrong(at, "must have %s %.0f %s, not %d", relation, bound, unit, n)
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
		return isNumber(value) && compare(value, constant) == 0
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
