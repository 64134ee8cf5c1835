package schema

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/codemode/codemode/internal/names"
)

// checkValues holds a value to its enums and bounds. Its keys and types have been checked. It returns the problem,
// or "", and the path to it, which is built only on the way back from one.
func (r *rules) checkValues(s *jsonschema.Schema, tree any) (path, problem string) {
	if s == nil {
		return "", ""
	}
	if problem := r.checkScalar(s, tree); problem != "" {
		return "", problem
	}
	switch tree := tree.(type) {
	case []any:
		if problem := checkCount(len(tree), s.MinItems, s.MaxItems, "item"); problem != "" {
			return "", problem
		}
		items := r.expand(s).Items
		for i, item := range tree {
			if path, problem := r.checkValues(items, item); problem != "" {
				return fmt.Sprintf("[%d]%s", i, path), problem
			}
		}
	case map[string]any:
		return r.checkMembers(r.expand(s), tree)
	}
	return "", ""
}

func (r *rules) checkMembers(s *jsonschema.Schema, object map[string]any) (path, problem string) {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if _, problem := r.checkValues(s.PropertyNames, key); problem != "" {
			return "", "has a key that " + problem
		}
		property, listed := s.Properties[key]
		if !listed {
			property = s.AdditionalProperties
		} else if object[key] == nil && !slices.Contains(s.Required, key) {
			continue // it counts as absent
		}
		if path, problem := r.checkValues(property, object[key]); problem != "" {
			return "." + names.Shorten(key) + path, problem
		}
	}
	return "", ""
}

// checkScalar applies the keywords that need no other schema.
func (r *rules) checkScalar(s *jsonschema.Schema, value any) (problem string) {
	if s.Enum != nil && !slices.ContainsFunc(s.Enum, func(allowed any) bool { return isSame(allowed, value) }) {
		return fmt.Sprintf("must be %s, not %s", showChoices(s.Enum), show(value))
	}
	switch value := value.(type) {
	case json.Number:
		return checkNumber(s, value)
	case string:
		if typeOf(s) == "number" { // encoding/json takes a quoted number for a json.Number
			return checkNumber(s, json.Number(value))
		}
		if problem := checkCount(utf8.RuneCountInString(value), s.MinLength, s.MaxLength, "character"); problem != "" {
			return problem
		}
		if pattern := r.patterns[s.Pattern]; pattern != nil && !pattern.MatchString(value) {
			return fmt.Sprintf("must match /%s/, which %s does not", s.Pattern, show(value))
		}
	}
	return ""
}

func checkNumber(s *jsonschema.Schema, n json.Number) (problem string) {
	var relation string
	var bound *float64
	switch {
	case s.Minimum != nil && compare(n, *s.Minimum) < 0:
		relation, bound = "at least", s.Minimum
	case s.Maximum != nil && compare(n, *s.Maximum) > 0:
		relation, bound = "at most", s.Maximum
	case s.ExclusiveMinimum != nil && compare(n, *s.ExclusiveMinimum) <= 0:
		relation, bound = "more than", s.ExclusiveMinimum
	case s.ExclusiveMaximum != nil && compare(n, *s.ExclusiveMaximum) >= 0:
		relation, bound = "less than", s.ExclusiveMaximum
	default:
		return ""
	}
	return fmt.Sprintf("must be %s %s, not %s", relation, show(*bound), show(n))
}

// compare is exact for an integer, which a double might round onto the bound.
func compare(n json.Number, bound float64) int {
	rounded, _ := n.Float64() // an infinity if it is too large
	if rounded != bound {
		return cmp.Compare(rounded, bound)
	}
	if whole, isWhole := new(big.Int).SetString(string(n), 10); isWhole {
		return new(big.Float).SetInt(whole).Cmp(big.NewFloat(bound))
	}
	return 0
}

func isSame(allowed, value any) bool {
	a, isNumber := allowed.(json.Number)
	b, bothNumbers := value.(json.Number)
	if !isNumber || !bothNumbers {
		return allowed == value // allowed is never a map or a slice, so this cannot panic
	}
	if !strings.ContainsAny(string(a+b), ".eE") {
		return a == b
	}
	rounded, _ := a.Float64()
	return compare(b, rounded) == 0
}

func checkCount(n int, least, most *int, unit string) (problem string) {
	var relation string
	var bound int
	switch {
	case least != nil && n < *least:
		relation, bound = "at least", *least
	case most != nil && n > *most:
		relation, bound = "at most", *most
	default:
		return ""
	}
	if bound != 1 {
		unit += "s"
	}
	return fmt.Sprintf("must have %s %d %s, not %d", relation, bound, unit, n)
}

func showChoices(values []any) string {
	const shown = 30
	var texts []string
	for _, value := range values[:min(len(values), shown)] {
		texts = append(texts, show(value))
	}
	if len(values) > shown {
		texts = append(texts, fmt.Sprintf("one of %d more", len(values)-shown))
	}
	return strings.Join(texts, " or ")
}

// show writes a value for a message, as the guest would spell it.
func show(value any) string {
	switch value := value.(type) {
	case string:
		return strconv.Quote(names.Shorten(value))
	case json.Number:
		return names.Shorten(string(value))
	case []any:
		return "an array"
	case map[string]any:
		return "an object"
	}
	text, _ := json.Marshal(value) // null, a boolean or a finite bound
	return string(text)
}
