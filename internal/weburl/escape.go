package weburl

import (
	"encoding/hex"
	"strings"
)

// An escapeSet is one of the standard's percent-encode sets. Each also has the controls and all that is not ASCII.
type escapeSet string

const (
	controlSet      escapeSet = ""
	fragmentSet     escapeSet = " \"<>`"
	querySet        escapeSet = " \"#<>"
	specialQuerySet           = querySet + "'"
	pathSet                   = querySet + "?^`{}"
	userinfoSet               = pathSet + `/:;=@[\]|`
)

func (s escapeSet) has(c byte) bool {
	return c < 0x20 || c > 0x7E || !isLetter(c) && !isDigit(c) && strings.IndexByte(string(s), c) >= 0
}

// size returns the length that a text has once it is escaped.
func (s escapeSet) size(text string) int {
	size := len(text)
	for i := range len(text) {
		if s.has(text[i]) {
			size += 2
		}
	}
	return size
}

// EscapedSize returns the length that a text has once it is escaped as a path.
func EscapedSize(text string) int { return pathSet.size(text) }

func (s escapeSet) escape(text string) string {
	size := s.size(text)
	if size == len(text) {
		return text
	}
	const digits = "0123456789ABCDEF"
	var out strings.Builder
	out.Grow(size)
	for i := range len(text) {
		if c := text[i]; s.has(c) {
			out.Write([]byte{'%', digits[c>>4], digits[c&15]})
		} else {
			out.WriteByte(c)
		}
	}
	return out.String()
}

// unescape decodes each % with two hexadecimal digits after it, and leaves any other as it is.
func unescape(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] == '%' && i+2 < len(text) && isHex(text[i+1]) && isHex(text[i+2]) {
			out, _ = hex.AppendDecode(out, []byte(text[i+1:i+3]))
			i += 2
		} else {
			out = append(out, text[i])
		}
	}
	return string(out)
}

// dropBreaks removes tabs and line breaks, which the parser ignores wherever they are.
func dropBreaks(text string) string {
	if !strings.ContainsAny(text, "\t\n\r") {
		return text
	}
	return strings.Map(func(r rune) rune {
		if r == '\t' || r == '\n' || r == '\r' {
			return -1
		}
		return r
	}, text)
}

// cutBefore splits a text before the first of some characters, or at its end.
func cutBefore(text, chars string) (before, rest string) {
	if i := strings.IndexAny(text, chars); i >= 0 {
		return text[:i], text[i:]
	}
	return text, ""
}

// leadingDigits returns the decimal digits that a text starts with.
func leadingDigits(text string) string {
	return text[:len(text)-len(strings.TrimLeft(text, "0123456789"))]
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isHex(c byte) bool    { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }
