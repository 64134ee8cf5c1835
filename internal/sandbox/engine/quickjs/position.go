package quickjs

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Position counts as QuickJS does: only a line feed ends a line, and a column is a code point.
//
// QuickJS blames the dot of a failed access and the parenthesis of a call, where V8 blames the name beside them, or
// the `new` before it. The position is moved there, so that a caret points at the same thing on both engines.
func (v *vm) Position(script string, line, column int) int {
	offset := 0
	for ; line > 1; line-- {
		end := strings.IndexByte(script[offset:], '\n')
		if end < 0 {
			return len(script)
		}
		offset += end + 1
	}
	for ; column > 1 && offset < len(script); column-- {
		_, size := utf8.DecodeRuneInString(script[offset:])
		offset += size
	}
	switch rest := script[offset:]; {
	case strings.HasPrefix(rest, ".") && strings.IndexFunc(rest[1:], inName) == 0:
		return offset + 1
	case strings.HasPrefix(rest, "("):
		path := strings.TrimRightFunc(script[:offset], func(r rune) bool { return r == '.' || inName(r) })
		if before, constructs := strings.CutSuffix(path, "new "); constructs && before == strings.TrimRightFunc(before, inName) {
			return len(before)
		}
		return len(strings.TrimRightFunc(script[:offset], inName))
	}
	return offset
}

func inName(r rune) bool { return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r) }
