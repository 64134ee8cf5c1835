package openapi

import (
	"cmp"
	"path"
	"slices"
)

// A hierarchy has the schemas that extend one with a discriminator. A reference to such a base stands for any of them.
type hierarchy struct {
	subtypes map[*object][]subtype

	// inherits has the references by which a subtype names its base. Those stand for the base alone.
	inherits map[*object]bool
}

// A subtype is a named schema. A base is one of its own.
type subtype struct {
	ref    string
	source *object
	tags   []any // the values of the discriminator that select it; nil if the schemas list those themselves
}

// isBase is false of a schema that lists its alternatives itself.
func isBase(s *object) bool { return s.Has("discriminator") && !s.Has("oneOf") && !s.Has("anyOf") }

// discriminatorOf returns the name of the property. Version 2.0 has only that.
func discriminatorOf(base *object) string {
	return cmp.Or(base.Text("discriminator"), base.Object("discriminator").Text("propertyName"))
}

func (d *description) readHierarchy() *hierarchy {
	h := &hierarchy{subtypes: map[*object][]subtype{}, inherits: map[*object]bool{}}
	prefix, named := "#/components/schemas/", d.root.Object("components").Object("schemas")
	if d.swagger {
		prefix, named = "#/definitions/", d.root.Object("definitions")
	}
	for _, name := range named.Keys() {
		source := named.Object(name)
		if !source.Has("allOf") && !isBase(source) {
			continue
		}
		parts := d.parts(source, "allOf")
		for _, base := range parts {
			if !isBase(base) || discriminatorOf(base) == "" {
				continue
			}
			h.subtypes[base] = append(h.subtypes[base], subtype{prefix + name, source, d.tagsOf(name, parts, base)})
			for _, part := range parts {
				h.inherits[part] = part.Has("$ref")
			}
		}
	}
	return h
}

// tagsOf returns the values of a base's discriminator that select the schema with that name and those parts.
func (d *description) tagsOf(name string, parts []*object, base *object) (tags []any) {
	mapping := base.Object("discriminator").Object("mapping")
	for _, tag := range mapping.Keys() {
		if path.Base(mapping.Text(tag)) == name {
			tags = append(tags, tag)
		}
	}
	if tags != nil {
		return tags
	}
	tag := cmp.Or(parts[0].Text("x-discriminator-value"), parts[0].Text("x-ms-discriminator-value"), name)
	for _, part := range parts {
		property := d.follow(part.Object("properties").Get(discriminatorOf(base)))
		if property.Has("const") || property.Has("enum") && !slices.Contains(property.Texts("enum"), tag) {
			return nil
		}
	}
	return []any{tag}
}

// subtypesOf returns nil unless a schema is a base that others extend.
func (all *definitions) subtypesOf(s *object) []subtype {
	if !isBase(s) {
		return nil
	}
	if all.hierarchy == nil {
		all.hierarchy = all.description.readHierarchy()
	}
	subtypes := all.hierarchy.subtypes[s]
	if !slices.ContainsFunc(subtypes, func(sub subtype) bool { return sub.source != s }) {
		return nil
	}
	return subtypes
}

// unionOf returns a branch for each subtype, which has that one's tag.
func (c *converter) unionOf(base *object, subtypes []subtype) (branches []any) {
	for _, sub := range subtypes {
		branch := newObject("$ref", c.refTo(sub.source, sub.ref))
		if sub.tags != nil {
			tagged := newObject("type", "object", "properties", newObject(discriminatorOf(base), newObject("enum", sub.tags)))
			branch = newObject("allOf", []any{branch, tagged})
		}
		branches = append(branches, branch)
	}
	return branches
}
