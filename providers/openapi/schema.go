package openapi

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/codemode/codemode/internal/jsonx"
)

// A use is where a schema applies, which changes what it means.
type use int

const (
	inResponse   use = iota // a writeOnly property is absent
	inRequest               // a readOnly property is not required
	inForm                  // likewise, and a binary string is a file
	inMergePatch            // likewise, and null clears an optional property
)

// A converter turns OpenAPI's schemas into JSON Schema, for one schema of one tool or for one definition.
type converter struct {
	*definitions
	use  use
	refs []*definition // those that the result refers to
}

// bounds are the keywords whose value is a number.
var bounds = []string{
	"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
	"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties",
}

// convert returns an *object or a bool. What cannot be read allows any value.
func (c *converter) convert(schema any) any { return c.convertPart(schema, nil) }

// convertPart takes the properties that the schemas around this one, in an allOf, have made one-way.
func (c *converter) convertPart(schema any, oneWay []string) any {
	s := jsonx.AsObject(schema)
	if s == nil {
		return schema != false
	}
	out := &object{}
	if s.Text("$ref") != "" {
		c.refer(out, s)
	}
	// Before 3.1, what stands beside a $ref does not count. Authors still put a description and nullable there.
	if s.Text("$ref") == "" || c.description.modern {
		if c.use == inForm && isBinary(s) {
			out = fileSchema()
		} else {
			c.convertValue(out, s)
			c.convertChildren(out, s, slices.Concat(oneWay, c.oneWayProperties(s)))
		}
	}
	if isTrue(s.Get("nullable")) || isTrue(s.Get("x-nullable")) {
		out = orNull(out)
	}
	if text := s.Text("description"); text != "" {
		out.Set("description", shorten(text, longestDescription))
	}
	return out
}

func (c *converter) refer(out, s *object) {
	target := c.description.resolve(s)
	if jsonx.AsObject(target) == nil {
		// An argument check must know that this part may list any key.
		out.Set("additionalProperties", true)
		return
	}
	source := jsonx.AsObject(target)
	if subtypes := c.subtypesOf(source); subtypes != nil && !c.hierarchy.inherits[s] {
		out.Set("anyOf", c.unionOf(source, subtypes))
	} else {
		out.Set("$ref", c.refTo(source, s.Text("$ref")))
	}
}

// refTo returns the $ref of a schema's definition, given the one that it has in the description.
func (c *converter) refTo(source *object, ref string) string {
	found := c.definition(source, ref, c.use)
	c.refs = append(c.refs, found)
	return "#/$defs/" + found.name
}

// convertValue converts the keywords that hold no schema.
func (c *converter) convertValue(out, s *object) {
	types := typesOf(s)
	switch len(types) {
	case 0:
	case 1:
		out.Set("type", types[0])
	default:
		out.Set("type", toList(types))
	}
	if constants := s.List("enum"); len(constants) > 0 {
		typed := make([]any, len(constants))
		for i, constant := range constants {
			typed[i] = asType(constant, types)
		}
		out.Set("enum", typed)
	}
	if s.Has("const") {
		out.Set("const", asType(s.Get("const"), types))
	}
	copyKeywords(out, s, "format", "deprecated")
	if c.use == inResponse { // what only restricts a value says nothing of use about a reply
		return
	}

	copyKeywords(out, s, "uniqueItems", "dependentRequired")
	for _, keyword := range bounds {
		if bound, isNumber := asType(s.Get(keyword), []string{"number"}).(json.Number); isNumber {
			out.Set(keyword, bound)
		}
	}
	if s.Get("default") != nil {
		out.Set("default", asType(s.Get("default"), types))
	}
	// A pattern written as a /literal/ would refuse every value.
	pattern := s.Text("pattern")
	isLiteral := strings.HasPrefix(pattern, "/") && strings.HasSuffix(strings.TrimRight(pattern, "gimsu"), "/")
	if pattern != "" && !isLiteral {
		out.Set("pattern", pattern)
	}
	// Before 3.1 these were flags on the bound.
	if isTrue(s.Get("exclusiveMinimum")) && out.Has("minimum") {
		out.Set("exclusiveMinimum", out.Get("minimum"))
	}
	if isTrue(s.Get("exclusiveMaximum")) && out.Has("maximum") {
		out.Set("exclusiveMaximum", out.Get("maximum"))
	}
}

func copyKeywords(out, s *object, keywords ...string) {
	for _, keyword := range keywords {
		if value := s.Get(keyword); value != nil {
			out.Set(keyword, value)
		}
	}
}

// convertChildren converts the keywords that hold schemas.
func (c *converter) convertChildren(out, s *object, oneWay []string) {
	c.convertProperties(out, s, oneWay)
	for _, keyword := range s.Keys() {
		value := s.Get(keyword)
		switch keyword {
		case "allOf", "anyOf", "oneOf":
			c.convertList(out, keyword, value, oneWay)
		case "prefixItems":
			c.convertList(out, keyword, value, nil)
		case "items":
			if _, isTuple := value.([]any); isTuple {
				c.convertList(out, "prefixItems", value, nil)
			} else {
				out.Set(keyword, c.convert(value))
			}
		case "additionalProperties", "unevaluatedProperties", "if", "then", "else":
			out.Set(keyword, c.convert(value))
		case "patternProperties", "dependentSchemas":
			members := &object{}
			for _, key := range s.Object(keyword).Keys() {
				members.Set(key, c.convert(s.Object(keyword).Get(key)))
			}
			out.Set(keyword, members)
		}
	}
	// A base type whose subtypes are described elsewhere does not list their keys.
	if isBase(s) && c.subtypesOf(s) == nil && !s.Has("additionalProperties") {
		out.Set("additionalProperties", true)
	}
}

