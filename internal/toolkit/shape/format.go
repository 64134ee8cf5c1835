package shape

import (
	"encoding/json"
	"strings"

	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
)

// String returns the shape as a TypeScript type, on one line.
func (s *Shape) String() string { return strings.Join(s.alternatives(), " | ") }

func (s *Shape) alternatives() (types []string) {
	if s == nil || s.Kinds&^Unknown == 0 {
		return []string{"unknown"}
	}
	for kind := String; kind < Unknown; kind <<= 1 {
		if s.Kinds&kind != 0 {
			types = append(types, s.typeOf(kind))
		}
	}
	return types
}

func (s *Shape) typeOf(kind Kinds) string {
	switch kind { //nolint:exhaustive // Unknown is no type of its own
	case String:
		if s.Parsed != nil {
			return "string /* JSON of " + s.Parsed.String() + " */"
		}
		return "string"
	case Number:
		return "number"
	case BigInt:
		return "bigint"
	case Boolean:
		return "boolean"
	case Bytes:
		return "Uint8Array"
	case Array:
		if len(s.Items.alternatives()) > 1 || s.Items != nil && s.Items.Parsed != nil {
			return "(" + s.Items.String() + ")[]"
		}
		return s.Items.String() + "[]"
	case Object:
		return s.objectType()
	case Null:
		return "null"
	}
	return "undefined"
}

func (s *Shape) objectType() string {
	var members []string
	for _, field := range s.Fields {
		name := field.Name
		if !names.IsIdentifier(name) {
			name = jsonx.Format(name)
		}
		if field.Optional {
			name += "?"
		}
		members = append(members, name+": "+field.Shape.String())
	}
	if s.Others != nil {
		members = append(members, "[key: string]: "+s.Others.String())
	}
	switch {
	case members != nil:
		return "{ " + strings.Join(members, "; ") + " }"
	case s.Kinds&Unknown != 0:
		return "object"
	}
	return "{}"
}

// Schema returns the shape as a JSON Schema, for a declaration. What a string holds is not in it.
func (s *Shape) Schema() json.RawMessage { return json.RawMessage(jsonx.Format(s.schema())) }

func (s *Shape) schema() *jsonx.Object {
	schema := &jsonx.Object{}
	if s == nil || s.Kinds&(Bytes|Undefined) != 0 && s.Kinds&^Unknown != Bytes {
		return schema
	}
	var types []any
	for _, t := range []struct {
		kinds Kinds
		name  string
	}{{String, "string"}, {Number | BigInt, "number"}, {Boolean, "boolean"}, {Array, "array"}, {Object | Bytes, "object"}, {Null, "null"}} {
		if s.Kinds&t.kinds != 0 {
			types = append(types, t.name)
		}
	}
	if types == nil {
		return schema
	}
	schema.Set("type", types)
	if s.Items != nil {
		schema.Set("items", s.Items.schema())
	}
	if s.Others != nil {
		schema.Set("additionalProperties", s.Others.schema())
	}

	properties, required := &jsonx.Object{}, []any{}
	if s.Kinds&Bytes != 0 {
		properties.Set(jsonx.BinaryTag, true)
	}
	for _, field := range s.Fields {
		properties.Set(field.Name, field.Shape.schema())
		if !field.Optional {
			required = append(required, field.Name)
		}
	}
	if len(properties.Keys()) > 0 {
		schema.Set("properties", properties)
		schema.Set("required", required)
	}
	return schema
}
