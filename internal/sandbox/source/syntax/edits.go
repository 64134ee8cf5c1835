package syntax

import (
	"cmp"
	"slices"
	"strings"
)

// A placement orders the edits that start at one offset.
type placement uint8

const (
	closing    placement = iota // belongs to the text before it
	separating                  // stands between statements
	opening                     // belongs to the text after it
	replacing                   // takes the place of text, whose line ends are kept
	blanking                    // likewise, and keeps its columns too
)

type edit struct {
	start, end int32
	placement  placement
	text       string
}

// Edits are changes to one text that do not overlap. Of two that wrap the same code, the later one is the outer.
type Edits []edit

// After adds text that belongs to what ends at an offset.
func (e *Edits) After(offset int, text string) { e.add(offset, offset, closing, text) }

// Before adds text that belongs to what starts at an offset.
func (e *Edits) Before(offset int, text string) { e.add(offset, offset, opening, text) }

// Separate adds text between two statements.
func (e *Edits) Separate(offset int, text string) { e.add(offset, offset, separating, text) }

// Wrap adds text around a span.
func (e *Edits) Wrap(span Span, before, after string) {
	e.Before(span.Start, before)
	e.After(span.End, after)
}

// Replace puts text in the place of a span. Later lines keep their numbers.
func (e *Edits) Replace(span Span, text string) { e.add(span.Start, span.End, replacing, text) }

// Blank puts spaces in the place of a span, the first of them replaced by text.
func (e *Edits) Blank(span Span, text string) { e.add(span.Start, span.End, blanking, text) }

func (e *Edits) add(start, end int, placement placement, text string) {
	*e = append(*e, edit{int32(start), int32(end), placement, text})
}

// A Map finds where the parts of an edited text came from.
type Map []shift

// A shift says that the edited text from offset on came from origin on, or all from origin if it was inserted.
type shift struct {
	offset, origin int32
	inserted       bool
}

// Origin returns the offset in the first text of an offset in the edited one.
func (m Map) Origin(offset int) int {
	after, _ := slices.BinarySearchFunc(m, offset+1, func(s shift, wanted int) int { return cmp.Compare(int(s.offset), wanted) })
	found := m[max(after-1, 0)]
	if found.inserted {
		return int(found.origin)
	}
	return int(found.origin) + offset - int(found.offset)
}

// Apply returns the edited text, wrapped. What is added maps to where it was added, and the closing text to end.
func (e Edits) Apply(text string, wrapper Wrapper, end int) (string, Map) {
	var out strings.Builder
	size := len(wrapper.Open) + len(text) + len(wrapper.Close)
	for _, change := range e {
		size += len(change.text)
	}
	out.Grow(size)
	out.WriteString(wrapper.Open)
	shifts := Map{{inserted: true}, {offset: int32(out.Len())}}
	done := int32(0)
	for _, index := range e.order() {
		change := e[index]
		out.WriteString(text[done:change.start])
		start := int32(out.Len())
		change.write(&out, text)
		done = change.end
		if int32(out.Len())-start != change.end-change.start {
			shifts = append(shifts, shift{start, change.start, true}, shift{int32(out.Len()), done, false})
		}
	}
	out.WriteString(text[done:])
	shifts = append(shifts, shift{int32(out.Len()), int32(end), true})
	out.WriteString(wrapper.Close)
	return out.String(), shifts
}

// order returns the indexes of the edits in the order of the text.
func (e Edits) order() []int32 {
	indexes := make([]int32, len(e))
	for i := range indexes {
		indexes[i] = int32(i)
	}
	slices.SortFunc(indexes, func(i, j int32) int {
		a, b := &e[i], &e[j]
		switch {
		case a.start != b.start:
			return cmp.Compare(a.start, b.start)
		case a.placement != b.placement:
			return cmp.Compare(a.placement, b.placement)
		case a.placement == opening:
			return cmp.Compare(j, i)
		}
		return cmp.Compare(i, j)
	})
	return indexes
}

func (e edit) write(out *strings.Builder, text string) {
	out.WriteString(e.text)
	for i, c := range []byte(text[e.start:e.end]) {
		switch {
		case c == '\n' || c == '\r':
			out.WriteByte(c)
		case e.placement == blanking && i >= len(e.text):
			out.WriteByte(' ')
		}
	}
}
