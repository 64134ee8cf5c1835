// Package jsonx checks JSON on its way between the guest and the caller, without building it.
//
// Values cross as bytes. One pass here does what would take encoding/json several: it validates, bounds the depth,
// replaces halves of surrogate pairs, splits an argument list, and notes whether the guest will need a reviver.
package jsonx

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"
)

// BinaryTag is the key that marks an object as bytes.
const BinaryTag = "__codemode_binary_v1__"

// ErrTooDeep says that a value nests deeper than allowed.
var ErrTooDeep = errors.New("it nests too deep")

// A Checked value is valid JSON in valid UTF-8, with no half of a surrogate pair.
type Checked struct {
	// Text shares its memory with the input, unless something had to be replaced. The input is never changed.
	Text json.RawMessage

	// Rich is true if the value may hold tagged bytes, or an integer whose digits a double would change.
	Rich bool
}

// Check checks one value that may nest to the given depth.
func Check(text []byte, depth int) (Checked, error) {
	s, err := scan(text, depth, false)
	return Checked{s.text, s.rich}, err
}

// Join returns the array of some values, each as it is written.
func Join(items []json.RawMessage) json.RawMessage {
	text := []byte{'['}
	for i, item := range items {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(text, item...)
	}
	return append(text, ']')
}

// Split checks an array of arguments that may each nest to the given depth, and returns them.
func Split(text []byte, depth int) ([]json.RawMessage, error) {
	if len(text) == 0 || text[0] != '[' {
		return nil, errors.New("it is not an array")
	}
	s, err := scan(text, depth+1, true)
	if err != nil {
		return nil, err
	}
	args := make([]json.RawMessage, len(s.items))
	for i, item := range s.items {
		args[i] = s.text[item.start:item.end:item.end]
	}
	return args, nil
}

// MaxArguments bounds what Split builds from a short text such as [0,0,0,…].
const MaxArguments = 1024

func scan(text []byte, depth int, split bool) (scanner, error) {
	s := scanner{text: text, room: depth, split: split}
	if !utf8.Valid(text) {
		s.text, s.owned = bytes.ToValidUTF8(text, []byte("\uFFFD")), true
	}
	end, ok := s.value(s.space(0))
	switch {
	case s.err != nil:
		return s, s.err
	case !ok || s.space(end) != len(s.text):
		return s, fmt.Errorf("it is not valid JSON, at byte %d", end)
	}
	return s, nil
}
