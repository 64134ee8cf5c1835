package jsonx

import (
	"bytes"
	"encoding/json"
	"iter"
)

// The functions here walk a value that is known to be valid JSON, and build nothing. What they yield is a part of the
// text, with no space around it, and must not be appended to. Each reads the whole value, so walking
// down n levels reads the innermost n times.

// Items yields the items of an array, and nothing for any other value.
func Items(array []byte) iter.Seq2[int, json.RawMessage] {
	return func(yield func(int, json.RawMessage) bool) {
		at := nextToken(array, 0)
		if at == len(array) || array[at] != '[' {
			return
		}
		at = nextToken(array, at+1)
		for i := 0; array[at] != ']'; i++ {
			end := endOfValue(array, at)
			if !yield(i, array[at:end]) {
				return
			}
			at = nextToken(array, end)
		}
	}
}

// Members yields the keys and values of an object, and nothing for any other value.
func Members(object []byte) iter.Seq2[string, json.RawMessage] {
	return func(yield func(string, json.RawMessage) bool) {
		at := nextToken(object, 0)
		if at == len(object) || object[at] != '{' {
			return
		}
		at = nextToken(object, at+1)
		for object[at] != '}' {
			keyEnd := endOfString(object, at)
			start := nextToken(object, keyEnd)
			end := endOfValue(object, start)
			if !yield(Unquote(object[at:keyEnd]), object[start:end]) {
				return
			}
			at = nextToken(object, end)
		}
	}
}

// Offset returns where in a text a part of it starts, which Items or Members yielded at any depth.
func Offset(text, part []byte) int { return cap(text) - cap(part) }

// Unquote returns the text of a valid JSON string.
func Unquote(quoted []byte) string {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return string(quoted[1 : len(quoted)-1])
	}
	var text string
	_ = json.Unmarshal(quoted, &text) // it is a valid string
	return text
}

// nextToken takes commas and colons for white space.
func nextToken(text []byte, at int) int {
	for at < len(text) && (text[at] <= ' ' || text[at] == ',' || text[at] == ':') {
		at++
	}
	return at
}

func endOfValue(text []byte, at int) int {
	switch text[at] {
	case '"':
		return endOfString(text, at)
	case '[', '{':
		return endOfContainer(text, at)
	}
	for at < len(text) && text[at] > ' ' && text[at] != ',' && text[at] != ']' && text[at] != '}' {
		at++
	}
	return at
}

func endOfContainer(text []byte, at int) int {
	depth := 0
	for {
		switch text[at] {
		case '"':
			at = endOfString(text, at)
			continue
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
		at++
		if depth == 0 {
			return at
		}
	}
}

func endOfString(text []byte, at int) int {
	for {
		at += 1 + bytes.IndexByte(text[at+1:], '"')
		backslashes := 0
		for text[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at + 1
		}
	}
}
