// Package schema derives JSON Schemas from Go types and checks a guest's arguments against them.
package schema

import (
	"cmp"
	"encoding"
	"encoding/json"
	"log/slog"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// A Type is what is known of a Go type's JSON form.
type Type struct {
	schema *jsonschema.Schema // nil means anything
}

// For describes t as encoding/json reads and writes it. known gives the schemas of types that marshal themselves.
// Other such types, and a type where it recurs, are described as anything.
//
// It does not use jsonschema.ForType, which differs from encoding/json on embedded fields and the string option, and
// gives up on the whole type for one tag that it does not like.
func For(t reflect.Type, known map[reflect.Type]string) Type {
	return Type{(&describer{known: known, open: map[reflect.Type]bool{}}).schema(t)}
}

// JSON returns the schema, or nil if it allows anything.
func (t Type) JSON() json.RawMessage {
	text, err := json.Marshal(t.schema)
	if err != nil || t.schema == nil || string(text) == "true" {
		return nil
	}
	return text
}

type describer struct {
	known     map[reflect.Type]string
	open      map[reflect.Type]bool // the types that are being described
	recursive []reflect.Type        // those that were met inside themselves
}

// recurs reports whether t is met inside itself, or is recursive and met again inside another such type. Without the
// second, types that all refer to each other would be described along every path between them.
func (d *describer) recurs(t reflect.Type) bool {
	if d.open[t] && !slices.Contains(d.recursive, t) {
		d.recursive = append(d.recursive, t)
	}
	return slices.Contains(d.recursive, t) && slices.ContainsFunc(d.recursive, func(other reflect.Type) bool { return d.open[other] })
}

// schema returns nil for a type that has no JSON form, such as a channel.
func (d *describer) schema(t reflect.Type) *jsonschema.Schema {
	s := &jsonschema.Schema{}
	if text, ok := d.known[t]; ok {
		if err := json.Unmarshal([]byte(text), s); err != nil {
			panic(err)
		}
		return s
	}
	if own := ownForm(t); own != nil || d.recurs(t) {
		return cmp.Or(own, s)
	}
	d.open[t] = true
	defer delete(d.open, t)
	switch kind := t.Kind(); {
	case kind == reflect.Interface:
	case kind == reflect.Bool:
		s.Type = "boolean"
	case kind == reflect.String:
		s.Type = "string"
	case kind == reflect.Float32 || kind == reflect.Float64:
		s.Type = "number"
	case kind >= reflect.Int && kind <= reflect.Int64:
		if s.Type = "integer"; t.Bits() < 64 {
			s.Minimum, s.Maximum = new(-math.Ldexp(1, t.Bits()-1)), new(math.Ldexp(1, t.Bits()-1)-1)
		}
	case kind >= reflect.Uint && kind <= reflect.Uintptr:
		if s.Type, s.Minimum = "integer", new(0.0); t.Bits() < 64 {
			s.Maximum = new(math.Ldexp(1, t.Bits()) - 1)
		}
	case kind == reflect.Pointer:
		return orNull(d.schema(t.Elem()))
	case kind == reflect.Slice:
		return orNull(&jsonschema.Schema{Type: "array", Items: d.schema(t.Elem())})
	case kind == reflect.Array:
		s.Type, s.Items, s.MinItems, s.MaxItems = "array", d.schema(t.Elem()), new(t.Len()), new(t.Len())
	case kind == reflect.Map:
		s.Type, s.AdditionalProperties = "object", d.schema(t.Elem())
	case kind == reflect.Struct:
		return d.object(t)
	default:
		return nil
	}
	return s
}

func orNull(s *jsonschema.Schema) *jsonschema.Schema {
	if s != nil && s.Type != "" {
		s.Type, s.Types = "", []string{"null", s.Type}
	}
	return s
}

func (d *describer) object(t reflect.Type) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "object", AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}}
	all := fields([]reflect.Type{t}, false)
	for _, f := range all {
		property := d.schema(f.Type)
		if property == nil || slices.ContainsFunc(all, f.hiddenBy) {
			continue
		}
		if f.quoted {
			if property = (&jsonschema.Schema{Type: "string"}); f.Type.Kind() == reflect.Pointer {
				orNull(property)
			}
		}
		if s.Properties == nil {
			s.Properties = map[string]*jsonschema.Schema{}
		}
		property.Description = f.Tag.Get("jsonschema")
		s.Properties[f.key], s.PropertyOrder = property, append(s.PropertyOrder, f.key)
		if !f.optional {
			s.Required = append(s.Required, f.key)
		}
	}
	return s
}

// A field is one that encoding/json may give a key.
type field struct {
	reflect.StructField
	key                      string
	depth                    int
	tagged, optional, quoted bool
}

// fields returns those of the last struct in a chain, each embedded in the one before.
func fields(chain []reflect.Type, behindPointer bool) (all []*field) {
	for f := range chain[len(chain)-1].Fields() {
		options := strings.Split(f.Tag.Get("json"), ",")
		key, options := options[0], options[1:]
		inner, isPointer := f.Type, f.Type.Kind() == reflect.Pointer
		if isPointer {
			inner = inner.Elem()
		}
		switch embeds := f.Anonymous && inner.Kind() == reflect.Struct; {
		case f.Tag.Get("json") == "-" || !f.IsExported() && !embeds:
		case embeds && key == "":
			if !slices.Contains(chain, inner) {
				all = append(all, fields(append(slices.Clip(chain), inner), behindPointer || isPointer)...)
			}
		default:
			all = append(all, &field{
				StructField: f, key: cmp.Or(key, f.Name), depth: len(chain), tagged: key != "",
				optional: behindPointer || slices.Contains(options, "omitempty") || slices.Contains(options, "omitzero"),
				quoted:   slices.Contains(options, "string") && inner.Kind() <= reflect.Float64,
			})
		}
	}
	return all
}

// hiddenBy has encoding/json's rule for fields that share a key: the shallower wins, then the tagged, and else neither.
func (f *field) hiddenBy(other *field) bool {
	return other != f && other.key == f.key && (other.depth < f.depth || other.depth == f.depth && (other.tagged || !f.tagged))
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
	case pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()): // it is read in one form and written in another
		return &jsonschema.Schema{}
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return &jsonschema.Schema{Type: "string", ContentEncoding: "base64"}
	}
	return nil
}
