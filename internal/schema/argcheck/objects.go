package argcheck

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
)

// fitsObject checks an object's members. Only the binding schemas constrain it, but any of all may name a key.
//
// A wrong tag is reported first, since it tells that this branch of a union was not meant. Then comes an unknown key,
// which is often the missing one misspelt.
func (c *checker) fitsObject(all, binding []*object, value json.RawMessage, at *path) *mismatch {
	var required []string
	for _, s := range binding {
		required = append(required, s.Texts("required")...)
	}
	missing := slices.Clone(required)
	closed := c.isClosed(all)
	var named *vocabulary // made once it is needed
	var unknown []string  // the first unknown key, if there is one
	var inside *mismatch

	for key, member := range jsonx.Members(value) {
		c.spend(1)
		if c.steps < 0 {
			return wrong(at, "was not checked")
		}
		if failure := c.fitsKey(binding, key, at); failure != nil {
			return failure
		}
		missing = slices.DeleteFunc(missing, func(name string) bool { return name == key })
		schemas, listed, refused := c.schemasOf(binding, key)
		if !refused && !listed && closed {
			if named == nil {
				named = c.vocabulary(all)
			}
			refused = !named.has(key)
		}
		if refused {
			if unknown == nil {
				unknown = []string{key}
			}
			continue
		}

		failure := c.check(schemas, member, at.member(key))
		mayMeanAbsence := failure != nil && isNull(member) && isProperty(binding, key) && !slices.Contains(required, key)
		if mayMeanAbsence && !c.DropsNulls {
			failure = failure.advise("To send no value, leave the key out")
		}
		switch {
		case failure == nil:
		case mayMeanAbsence && c.DropsNulls:
			c.mended = append(c.mended, member)
		case failure.wanted != nil && failure.at.parent == at:
			return failure
		case inside == nil:
			inside = failure
		}
	}

	switch {
	case unknown != nil:
		return &mismatch{at: at, problem: func() string { return unknownKey(unknown[0], c.vocabulary(all).keys, missing) }}
	case len(missing) > 0:
		return wrong(at, "lacks the key %q", missing[0])
	}
	return inside
}

func (c *checker) fitsKey(all []*object, key string, at *path) *mismatch {
	for _, s := range all {
		if !s.Has("propertyNames") {
			continue
		}
		if failure := c.check([]any{s.Get("propertyNames")}, jsonx.Marshal(key), at); failure != nil {
			return &mismatch{at: at, problem: func() string { return "has a key that " + failure.problem() }}
		}
	}
	return nil
}

// isProperty is false for the keys of a map, where null may well mean to delete.
func isProperty(all []*object, key string) bool {
	return slices.ContainsFunc(all, func(s *object) bool { return s.Object("properties").Has(key) })
}

// isClosed reports whether the schemas list keys, and say nothing of others.
func (c *checker) isClosed(all []*object) bool {
	lists := false
	for _, s := range all {
		if c.allowsOthers(s) {
			return false
		}
		lists = lists || len(s.Object("properties").Keys()) > 0
	}
	return lists
}

func (c *checker) allowsOthers(s *object) bool {
	for _, keyword := range []string{"additionalProperties", "unevaluatedProperties", "propertyNames"} {
		others := s.Get(keyword)
		if others != nil && others != false {
			return true
		}
	}
	// A schema that we cannot see may list any key.
	return s.Text("$ref") != "" && c.refs.Target(s) == nil || s.Text("$dynamicRef") != "" || s.Text("$recursiveRef") != ""
}

// unknownKey words the refusal of a key. If a required key is missing, that is most likely the one meant, unless the
// key is a slip for another.
func unknownKey(key string, known, missing []string) string {
	known = slices.DeleteFunc(known, func(name string) bool { return name == key })
	start := fmt.Sprintf("has the unknown key %q", names.Shorten(key))
	if len(missing) == 0 {
		return start + names.Suggest(key, known)
	}
	isSlipFor := func(name string) bool { return isSlip(key, name) }
	if slices.ContainsFunc(known, isSlipFor) && !slices.ContainsFunc(missing, isSlipFor) {
		return fmt.Sprintf("%s%s. It also lacks the key %q", start, names.Suggest(key, known), missing[0])
	}
	missing = slices.Compact(slices.Sorted(slices.Values(missing)))
	if len(missing) == 1 {
		return start + names.Suggest(key, missing) + ", which is required"
	}
	return start + names.Suggest(key, missing) + ", which are required"
}

func isSlip(key, name string) bool {
	fold := strings.NewReplacer("_", "", "-", "").Replace
	key, name = fold(strings.ToLower(names.Shorten(key))), fold(strings.ToLower(names.Shorten(name)))
	return levenshtein.ComputeDistance(key, name) <= len(name)/4
}

// schemasOf returns what a key's value must fit, whether any schema names the key, and whether any forbids it.
func (c *checker) schemasOf(all []*object, key string) (schemas []any, listed, refused bool) {
	for _, s := range all {
		before := len(schemas)
		properties := s.Object("properties")
		if properties.Has(key) {
			schemas = append(schemas, properties.Get(key))
		}
		patterns := s.Object("patternProperties")
		for _, pattern := range patterns.Keys() {
			compiled := c.pattern(pattern)
			if compiled == nil {
				schemas = append(schemas, true)
			} else if compiled.MatchString(key) {
				schemas = append(schemas, patterns.Get(pattern))
			}
		}
		others := s.Get("additionalProperties")
		switch {
		case len(schemas) > before:
			listed = true
		case others == false:
			refused = true
		default:
			schemas = append(schemas, others)
		}
	}
	return schemas, listed, refused
}

// A vocabulary has the keys that some schemas name anywhere, also in conditions and in branches that were not taken.
type vocabulary struct {
	keys     []string
	known    map[string]bool
	patterns []func(key string) bool
}

func (v *vocabulary) add(keys []string) {
	for _, key := range keys {
		if !v.known[key] {
			v.known[key] = true
			v.keys = append(v.keys, key)
		}
	}
}

func (v *vocabulary) has(key string) bool {
	return v.known[key] || slices.ContainsFunc(v.patterns, func(matches func(string) bool) bool { return matches(key) })
}

func (c *checker) vocabulary(all []*object) *vocabulary {
	v := &vocabulary{known: map[string]bool{}}
	all = slices.Clone(all)
	for i := 0; i < len(all); i++ {
		s := all[i]
		v.add(s.Object("properties").Keys())
		v.add(s.Texts("required"))
		c.spend(1 + len(s.Object("properties").Keys()))
		for _, pattern := range s.Object("patternProperties").Keys() {
			compiled := c.pattern(pattern)
			v.patterns = append(v.patterns, func(key string) bool { return compiled == nil || compiled.MatchString(key) })
		}

		branches := slices.Concat(s.List("allOf"), s.List("anyOf"), s.List("oneOf"), []any{s.Get("if"), s.Get("then"), s.Get("else")})
		for _, keyword := range []string{"dependentSchemas", "dependentRequired", "dependencies"} {
			dependents := s.Object(keyword)
			v.add(dependents.Keys())
			for _, key := range dependents.Keys() {
				v.add(dependents.Texts(key))
				branches = append(branches, dependents.Get(key))
			}
		}
		for _, branch := range branches {
			more, _, possible := c.gather(all, nil, []any{branch})
			if possible {
				all = more
			}
		}
	}
	return v
}
