package intl

import (
	"slices"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	end tokenKind = iota
	numeral
	symbol // one of : - + . )
	space
	noise     // other punctuation, or a comment in parentheses
	month     // its value is from 1
	meridiem  // its value is 0 or 12
	zoneWord  // its value is hours east of UTC
	separator // T
	otherWord
)

type token struct {
	kind          tokenKind
	value, length int
}

func (t token) is(c byte) bool { return t.kind == symbol && t.value == int(c) }
func (t token) isZ() bool      { return t.kind == zoneWord && t.length == 1 }

// sign returns 1 or -1 for a sign, and else 0.
func (t token) sign() int {
	switch {
	case t.is('+'):
		return 1
	case t.is('-'):
		return -1
	}
	return 0
}

// milliseconds reads a numeral as a fraction of a second.
func (t token) milliseconds() int {
	n := t.value
	for length := t.length; length < 3; length++ {
		n *= 10
	}
	for length := min(t.length, significantDigits); length > 3; length-- {
		n /= 10
	}
	return n
}

const significantDigits = 9

var (
	monthWords = [...]string{"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"}
	shortWords = [...]struct {
		text  string
		kind  tokenKind
		value int
	}{
		{"t", separator, 0}, {"z", zoneWord, 0}, {"am", meridiem, 0}, {"pm", meridiem, 12},
		{"ut", zoneWord, 0}, {"utc", zoneWord, 0}, {"gmt", zoneWord, 0},
		{"edt", zoneWord, -4}, {"est", zoneWord, -5}, {"cdt", zoneWord, -5}, {"cst", zoneWord, -6},
		{"mdt", zoneWord, -6}, {"mst", zoneWord, -7}, {"pdt", zoneWord, -7}, {"pst", zoneWord, -8},
	}
)

// A scanner cuts a date into tokens, one ahead.
type scanner struct {
	text []byte
	peek token
}

func (s *scanner) next() token {
	t := s.peek
	s.peek = s.scan()
	return t
}

func (s *scanner) skip(c byte) bool {
	found := s.peek.is(c)
	if found {
		s.next()
	}
	return found
}

// field takes a numeral of that many digits, if one from least to most is next.
func (s *scanner) field(length, least, most int) (int, bool) {
	if t := s.peek; t.kind != numeral || t.length != length || t.value < least || t.value > most {
		return 0, false
	}
	return s.next().value, true
}

func isSpace(c rune) bool {
	return '\t' <= c && c <= '\r' || c == 0xfeff || unicode.Is(unicode.Zs, c)
}

func (s *scanner) scan() token {
	c, size := utf8.DecodeRune(s.text)
	switch {
	case size == 0 || c == 0:
		return token{}
	case isDigit(s.text[0]):
		return s.scanNumeral()
	case c >= 'A' && !isSpace(c):
		return s.scanWord()
	}
	s.text = s.text[size:]
	switch {
	case c == ':' || c == '-' || c == '+' || c == '.' || c == ')':
		return token{kind: symbol, value: int(c)}
	case isSpace(c):
		return token{kind: space}
	case c == '(':
		for depth := 1; depth > 0 && len(s.text) > 0 && s.text[0] != 0; s.text = s.text[1:] {
			switch s.text[0] {
			case '(':
				depth++
			case ')':
				depth--
			}
		}
	}
	return token{kind: noise}
}

func (s *scanner) scanNumeral() token {
	t := token{kind: numeral}
	for ; len(s.text) > 0 && isDigit(s.text[0]); s.text = s.text[1:] {
		t.length++
		if t.value < 1e8 { // it has fewer than significantDigits
			t.value = t.value*10 + int(s.text[0]-'0')
		}
	}
	return t
}

func (s *scanner) scanWord() token {
	var start [3]byte
	length := 0
	for ; ; length++ {
		c, size := utf8.DecodeRune(s.text)
		if size == 0 || c < 'A' || isSpace(c) {
			break
		}
		if length < len(start) {
			start[length] = s.text[0] | ('a' - 'A')
		}
		s.text = s.text[size:]
	}
	if i := slices.Index(monthWords[:], string(start[:])); i >= 0 {
		return token{month, i + 1, length}
	}
	for _, word := range shortWords {
		if len(word.text) == length && word.text == string(start[:length]) {
			return token{word.kind, word.value, length}
		}
	}
	return token{kind: otherWord}
}
