// Package argcheck checks a call's argument against its tool's JSON Schema, before the call is sent.
//
// It differs from a validator in three ways. It refuses a key that the schema does not list, unless the schema
// expressly allows others or lists none: servers drop such keys, and a misspelt dryRun then does the real thing. Its
// messages are for a model that must mend its call. And it leaves to the server what it cannot judge: not, if, format,
// a remote $ref, a pattern that Go cannot read, or any keyword that is malformed.
package argcheck

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
)

type object = jsonx.Object

// A Schema may be used from many goroutines at once.
type Schema struct {
	root     any
	patterns sync.Map // of *regexp.Regexp, nil for one that does not compile
}

// Compile never fails: a schema that cannot be read allows any object.
func Compile(schema json.RawMessage) *Schema {
	root, _ := jsonx.Parse(schema, jsonx.SchemaDepth)
	return &Schema{root: root}
}

// Check returns the one object that a call's arguments amount to.
func (s *Schema) Check(args []json.RawMessage) (json.RawMessage, error) {
	for len(args) > 0 && string(args[len(args)-1]) == "null" { // undefined
		args = args[:len(args)-1]
	}
	text := json.RawMessage("{}")
	if len(args) > 0 {
		text = args[0]
	}
	if len(args) > 1 || text[0] != '{' {
		keys := jsonx.AsObject(s.root).Object("properties").Keys()
		return nil, fmt.Errorf("it takes one object: { %s }", strings.Join(keys, ", "))
	}
	tree, err := jsonx.Parse(text, jsonx.ValueDepth)
	if err != nil {
		return nil, err
	}
	c := checker{Schema: s, steps: 100_000 + 20*len(text)}
	switch wrong := c.check([]any{s.root}, tree, nil); {
	case c.steps < 0:
		return nil, errors.New("it has too many readings under the tool's schema to be checked")
	case wrong != nil:
		return nil, errors.New(wrong.at.String() + " " + wrong.problem())
	}
	return text, nil
}

// A path leads from a value back to the argument, whose own path is nil.
type path struct {
	parent *path
	step   any // a key or an index
}

func (p *path) to(step any) *path { return &path{p, step} }

func (p *path) String() string {
	text := ""
	for ; p != nil; p = p.parent {
		if key, isKey := p.step.(string); isKey {
			text = "." + names.Shorten(key) + text
		} else {
			text = fmt.Sprintf("[%d]", p.step) + text
		}
	}
	if text == "" {
		return "the argument"
	}
	return strings.TrimPrefix(text, ".")
}

// A mismatch puts off its wording, since most belong to branches of a union that were not meant.
type mismatch struct {
	at      *path
	problem func() string
	wanted  []string // the types or constants that were wanted, if the value is simply none of them
}

func wrong(at *path, format string, args ...any) *mismatch {
	return &mismatch{at: at, problem: func() string { return fmt.Sprintf(format, args...) }}
}

type checker struct {
	*Schema
	steps int // unions within unions multiply
}

// check holds a value to all of the schemas.
func (c *checker) check(schemas []any, value any, at *path) *mismatch {
	all, unions, possible := c.gather(nil, nil, schemas)
	if !possible {
		return wrong(at, "is not allowed")
	}
	return c.choose(all, unions, value, at)
}

// gather adds schemas, and those that they bring by $ref and allOf, to all. It adds their unions to unions.
func (c *checker) gather(all []*object, unions [][]any, schemas []any) (_ []*object, _ [][]any, possible bool) {
	all, unions = slices.Clip(all), slices.Clip(unions)
	for schemas = slices.Clip(schemas); len(schemas) > 0; schemas = schemas[1:] {
		if schemas[0] == false {
			return nil, nil, false
		}
		s := jsonx.AsObject(schemas[0])
		if c.steps--; s == nil || slices.Contains(all, s) {
			continue
		}
		all, schemas = append(all, s), append(schemas, s.List("allOf")...)
		if ref := s.Text("$ref"); ref != "" {
			schemas = append(schemas, jsonx.Resolve(c.root, ref))
		}
		for _, key := range []string{"anyOf", "oneOf"} {
			if branches := s.List(key); len(branches) > 0 {
				unions = append(unions, branches)
			}
		}
	}
	return all, unions, true
}

// choose looks for a branch of each union under which the value fits.
func (c *checker) choose(all []*object, unions [][]any, value any, at *path) *mismatch {
	if c.steps < 0 {
		return wrong(at, "was not checked")
	}
	if value == nil && slices.ContainsFunc(all, func(s *object) bool { return s.Get("nullable") == true }) {
		return nil
	}
	if len(unions) == 0 {
		return c.fits(all, value, at)
	}
	var failures []*mismatch
	for _, branch := range unions[0] {
		if all, unions, possible := c.gather(all, unions[1:], []any{branch}); possible {
			failure := c.choose(all, unions, value, at)
			if failure == nil {
				return nil
			}
			failures = append(failures, failure)
		}
	}
	return likeliest(failures, value, at)
}

