package fetch

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

const asciiSpace = " \t\n\f\r"

// splitData takes a data: URL without its fragment.
func splitData(href []byte) (mime string, isBase64 bool, body []byte, err error) {
	head, body, found := bytes.Cut(bytes.TrimPrefix(href, []byte("data:")), []byte{','})
	if !found {
		return "", false, nil, errors.New("the data: URL has no comma")
	}
	if len(head) > longestHeader {
		return "", false, nil, errLongHeader
	}
	mime = strings.Trim(string(head), asciiSpace)
	if last := strings.LastIndexByte(mime, ';'); last >= 0 && strings.EqualFold(strings.TrimLeft(mime[last+1:], " "), "base64") {
		mime, isBase64 = mime[:last], true
	}
	return mime, isBase64, body, nil
}

// dataType returns the MIME type of a data: URL.
func dataType(call *stdlib.Call) (engine.Value, error) {
	text, _, _, err := splitData(call.Bytes(0))
	if strings.HasPrefix(text, ";") {
		text = "text/plain" + text
	}
	if mime := parseMIME(text); mime.essence != "" {
		return engine.StringOf(mime.String()), err
	}
	return engine.StringOf("text/plain;charset=US-ASCII"), err
}

// dataBody returns the bytes of a data: URL.
func dataBody(call *stdlib.Call) (engine.Value, error) {
	_, isBase64, escaped, err := splitData(call.Bytes(0))
	if err != nil {
		return engine.Value{}, err
	}
	body := make([]byte, 0, len(escaped))
	for i := 0; i < len(escaped); i++ {
		c := [1]byte{escaped[i]}
		if c[0] == '%' && i+2 < len(escaped) {
			if _, err := hex.Decode(c[:], escaped[i+1:i+3]); err == nil {
				i += 2
			}
		}
		body = append(body, c[0])
	}
	if !isBase64 {
		return engine.BytesOf(body), nil
	}
	return fromBase64(body)
}

// fromBase64 is the Infra Standard's forgiving decoder. It uses up its argument.
func fromBase64(body []byte) (decoded engine.Value, err error) {
	body = slices.DeleteFunc(body, func(c byte) bool { return strings.IndexByte(asciiSpace, c) >= 0 })
	if len(body)%4 == 0 {
		body = bytes.TrimSuffix(bytes.TrimSuffix(body, []byte{'='}), []byte{'='})
	}
	body, err = base64.RawStdEncoding.AppendDecode(nil, body)
	if err != nil {
		return engine.Value{}, errors.New("its content is not valid base64")
	}
	return engine.BytesOf(body), nil
}
