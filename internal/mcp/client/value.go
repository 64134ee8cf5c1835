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

// A Reply is what a guest gets of a tool's result.
type Reply struct {
	Value json.RawMessage

	// Omitted names the content that the result has besides the value, as in "text and image". It is empty if nothing is lost.
	Omitted string

	// Form is zero unless the value was made of blocks of JSON.
	Form Form
}

// A Form says how many blocks a value was made of. Each is a bit, so that a Form can also be a set of them.
type Form int

// The forms of replies. Python servers send each item of a list as a block, so only the second shows that it is one.
const (
	FewBlocks Form = 1 << iota
	SeveralBlocks
)

// Value returns the first of a result's error, its structured content, its text (parsed, if that is JSON) and the whole.
// typed says that the tool declares an output schema.
func Value(result json.RawMessage, typed bool) (Reply, error) {
	var read toolResult
	malformed := json.Unmarshal(result, &read) != nil // it fills in what it can
	if read.IsError {
		return Reply{}, read.failure(result)
	}
	if read.hasStructuredValue(typed) {
		return Reply{Value: read.StructuredContent, Omitted: read.besidesStructured()}, nil
	}
	var texts []string
	for _, b := range read.Content {
		if b.isText() {
			texts = append(texts, *b.Text)
		}
	}
	if malformed || read.Content == nil || len(texts) < len(read.Content) {
		return Reply{Value: result}, nil
	}
	return replyOfTexts(texts), nil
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

// replyOfTexts reads several blocks that are each JSON as an array, which is how Python servers send a list. They send no
// block for an empty list and for None alike. As [] the second would pass for a record that was found.
func replyOfTexts(texts []string) Reply {
	text := strings.Join(texts, "\n")
	switch {
	case len(texts) == 0:
		return Reply{Value: json.RawMessage("null"), Form: FewBlocks}
	case slices.ContainsFunc(texts, func(text string) bool { return !readsAsJSON(text) }):
	case len(texts) == 1:
		return Reply{Value: json.RawMessage(strings.TrimSpace(text)), Form: FewBlocks}
	default:
		return Reply{Value: json.RawMessage("[" + strings.Join(texts, ",") + "]"), Form: SeveralBlocks}
	}
	if readsAsJSON(text) {
		return Reply{Value: json.RawMessage(strings.TrimSpace(text))}
	}
	return Reply{Value: jsonx.Marshal(text)}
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
