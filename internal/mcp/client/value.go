package mcpclient

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
)

type toolResult struct {
	ResultType        string
	IsError           bool
	StructuredContent json.RawMessage
	Content           []block
}

type block struct {
	Type     string
	Text     *string
	Resource struct{ Text *string }
}

func (b block) isText() bool { return b.Type == "text" && b.Text != nil }

// Value returns what a guest gets of a tool's result: the first of its error, its structured content, its text (parsed,
// if that is JSON) and the whole. typed says that the tool declares an output schema.
//
// omitted names the content that the result has besides the value, as in "text and image". It is empty if nothing is lost.
func Value(result json.RawMessage, typed bool) (value json.RawMessage, omitted string, err error) {
	var read toolResult
	malformed := json.Unmarshal(result, &read) != nil // it fills in what it can
	if read.IsError {
		return nil, "", read.failure(result)
	}
	if read.hasStructuredValue(typed) {
		return read.StructuredContent, read.besidesStructured(), nil
	}
	var texts []string
	for _, b := range read.Content {
		if b.isText() {
			texts = append(texts, *b.Text)
		}
	}
	if malformed || read.Content == nil || len(texts) < len(read.Content) {
		return result, "", nil
	}
	return valueOfTexts(texts), "", nil
}

func (r *toolResult) failure(result json.RawMessage) error {
	var texts []string
	for _, b := range r.Content {
		text := cmp.Or(b.Text, b.Resource.Text)
		if text != nil {
			texts = append(texts, *text)
		}
	}
	failure := &codemode.ToolError{}
	if present(r.StructuredContent) {
		failure.Data = r.StructuredContent
	}
	failure.Message = cmp.Or(strings.Join(texts, "\n"), string(failure.Data), fmt.Sprintf("The tool failed: %.200s", result))
	return failure
}

// hasStructuredValue is false of the null and the {} that some SDKs write where a tool gave no structured content.
func (r *toolResult) hasStructuredValue(typed bool) bool {
	structured := r.StructuredContent
	switch {
	case structured == nil:
		return false
	case !present(structured):
		return r.ResultType != "" && len(r.Content) == 0 // only the stateless revision can mean null
	case isObject(structured) && string(bytes.TrimSpace(structured[1:])) == "}":
		return typed || len(r.Content) == 0
	}
	return true
}

// valueOfTexts reads several blocks that are each JSON as an array, which is how Python servers send a list.
func valueOfTexts(texts []string) json.RawMessage {
	if len(texts) > 1 && !slices.ContainsFunc(texts, func(text string) bool { return !readsAsJSON(text) }) {
		return json.RawMessage("[" + strings.Join(texts, ",") + "]")
	}
	text := strings.Join(texts, "\n")
	if readsAsJSON(text) {
		return json.RawMessage(strings.TrimSpace(text))
	}
	return jsonx.Marshal(text)
}

// readsAsJSON reports whether a text is a JSON object or array, or a scalar that would be written back the same. The
// version "3.10" and the commit "4721e83" are valid JSON too, but as numbers they would be wrong.
func readsAsJSON(text string) bool {
	if !json.Valid([]byte(text)) {
		return false
	}
	trimmed := strings.TrimSpace(text)
	switch {
	case trimmed[0] == '{' || trimmed[0] == '[':
		return true
	case trimmed != text || text == "-0":
		return false
	case strings.ContainsRune(`"tfn`, rune(text[0])):
		return true
	case !strings.ContainsAny(text, ".eE"):
		return true // an integer of any size keeps its digits, as a BigInt if need be
	}
	number, err := strconv.ParseFloat(text, 64)
	return err == nil && number != 0 && string(jsonx.Marshal(number)) == text // which writes numbers as JavaScript does
}

// besidesStructured names the kinds of content that the structured content does not repeat.
func (r *toolResult) besidesStructured() string {
	var kinds []string
	repeats := repeaterOf(r.StructuredContent)
	for _, b := range r.Content {
		kind := names.Shorten(b.Type)
		if kind == "" || slices.Contains(kinds, kind) || b.isText() && repeats(*b.Text) {
			continue
		}
		kinds = append(kinds, kind)
	}
	return strings.Join(kinds[:min(len(kinds), 5)], " and ")
}

// repeaterOf returns a test of whether structured content has all that a text says: the text itself as a string, or
// each scalar of the JSON that the text is. Large results are judged by their size alone.
func repeaterOf(structured json.RawMessage) func(text string) bool {
	const large = 64 << 10
	var known map[any]bool
	return func(text string) bool {
		if text == "" || text == string(structured) {
			return true
		}
		if len(structured) > large || len(text) > 4*large {
			return len(text) <= 4*len(structured) // indentation takes room
		}
		if known == nil {
			known = map[any]bool{}
			for _, scalar := range scalarsOf(string(structured)) {
				known[scalar] = true
			}
		}
		if known[text] {
			return true
		}
		return json.Valid([]byte(text)) && !slices.ContainsFunc(scalarsOf(text), func(scalar any) bool { return !known[scalar] })
	}
}

// scalarsOf returns the keys and the scalars of valid JSON.
func scalarsOf(text string) (scalars []any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	for {
		token, err := decoder.Token()
		if err != nil {
			return scalars
		}
		_, isDelimiter := token.(json.Delim)
		if !isDelimiter {
			scalars = append(scalars, token)
		}
	}
}

// IsError reports whether a tool's result says that it failed.
func IsError(result json.RawMessage) bool {
	var read struct{ IsError bool }
	readLeniently(result, &read)
	return read.IsError
}
