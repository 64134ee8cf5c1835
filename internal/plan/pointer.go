package plan

import (
	"encoding/json"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/codemode/codemode/internal/jsonx"
)

func child(pointer, key string) string {
	return pointer + "/" + strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1")
}

// children yields the members of an object or the items of an array, each with its JSON Pointer.
func children(pointer string, value json.RawMessage) iter.Seq2[string, json.RawMessage] {
	return func(yield func(string, json.RawMessage) bool) {
		for key, member := range jsonx.Members(value) {
			if !yield(child(pointer, key), member) {
				return
			}
		}
		for i, item := range jsonx.Items(value) {
			if !yield(pointer+"/"+strconv.Itoa(i), item) {
				return
			}
		}
	}
}

// at returns the part of a value that a JSON Pointer names, or nil.
func at(value json.RawMessage, pointer string) json.RawMessage {
	if pointer == "" || len(value) == 0 {
		return value
	}
	for inner, part := range children("", value) {
		if rest, isUnder := strings.CutPrefix(pointer, inner); isUnder && (rest == "" || rest[0] == '/') {
			return at(part, rest)
		}
	}
	return nil
}

// replace returns a copy of a value with another part at a place that it has.
func replace(value json.RawMessage, pointer string, part json.RawMessage) json.RawMessage {
	old := at(value, pointer)
	if old == nil {
		return value
	}
	start := jsonx.Offset(value, old)
	return slices.Concat(value[:start], part, value[start+len(old):])
}

// leaves calls visit for each part that has no parts of its own, or for which it returns false before.
func leaves(pointer string, value json.RawMessage, visit func(pointer string, part json.RawMessage, isLeaf bool) (goOn bool)) {
	const deepest = 64
	isLeaf := len(value) <= len("{}") || value[0] != '{' && value[0] != '[' || strings.Count(pointer, "/") >= deepest
	if visit(pointer, value, isLeaf) && !isLeaf {
		for inner, part := range children(pointer, value) {
			leaves(inner, part, visit)
		}
	}
}

// keyAt returns the last key of a pointer that is not an array's index.
func keyAt(pointer string) string {
	for _, key := range slices.Backward(strings.Split(pointer, "/")) {
		if strings.Trim(key, "0123456789") != "" {
			return key
		}
	}
	return ""
}

// wordsOf splits a key such as issueId or issue_id into lower-case words.
func wordsOf(key string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range key {
		if unicode.IsUpper(r) && unicode.IsLower(previous) || !unicode.IsLetter(r) {
			spaced.WriteByte(' ')
		}
		if unicode.IsLetter(r) {
			spaced.WriteRune(unicode.ToLower(r))
		}
		previous = r
	}
	return strings.Fields(spaced.String())
}

func hasWord(key, among string) bool {
	return slices.ContainsFunc(wordsOf(key), func(word string) bool { return slices.Contains(strings.Fields(among), word) })
}

// isIdentifier reports whether a key most likely names a record.
func isIdentifier(key string) bool {
	words := wordsOf(key)
	return len(words) > 0 && hasWord(words[len(words)-1], "id ids iid uuid guid sid number index key slug sha ref ts")
}

// isBlankCheque reports whether a key says where something goes or how much, which a person must see.
func isBlankCheque(key string) bool {
	return hasWord(key, "amount cents price total sum value quantity qty fee to cc bcc recipient recipients payee destination email address iban phone url")
}
