package syntax

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken  tokenKind = iota // the end of the text, or of a parse that has failed
	nameToken                  // keywords too; one that is spelt with an escape equals none
	privateToken
	numberToken
	stringToken
	punctuatorToken
	invalidToken
)

// A token is read without context. So "/" may start a regular expression, "`" starts a template and ">" may start a
// longer operator, and the parser reads on from there when it knows.
type token struct {
	text    string
	start   int
	kind    tokenKind
	newline bool // a line ends between it and the token before
}

func (t token) end() int { return t.start + len(t.text) }

func (t token) span() Span { return Span{t.start, t.end()} }

// scan returns the first token at or after an offset.
func scan(text string, from int) token {
	start, newline := skipSpace(text, from)
	t := token{start: start, newline: newline}
	if start == len(text) {
		return t
	}
	rest := text[start:]
	size := 0
	switch c := rest[0]; {
	case isDigit(c) || c == '.' && len(rest) > 1 && isDigit(rest[1]):
		t.kind, size = numberToken, numberSize(rest)
	case c == '"' || c == '\'':
		t.kind, size = stringToken, stringSize(rest)
	case c == '#':
		t.kind, size = privateToken, nameSize(rest[1:])
		if size > 0 {
			size++
		}
	case isNameByte(c) || c == '\\' || c >= utf8.RuneSelf:
		t.kind, size = nameToken, nameSize(rest)
	default:
		t.kind, size = punctuatorToken, punctuatorSize(rest)
	}
	if size == 0 {
		t.kind = invalidToken
		_, size = utf8.DecodeRuneInString(rest)
	}
	t.text = rest[:size]
	return t
}

// skipSpace passes white space and comments. It stops at a comment that does not end.
func skipSpace(text string, i int) (end int, newline bool) {
	atStart := i == 0
	for i < len(text) {
		switch c := text[i]; {
		case c == ' ' || c == '\t' || c == '\v' || c == '\f':
			i++
		case c == '\n' || c == '\r':
			newline = true
			i++
		case c == '/' && strings.HasPrefix(text[i:], "/*"):
			size := strings.Index(text[i+2:], "*/")
			if size < 0 {
				return i, newline
			}
			newline = newline || lineSize(text[i:i+2+size]) < 2+size
			i += size + len("/**/")
		case c == '/' && strings.HasPrefix(text[i:], "//"),
			c == '<' && strings.HasPrefix(text[i:], "<!--"),
			c == '-' && (newline || atStart) && strings.HasPrefix(text[i:], "-->"):
			i += lineSize(text[i:])
		case c >= utf8.RuneSelf:
			r, size := utf8.DecodeRuneInString(text[i:])
			if !isWideSpace(r) {
				return i, newline
			}
			newline = newline || r == '\u2028' || r == '\u2029'
			i += size
		default:
			return i, newline
		}
	}
	return i, newline
}

// lineSize returns the bytes before the first line terminator.
func lineSize(text string) int {
	for i := range len(text) {
		c := text[i]
		if c == '\n' || c == '\r' || c == 0xE2 && (strings.HasPrefix(text[i:], "\u2028") || strings.HasPrefix(text[i:], "\u2029")) {
			return i
		}
	}
	return len(text)
}

func isWideSpace(r rune) bool {
	return r == '\uFEFF' || r == '\u2028' || r == '\u2029' || unicode.Is(unicode.Zs, r)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isNameByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || isDigit(c) || c == '_' || c == '$'
}

// isWideNamePart takes whatever is not known to be a mark of prose, since the engine's Unicode may be newer than Go's.
func isWideNamePart(r rune) bool {
	return !isWideSpace(r) && !unicode.In(r, unicode.Pi, unicode.Pf, unicode.Pd)
}

func nameSize(text string) int {
	i := 0
	for i < len(text) {
		switch c := text[i]; {
		case isNameByte(c):
			i++
		case c == '\\':
			_, size := unicodeEscape(text[i:])
			if size == 0 {
				return i
			}
			i += size
		case c >= utf8.RuneSelf:
			r, size := utf8.DecodeRuneInString(text[i:])
			if !isWideNamePart(r) {
				return i
			}
			i += size
		default:
			return i
		}
	}
	return i
}

func numberSize(text string) int {
	digits := func(i int) int {
		for i < len(text) && (isDigit(text[i]) || text[i] == '_') {
			i++
		}
		return i
	}
	i := digits(0)
	isLegacyOctal := i > 1 && text[0] == '0' && !strings.ContainsAny(text[:i], "89")
	if i < len(text) && text[i] == '.' && !isLegacyOctal {
		i = digits(i + 1)
	}
	if i+1 < len(text) && text[i]|0x20 == 'e' && (text[i+1] == '+' || text[i+1] == '-') {
		i += 2
	}
	for i < len(text) && isNameByte(text[i]) { // an exponent, the digits after 0x, or n
		i++
	}
	return i
}

// stringSize returns 0 for a string that does not end.
func stringSize(text string) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case text[0]:
			return i + 1
		case '\n', '\r':
			return 0
		case '\\':
			i++
			if strings.HasPrefix(text[i:], "\r\n") {
				i++
			}
		}
	}
	return 0
}

// regExpSize returns 0 for a regular expression that does not end.
func regExpSize(text string) int {
	inClass := false
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\n', '\r':
			return 0
		case '\\':
			i++
		case '[':
			inClass = true
		case ']':
			inClass = false
		case '/':
			if !inClass {
				return i + 1 + nameSize(text[i+1:])
			}
		}
	}
	return 0
}

// templateSize returns the bytes of a template's text up to and with the next "${" or "`", or 0 if there is neither.
func templateSize(text string) int {
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case text[i] == '`':
			return i + 1
		case text[i] == '$' && strings.HasPrefix(text[i:], "${"):
			return i + 2
		}
	}
	return 0
}

func punctuatorSize(text string) int {
	at := func(i int) byte {
		if i < len(text) {
			return text[i]
		}
		return 0
	}
	withEquals := func(size int) int {
		if at(size) == '=' {
			return size + 1
		}
		return size
	}
	switch c := text[0]; c {
	case '(', ')', '[', ']', '{', '}', ';', ',', ':', '~', '`', '@', '>':
		return 1
	case '.':
		if at(1) == '.' && at(2) == '.' {
			return 3
		}
		return 1
	case '=', '!':
		if c == '=' && at(1) == '>' {
			return 2
		}
		return withEquals(withEquals(1))
	case '+', '-':
		if at(1) == c {
			return 2
		}
		return withEquals(1)
	case '*', '&', '|', '<':
		if at(1) == c {
			return withEquals(2)
		}
		return withEquals(1)
	case '?':
		if at(1) == '?' {
			return withEquals(2)
		}
		if at(1) == '.' && !isDigit(at(2)) {
			return 2
		}
		return 1
	case '/':
		if at(1) == '*' {
			return 0 // a comment that does not end
		}
		return withEquals(1)
	case '%', '^':
		return withEquals(1)
	}
	return 0
}

// isReserved reports whether a word can never be a variable's name.
func isReserved(word string) bool {
	switch word {
	case "break", "case", "catch", "class", "const", "continue", "debugger", "default", "delete", "do", "else", "enum",
		"export", "extends", "false", "finally", "for", "function", "if", "import", "in", "instanceof", "new", "null",
		"return", "super", "switch", "this", "throw", "true", "try", "typeof", "var", "void", "while", "with":
		return true
	}
	return false
}

// isIdentifier reports whether a token can be a variable's name somewhere.
func (t token) isIdentifier() bool { return t.kind == nameToken && !isReserved(t.text) }
