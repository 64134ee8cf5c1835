package jsonx

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"
)

// A skimmer follows the strings and brackets of a text, a byte at a time. It validates nothing and keeps nothing, so
// it can read what is malformed, cut short or too large to hold.
type skimmer struct {
	depth    int // the arrays and objects that are open
	inString bool
	escaped  bool
}

// step takes the next byte, and reports whether it lies outside every string.
func (s *skimmer) step(c byte) (outside bool) {
	switch {
	case s.escaped:
		s.escaped = false
	case s.inString:
		s.escaped = c == '\\'
		s.inString = c != '"'
	case c == '"':
		s.inString = true
	default:
		switch c {
		case '[', '{':
			s.depth++
		case ']', '}':
			s.depth--
		}
		return true
	}
	return false
}

// HasMoreItems reports whether the arrays and objects of a text, down to a depth, have more than limit commas
// between their items. It is for refusing a text before it is decoded, so the text need not be valid.
func HasMoreItems(text []byte, depth, limit int) bool {
	if len(text) < 2*limit { // an item and its comma
		return false
	}
	var s skimmer
	commas := 0
	for _, c := range text {
		if s.step(c) && c == ',' && s.depth <= depth {
			commas++
		}
		if commas > limit {
			return true
		}
	}
	return false
}

// MaxID is the length of the longest JSON-RPC id that an [Envelope] finds.
const MaxID = 256

// An Envelope is what the outermost keys of a JSON-RPC message say of it. It is for a message that is malformed or
// too large, so that the one call which it belongs to can be failed. The zero value is ready.
type Envelope struct {
	// ID is valid JSON other than null, or nil if no whole id has been seen.
	ID json.RawMessage

	// HasMethod and HasParams are the keys of a request. HasOutcome is a response's result or error.
	HasMethod, HasParams, HasOutcome bool

	skimmer skimmer
	piece   []byte // the start of the outermost key or value that is being read
	inID    bool   // that is the value of "id"
	ended   bool
}

// Skim reads the next part of the message. It holds a few hundred bytes, however long the message is.
func (e *Envelope) Skim(data []byte) {
	for _, c := range data {
		if e.ended {
			return
		}
		outermost := e.skimmer.depth == 1
		outside := e.skimmer.step(c)
		switch {
		case !outermost:
		case outside && c == ':':
			e.endKey()
		case outside && (c == ',' || c == '}'):
			e.endValue()
			e.ended = c == '}'
		case outside && isSpace(c) && len(e.piece) == 0:
		case len(e.piece) <= MaxID:
			e.piece = append(e.piece, c)
		}
	}
}

func (e *Envelope) endKey() {
	key := string(bytes.TrimSpace(e.piece))
	e.piece = e.piece[:0]
	e.inID = key == `"id"`
	switch key {
	case `"method"`:
		e.HasMethod = true
	case `"params"`:
		e.HasParams = true
	case `"result"`, `"error"`:
		e.HasOutcome = true
	}
}

func (e *Envelope) endValue() {
	value := bytes.TrimSpace(e.piece)
	if e.inID && len(value) <= MaxID && utf8.Valid(value) && json.Valid(value) && string(value) != "null" {
		e.ID = bytes.Clone(value)
	}
	e.piece = e.piece[:0]
	e.inID = false
}

// A Cursor walks JSON that is known to be valid, so it can take commas and colons for white space.
type Cursor struct {
	Text []byte
	At   int // the offset of the next byte
}

// Peek moves to the next token and returns its first byte.
func (c *Cursor) Peek() byte {
	for isSpace(c.Text[c.At]) || c.Text[c.At] == ',' || c.Text[c.At] == ':' {
		c.At++
	}
	return c.Text[c.At]
}

// Enter moves into the array or object that comes next.
func (c *Cursor) Enter() {
	c.Peek()
	c.At++
}

// More reports whether the open array or object has another item, and moves past its end if not.
func (c *Cursor) More() bool {
	if next := c.Peek(); next == ']' || next == '}' {
		c.At++
		return false
	}
	return true
}

// Skip moves past the next value or key, and returns it.
func (c *Cursor) Skip() []byte {
	c.Peek()
	rest := c.Text[c.At:]
	length := len(rest)
	var s skimmer
	for i, b := range rest {
		if s.step(b) && (s.depth < 0 || s.depth == 0 && (b == ',' || b == ':' || isSpace(b))) {
			length = i
			break
		}
	}
	c.At += length
	return rest[:length]
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }
