// Package schema derives JSON Schemas from Go types and checks a guest's arguments against them.
package schema

import (
	"encoding"
	"encoding/json"
	"log/slog"
	"math/big"
	"reflect"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// A Type is what is known of a Go type's JSON form.
type Type struct {
	schema *jsonschema.Schema // nil means anything
}

// For describes t as encoding/json reads and writes it. known gives the schemas of types that marshal themselves.
// Other such types, and a type where it recurs, are described as anything.
func For(t reflect.Type, known map[reflect.Type]string) Type {
	overrides := map[reflect.Type]*jsonschema.Schema{}
	for special, text := range known {
		overrides[special] = new(jsonschema.Schema)
		if err := json.Unmarshal([]byte(text), overrides[special]); err != nil {
			panic(err)
		}
	}
	(&survey{overrides, map[reflect.Type]bool{}}).visit(t)
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{IgnoreInvalidTypes: true, TypeSchemas: overrides})
	if err != nil {
		return Type{}
	}
	return Type{schema}
}

// JSON returns the schema, or nil if it allows anything.
func (t Type) JSON() json.RawMessage {
	text, err := json.Marshal(t.schema)
	if err != nil || t.schema == nil || string(text) == "true" {
		return nil
	}
	return text
}

// A survey finds the types whose JSON form is not what their kind suggests.
type survey struct {
	overrides map[reflect.Type]*jsonschema.Schema
	open      map[reflect.Type]bool // true while a type is being visited, false once it has been
}

func (s *survey) visit(t reflect.Type) {
	if _, seen := s.open[t]; seen || s.overrides[t] != nil {
		return
	}
	if schema := ownForm(t); schema != nil {
		s.overrides[t] = schema
		return
	}
	s.open[t] = true
	defer func() { s.open[t] = false }()
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		if s.recurs(t.Elem()) {
			s.overrides[t] = &jsonschema.Schema{}
			return
		}
		s.visit(t.Elem())
		if t.Kind() == reflect.Map && t.Key().Kind() != reflect.String {
			s.overrides[t] = &jsonschema.Schema{Type: "object"}
		}
	case reflect.Struct:
		for field := range t.Fields() {
			if field.IsExported() || field.Anonymous {
				s.visit(field.Type)
			}
		}
	}
}

func (s *survey) recurs(t reflect.Type) bool {
	for t.Kind() == reflect.Pointer && !s.open[t] {
		t = t.Elem()
	}
	return s.open[t]
}

// ownForm returns the schema of a type that encoding/json treats specially, or nil.
func ownForm(t reflect.Type) *jsonschema.Schema {
	pointer := reflect.PointerTo(t)
	switch {
	case t == reflect.TypeFor[time.Time]():
		return &jsonschema.Schema{Type: "string", Format: "date-time"}
	case t == reflect.TypeFor[big.Int]():
		return &jsonschema.Schema{Type: "integer"}
	case t == reflect.TypeFor[json.Number]():
		return &jsonschema.Schema{Type: "number"}
	case t == reflect.TypeFor[slog.Level]():
		return &jsonschema.Schema{Type: "string"}
	case pointer.Implements(reflect.TypeFor[json.Marshaler]()), pointer.Implements(reflect.TypeFor[json.Unmarshaler]()):
		return &jsonschema.Schema{}
	case pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return &jsonschema.Schema{Type: "string"}
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return &jsonschema.Schema{Type: "string", ContentEncoding: "base64"}
	}
	return nil
}
