package jsonx

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"strconv"
	"unicode/utf16"
)

// safeDigits is the length up to which every integer keeps its digits in a double.
const safeDigits = 15

type span struct{ start, end int }

// A scanner's methods take the offset at which something starts, and return where it ends or went wrong.
type scanner struct {
	text  []byte
	owned bool // text is a copy, and may be changed
	room  int  // levels of nesting left
	split bool // the next array's items are to be noted
	items []span
	rich  bool
	err   error
}

// at returns zero past the end, which is no part of any token.
func (s *scanner) at(i int) byte {
	if i < len(s.text) {
		return s.text[i]
	}
	return 0
}

func (s *scanner) space(i int) int {
	for s.at(i) <= ' ' && isSpace(s.at(i)) { // the first test settles most bytes
		i++
	}
	return i
}

func (s *scanner) value(i int) (int, bool) {
	switch s.at(i) {
	case '"':
		return s.string(i)
	case '{':
		return s.container(i, '}')
	case '[':
		return s.container(i, ']')
	case 't':
		return s.word(i, "true")
	case 'f':
		return s.word(i, "false")
	case 'n':
		return s.word(i, "null")
	}
	return s.number(i)
}

func (s *scanner) word(i int, word string) (int, bool) {
	if end := i + len(word); end <= len(s.text) && string(s.text[i:end]) == word {
		return end, true
	}
	return i, false
}

func (s *scanner) container(i int, closer byte) (end int, ok bool) {
	s.room--
	if s.room < 0 {
		s.err = ErrTooDeep
		return i, false
	}
	split := s.split
	s.split = false // only the outermost array is split
	i = s.space(i + 1)
	more := s.at(i) != closer
	for more {
		if closer == '}' {
			i, ok = s.key(i)
			if !ok {
				return i, false
			}
		}
		end, ok = s.value(i)
		if !ok {
			return end, false
		}
		if split && !s.note(i, end) {
			return end, false
		}
		i = s.space(end)
		more = s.at(i) == ','
		if more {
			i = s.space(i + 1)
		}
	}
	s.room++
	return i + 1, s.at(i) == closer
}

// note records where an argument is, unless there are too many.
func (s *scanner) note(start, end int) bool {
	if len(s.items) == MaxArguments {
		s.err = fmt.Errorf("it has more than %d arguments", MaxArguments)
		return false
	}
	s.items = append(s.items, span{start, end})
	return true
}

// key scans a key, its colon and the space after it.
func (s *scanner) key(i int) (int, bool) {
	if s.at(i) != '"' {
		return i, false
	}
	end, ok := s.string(i)
	if !ok {
		return end, false
	}
	// A longer key may be the tag, spelled with escapes.
	if key := s.text[i+1 : end-1]; len(key) >= len(BinaryTag) && (string(key) == BinaryTag || bytes.IndexByte(key, '\\') >= 0) {
		s.rich = true
	}
	end = s.space(end)
	return s.space(end + 1), s.at(end) == ':'
}

// plain returns the offset of the next quote, backslash or control character. It looks at eight bytes at a time: taking
// n from each byte borrows from the high bit of the first that is less than n.
func (s *scanner) plain(i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(s.text); i += 8 {
		word := binary.LittleEndian.Uint64(s.text[i:])
		control, quote, backslash := word-ones*' ', (word^ones*'"')-ones, (word^ones*'\\')-ones
		if found := (control | quote | backslash) &^ word & highs; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for c := s.at(i); c >= ' ' && c != '"' && c != '\\'; c = s.at(i) {
		i++
	}
	return i
}

func (s *scanner) string(i int) (int, bool) {
	i++ // the opening quote
	for {
		i = s.plain(i)
		if s.at(i) != '\\' {
			return i + 1, s.at(i) == '"'
		}
		switch s.at(i + 1) {
		case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
			i += 2
		default:
			var ok bool
			i, ok = s.escape(i)
			if !ok {
				return i, false
			}
		}
	}
}

// escape scans a \u escape, or a pair of them.
func (s *scanner) escape(i int) (int, bool) {
	const size = len(`\u0000`)
	first, ok := s.unit(i)
	if !ok {
		return i, false
	}
	if utf16.IsSurrogate(first) {
		if second, _ := s.unit(i + size); utf16.DecodeRune(first, second) != '\uFFFD' {
			return i + 2*size, true
		}
		if !s.owned {
			s.text, s.owned = bytes.Clone(s.text), true
		}
		copy(s.text[i:], `\ufffd`)
	}
	return i + size, true
}

// unit reads the UTF-16 code unit of a \u escape.
func (s *scanner) unit(i int) (rune, bool) {
	if i+6 > len(s.text) || s.text[i] != '\\' || s.text[i+1] != 'u' {
		return 0, false
	}
	unit, err := strconv.ParseUint(string(s.text[i+2:i+6]), 16, 16)
	return rune(unit), err == nil
}

func (s *scanner) number(i int) (int, bool) {
	if s.at(i) == '-' {
		i++
	}
	end, ok := s.digits(i)
	if !ok || s.at(i) == '0' && end > i+1 {
		return i, false
	}
	whole := end
	if s.at(end) == '.' {
		end, ok = s.digits(end + 1)
	}
	if ok && s.at(end)|0x20 == 'e' {
		end++
		if s.at(end) == '+' || s.at(end) == '-' {
			end++
		}
		end, ok = s.digits(end)
	}
	if end == whole && end-i > safeDigits {
		s.rich = true
	}
	return end, ok
}

func (s *scanner) digits(i int) (int, bool) {
	end := i
	for s.at(end)-'0' <= 9 {
		end++
	}
	return end, end > i
}
