package excerpt

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/jsonx"
)

// An Image was found in a value.
type Image struct {
	MIMEType string
	Data     []byte
}

// Images takes the images out of a value: MCP's image content, resources that are images, and bytes that are. It
// offers each to take, and puts the note that take returns where the image's data was.
func Images(text json.RawMessage, take func(Image) (note string)) json.RawMessage {
	if !bytes.Contains(text, []byte(`"mimeType"`)) && !bytes.Contains(text, []byte(jsonx.BinaryTag)) {
		return text
	}
	f := finder{Cursor: jsonx.Cursor{Text: text}, take: take}
	f.value()
	return append(f.out, text[f.copied:]...)
}

type finder struct {
	jsonx.Cursor
	take   func(Image) string
	out    []byte
	copied int
}

func (f *finder) value() {
	switch f.Peek() {
	case '[':
		f.Enter()
		for f.More() {
			f.value()
		}
	case '{':
		f.object()
	default:
		f.Skip()
	}
}

func (f *finder) object() {
	var data []byte
	var end int
	declared := false
	f.Enter()
	for f.More() {
		key := string(f.Skip())
		if f.Peek() != '"' {
			f.value()
			continue
		}
		switch text := f.Skip(); key {
		case `"data"`, `"blob"`:
			data, end = text, f.At
		case `"mimeType"`:
			declared = declared || bytes.HasPrefix(text, []byte(`"image`))
		case `"` + jsonx.BinaryTag + `"`:
			declared = true
		}
	}
	if start := end - len(data); declared && data != nil && start >= f.copied {
		if image, ok := decodeImage(data); ok {
			f.out = append(append(f.out, f.Text[f.copied:start]...), jsonx.Marshal(f.take(image))...)
			f.copied = end
		}
	}
}

// decodeImage goes by the bytes, and takes only the formats that models read: a model's API refuses the whole
// conversation for one image that is not what it is said to be.
func decodeImage(quoted []byte) (Image, bool) {
	var encoded string
	_ = json.Unmarshal(quoted, &encoded) // it is a valid string
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=\r\n"))
	kind := http.DetectContentType(data)
	return Image{kind, data}, err == nil && slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, kind)
}
