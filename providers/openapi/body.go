package openapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
)

// A bodyKind is a way to write a request's body. Where an operation takes several, the first of these is used.
type bodyKind int

const (
	uploadBody bodyKind = iota // multipart, with a file that no other kind could carry
	jsonBody
	urlEncodedBody
	multipartBody
	verbatimBody // text or bytes, as the program gives them
)

// A body says how an operation's request body is written.
type body struct {
	kind      bodyKind
	mediaType string
	required  bool

	alternatives []string         // the media types that a verbatim body may have
	fields       map[string]field // of a form
	looseFields  []string         // those that may stand beside the parameters, in place of "body"
}

// readBody chooses among a requestBody's media types, and returns the schema of the argument for it.
func (c *converter) readBody(requestBody any) (*body, any) {
	d := c.description
	source := d.follow(requestBody)
	content := source.Object("content")
	if len(content.Keys()) == 0 {
		content = contentOf(nil, nil)
	}
	var chosen *body
	var schema any
	var verbatim []string
	for _, mediaType := range content.Keys() {
		media := d.follow(content.Get(mediaType))
		b := d.bodyFor(mediaType, media)
		if b.kind == verbatimBody {
			verbatim = append(verbatim, b.mediaType)
		}
		isPlainJSON := b.kind == jsonBody && essence(mediaType) == "application/json"
		if chosen == nil || b.kind < chosen.kind || b.kind == chosen.kind && isPlainJSON {
			chosen = b
			schema = media.Get("schema")
		}
	}
	chosen.required = isTrue(source.Get("required"))
	chosen.alternatives = verbatim

	switch chosen.kind {
	case verbatimBody:
		note := "Sent as it is, as " + strings.Join(verbatim, " or ") + "."
		return chosen, annotate(fileSchema(), newObject("description", paragraphs(source.Text("description"), note)))
	case uploadBody, multipartBody:
		c.use = inForm
	}
	if essence(chosen.mediaType) == "application/merge-patch+json" {
		c.use = inMergePatch
	}
	return chosen, annotate(c.convert(schema), source)
}

func (d *description) bodyFor(mediaType string, media *object) *body {
	b := &body{kind: verbatimBody, mediaType: mediaType}
	if !httpguts.ValidHeaderFieldValue(mediaType) || !strings.Contains(mediaType, "/") {
		b.mediaType = "*/*"
	}
	schema := d.follow(media.Get("schema"))
	isStructured := schema != nil && !isBinary(schema) && schema.Text("type") != "string"
	switch {
	case isRange(b.mediaType) && (isJSON(b.mediaType) || isStructured):
		b.kind = jsonBody
		b.mediaType = "application/json"
	case isJSON(b.mediaType) && !isBinary(schema):
		b.kind = jsonBody
	case isURLEncoded(b.mediaType) && (isStructured || schema == nil):
		b.kind = urlEncodedBody
		b.fields = d.readFields(media)
	case isMultipart(b.mediaType):
		b.kind = multipartBody
		b.fields = d.readFields(media)
		for _, f := range b.fields {
			if f.isFile {
				b.kind = uploadBody
			}
		}
	}
	return b
}

// encode returns the body's bytes and their content type.
func (b *body) encode(argument json.RawMessage) (data []byte, contentType string, err error) {
	if b.kind == jsonBody && !bytes.Contains(argument, []byte(jsonx.BinaryTag)) {
		return argument, b.mediaType, nil
	}
	value, err := jsonx.Parse(argument, jsonx.ValueDepth)
	if err != nil {
		return nil, "", err
	}
	switch b.kind {
	case jsonBody:
		return []byte(jsonx.Format(bytesAsBase64(value))), b.mediaType, nil
	case verbatimBody:
		return b.encodeVerbatim(value)
	}
	record := asRecord(value)
	if record == nil {
		return nil, "", errors.New("must be an object, with a key for each field of the form")
	}
	if _, isDeclared := b.fields[methodOverride]; record.Has(methodOverride) && !isDeclared {
		return nil, "", fmt.Errorf("may not have the key %q", methodOverride)
	}
	if b.kind == urlEncodedBody {
		return b.encodeURLEncoded(record)
	}
	return b.encodeMultipart(record)
}

// bytesAsBase64 replaces bytes by the text that stands for them in JSON APIs.
func bytesAsBase64(value any) any {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = bytesAsBase64(item)
		}
	case *object:
		if value.Has(jsonx.BinaryTag) {
			return textOf(value)
		}
		for _, key := range value.Keys() {
			value.Set(key, bytesAsBase64(value.Get(key)))
		}
	}
	return value
}

func (b *body) encodeVerbatim(value any) ([]byte, string, error) {
	f, err := readFile(value)
	if err != nil {
		return nil, "", err
	}
	if f.contentType == "" {
		return f.data, chooseType(b.alternatives, f), nil
	}
	// Under another type, such as a form's, a server could read the bytes as something that the schema did not allow.
	if !slices.ContainsFunc(b.alternatives, func(allowed string) bool { return covers(allowed, f.contentType) }) {
		return nil, "", fmt.Errorf("must have the contentType %s", strings.Join(b.alternatives, " or "))
	}
	return f.data, f.contentType, nil
}

// covers reports whether a media type or a range allows another.
func covers(allowed, mediaType string) bool {
	allowed, mediaType = essence(allowed), essence(mediaType)
	if allowed == octetStream {
		return !isURLEncoded(mediaType) && !isMultipart(mediaType)
	}
	prefix, _, isRange := strings.Cut(allowed, "*")
	return allowed == mediaType || isRange && strings.HasPrefix(mediaType, prefix)
}

// chooseType picks the media type that fits some content, among those that a description allows.
func chooseType(allowed []string, f file) string {
	detected := http.DetectContentType(f.data)
	for _, mediaType := range allowed {
		if isRange(mediaType) && covers(mediaType, detected) {
			return detected
		}
		if essence(mediaType) == essence(detected) {
			return mediaType
		}
	}
	for _, mediaType := range allowed {
		if !isRange(mediaType) {
			return mediaType
		}
	}
	return octetStream
}

// A file is content that a program gives as bytes, as text, or as {data, filename, contentType}.
type file struct {
	data                  []byte
	filename, contentType string
}

func readFile(value any) (file, error) {
	var f file
	if record := asRecord(value); record != nil {
		for _, key := range record.Keys() {
			if key != "data" && key != "filename" && key != "contentType" {
				return f, fmt.Errorf("has the key %q. A file is bytes, text or {data, filename, contentType}", names.Shorten(key))
			}
		}
		f.filename = record.Text("filename")
		f.contentType = record.Text("contentType")
		value = record.Get("data")
	}
	_, _, err := parseMediaType(cmp.Or(f.contentType, octetStream))
	if err != nil {
		return f, errors.New("has a contentType that is not a media type")
	}
	if text, isString := value.(string); isString {
		f.data = []byte(text)
		return f, nil
	}
	data, isBytes := asBytes(value)
	if !isBytes {
		return f, errors.New("must be a Uint8Array, a string or {data, filename, contentType}")
	}
	f.data = data
	return f, nil
}
