package jsonx

import "unicode/utf8"

// Widen makes a character of each byte, so that text which is not UTF-8 can cross as JSON.
func Widen(bytes string) string {
	text := make([]byte, 0, len(bytes))
	for i := range len(bytes) {
		text = utf8.AppendRune(text, rune(bytes[i]))
	}
	return string(text)
}
