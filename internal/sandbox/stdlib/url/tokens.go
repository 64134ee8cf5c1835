package url

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind byte

const (
	charToken tokenKind = iota
	escapedToken
	invalidToken
	openToken
	closeToken
	regexpToken
	nameToken
	asteriskToken
	modifierToken // ? or +
	endToken
)

// A token is a piece of a pattern.
type token struct {
	kind  tokenKind
	start int
	value string // without its backslash, colon or parentheses
}

// longestPattern bounds a pattern, each byte of which can become a token.
const longestPattern = 64 << 10

var errLongPattern = fmt.Errorf("it is over the limit of %d bytes", longestPattern)

// tokenize returns a pattern's tokens, the last of which is an endToken. What fits no rule is an invalidToken.
func tokenize(pattern string) ([]token, error) {
	if len(pattern) > longestPattern {
		return nil, errLongPattern
	}
	tokens := make([]token, 0, len(pattern)+1)
	for i := 0; i < len(pattern); {
		kind, value, size := nextToken(pattern[i:])
		tokens = append(tokens, token{kind, i, value})
		i += size
	}
	return append(tokens, token{endToken, len(pattern), ""}), nil
}

func nextToken(text string) (kind tokenKind, value string, size int) {
	switch text[0] {
	case '*':
		kind = asteriskToken
	case '+', '?':
		kind = modifierToken
	case '{':
		kind = openToken
	case '}':
		kind = closeToken
	case '\\':
		if _, size := utf8.DecodeRuneInString(text[1:]); size > 0 {
			return escapedToken, text[1 : 1+size], 1 + size
		}
		kind = invalidToken
	case ':':
		if first, _ := utf8.DecodeRuneInString(text[1:]); startsName(first) {
			size = len(text) - len(strings.TrimLeftFunc(text[1:], continuesName))
			return nameToken, text[1:size], size
		}
		kind = invalidToken
	case '(':
		size = regexpLength(text)
		if size > len("()") {
			return regexpToken, text[1 : size-1], size
		}
		kind = invalidToken
	}
	_, size = utf8.DecodeRuneInString(text)
	return kind, text[:size], size
}

// regexpLength returns the length of the group that a text starts with. It is zero unless the group is closed, is
// ASCII, and has only groups that start with "(?" inside it. So a search that fails ends where the next can start.
func regexpLength(text string) int {
	depth, escaped := 0, false
	for i := range len(text) {
		switch c := text[i]; {
		case c >= utf8.RuneSelf:
			return 0
		case escaped || c == '\\':
			escaped = !escaped
		case c == '(':
			depth++
			if strings.HasPrefix(text[i+1:], "?") != (depth > 1) {
				return 0
			}
		case c == ')':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}

// startsName and continuesName are JavaScript's rules for identifiers.
func startsName(r rune) bool {
	return r == '$' || r == '_' || unicode.In(r, unicode.L, unicode.Nl, unicode.Other_ID_Start) && !unicode.Is(unicode.Pattern_Syntax, r)
}

func continuesName(r rune) bool {
	return startsName(r) || r == '\u200C' || r == '\u200D' || unicode.In(r, unicode.Mn, unicode.Mc, unicode.Nd, unicode.Pc, unicode.Other_ID_Continue)
}
