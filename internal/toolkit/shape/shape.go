// Package shape learns what a tool's replies look like, for tools that do not say. A shape has types and the names of
// fields. It has no value, and no key that looks like data: see keys.go.
package shape

import (
	"slices"
)

// A Shape is the union of the values seen at one place. Nothing changes it once it is made. A nil *Shape has seen
// nothing, as the items of an empty array have.
//
// Shapes are stored as JSON, so the names and numbers here never change.
type Shape struct {
	Kinds Kinds `json:"k"`

	// Items is the shape of an array's items.
	Items *Shape `json:"i,omitempty"`

	// Fields are an object's members. Others is the shape of those whose keys are data, or are too many to list.
	Fields []Field `json:"f,omitempty"`
	Others *Shape  `json:"o,omitempty"`

	// Parsed is the shape of the JSON that a string holds.
	Parsed *Shape `json:"p,omitempty"`
}

// A Field is a member of an object.
type Field struct {
	Name     string `json:"n"`
	Shape    *Shape `json:"s"`
	Optional bool   `json:"q,omitempty"`
}

// Kinds is a set of the kinds of values.
type Kinds uint16

// The kinds. Unknown stands for what lies too deep to be described.
const (
	String Kinds = 1 << iota
	Number
	BigInt
	Boolean
	Bytes
	Array
	Object
	Null
	Undefined
	Unknown
)

// maxFields bounds the fields of one object.
const maxFields = 60

// Merge returns the shape that covers both.
func Merge(a, b *Shape) *Shape {
	if a == nil {
		return b
	}
	if b == nil {
		return a
	}
	merged := &Shape{Kinds: a.Kinds | b.Kinds, Items: Merge(a.Items, b.Items), Others: Merge(a.Others, b.Others)}
	switch {
	case a.Kinds&String == 0 || b.Kinds&String == 0 || a.Parsed != nil && b.Parsed != nil:
		merged.Parsed = Merge(a.Parsed, b.Parsed)
	default:
		// One string held JSON and another did not, so nothing can be promised.
	}
	switch {
	case a.Kinds&Object == 0:
		merged.Fields = b.Fields
	case b.Kinds&Object == 0:
		merged.Fields = a.Fields
	default:
		merged.mergeFields(a, b)
	}
	return merged
}

func (s *Shape) mergeFields(a, b *Shape) {
	shared := 0
	for _, field := range a.Fields {
		other, inBoth := b.field(field.Name)
		if inBoth {
			shared++
		}
		s.Fields = append(s.Fields, Field{field.Name, Merge(field.Shape, other.Shape), field.Optional || other.Optional || !inBoth})
	}
	for _, field := range b.Fields {
		_, inBoth := a.field(field.Name)
		if !inBoth {
			s.Fields = append(s.Fields, Field{field.Name, field.Shape, true})
		}
	}

	// Keys that come and go over values that are alike are those of a map, even if each could be a field's name.
	varies := shared == 0 && (len(a.Fields) > 0 && len(b.Fields) > 0 || s.Others != nil)
	if varies && isUniform(s.Fields, s.Others) && !mostlyFieldWords(s.Fields) {
		s.foldFields(0)
	}
	s.foldFields(maxFields)
}

// foldFields moves all but the first fields into Others.
func (s *Shape) foldFields(kept int) {
	if len(s.Fields) <= kept {
		return
	}
	for _, field := range s.Fields[kept:] {
		s.Others = Merge(s.Others, field.Shape)
	}
	s.Fields = slices.Clip(s.Fields[:kept])
}

func (s *Shape) field(name string) (Field, bool) {
	i := slices.IndexFunc(s.Fields, func(field Field) bool { return field.Name == name })
	if i < 0 {
		return Field{}, false
	}
	return s.Fields[i], true
}

// HoldsJSON reports whether the shape has a string that holds JSON.
func (s *Shape) HoldsJSON() bool {
	if s == nil {
		return false
	}
	inField := slices.ContainsFunc(s.Fields, func(field Field) bool { return field.Shape.HoldsJSON() })
	return s.Parsed != nil || inField || s.Items.HoldsJSON() || s.Others.HoldsJSON()
}

// within returns the shape with no more than depth levels of arrays and objects, and no more fields to an object.
func (s *Shape) within(depth, fields int) *Shape {
	if s == nil {
		return nil
	}
	if depth == 0 {
		return &Shape{Kinds: s.Kinds | Unknown}
	}
	cut := &Shape{Kinds: s.Kinds, Items: s.Items.within(depth-1, fields), Others: s.Others.within(depth-1, fields)}
	cut.Parsed = s.Parsed.within(depth, fields)
	for _, field := range s.Fields[:min(len(s.Fields), fields)] {
		cut.Fields = append(cut.Fields, Field{field.Name, field.Shape.within(depth-1, fields), field.Optional})
	}
	if len(s.Fields) > fields {
		cut.Others = &Shape{Kinds: Unknown}
	}
	return cut
}

// Fit returns the shape with as much detail as can be written in about size bytes. The deepest goes first.
func (s *Shape) Fit(size int) *Shape {
	if len(s.String()) <= size {
		return s
	}
	for depth := maxDepth; depth >= 2; depth-- {
		cut := s.within(depth, maxFields)
		if len(cut.String()) <= size {
			return cut
		}
	}
	for fields := maxFields; fields > 0; fields = fields * 2 / 3 {
		cut := s.within(2, fields)
		if len(cut.String()) <= size {
			return cut
		}
	}
	return s.within(0, 0)
}
