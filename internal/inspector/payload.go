package inspector

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
)

// A Payload is arguments, a reply or a body.
type Payload struct {
	// Bytes is all of it, or from [Trace] its beginning. Size is that of the whole.
	Bytes []byte
	Size  int

	// isJSON says that it is meant to be JSON, which a worker's word does not make it.
	isJSON bool
}

func newPayload(content []byte, isJSON bool) Payload {
	return Payload{Bytes: content, Size: len(content), isJSON: isJSON}
}

// IsZero reports whether there is nothing, as for a reply of undefined.
func (p Payload) IsZero() bool { return p.Size == 0 }

// MarshalJSON writes JSON as it is, other text as a string, and anything else as {"base64": …}.
func (p Payload) MarshalJSON() ([]byte, error) {
	switch {
	case !utf8.Valid(p.Bytes):
		return json.Marshal(map[string][]byte{"base64": p.Bytes})
	case p.isJSON && json.Valid(p.Bytes):
		return p.Bytes, nil
	}
	return jsonx.Marshal(string(p.Bytes)), nil
}

// Preview returns at most limit bytes of it, and "…" if there is more.
func (p Payload) Preview(limit int) string {
	head := names.Cut(p.Bytes, limit)
	switch {
	case !utf8.Valid(head):
		return fmt.Sprintf("(%d bytes that are not text)", p.Size)
	case len(head) < p.Size:
		return string(head) + "…"
	}
	return string(head)
}

// Arguments returns a call's arguments as a preview, as they would stand between parentheses.
func (c *Call) Arguments(limit int) string {
	preview := c.Args.Preview(limit)
	if c.Index == nil {
		return preview
	}
	return strings.TrimSuffix(strings.TrimPrefix(preview, "["), "]")
}

// Indent lays JSON out over lines, and changes nothing else: a large number keeps its digits, and a repeated key stays.
// Other text is returned as it is. So is JSON that is large or deep, since indenting multiplies its size.
func Indent(text []byte) string {
	const huge, deep = 1 << 20, 16
	if len(text) > huge {
		return string(text)
	}
	var indented bytes.Buffer
	if _, err := jsonx.Check(text, deep); err != nil || json.Indent(&indented, text, "", "  ") != nil {
		return string(text)
	}
	return indented.String()
}
