// Package schemaref resolves the $ref keywords of a JSON Schema or an OpenAPI description, by JSON Pointer, $anchor and
// $id. It fetches nothing.
package schemaref

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/codemode/codemode/internal/jsonx"
)

// Omitted stands, under $defs, for a definition that was left out to keep a schema small. It allows any value.
// Another schema of the same provider may have the definition, under the same name.
const Omitted = `{"$comment":"omitted","additionalProperties":true}`

// An Index knows the resources and anchors of a document, and of those that were added to it. Except for Add, it may be
// used from many goroutines at once.
type Index struct {
	main      scope
	legacy    bool
	resources map[string]any          // by absolute URI, with a fragment for an anchor
	scopes    map[*jsonx.Object]scope // of each object with a $ref, unless that is main
}

// A scope is what a relative $ref starts from.
type scope struct {
	base     *url.URL // of the document, or of the nearest schema with an $id
	document any
}

// New indexes a tree from [jsonx.Parse].
func New(root any) *Index { return NewAt(&url.URL{Scheme: "schema", Host: "local", Path: "/"}, root) }

// NewAt is [New] for a document whose location is known.
func NewAt(location *url.URL, root any) *Index {
	x := &Index{
		main:      scope{location, root},
		legacy:    strings.Contains(jsonx.AsObject(root).Text("$schema"), "/draft-0"),
		resources: map[string]any{},
		scopes:    map[*jsonx.Object]scope{},
	}
	x.Add(location, root)
	return x
}

// Add indexes a further document.
func (x *Index) Add(location *url.URL, document any) {
	x.resources[location.String()] = document
	x.walk(document, scope{location, document}, false)
}

// IgnoresSiblings reports whether s has a $ref and is of draft 7 or earlier, where its other keywords mean nothing.
func (x *Index) IgnoresSiblings(s *jsonx.Object) bool { return x.legacy && s.Text("$ref") != "" }

// walk notes the names and references in a tree. What looks like a name in a schema's data is none.
func (x *Index) walk(tree any, within scope, isData bool) {
	if isData && within.base == x.main.base { // nothing would be noted, and examples can be most of a description
		return
	}
	items, _ := tree.([]any)
	for _, item := range items {
		x.walk(item, within, isData)
	}
	s := jsonx.AsObject(tree)
	if s == nil {
		return
	}
	if !isData {
		within.base = x.identify(s, within.base)
	}
	if s.Text("$ref") != "" && within.base != x.main.base {
		x.scopes[s] = within
	}
	for keyword, value := range s.All() {
		switch keyword {
		case "const", "enum", "default", "examples":
			x.walk(value, within, true)
		case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies", "schemas", "responses":
			// The keys here are names, and may look like keywords.
			for _, named := range jsonx.AsObject(value).All() {
				x.walk(named, within, isData)
			}
		default:
			x.walk(value, within, isData)
		}
	}
}

// identify notes the names that a schema gives itself, and returns the base of the references in it.
func (x *Index) identify(s *jsonx.Object, base *url.URL) *url.URL {
	id := s.Text("$id")
	if id == "" && x.legacy {
		id = s.Text("id")
	}
	if id != "" && !x.IgnoresSiblings(s) || id != "" && x.main.document == any(s) {
		resource, anchor := resolve(base, id)
		if resource != nil && anchor != "" {
			x.define(resource.String()+"#"+anchor, s)
		}
		if resource != nil && !strings.HasPrefix(id, "#") {
			base = resource
			x.define(base.String(), s)
		}
	}
	for _, keyword := range []string{"$anchor", "$dynamicAnchor"} {
		anchor := s.Text(keyword)
		if anchor != "" {
			x.define(base.String()+"#"+anchor, s)
		}
	}
	return base
}

func (x *Index) define(uri string, s *jsonx.Object) {
	if x.resources[uri] == nil {
		x.resources[uri] = s
	}
}

// resolve returns the resource that a reference names, or nil if it is malformed, and its fragment.
func resolve(base *url.URL, ref string) (*url.URL, string) {
	address, fragment, _ := strings.Cut(ref, "#")
	unescaped, err := url.PathUnescape(fragment)
	if err == nil {
		fragment = unescaped
	}
	if address == "" {
		return base, fragment
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, fragment
	}
	return base.ResolveReference(parsed), fragment
}

// Target returns what the $ref of s points to, or nil if that is nowhere in the index.
func (x *Index) Target(s *jsonx.Object) any {
	ref, within := s.Text("$ref"), x.scopeOf(s)
	resource, fragment := resolve(within.base, ref)
	if ref == "" || resource == nil {
		return nil
	}
	if fragment != "" && fragment[0] != '/' {
		return x.resources[resource.String()+"#"+fragment]
	}
	if resource == x.main.base {
		return follow(x.main.document, fragment)
	}
	target := follow(x.resources[resource.String()], fragment)
	if target == nil && strings.HasPrefix(ref, "#") {
		// Generators put an $id on a definition and still point from the document's root.
		return follow(within.document, fragment)
	}
	return target
}

// Missing returns the location of the document that the $ref of s points into, if the index lacks it.
func (x *Index) Missing(s *jsonx.Object) *url.URL {
	resource, _ := resolve(x.scopeOf(s).base, s.Text("$ref"))
	if resource == nil || x.resources[resource.String()] != nil {
		return nil
	}
	return resource
}

func (x *Index) scopeOf(s *jsonx.Object) scope {
	if within, isKnown := x.scopes[s]; isKnown {
		return within
	}
	return x.main
}

func follow(tree any, pointer string) any {
	for _, step := range strings.Split(pointer, "/")[1:] {
		if list, isList := tree.([]any); isList {
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(list) {
				return nil
			}
			tree = list[i]
			continue
		}
		step = strings.ReplaceAll(step, "~1", "/")
		tree = jsonx.AsObject(tree).Get(strings.ReplaceAll(step, "~0", "~"))
	}
	return tree
}
