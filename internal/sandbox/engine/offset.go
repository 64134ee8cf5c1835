package engine

import "strings"

// OffsetAt finds a line and a column, both from 1. It counts lines as the language does, and width gives the columns
// that a character takes.
func OffsetAt(text string, line, column int, width func(rune) int) int {
	for i, r := range text {
		switch {
		case line <= 1 && column <= 1:
			return i
		case line <= 1:
			column -= width(r)
		case r == '\r' && strings.HasPrefix(text[i+1:], "\n"):
		case r == '\n' || r == '\r' || r == '\u2028' || r == '\u2029':
			line--
		}
	}
	return len(text)
}
