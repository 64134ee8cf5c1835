package plan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/schema/schemaref"
)

// A stand-in is a reply that a rehearsal makes up. Each text and number in it is unique, so it can be told wherever it turns up.
const (
	textMark    = "stand-in-"
	firstNumber = 7_391_000_000
	spacing     = 10
	mostValues  = 100_000
)

// An origin is the place in a call's stand-in that a value comes from.
type origin struct {
	place   int // of the call
	pointer string
}

// standIns makes them, and knows them again.
type standIns struct {
	source *source

	// isVaried has them differ from the usual ones in every way but their types, to show what a program derives from them.
	isVaried bool

	origins map[string]origin // by JSON
	made    int

	// read has the keys that the program may read, each with whether it holds a choice, such as a boolean.
	read map[string]bool

	schemas map[string]*replySchema // by text
}

type replySchema struct {
	root  *jsonx.Object
	index *schemaref.Index
}

// of returns a stand-in. text is the schema of the reply, or nil.
func (s *standIns) of(place int, text json.RawMessage) json.RawMessage {
	schema := s.schemas[string(text)]
	if schema == nil {
		tree, _ := jsonx.Parse(text, jsonx.SchemaDepth) // what cannot be read says nothing
		schema = &replySchema{jsonx.AsObject(tree), schemaref.New(tree)}
		s.schemas[string(text)] = schema
	}
	reply := json.RawMessage(jsonx.Format(s.make(schema.index, schema.root, origin{place, ""}, 0)))
	if len(reply) > len("{}") && (reply[0] == '{' || reply[0] == '[') {
		s.origins[string(reply)] = origin{place, ""}
	}
	return reply
}

func (s *standIns) make(index *schemaref.Index, schema *jsonx.Object, from origin, depth int) any {
	const deepest = 4
	schema = flatten(index, schema, 0)
	kinds := slices.DeleteFunc(schema.Texts("type"), func(kind string) bool { return kind == "null" })
	kind, key := strings.Join(kinds[:min(len(kinds), 1)], ""), keyAt(from.pointer)
	if depth == 0 && (kind == "" || kind == "object") && !schema.Has("properties") && !schema.Has("items") {
		schema = s.source.guess
	}
	switch {
	case schema.Has("properties") || kind == "object":
		object, properties := &jsonx.Object{}, schema.Object("properties")
		for _, name := range properties.Keys() {
			isWanted := s.source.words[name] || depth == 0 && isIdentifier(name)
			if isWanted && depth < deepest && !hasWord(name, failureWords) {
				object.Set(name, s.make(index, properties.Object(name), origin{from.place, child(from.pointer, name)}, depth+1))
			}
		}
		return object
	case (schema.Has("items") || kind == "array") && depth < deepest:
		items := []any{s.make(index, schema.Object("items"), origin{from.place, from.pointer + "/0"}, depth+1)}
		if s.isVaried {
			items = append(items, s.make(index, schema.Object("items"), origin{from.place, from.pointer + "/1"}, depth+1))
		}
		return items
	case schema.Has("const"):
		return schema.Get("const")
	}
	return s.leaf(schema, kind, key, from)
}

// leaf assumes success.
func (s *standIns) leaf(schema *jsonx.Object, kind, key string, from origin) any {
	const success = "ok success successful succeeded done completed created"
	choices := schema.List("enum")
	isChoice := kind == "boolean" || len(choices) > 0 || kind == "" && hasWord(key, success)
	if s.source.words[key] || key == "" {
		s.read[key] = s.read[key] || isChoice
	}
	switch {
	case len(choices) > 0:
		best := slices.IndexFunc(choices, func(choice any) bool { return hasWord(fmt.Sprint(choice), success) })
		if s.isVaried && !hasWord(key, "status state result") { // which the program is more likely to test than to pass on
			return choices[(max(best, 0)+1)%len(choices)]
		}
		return choices[max(best, 0)]
	case isChoice:
		return true
	case key == "status" && (kind == "number" || kind == "integer"):
		return json.Number("200")
	}
	s.made++
	number, text := firstNumber+spacing*min(s.made, mostValues), textMark+strconv.Itoa(s.made)
	if s.isVaried {
		number, text = s.made%7+1, "other "+textMark+strconv.Itoa(s.made)
	}
	var value any = text
	if kind == "number" || kind == "integer" {
		value = json.Number(strconv.Itoa(number))
		s.origins[`"`+strconv.Itoa(number)+`"`] = from
	}
	s.origins[jsonx.Format(value)] = from
	return value
}

// flatten follows references, takes the first of some alternatives, and joins the members of allOf.
func flatten(index *schemaref.Index, schema *jsonx.Object, hops int) *jsonx.Object {
	const mostHops = 8
	if hops > mostHops {
		return nil
	}
	if schema.Has("$ref") {
		return flatten(index, jsonx.AsObject(index.Target(schema)), hops+1)
	}
	for _, option := range slices.Concat(schema.List("anyOf"), schema.List("oneOf")) {
		if jsonx.AsObject(option).Text("type") != "null" && !schema.Has("properties") {
			return flatten(index, jsonx.AsObject(option), hops+1)
		}
	}
	if !schema.Has("allOf") {
		return schema
	}
	joined, properties := &jsonx.Object{}, &jsonx.Object{}
	all := []*jsonx.Object{schema.Object("properties")}
	for _, part := range schema.List("allOf") {
		all = append(all, flatten(index, jsonx.AsObject(part), hops+1).Object("properties"))
	}
	for _, some := range all {
		for _, name := range some.Keys() {
			properties.Set(name, some.Get(name))
		}
	}
	joined.Set("properties", properties)
	return joined
}

// isIn reports whether some text seems to hold a stand-in's value, or one close to it.
func (s *standIns) isIn(text []byte) bool {
	if len(s.origins) == 0 {
		return false
	}
	if bytes.Contains(bytes.ToLower(text), []byte(textMark)) || bytes.Contains(text, []byte("[object Object]")) {
		return true
	}
	for digits := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r < '0' || r > '9' }) {
		if n, err := strconv.Atoi(string(digits)); err == nil && n >= firstNumber && n <= firstNumber+spacing*(s.made+1) {
			return true
		}
	}
	return false
}
