package source

import (
	"strings"
	"unicode/utf16"
)

func locate(text string, offset int, message string) *Error {
	line, column := newLocator(text).at(offset)
	return &Error{message, line, column}
}

// A locator counts lines as an editor does, and columns in UTF-16 units. A BOM takes no column.
type locator struct {
	text                 string
	offset, line, column int
}

func newLocator(text string) *locator { return &locator{text: text, line: 1, column: 1} }

// at returns the position of an offset, which is no earlier than the one last asked for.
func (l *locator) at(offset int) (line, column int) {
	start, end := l.offset, min(offset, len(l.text))
	for i, r := range l.text[start:end] {
		switch {
		case r == '\r' && strings.HasPrefix(l.text[start+i+1:], "\n"), start+i == 0 && r == '\uFEFF':
		case r == '\n' || r == '\r':
			l.line++
			l.column = 1
		default:
			l.column += utf16.RuneLen(r)
		}
	}
	l.offset = end
	return l.line, l.column
}

// lineAround returns the line that holds an offset, in two parts.
func lineAround(text string, offset int) (before, after string) {
	return text[strings.LastIndexAny(text[:offset], "\r\n")+1 : offset], firstLine(text[offset:])
}
