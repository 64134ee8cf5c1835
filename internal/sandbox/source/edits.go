package source

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf16"
)

// A stage maps an offset in its text to one in the text that it was made from.
type stage func(offset int) int

type stages []stage

func (s stages) back(offset int) int {
	for _, stage := range slices.Backward(s) {
		offset = stage(offset)
	}
	return offset
}

type edit struct {
	start, end int
	text       string
}

// edits are changes to one text that do not overlap. Those at one offset apply in the order made.
type edits []edit

func (e *edits) replace(start, end int, text string) { *e = append(*e, edit{start, end, text}) }

func (e *edits) insert(offset int, text string) { e.replace(offset, offset, text) }

// erase keeps the line feeds, so that the lines of a stack trace that the guest reads itself are right.
func (e *edits) erase(text string, start, end int) {
	e.replace(start, end, strings.Repeat("\n", strings.Count(text[start:end], "\n")))
}

func (e edits) apply(text string) (string, stage) {
	slices.SortStableFunc(e, func(a, b edit) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end)) })
	var out strings.Builder
	out.Grow(len(text) + 128)
	done := 0
	for _, change := range e {
		out.WriteString(text[done:change.start])
		out.WriteString(change.text)
		done = change.end
	}
	out.WriteString(text[done:])
	return out.String(), e.back
}

// back maps an offset inside an edit's text to where the edit starts.
func (e edits) back(offset int) int {
	for _, change := range e {
		switch {
		case offset < change.start:
			return offset
		case offset < change.start+len(change.text):
			return change.start
		}
		offset += change.end - change.start - len(change.text)
	}
	return offset
}

// position counts lines as an editor does, and columns in UTF-16 units. A BOM takes no column.
func position(text string, offset int) (line, column int) {
	line, column = 1, 1
	for i, r := range text[:min(offset, len(text))] {
		switch {
		case r == '\r' && strings.HasPrefix(text[i+1:], "\n"), i == 0 && r == '\uFEFF':
		case r == '\n' || r == '\r':
			line, column = line+1, 1
		default:
			column += utf16.RuneLen(r)
		}
	}
	return line, column
}
