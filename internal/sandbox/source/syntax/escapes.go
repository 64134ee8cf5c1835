package syntax

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf16"
)

// value returns what a name or a string stands for.
func (t token) value() string {
	switch t.kind {
	case stringToken:
		return unescape(t.text[1 : len(t.text)-1])
	case nameToken:
		return unescape(t.text)
	}
	return t.text
}

func unescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var out strings.Builder
	for {
		plain, _, found := strings.Cut(text, `\`)
		out.WriteString(plain)
		if !found {
			return out.String()
		}
		text = text[len(plain):]
		meaning, size := escape(text)
		out.WriteString(meaning)
		text = text[size:]
	}
}

// escape reads the escape at the start of a text, which has a character after its backslash.
func escape(text string) (meaning string, size int) {
	if r, size := unicodeEscape(text); size > 0 {
		low, more := unicodeEscape(text[size:])
		if utf16.IsSurrogate(r) && utf16.IsSurrogate(low) {
			return string(utf16.DecodeRune(r, low)), size + more
		}
		return string(r), size
	}
	if text[1] == 'x' && len(text) >= len(`\x00`) {
		code, _ := strconv.ParseUint(text[2:4], 16, 8)
		return string(rune(code)), len(`\x00`)
	}
	if i := strings.IndexByte("bfnrtv0", text[1]); i >= 0 {
		return "\b\f\n\r\t\v\x00"[i : i+1], 2
	}
	switch {
	case strings.HasPrefix(text[1:], "\r\n"):
		return "", 3
	case text[1] == '\n' || text[1] == '\r':
		return "", 2
	}
	return text[1:2], 2
}

// unicodeEscape reads \u0041 or \u{41}. The size is 0 if the text starts with neither.
func unicodeEscape(text string) (r rune, size int) {
	var digits string
	switch {
	case strings.HasPrefix(text, `\u{`):
		rest := strings.TrimLeft(text[3:], "0123456789abcdefABCDEF")
		if !strings.HasPrefix(rest, "}") {
			return 0, 0
		}
		size = len(text) - len(rest) + 1
		digits = text[3 : size-1]
	case strings.HasPrefix(text, `\u`) && len(text) >= len(`\u0000`):
		size = len(`\u0000`)
		digits = text[2:size]
	default:
		return 0, 0
	}
	code, err := strconv.ParseUint(digits, 16, 21)
	if err != nil {
		return 0, 0
	}
	return rune(code), size
}

// Quote returns a JavaScript string literal.
func Quote(text string) string {
	quoted, _ := json.Marshal(text) // a string cannot fail
	return string(quoted)
}
