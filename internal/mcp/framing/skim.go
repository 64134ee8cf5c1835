package framing

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// A skimmer finds the id of a message that is not kept, or not valid. The id may come first or last.
type skimmer struct {
	depth             int
	inString, escaped bool
	member            []byte // the start of the outermost object's current member
	id                json.RawMessage
	hasMethod         bool
}

func (s *skimmer) skim(data []byte) {
	const longestMember = 256
	for _, c := range data {
		switch {
		case s.escaped:
			s.escaped = false
		case s.inString:
			s.escaped, s.inString = c == '\\', c != '"'
		case c == '"':
			s.inString = true
		case s.depth == 1 && (c == ',' || c == '}'):
			s.endMember()
			continue
		case c == '{' || c == '[':
			if s.depth++; s.depth == 1 {
				continue
			}
		case c == '}' || c == ']':
			s.depth--
		}
		if s.depth == 1 && len(s.member) < longestMember {
			s.member = append(s.member, c)
		}
	}
}

func (s *skimmer) endMember() {
	key, value, _ := bytes.Cut(s.member, []byte(":"))
	switch string(bytes.TrimSpace(key)) {
	case `"id"`:
		if value = bytes.TrimSpace(value); json.Valid(value) && string(value) != "null" {
			s.id = bytes.Clone(value)
		}
	case `"method"`:
		s.hasMethod = true
	}
	s.member = s.member[:0]
}

// Failure returns the error response that belongs to the message's id, or nil if it has none. isRequest says whether
// that goes back to the sender, or takes the message's place. It may be called once.
func (m *Message) Failure(code int64, reason string) (response []byte, isRequest bool) {
	if bytes.HasPrefix(m.Text, []byte("{")) { // a line of log may quote a message
		m.skim(m.Text)
	}
	if m.id == nil {
		return nil, m.hasMethod
	}
	quoted, _ := json.Marshal(reason) // a string cannot fail
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`, m.id, code, quoted), m.hasMethod
}
