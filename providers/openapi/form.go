package openapi

import (
	"bytes"
	"cmp"
	"fmt"
	"mime"
	"mime/multipart"
	"net/textproto"
	"path"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
)

// methodOverride is the field or query parameter by which many frameworks let a POST stand for another method.
const methodOverride = "_method"

// A field is a property of a form, URL-encoded or multipart.
type field struct {
	isFile       bool
	contentTypes []string
	style        *style // nil if the description gives none: an array then repeats the name, and an object is JSON
}

func (d *description) readFields(media *object) map[string]field {
	composition := []string{"allOf", "anyOf", "oneOf"}
	fields := map[string]field{}
	for _, part := range d.parts(media.Get("schema"), composition...) {
		properties := part.Object("properties")
		for _, name := range properties.Keys() {
			f := fields[name]
			for _, s := range d.parts(properties.Get(name), composition...) {
				f.isFile = f.isFile || isBinary(s) || slices.ContainsFunc(d.parts(s.Get("items"), composition...), isBinary)
			}
			fields[name] = f
		}
	}
	encodings := media.Object("encoding")
	for _, name := range encodings.Keys() {
		f, encoding := fields[name], encodings.Object(name)
		for mediaType := range strings.SplitSeq(encoding.Text("contentType"), ",") {
			if strings.Contains(mediaType, "/") && httpguts.ValidHeaderFieldValue(mediaType) {
				f.contentTypes = append(f.contentTypes, strings.TrimSpace(mediaType))
			}
		}
		switch {
		case encoding.Has("collectionFormat"):
			f.style = new(swaggerStyle(encoding, readStyle(nil, inQuery)))
		case encoding.Has("style") || encoding.Has("explode") || encoding.Has("allowReserved"):
			f.style = new(readStyle(encoding, inQuery))
		}
		fields[name] = f
	}
	return fields
}

func (f field) isJSON() bool { return len(f.contentTypes) > 0 && isJSON(f.contentTypes[0]) }

// check refuses a value of which the form would leave a part out. An object without a style is written as JSON.
func (f field) check(value any) error {
	switch {
	case f.style != nil:
		return f.style.check(value)
	case f.isJSON() && !f.isFile, asRecord(value) != nil:
		return nil
	}
	return style{}.check(value)
}

// itemsOf returns the values of which each gets a field of its own.
func itemsOf(value any) []any {
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	return items
}

// styled returns the pairs of a field that has a style.
func (f field) styled(name string, value any, escape escaper) ([]pair, error) {
	pairs, err := f.style.pairs(name, value, escape)
	if err != nil {
		return nil, err
	}
	if name != methodOverride && slices.ContainsFunc(pairs, func(p pair) bool { return p.name == methodOverride }) {
		return nil, fmt.Errorf("may not have the key %q", methodOverride)
	}
	return pairs, nil
}

func fieldError(name string, err error) error {
	return fmt.Errorf("has a field %q that %w", names.Shorten(name), err)
}

func (b *body) encodeURLEncoded(record *object) ([]byte, string, error) {
	var all []pair
	for _, name := range record.Keys() {
		f, value := b.fields[name], record.Get(name)
		if err := f.check(value); err != nil {
			return nil, "", fieldError(name, err)
		}
		switch {
		case f.style != nil:
			pairs, err := f.styled(name, value, f.style.escaper(reservedInQuery))
			if err != nil {
				return nil, "", fieldError(name, err)
			}
			all = append(all, pairs...)
		case f.isJSON():
			all = append(all, pair{name, escapeAll(jsonx.Format(bytesAsBase64(value)))})
		default:
			for _, item := range itemsOf(value) {
				all = append(all, pair{name, escapeAll(textOf(item))})
			}
		}
	}
	return []byte(encodePairs(all, "&")), b.mediaType, nil
}

// A part is one of a multipart body. Only a file's has a filename.
type part struct {
	name string
	file
}

func (b *body) encodeMultipart(record *object) ([]byte, string, error) {
	var data bytes.Buffer
	writer := multipart.NewWriter(&data)
	for _, name := range record.Keys() {
		parts, err := b.fields[name].parts(name, record.Get(name))
		if err != nil {
			return nil, "", fieldError(name, err)
		}
		for _, p := range parts {
			// Writes to a buffer cannot fail.
			content, _ := writer.CreatePart(p.header())
			_, _ = content.Write(p.data)
		}
	}
	_ = writer.Close()
	mediaType := essence(b.mediaType)
	if isRange(mediaType) {
		mediaType = "multipart/form-data"
	}
	return data.Bytes(), mediaType + "; boundary=" + writer.Boundary(), nil
}

func (f field) parts(name string, value any) (parts []part, err error) {
	if err := f.check(value); err != nil {
		return nil, err
	}
	switch {
	case f.isFile:
	case f.style != nil:
		pairs, err := f.styled(name, value, unescaped)
		for _, p := range pairs {
			parts = append(parts, part{p.name, file{data: []byte(p.value)}})
		}
		return parts, err
	case f.isJSON():
		return []part{jsonPart(name, value, f.contentTypes[0])}, nil
	}

	for _, item := range itemsOf(value) {
		_, isList := item.([]any)
		switch {
		case f.isFile || isUpload(item):
			upload, err := f.upload(name, item)
			if err != nil {
				return nil, err
			}
			parts = append(parts, part{name, upload})
		case isList || asRecord(item) != nil:
			parts = append(parts, jsonPart(name, item, "application/json"))
		default:
			text := file{data: []byte(textOf(item))}
			if f.contentTypes != nil {
				text.contentType = chooseType(f.contentTypes, text)
			}
			parts = append(parts, part{name, text})
		}
	}
	return parts, nil
}

func jsonPart(name string, value any, contentType string) part {
	return part{name, file{data: []byte(jsonx.Format(bytesAsBase64(value))), contentType: contentType}}
}

// isUpload reports whether a value can only be meant as a file, whatever the schema says.
func isUpload(value any) bool {
	o := jsonx.AsObject(value)
	return o.Has(jsonx.BinaryTag) || o.Object("data").Has(jsonx.BinaryTag) || o.Has("data") && o.Has("filename")
}

// upload fills in what a program left out of a file. Servers take a part for a file only if it has a filename.
func (f field) upload(name string, value any) (file, error) {
	upload, err := readFile(value)
	upload.filename = cmp.Or(upload.filename, name)
	if upload.contentType == "" && f.contentTypes != nil {
		upload.contentType = chooseType(f.contentTypes, upload)
	}
	upload.contentType = cmp.Or(upload.contentType, mime.TypeByExtension(path.Ext(upload.filename)), octetStream)
	return upload, err
}

func (p part) header() textproto.MIMEHeader {
	// This is how browsers keep a name inside its quotes. A backslash would escape the closing one.
	quote := strings.NewReplacer(`"`, "%22", "\r", "%0D", "\n", "%0A", `\`, "%5C", "\x00", "%00").Replace
	disposition := `form-data; name="` + quote(p.name) + `"`
	if p.filename != "" {
		disposition += `; filename="` + quote(p.filename) + `"`
	}
	header := textproto.MIMEHeader{"Content-Disposition": {disposition}}
	if p.contentType != "" {
		header.Set("Content-Type", p.contentType)
	}
	return header
}
