// Package fetch does the byte work behind the guest's bodies: MIME types, multipart forms and data: URLs. It has no
// part in the network, which is package outbound's. Each function takes time in proportion to its input.
package fetch

import (
	"errors"
	"fmt"
	"slices"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

// longestHeader bounds a Content-Type, the type of a data: URL, and the headers of a form's part.
const longestHeader = 64 << 10

var errLongHeader = errors.New("a header is over the limit of 64 KiB")

func init() {
	stdlib.Register("fetch.mimeType", mimeTypeOf)
	stdlib.Register("fetch.boundary", boundary)
	stdlib.Register("fetch.form", form)
	stdlib.Register("fetch.base64", func(call *stdlib.Call) (engine.Value, error) { return fromBase64(slices.Clone(call.Bytes(0))) })
	stdlib.Register("fetch.dataType", dataType)
	stdlib.Register("fetch.dataBody", dataBody)
}

// mimeTypeOf takes a Content-Type, and returns its MIME type, or "".
func mimeTypeOf(call *stdlib.Call) (engine.Value, error) {
	if len(call.Bytes(0)) > longestHeader {
		return engine.Value{}, errLongHeader
	}
	return engine.StringOf(extractMIME(call.Text(0)).String()), nil
}

// boundary returns one that whoever supplied a form's content cannot guess. It is in lower case, so that it survives
// being a Blob's type.
func boundary(call *stdlib.Call) (engine.Value, error) {
	id := make([]byte, 16)
	call.FillRandom(id)
	return engine.StringOf(fmt.Sprintf("----formdata-%x", id)), nil
}

// form takes a Content-Type and a body. It returns the JSON of a multipart body's parts, or undefined if the body is
// URL-encoded.
func form(call *stdlib.Call) (engine.Value, error) {
	if len(call.Bytes(0)) > longestHeader {
		return engine.Value{}, errLongHeader
	}
	switch mime := extractMIME(call.Text(0)); mime.essence {
	case "application/x-www-form-urlencoded":
		return engine.Value{}, nil
	case "multipart/form-data":
		index, err := indexParts(call.Run, call.Bytes(1), mime.parameter("boundary"))
		return engine.TextOf(index), err
	}
	return engine.Value{}, errors.New(`its Content-Type is neither "multipart/form-data" nor "application/x-www-form-urlencoded"`)
}