func (c *converter) convertList(out *object, keyword string, value any, oneWay []string) {
	schemas, _ := value.([]any)
	converted := make([]any, len(schemas))
	for i, schema := range schemas {
		converted[i] = c.convertPart(schema, oneWay)
	}
	if len(converted) > 0 {
		out.Set(keyword, converted)
	}
}

func (c *converter) convertProperties(out, s *object, oneWay []string) {
	if properties := s.Object("properties"); properties != nil {
		converted := &object{}
		for _, name := range properties.Keys() {
			// A readOnly property may still be sent: programs get a record, change it and put it back.
			if c.use != inResponse || !slices.Contains(oneWay, name) {
				converted.Set(name, c.convertProperty(s, name))
			}
		}
		out.Set("properties", converted)
	}
	var required []any
	for _, item := range s.List("required") {
		if name := scalarText(item); !slices.Contains(oneWay, name) {
			required = append(required, name)
		}
	}
	if required != nil {
		out.Set("required", required)
	}
}

func (c *converter) convertProperty(s *object, name string) any {
	converted := c.convert(s.Object("properties").Get(name))
	if schema := jsonx.AsObject(converted); schema != nil && c.use == inMergePatch && !slices.Contains(s.Texts("required"), name) {
		return orNull(schema)
	}
	return converted
}

// oneWayProperties returns the properties of a schema that travel only in the other direction.
func (c *converter) oneWayProperties(s *object) (found []string) {
	if !s.Has("properties") && !s.Has("allOf") && !s.Has("required") {
		return nil
	}
	marker := "readOnly"
	if c.use == inResponse {
		marker = "writeOnly"
	}
	for _, part := range c.description.parts(s, "allOf") {
		properties := part.Object("properties")
		for _, name := range properties.Keys() {
			property := properties.Object(name)
			if isTrue(property.Get(marker)) || isTrue(c.description.follow(property).Get(marker)) {
				found = append(found, name)
			}
		}
	}
	return found
}

// parts returns a schema with all that it brings in by $ref and by these keywords, at any remove.
func (d *description) parts(schema any, keywords ...string) (parts []*object) {
	const most = 500
	queue := []any{schema}
	for i := 0; i < len(queue) && len(parts) < most; i++ {
		s := jsonx.AsObject(queue[i])
		if s == nil || slices.Contains(parts, s) {
			continue
		}
		parts = append(parts, s)
		if s.Text("$ref") != "" {
			queue = append(queue, d.resolve(s))
		}
		for _, keyword := range keywords {
			queue = append(queue, s.List(keyword)...)
		}
	}
	return parts
}

// typesOf returns a schema's types, or none if any of them is not one of JSON Schema's.
func typesOf(s *object) (types []string) {
	for _, name := range s.Texts("type") {
		switch name {
		case "string", "number", "integer", "boolean", "array", "object", "null":
			types = append(types, name)
		default:
			return nil
		}
	}
	// In YAML, the type null is easily written without its quotes.
	if slices.Contains(s.List("type"), nil) {
		types = append(types, "null")
	}
	return types
}

// asType mends a constant that is written as another type than its schema's, as YAML's bare words often are.
func asType(constant any, types []string) any {
	text := scalarText(constant)
	if text == "" {
		return constant
	}
	types = slices.DeleteFunc(slices.Clone(types), func(name string) bool { return name == "null" })
	if len(types) != 1 {
		return constant
	}
	switch types[0] {
	case "string":
		return text
	case "boolean":
		return isTrue(text)
	case "integer", "number":
		if _, isNumber := constant.(json.Number); isNumber {
			return constant
		}
		n, err := strconv.ParseFloat(text, 64)
		digits := strconv.FormatFloat(n, 'f', -1, 64)
		if err == nil && json.Valid([]byte(digits)) {
			return json.Number(digits)
		}
	}
	return constant
}

func orNull(s *object) *object {
	isComposed := slices.ContainsFunc([]string{"$ref", "allOf", "anyOf", "oneOf", "const"}, s.Has)
	if isComposed {
		return newObject("anyOf", []any{s, newObject("type", "null")})
	}
	if types := s.Texts("type"); types != nil && !slices.Contains(types, "null") {
		s.Set("type", toList(append(types, "null")))
	}
	if constants := s.List("enum"); constants != nil && !slices.Contains(constants, nil) {
		s.Set("enum", append(constants, nil))
	}
	return s
}

// isBinary reports whether a schema is that of a file's content, as any version of OpenAPI says it.
func isBinary(s *object) bool {
	if s.Text("type") == "file" || s.Text("format") == "binary" {
		return true
	}
	mediaType := s.Text("contentMediaType")
	return mediaType != "" && !s.Has("contentEncoding") && !isJSON(mediaType)
}

func bytesSchema() *object {
	text := newObject("type", "string")
	return newObject("type", "object", "required", []any{jsonx.BinaryTag, "data"}, "properties", newObject(jsonx.BinaryTag, text, "data", text))
}

// fileSchema is that of what [readFile] takes.
func fileSchema() *object {
	text := newObject("type", "string")
	content := newObject("anyOf", []any{bytesSchema(), text})
	named := newObject("type", "object", "required", []any{"data"}, "properties", newObject("data", content, "filename", text, "contentType", text))
	return newObject("anyOf", []any{bytesSchema(), text, named})
}

// newObject takes keys and values in turn.
func newObject(members ...any) *object {
	o := &object{}
	for pair := range slices.Chunk(members, 2) {
		o.Set(pair[0].(string), pair[1])
	}
	return o
}

func toList(texts []string) []any {
	list := make([]any, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	return list
}
