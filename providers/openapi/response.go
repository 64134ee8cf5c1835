package openapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/httpx"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/redact"
	"github.com/codemode/codemode/internal/size"
)

// maxErrorBody bounds what is kept of an error's body. The rest is cut, since the status must still arrive.
const maxErrorBody = 1 << 20

// readReply returns a response's body as the program gets it. It is never checked against the description. flaw says what a
// body is that only claims to be JSON.
func (c *client) readReply(response *http.Response, succeeded bool, secrets redact.Secrets) (body json.RawMessage, flaw string, _ error) {
	contentType := response.Header.Get("Content-Type")
	if response.Request.Method == http.MethodHead {
		return json.RawMessage("null"), "", nil
	}
	if !succeeded {
		data, _ := io.ReadAll(io.LimitReader(response.Body, min(maxErrorBody, c.maxResponse))) // a part is better than none
		body, _ = decodeBody([]byte(secrets.Hide(string(data))), contentType)
		return body, "", nil
	}

	data, err := httpx.ReadBody(response.Request.Context(), response, c.maxResponse)
	switch {
	case errors.Is(err, httpx.ErrTooLong):
		return nil, "", fmt.Errorf("its body is larger than the limit of %s. Ask for less, such as a smaller page", size.Format(c.maxResponse))
	case err != nil:
		return nil, "", fmt.Errorf("its body could not be read: %s", httpx.Cause(err))
	case len(data) == 0 && response.StatusCode != http.StatusOK:
		return json.RawMessage("null"), "", nil
	case len(data) == 0 && isJSON(contentType):
		return json.RawMessage("null"), "it is empty, so the program got null", nil
	}
	body, fallback := decodeBody(data, contentType)
	if isJSON(contentType) {
		flaw = fallback
	}
	return body, flaw, nil
}

// decodeBody returns JSON, text or bytes, by the content type. A body that is not what its type says falls back to
// the next of these, so nothing is lost or replaced. fallback says why it is not JSON.
func decodeBody(data []byte, contentType string) (body json.RawMessage, fallback string) {
	if len(data) == 0 && contentType == "" {
		return json.RawMessage("null"), ""
	}
	mayBeJSON := isJSON(contentType) || contentType == ""
	if mayBeJSON || isText(contentType) {
		text, isValid := decodeText(data, contentType, mayBeJSON)
		if isValid && mayBeJSON && json.Valid(text) {
			return bytes.TrimSpace(text), ""
		}
		if isValid {
			return jsonx.Marshal(string(text)), "it does not parse, so the program got its text"
		}
	}
	return jsonx.Marshal(codemode.Bytes(data)), "it is not UTF-8, so the program got its bytes, for a TextDecoder"
}

// decodeText returns text as UTF-8, without a byte order mark.
func decodeText(data []byte, contentType string, mayBeJSON bool) (text []byte, isValid bool) {
	_, parameters, _ := parseMediaType(contentType)
	encoding, err := htmlindex.Get(parameters["charset"])
	name, _ := htmlindex.Name(encoding)

	// JSON is UTF-8 whatever the header says, unless it cannot be.
	isUTF8 := mayBeJSON && utf8.Valid(data) && !bytes.Contains(data, []byte{0})
	if err == nil && name != "utf-8" && !isUTF8 {
		data, err = encoding.NewDecoder().Bytes(data)
		if err != nil {
			return nil, false
		}
	}
	return bytes.TrimPrefix(data, []byte("\uFEFF")), utf8.Valid(data)
}

// rawReply is what codemode.raw returns. As with fetch, header names are in lower case, and cookies are left out.
func rawReply(response *http.Response, body json.RawMessage, secrets redact.Secrets) json.RawMessage {
	headers := map[string]string{}
	for name, values := range response.Header {
		if name != "Set-Cookie" {
			headers[strings.ToLower(name)] = secrets.Hide(strings.Join(values, ", "))
		}
	}
	return fmt.Appendf(nil, `{"status":%d,"headers":%s,"body":%s}`, response.StatusCode, jsonx.Marshal(headers), body)
}
