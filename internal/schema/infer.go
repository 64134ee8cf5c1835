// Package schema derives JSON Schemas from Go types and checks a guest's arguments against them.
package schema

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// A Type is what is known of a Go type's JSON form.
type Type struct {
	schema *jsonschema.Schema // nil means anything
	*rules
}

// rules are what enforcing enums and bounds needs besides the schema. They do not change once For has returned.
type rules struct {
	constrained bool                      // there is an enum or a bound somewhere
	patterns    map[string]*regexp.Regexp // by their source

	// recurring has the type behind each place where the schema says "anything" because that type recurs. If the type
	// is constrained, expansions has the schema of each of those, so that the constraints hold at every depth.
	recurring  map[*jsonschema.Schema]reflect.Type
	expansions map[reflect.Type]*jsonschema.Schema
}

// expand returns the schema to check a value's insides against.
func (r *rules) expand(s *jsonschema.Schema) *jsonschema.Schema {
	return cmp.Or(r.expansions[r.recurring[s]], s)
}

// For describes t as encoding/json reads and writes it. known gives the schemas of types that marshal themselves.
// Other such types, and a type where it recurs, are described as anything.
//
// Struct tags (see keywords) and a type's EnumValues method add enums and bounds. For panics at one that is malformed.
//
// It does not use jsonschema.ForType, which differs from encoding/json on embedded fields and the string option, and
// gives up on the whole type for one tag that it does not like.
func For(t reflect.Type, known map[reflect.Type]string) Type {
	r := &rules{
		patterns:   map[string]*regexp.Regexp{},
		recurring:  map[*jsonschema.Schema]reflect.Type{},
		expansions: map[reflect.Type]*jsonschema.Schema{},
	}
	describe := func(t reflect.Type) *jsonschema.Schema {
		d := describer{rules: r, known: known, open: map[reflect.Type]bool{}}
		return d.schema(t)
	}
	root := describe(t)
	for missing := r.unexpanded(); r.constrained && missing != nil; missing = r.unexpanded() {
		r.expansions[missing] = describe(missing)
	}
	return Type{schema: root, rules: r}
}

// unexpanded returns a recurring type that has no expansion yet, or nil.
func (r *rules) unexpanded() reflect.Type {
	for _, t := range r.recurring {
		if _, done := r.expansions[t]; !done {
			return t
		}
	}
	return nil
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
	*rules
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
	s := d.shape(t)
	if values := listedValues(t); s != nil && values != nil {
		s.Enum = values
		d.constrained = true
	}
	return s
}

// shape is a type's schema without its enum.
func (d *describer) shape(t reflect.Type) *jsonschema.Schema {
	s := &jsonschema.Schema{}
	if text, ok := d.known[t]; ok {
		if err := json.Unmarshal([]byte(text), s); err != nil {
			panic(err)
		}
		return s
	}
	if own := ownForm(t); own != nil {
		return own
	}
	if d.recurs(t) {
		d.recurring[s] = t
		return s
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
		s.Type = "integer"
		if t.Bits() < 64 {
			s.Minimum, s.Maximum = new(-math.Ldexp(1, t.Bits()-1)), new(math.Ldexp(1, t.Bits()-1)-1)
		}
	case kind >= reflect.Uint && kind <= reflect.Uintptr:
		s.Type = "integer"
		s.Minimum = new(0.0)
		if t.Bits() < 64 {
			s.Maximum = new(math.Ldexp(1, t.Bits()) - 1)
		}
	case kind == reflect.Pointer:
		pointed := d.schema(t.Elem())
		if d.recurring[pointed] != nil {
			d.recurring[pointed] = t // so that its expansion allows null
		}
		return orNull(pointed)
	case kind == reflect.Slice:
		return orNull(&jsonschema.Schema{Type: "array", Items: d.schema(t.Elem())})
	case kind == reflect.Array:
		s.Type = "array"
		s.Items = d.schema(t.Elem())
		s.MinItems, s.MaxItems = new(t.Len()), new(t.Len())
	case kind == reflect.Map:
		s.Type = "object"
		s.AdditionalProperties = d.schema(t.Elem())
		if keys := listedValues(t.Key()); keys != nil {
			s.PropertyNames = &jsonschema.Schema{Enum: asStrings(keys)}
			d.constrained = true
		}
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
	if s != nil && s.Enum != nil && !slices.Contains(s.Enum, nil) {
		s.Enum = append(s.Enum, nil)
	}
	return s
}

// asStrings returns an enum's values as they are written in a key, or under the string option.
func asStrings(values []any) (texts []any) {
	for _, value := range values {
		if value != nil {
			texts = append(texts, fmt.Sprint(value))
		}
	}
	return texts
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
			property = &jsonschema.Schema{Type: "string", Enum: asStrings(property.Enum)}
			if f.Type.Kind() == reflect.Pointer {
				orNull(property)
			}
		}
		if s.Properties == nil {
			s.Properties = map[string]*jsonschema.Schema{}
		}
		property.Description = f.Tag.Get("jsonschema")
		d.constrain(property, t, f.StructField)
		s.Properties[f.key] = property
		s.PropertyOrder = append(s.PropertyOrder, f.key)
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
