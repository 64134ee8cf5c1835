package jsonx

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
)

// Digest is the same for JSON texts that differ only in white space and in the order of an object's keys. Strings
// and numbers are taken as written, since a guest writes each in one way, and decoding would merge some that differ.
//
// Digests are stored, so how they are made never changes.
func Digest(text []byte) string {
	var compact bytes.Buffer
	if json.Compact(&compact, text) == nil { // it also bounds the depth
		text, _ = appendCanonical(nil, compact.Bytes())
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// appendCanonical reads one value of valid, compact JSON, and returns the rest too. It writes an object as a hash of
// its sorted members, so that nesting costs no copies.
func appendCanonical(out, text []byte) (canonical, rest []byte) {
	switch text[0] {
	case '[':
		out, text = append(out, '['), text[1:]
		for text[0] != ']' {
			out, text = appendCanonical(out, bytes.TrimPrefix(text, []byte(",")))
			out = append(out, ',')
		}
		return append(out, ']'), text[1:]
	case '{':
		var members [][]byte
		text = text[1:]
		for text[0] != '}' {
			var member []byte
			member, text = appendCanonical(nil, bytes.TrimPrefix(text, []byte(",")))
			member, text = appendCanonical(member, text[len(":"):])
			members = append(members, member)
		}
		slices.SortFunc(members, bytes.Compare)
		sum := sha256.Sum256(bytes.Join(members, []byte(",")))
		return append(append(out, '{'), sum[:]...), text[1:]
	}
	end := scalarEnd(text)
	return append(out, text[:end]...), text[end:]
}

// scalarEnd returns the length of the string, number or literal that begins text.
func scalarEnd(text []byte) int {
	if text[0] != '"' {
		if end := bytes.IndexAny(text, ",]}"); end >= 0 {
			return end
		}
		return len(text)
	}
	end := 1
	for text[end] != '"' {
		if text[end] == '\\' {
			end++
		}
		end++
	}
	return end + 1
}
