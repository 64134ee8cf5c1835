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
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/schema/argcheck"
)

// A Type is what is known of a Go type's JSON form.
type Type struct {
	published json.RawMessage
	enforced  *argcheck.Schema
	isObject  bool
}

// gaps are the places where the schema that is enforced differs from the one that is published.
type gaps struct {
	recurring []recurrence         // published as "anything", and enforced as the type that recurs
	binary    []*jsonschema.Schema // published as Base64, and left to the type's decoder, which takes other forms too
}

type recurrence struct {
	place  *jsonschema.Schema
	goType reflect.Type
}

// recurrenceAt returns nil if no type recurs at a place.
func (g *gaps) recurrenceAt(place *jsonschema.Schema) *recurrence {
	i := slices.IndexFunc(g.recurring, func(r recurrence) bool { return r.place == place })
	if i < 0 {
		return nil
	}
	return &g.recurring[i]
}

// For describes t as encoding/json reads and writes it. known gives the schemas of types that marshal themselves.
// Other such types, and a type where it recurs, are described as anything.
//
// Struct tags (see keywords) and a type's EnumValues method add enums and bounds. For panics at one that is malformed.
//
// It does not use jsonschema.ForType, which differs from encoding/json on embedded fields and the string option, and
// gives up on the whole type for one tag that it does not like.
func For(t reflect.Type, known map[reflect.Type]string) Type {
	g := &gaps{}
	describe := func(t reflect.Type) *jsonschema.Schema {
		d := describer{gaps: g, known: known, open: map[reflect.Type]bool{}}
		return cmp.Or(d.schema(t), &jsonschema.Schema{})
	}
	root := describe(t)
	published := jsonx.Marshal(root)

	numbers := map[reflect.Type]string{}
	definitions := map[string]*jsonschema.Schema{}
	for i := 0; i < len(g.recurring); i++ { // describing one may find more
		r := g.recurring[i]
		if numbers[r.goType] == "" {
			numbers[r.goType] = strconv.Itoa(i)
			definitions[strconv.Itoa(i)] = describe(r.goType)
		}
		r.place.Ref = "#/$defs/" + numbers[r.goType]
	}
	for _, place := range g.binary {
		*place = jsonschema.Schema{}
	}
	root.Defs = definitions
	return Type{published: published, enforced: argcheck.CompileRE2(jsonx.Marshal(root)), isObject: root.Type == "object"}
}

// JSON returns the schema, or nil if it allows anything.
func (t Type) JSON() json.RawMessage {
	if string(t.published) == "true" {
		return nil
	}
	return t.published
}

type describer struct {
	*gaps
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
	} else if s != nil && s.ContentEncoding != "" {
		d.binary = append(d.binary, s)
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
		d.recurring = append(d.recurring, recurrence{s, t})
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
		if r := d.recurrenceAt(pointed); r != nil {
			r.goType = t // so that its definition allows null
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
