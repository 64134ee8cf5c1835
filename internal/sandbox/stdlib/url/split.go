package url

// A splitter is the standard's constructor string parser: it divides a pattern for a whole URL into components.
type splitter struct {
	text   string
	tokens []token
	result components
	state  component

	start, index, step int // where the component began, the token in hand, and how far it is to the next
	braces, brackets   int

	isSpecial func(protocol string) (bool, error)
	special   bool
}

// The states that are no component.
const (
	initial component = componentCount + iota
	authority
	finished
)

func (s *splitter) split() (components, error) {
	for s.state = initial; s.state != finished; s.index += s.step {
		s.step = 1
		switch kind := s.tokens[s.index].kind; {
		case kind == endToken:
			s.atEnd()
		case kind == openToken:
			s.braces++
		case s.braces > 0:
			if kind == closeToken {
				s.braces--
			}
		case s.state == protocol && s.sees(":", 0):
			if err := s.endProtocol(); err != nil {
				return s.result, err
			}
		default:
			s.advance()
		}
	}
	if s.result[hostname].given {
		s.result.fill(port, "")
	}
	return s.result, nil
}

func (s *splitter) atEnd() {
	switch s.state {
	case initial: // there was no protocol
		s.rewind(initial)
		switch {
		case s.sees("#", 0):
			s.change(hash, 1)
		case s.seesSearch():
			s.change(search, 1)
		default:
			s.change(pathname, 0)
		}
	case authority:
		s.rewind(hostname)
	default:
		s.change(finished, 0)
	}
}

func (s *splitter) endProtocol() (err error) {
	s.special, err = s.isSpecial(s.current())
	switch {
	case s.sees("/", 1) && s.sees("/", 2):
		s.change(authority, 3)
	case s.special:
		s.change(authority, 1)
	default:
		s.change(pathname, 1)
	}
	return err
}

func (s *splitter) advance() {
	switch state := s.state; {
	case state == initial && s.sees(":", 0):
		s.rewind(protocol)
	case state == authority && s.sees("@", 0):
		s.rewind(username)
	case state == authority && (s.sees("/", 0) || s.seesSearch() || s.sees("#", 0)):
		s.rewind(hostname)
	case state == username && s.sees(":", 0):
		s.change(password, 1)
	case (state == username || state == password) && s.sees("@", 0):
		s.change(hostname, 1)
	case state == hostname && s.sees("[", 0):
		s.brackets++
	case state == hostname && s.sees("]", 0):
		s.brackets--
	case state == hostname && s.brackets == 0 && s.sees(":", 0):
		s.change(port, 1)
	case hostname <= state && state < pathname && s.sees("/", 0):
		s.change(pathname, 0)
	case hostname <= state && state < search && s.seesSearch():
		s.change(search, 1)
	case hostname <= state && state < hash && s.sees("#", 0):
		s.change(hash, 1)
	}
}

// sees reports whether a token ahead is that character, with no meaning in a pattern.
func (s *splitter) sees(char string, ahead int) bool {
	t := s.tokens[min(s.index+ahead, len(s.tokens)-1)]
	return t.value == char && (t.kind == charToken || t.kind == escapedToken || t.kind == invalidToken)
}

// seesSearch reports whether the token is a question mark that modifies no group.
func (s *splitter) seesSearch() bool {
	if s.tokens[s.index].value != "?" {
		return false
	}
	if s.index == 0 || s.sees("?", 0) {
		return true
	}
	before := s.tokens[s.index-1].kind
	return before != nameToken && before != regexpToken && before != closeToken && before != asteriskToken
}

func (s *splitter) current() string { return s.text[s.tokens[s.start].start:s.tokens[s.index].start] }

func (s *splitter) rewind(state component) { s.state, s.index, s.step = state, s.start, 0 }

// change ends a component and starts another. Of those that lie between, some then match only what is empty.
func (s *splitter) change(next component, skip int) {
	if s.state < componentCount {
		s.result.put(s.state, s.current())
	}
	if s.state < componentCount && next < componentCount {
		for _, skipped := range [...]component{hostname, pathname, search} {
			switch {
			case skipped < s.state || skipped >= next:
			case skipped == pathname && s.special:
				s.result.fill(skipped, "/")
			default:
				s.result.fill(skipped, "")
			}
		}
	}
	s.index += skip
	s.state, s.start, s.step = next, s.index, 0
}
