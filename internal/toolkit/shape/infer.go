package shape

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/codemode/codemode/internal/jsonx"
)

// A reply is sampled, so that the work is bounded whatever its size.
const (
	maxDepth   = 7
	maxSamples = 40 // of the values at one place
	maxKeys    = 200
	maxValues  = 20_000
	maxParsed  = 4 << 20 // the longest string that is looked into
)

// Of returns the shape of a reply, or nil if that is not JSON. args are those of the call: a key that repeats one of
// their values is data.
func Of(reply json.RawMessage, args []json.RawMessage) *Shape {
	if len(reply) == 0 {
		return &Shape{Kinds: Undefined}
	}
	checked, err := jsonx.Check(reply, jsonx.ValueDepth)
	if err != nil {
		return nil
	}
	in := &inference{budget: maxValues, asked: map[string]bool{}}
	for _, arg := range args {
		in.noteArgument(arg, 3)
	}
	return in.infer([]json.RawMessage{bytes.TrimSpace(checked.Text)}, maxDepth)
}

type inference struct {
	budget int             // the values that may still be looked at
	asked  map[string]bool // the short strings in the call's arguments, in lower case
	inText bool            // it is inside a string that holds JSON
}

func (in *inference) noteArgument(value json.RawMessage, depth int) {
	if len(value) == 0 || len(in.asked) >= maxKeys || depth < 0 {
		return
	}
	if value[0] == '"' && len(value) <= maxKeyLength+2 {
		in.asked[strings.ToLower(jsonx.Unquote(value))] = true
	}
	for _, item := range jsonx.Items(value) {
		in.noteArgument(item, depth-1)
	}
	for _, member := range jsonx.Members(value) {
		in.noteArgument(member, depth-1)
	}
}

// infer takes all the values seen at one place together, since only their keys side by side tell a record from a map.
func (in *inference) infer(values []json.RawMessage, depth int) *Shape {
	if len(values) == 0 {
		return nil
	}
	s := &Shape{}
	var texts, arrays, objects []json.RawMessage
	for _, value := range values {
		kind := kindOf(value)
		s.Kinds |= kind
		switch kind { //nolint:exhaustive // the others have no inside
		case String:
			texts = append(texts, value)
		case Array:
			arrays = append(arrays, value)
		case Object:
			objects = append(objects, value)
		}
	}
	in.budget -= len(values)
	if depth == 0 || in.budget < 0 {
		s.Kinds |= Unknown
		return s
	}
	s.Parsed = in.inferParsed(texts, depth)
	s.Items = in.infer(sampleItems(arrays), depth-1)
	in.inferMembers(s, objects, depth-1)
	return s
}

func kindOf(value json.RawMessage) Kinds {
	switch value[0] {
	case '"':
		return String
	case 't', 'f':
		return Boolean
	case 'n':
		return Null
	case '[':
		return Array
	case '{':
		if bytes.HasPrefix(bytes.TrimLeft(value[1:], " \t\r\n"), []byte(`"`+jsonx.BinaryTag+`"`)) {
			return Bytes
		}
		return Object
	}
	const largestExact = 1<<53 - 1
	n, _ := strconv.ParseFloat(string(value), 64) // one that is too large is an infinity
	if (n > largestExact || n < -largestExact) && !bytes.ContainsAny(value, ".eE") {
		return BigInt
	}
	return Number
}

// inferParsed returns the shape of the JSON in some strings, if all of them hold an array or an object.
func (in *inference) inferParsed(texts []json.RawMessage, depth int) *Shape {
	if in.inText {
		return nil
	}
	var parsed []json.RawMessage
	for _, quoted := range texts {
		if len(quoted) > maxParsed || !bytes.ContainsAny(quoted[:min(len(quoted), 16)], "[{") {
			return nil
		}
		checked, err := jsonx.Check([]byte(strings.TrimSpace(jsonx.Unquote(quoted))), jsonx.ValueDepth)
		if err != nil || checked.Text[0] != '[' && checked.Text[0] != '{' {
			return nil
		}
		parsed = append(parsed, checked.Text)
	}
	in.inText = true
	defer func() { in.inText = false }()
	return in.infer(parsed, depth)
}

// sampleItems takes the first items of each array.
func sampleItems(arrays []json.RawMessage) (items []json.RawMessage) {
	for _, array := range arrays {
		share := max(maxSamples/len(arrays), 1)
		for i, item := range jsonx.Items(array) {
			items = append(items, item)
			if i+1 == share {
				break
			}
		}
	}
	return items
}

// A column has the values that one key has in some objects.
type column struct {
	key    string
	values []json.RawMessage
}

func columnsOf(objects []json.RawMessage) []*column {
	var columns []*column
	byKey := map[string]*column{}
	for _, object := range objects {
		for key, value := range jsonx.Members(object) {
			c := byKey[key]
			if c == nil && len(columns) == maxKeys {
				break
			}
			if c == nil {
				c = &column{key: key}
				byKey[key] = c
				columns = append(columns, c)
			}
			if len(c.values) < len(objects) { // a key may be written twice
				c.values = append(c.values, value)
			}
		}
	}
	return columns
}

func (in *inference) inferMembers(s *Shape, objects []json.RawMessage, depth int) {
	columns := columnsOf(objects)
	isData := in.dataKeys(columns, len(objects))
	var others []json.RawMessage
	for _, c := range columns {
		if isData[c.key] || len(s.Fields) == maxFields {
			others = append(others, c.values[0])
			continue
		}
		s.Fields = append(s.Fields, Field{c.key, in.infer(c.values, depth), len(c.values) < len(objects)})
	}
	s.Others = in.infer(others[:min(len(others), maxSamples)], depth)
}