// likeliest picks the failure of the branch that was meant: one whose type and tag the value has.
func likeliest(failures []*mismatch, value any, at *path) *mismatch {
	if len(failures) == 0 {
		return wrong(at, "is not allowed")
	}
	var wanted []string
	var inside *mismatch
	for _, failure := range failures {
		switch {
		case failure.wanted == nil || failure.at != at && failure.at.parent != at:
			return failure
		case failure.at == at:
			wanted = append(wanted, failure.wanted...)
		case inside == nil:
			inside = failure
		}
	}
	if inside != nil {
		return inside
	}
	return unwanted(at, wanted, value)
}

func (c *checker) fits(all []*object, value any, at *path) *mismatch {
	for _, s := range all {
		if failure := c.fitsItself(s, value, at); failure != nil {
			return failure
		}
	}
	switch value := value.(type) {
	case *object:
		return c.fitsObject(all, value, at)
	case []any:
		for i, item := range value {
			var schemas []any
			for _, s := range all {
				if first, rest := s.Items(); i < len(first) {
					schemas = append(schemas, first[i])
				} else if rest != nil {
					schemas = append(schemas, rest)
				}
			}
			if schemas == nil {
				break
			}
			if failure := c.check(schemas, item, at.to(i)); failure != nil {
				return failure
			}
		}
	}
	return nil
}

func (c *checker) fitsObject(all []*object, value *object, at *path) *mismatch {
	lists, open := false, false
	for _, s := range all {
		lists = lists || len(s.Object("properties").Keys()) > 0
		for _, others := range []any{s.Get("additionalProperties"), s.Get("unevaluatedProperties")} {
			open = open || others != nil && others != false
		}
		if ref := s.Text("$ref"); ref != "" && jsonx.Resolve(c.root, ref) == nil {
			open = true // it may list any key
		}
	}
	var named []string // the keys that any branch lists, once they are needed
	// A wrong tag is reported first, since it tells that this branch of a union was not meant. Then comes an unknown
	// key, which is often the missing one misspelt.
	var unknown, inside *mismatch
	for _, key := range value.Keys() {
		schemas, listed, refused := c.schemasOf(all, key)
		if !refused && !listed && lists && !open {
			if named == nil {
				named = c.listedKeys(all)
			}
			refused = !slices.Contains(named, key)
		}
		if refused {
			if unknown == nil {
				unknown = &mismatch{at: at, problem: func() string {
					known := slices.DeleteFunc(c.listedKeys(all), func(known string) bool { return known == key })
					return fmt.Sprintf("has the unknown key %q%s", names.Shorten(key), names.Suggest(key, known))
				}}
			}
		} else if failure := c.check(schemas, value.Get(key), at.to(key)); failure != nil {
			if failure.wanted != nil && failure.at.parent == at {
				return failure
			}
			if inside == nil {
				inside = failure
			}
		}
	}
	if unknown != nil {
		return unknown
	}
	for _, s := range all {
		for _, key := range s.Texts("required") {
			if !value.Has(key) {
				return wrong(at, "lacks the key %q", key)
			}
		}
	}
	return inside
}

// schemasOf returns what a key's value must fit, whether any schema names the key, and whether any forbids it.
func (c *checker) schemasOf(all []*object, key string) (schemas []any, listed, refused bool) {
	for _, s := range all {
		before := len(schemas)
		if properties := s.Object("properties"); properties.Has(key) {
			schemas = append(schemas, properties.Get(key))
		}
		patterns := s.Object("patternProperties")
		for _, pattern := range patterns.Keys() {
			if compiled := c.pattern(pattern); compiled == nil {
				schemas = append(schemas, true)
			} else if compiled.MatchString(key) {
				schemas = append(schemas, patterns.Get(pattern))
			}
		}
		switch others := s.Get("additionalProperties"); {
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

// listedKeys returns the keys that the schemas name anywhere, also in branches that were not taken.
func (c *checker) listedKeys(all []*object) (keys []string) {
	all = slices.Clone(all)
	for i := 0; i < len(all); i++ {
		s := all[i]
		c.steps--
		for _, key := range slices.Concat(s.Object("properties").Keys(), s.Texts("required")) {
			if !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
		branches := slices.Concat(s.List("anyOf"), s.List("oneOf"), []any{s.Get("then"), s.Get("else")})
		for _, dependents := range []*object{s.Object("dependentSchemas"), s.Object("dependencies")} {
			for _, key := range dependents.Keys() {
				branches = append(branches, dependents.Get(key))
			}
		}
		for _, branch := range branches {
			if more, _, possible := c.gather(all, nil, []any{branch}); possible {
				all = more
			}
		}
	}
	return keys
}

func (s *Schema) pattern(source string) *regexp.Regexp {
	compiled, known := s.patterns.Load(source)
	if !known {
		compiled, _ = regexp.Compile(source)
		s.patterns.Store(source, compiled)
	}
	return compiled.(*regexp.Regexp)
}
