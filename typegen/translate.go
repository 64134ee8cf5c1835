package typegen

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/schema/schemaref"
)

type object = jsonx.Object

// An expression is a TypeScript type. If it is a union or an intersection, it has an operator and operands.
type expression struct {
	text     string
	operator string
	operands []expression
}

const (
	unknown = "unknown"
	never   = "never"
)

func atom(text string) expression { return expression{text: text} }

// tight returns the text as it must be written before [] or ?.
func (e expression) tight() string {
	if e.operator != "" {
		return "(" + e.text + ")"
	}
	return e.text
}

func union(operands ...expression) expression { return join(" | ", never, unknown, operands) }

func intersection(operands ...expression) expression { return join(" & ", unknown, never, operands) }

func join(operator, neutral, absorbing string, operands []expression) expression {
	joined, seen := expression{operator: operator}, map[string]bool{neutral: true}
	var texts []string
	for _, operand := range operands {
		parts := []expression{operand}
		if operand.operator == operator {
			parts = operand.operands
		}
		for _, part := range parts {
			if !seen[part.text] {
				seen[part.text] = true
				joined.operands, texts = append(joined.operands, part), append(texts, part.tight())
			}
		}
	}
	switch {
	case seen[absorbing]:
		return atom(absorbing)
	case len(texts) == 0:
		return atom(neutral)
	case len(texts) == 1:
		return joined.operands[0]
	}
	joined.text = strings.Join(texts, operator)
	return joined
}

// A translator turns one schema into a type.
type translator struct {
	*file
	root             any
	refs             *schemaref.Index
	prefix, rootName string
	named            map[*object]string
	declared         int                // the types that this schema has added to named
	shared           *sharedDefinitions // nil if the schema has its definitions to itself
}

func (f *file) translator(prefix, rootName string, schema json.RawMessage) *translator {
	t := &translator{file: f, prefix: prefix, rootName: rootName, named: map[*object]string{}}
	if root := f.definitions.rootOf(schema); root != nil {
		schema = root
		t.shared = f.definitions
		t.named = f.definitions.named
	}
	t.root, _ = jsonx.Parse(schema, jsonx.SchemaDepth) // nil is translated as unknown
	t.refs = schemaref.New(t.root)
	return t
}

// target returns what the $ref of s points to, or nil.
func (t *translator) target(s *object) any {
	if t.shared != nil {
		return t.shared.target(s.Text("$ref"))
	}
	return t.refs.Target(s)
}

func (t *translator) translate(schema any) expression {
	s := jsonx.AsObject(schema)
	if schema == false || s.Get("not") == true || s.Object("not") != nil && len(s.Object("not").Keys()) == 0 {
		return atom(never)
	}
	var parts []expression
	if ref := s.Text("$ref"); ref != "" {
		parts = append(parts, t.reference(ref, t.target(s)))
	}
	for _, part := range s.List("allOf") {
		parts = append(parts, t.translate(part))
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		var branches []expression
		for _, branch := range s.List(keyword) {
			branches = append(branches, t.translate(branch))
		}
		if branches != nil {
			parts = append(parts, union(branches...))
		}
	}
	composed := intersection(parts...)
	whole := intersection(t.own(s, composed.text != unknown), composed)
	if s.Get("nullable") == true {
		return union(whole, atom("null"))
	}
	return whole
}

// own translates what a schema says without other schemas. If those say something too, a bare "object" adds nothing
// but the licence for any key.
func (t *translator) own(s *object, composed bool) expression {
	var branches []expression
	types, constants := s.Texts("type"), s.List("enum")
	if s.Has("const") {
		constants = []any{s.Get("const")}
	}
	for _, constant := range constants {
		branches = append(branches, atom(jsonx.Format(constant)))
	}
	switch first, rest := s.Items(); {
	case branches != nil && slices.Contains(types, "null"):
		types = []string{"null"}
	case branches != nil:
		types = nil
	case types != nil:
	case s.Has("properties") || s.Has("additionalProperties") || s.Has("patternProperties") || s.List("required") != nil:
		types = []string{"object"}
	case first != nil || jsonx.AsObject(rest) != nil:
		types = []string{"array"}
	default:
		return atom(unknown)
	}
	for i, name := range types {
		if slices.Contains(types[:i], name) { // or the work would double at each level
			continue
		}
		switch name {
		case "string", "number", "boolean", "null":
			branches = append(branches, atom(name))
		case "integer":
			branches = append(branches, atom("number"))
		case "array":
			branches = append(branches, t.array(s))
		case "object":
			branches = append(branches, t.object(s, composed))
		default:
			return atom(unknown)
		}
	}
	return union(branches...)
}

// array reads a tuple as people mean it: its items are needed unless minItems says otherwise, and there are no more
// unless the schema gives them a type.
func (t *translator) array(s *object) expression {
	first, rest := s.Items()
	more := t.translate(rest)
	if len(first) == 0 {
		return atom(more.tight() + "[]")
	}
	var items []string
	for i, item := range first {
		if least, ok := s.Number("minItems"); ok && float64(i) >= least {
			items = append(items, t.translate(item).tight()+"?")
		} else {
			items = append(items, t.translate(item).text)
		}
	}
	if most, bounded := s.Number("maxItems"); rest != nil && more.text != never && (!bounded || most > float64(len(first))) {
		items = append(items, "..."+more.tight()+"[]")
	}
	return atom("[" + strings.Join(items, ", ") + "]")
}

