// Package schemaref resolves the $ref keywords of a JSON Schema, by JSON Pointer, $anchor and $id. Nothing is ever
// fetched.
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

// An Index knows the resources and anchors of one schema. It may be used from many goroutines at once.
type Index struct {
	root      any
	legacy    bool
	resources map[string]any             // by absolute URI, with a fragment for an anchor
	bases     map[*jsonx.Object]*url.URL // of each schema that has a $ref
}

// New indexes a tree from [jsonx.Parse].
func New(root any) *Index {
	dialect := jsonx.AsObject(root).Text("$schema")
	x := &Index{
		root:      root,
		legacy:    strings.Contains(dialect, "/draft-0"),
		resources: map[string]any{},
		bases:     map[*jsonx.Object]*url.URL{},
	}
	base := &url.URL{Scheme: "schema", Host: "local", Path: "/"}
	x.resources[base.String()] = root
	x.walk(root, base)
	return x
}

// IgnoresSiblings reports whether s has a $ref and is of draft 7 or earlier, where its other keywords mean nothing.
func (x *Index) IgnoresSiblings(s *jsonx.Object) bool { return x.legacy && s.Text("$ref") != "" }

func (x *Index) walk(tree any, base *url.URL) {
	items, _ := tree.([]any)
	for _, item := range items {
		x.walk(item, base)
	}
	s := jsonx.AsObject(tree)
	if s == nil {
		return
	}
	base = x.identify(s, base)
	if s.Text("$ref") != "" {
		x.bases[s] = base
	}
	for _, keyword := range s.Keys() {
		switch keyword {
		case "const", "enum", "default", "examples": // these hold data
		case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies", "schemas":
			// The keys here are names, and may look like keywords.
			named := s.Object(keyword)
			for _, name := range named.Keys() {
				x.walk(named.Get(name), base)
			}
		default:
			x.walk(s.Get(keyword), base)
		}
	}
}

// identify notes the names that a schema gives itself, and returns the base of the references in it.
func (x *Index) identify(s *jsonx.Object, base *url.URL) *url.URL {
	id := s.Text("$id")
	if id == "" && x.legacy {
		id = s.Text("id")
	}
	if id != "" && !x.IgnoresSiblings(s) || id != "" && x.root == any(s) {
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

// Target returns what the $ref of s points to, or nil if that is nowhere in this schema.
func (x *Index) Target(s *jsonx.Object) any {
	base := x.bases[s]
	if base == nil {
		return nil
	}
	ref := s.Text("$ref")
	resource, fragment := resolve(base, ref)
	if resource == nil {
		return nil
	}
	if fragment != "" && fragment[0] != '/' {
		return x.resources[resource.String()+"#"+fragment]
	}
	target := follow(x.resources[resource.String()], fragment)
	if target == nil && strings.HasPrefix(ref, "#") {
		// Generators put an $id on a definition and still point from the root.
		return follow(x.root, fragment)
	}
	return target
}

func follow(tree any, pointer string) any {
	for _, step := range strings.Split(pointer, "/")[1:] {
		list, _ := tree.([]any)
		i, err := strconv.Atoi(step)
		if err == nil && 0 <= i && i < len(list) {
			tree = list[i]
			continue
		}
		step = strings.ReplaceAll(step, "~1", "/")
		tree = jsonx.AsObject(tree).Get(strings.ReplaceAll(step, "~0", "~"))
	}
	return tree
}
