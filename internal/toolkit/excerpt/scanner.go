package excerpt

import "strings"

// A scanner walks JSON that is known to be valid, so it can take commas and colons for white space.
type scanner struct {
	text []byte
	at   int
}

// peek moves to the next token and returns its first byte.
func (s *scanner) peek() byte {
	for c := s.text[s.at]; c <= ' ' || c == ',' || c == ':'; c = s.text[s.at] {
		s.at++
	}
	return s.text[s.at]
}

// more reports whether the open array or object has another item, and moves past its end if not.
func (s *scanner) more() bool {
	if c := s.peek(); c == ']' || c == '}' {
		s.at++
		return false
	}
	return true
}

// skip moves past the next value or key, and returns it.
func (s *scanner) skip() []byte {
	first := s.peek()
	start := s.at
	switch s.at++; first {
	case '[', '{':
		for s.more() {
			s.skip()
		}
	case '"':
		for ; s.text[s.at] != '"'; s.at++ {
			if s.text[s.at] == '\\' {
				s.at++
			}
		}
		s.at++
	default:
		for s.at < len(s.text) && strings.IndexByte(",]} \t\r\n", s.text[s.at]) < 0 {
			s.at++
		}
	}
	return s.text[start:s.at]
}