func (t *translator) object(s *object, composed bool) expression {
	properties := s.Object("properties")
	if properties.Has(jsonx.BinaryTag) {
		return atom("Uint8Array")
	}
	keys, required := slices.Clone(properties.Keys()), map[string]bool{}
	for _, name := range s.Texts("required") {
		if !properties.Has(name) && !required[name] {
			keys = append(keys, name)
		}
		required[name] = true
	}
	// TypeScript holds the listed keys to the index signature too, so it must admit their types.
	others := t.others(s)
	if len(properties.Keys()) == 0 && !composed && !s.Has("additionalProperties") && !s.Has("patternProperties") && s.Has("type") {
		others = atom(unknown)
	}
	index := []expression{others}
	var members []string
	for _, name := range keys {
		member, mark := t.translate(properties.Get(name)), ": "
		if !required[name] {
			index, mark = append(index, atom("undefined")), "?: "
		}
		index = append(index, member)
		if len(member.text) > 80 {
			index = append(index, atom(unknown)) // to repeat it would double the text at each level
		}
		members = append(members, comment(documentation(properties.Object(name)))+key(name)+mark+member.text)
	}
	switch {
	case others.text != never:
		members = append(members, "[key: string]: "+union(index...).text)
	case members == nil && composed:
		return atom(unknown)
	case members == nil && s.Get("additionalProperties") == false:
		members = []string{"[key: string]: never"}
	case members == nil:
		members = []string{"[key: string]: unknown"}
	}
	if line := "{ " + strings.Join(members, "; ") + " }"; len(line) <= 80 && !strings.Contains(line, "\n") {
		return atom(line)
	}
	return atom(block(strings.Join(members, ";\n") + ";\n"))
}

// others returns the type of the keys that a schema expressly allows without listing them.
func (t *translator) others(s *object) expression {
	var types []expression
	for _, keyword := range []string{"additionalProperties", "unevaluatedProperties"} {
		if s.Has(keyword) {
			types = append(types, t.translate(s.Get(keyword)))
		}
	}
	patterns := s.Object("patternProperties")
	for _, pattern := range patterns.Keys() {
		types = append(types, t.translate(patterns.Get(pattern)))
	}
	return union(types...)
}

// documentation returns a property's description, and what its type cannot say.
func documentation(s *object) string {
	text := strings.TrimSpace(s.Text("description"))
	if text == "" {
		text = strings.TrimSpace(s.Object("items").Text("description"))
	}
	for _, keyword := range []string{"default", "format", "pattern", "minimum", "maximum"} {
		if n, _ := s.Number(keyword); s.Get(keyword) != nil && -1<<31 < n && n < 1<<31-1 { // wider bounds only describe a type
			text += " @" + keyword + " " + names.Shorten(jsonx.Format(s.Get(keyword)))
		}
	}
	if s.Get("deprecated") == true {
		text += " @deprecated"
	}
	return strings.TrimSpace(text)
}

// reference returns the name of a referenced schema, which it declares the first time.
func (t *translator) reference(ref string, target any) expression {
	const most = 2000 // each may be translated inside the one before
	s := jsonx.AsObject(target)
	switch {
	case s == nil:
		return t.translate(target)
	case t.named[s] != "":
		return atom(t.named[s])
	case t.declared >= most || t.reaches(s, s, map[*object]bool{}):
		return atom(unknown)
	}
	last := ref[strings.LastIndexAny(ref, "/#")+1:]
	if target == t.root {
		last = t.rootName
	}
	stem := names.Identifier(t.shared.prefix(ref, t.prefix) + "_" + last)
	name := stem
	for n := 2; t.taken[name]; n++ {
		name = fmt.Sprintf("%s_%d", stem, n)
	}
	t.named[s], t.taken[name] = name, true
	t.declared++
	alias := comment(s.Text("description")) + "type " + name + " = " + t.translate(s).text + ";\n"
	t.aliases = append(t.aliases, alias)
	return atom(name)
}

// parts returns the schemas that apply to the very value that s does.
func (t *translator) parts(s *object) []any {
	parts := slices.Concat(s.List("allOf"), s.List("anyOf"), s.List("oneOf"))
	if s.Text("$ref") != "" {
		parts = append(parts, t.target(s))
	}
	return parts
}

// reaches reports whether goal is among the parts of s, at any remove. TypeScript refuses a type that is its own part.
func (t *translator) reaches(s, goal *object, seen map[*object]bool) bool {
	if seen[s] {
		return false
	}
	seen[s] = true
	return slices.ContainsFunc(t.parts(s), func(part any) bool {
		return part == any(goal) || t.reaches(jsonx.AsObject(part), goal, seen)
	})
}

// admitsEmpty reports whether a tool with this input can surely be called without an argument.
func (t *translator) admitsEmpty(schema any, seen map[*object]bool) bool {
	s := jsonx.AsObject(schema)
	if s == nil || seen[s] {
		return schema != false
	}
	seen[s] = true
	if types := s.Texts("type"); len(s.Texts("required")) > 0 || s.Object("properties").Has(jsonx.BinaryTag) ||
		types != nil && !slices.Contains(types, "object") {
		return false
	}
	return !slices.ContainsFunc(t.parts(s), func(part any) bool { return !t.admitsEmpty(part, seen) })
}
