package outbound

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/size"
)

// longestHead bounds all of a request or a response but its body.
const longestHead = 256 << 10

// headers are pairs of a name in lower case and a value.
type headers [][2]string

// values returns those of one name.
func (h headers) values(name string) (found []string) {
	for _, header := range h {
		if header[0] == name {
			found = append(found, header[1])
		}
	}
	return found
}

// without removes headers, in place.
func (h headers) without(unwanted func(name string) bool) headers {
	return slices.DeleteFunc(h, func(header [2]string) bool { return unwanted(header[0]) })
}

// outgoing is a request on its way, which each redirect changes. The exported fields are what the guest's
// fetch/fetch.js writes.
type outgoing struct {
	Method    string  `json:"method"`
	URL       string  `json:"url"`
	Headers   headers `json:"headers"`
	Redirect  string  `json:"redirect"`
	Integrity string  `json:"integrity"`

	target    target
	body      []byte
	redirects int

	sender dispatch.Sender
	// wasSent says that a receiver may have the request, and wasAccepted that a write was answered with a redirect to a GET.
	wasSent, wasAccepted bool
}

// Method returns that of a request's head, in upper case, or "" if the head is malformed.
func Method(head string) string {
	var req struct {
		Method string `json:"method"`
	}
	if len(head) > longestHead || json.Unmarshal([]byte(head), &req) != nil {
		return ""
	}
	return strings.ToUpper(names.Shorten(req.Method))
}

func readRequest(head string, body []byte) (req *outgoing, err error) {
	if len(head) > longestHead {
		return nil, failed("the request's URL and headers are over the limit of %s", size.Format(longestHead))
	}
	req = &outgoing{}
	if json.Unmarshal([]byte(head), req) != nil || !slices.Contains([]string{"follow", "manual", "error"}, req.Redirect) {
		return nil, failed("the request is malformed")
	}
	switch upper := strings.ToUpper(req.Method); {
	case !isToken(req.Method) || upper == "CONNECT" || upper == "TRACE" || upper == "TRACK":
		return nil, failed("the method %q is not allowed", names.Shorten(req.Method))
	case slices.Contains([]string{"DELETE", "GET", "HEAD", "OPTIONS", "POST", "PUT"}, upper):
		req.Method = upper
	}
	if len(body) > 0 {
		req.body = body
		if req.Method == http.MethodGet || req.Method == http.MethodHead {
			return nil, failed("a %s request cannot have a body", req.Method)
		}
	}
	req.target, err = parseTarget(req.URL)
	if err != nil {
		return nil, failed("%v", err)
	}
	for i, header := range req.Headers {
		if !isToken(header[0]) {
			return nil, failed("%q is not a valid header name", names.Shorten(header[0]))
		}
		if strings.ContainsFunc(header[1], func(c rune) bool { return c > 0xff || c == 0x7f || c < ' ' && c != '\t' }) {
			return nil, failed("the value of the header %q has a character that HTTP does not allow", names.Shorten(header[0]))
		}
		req.Headers[i][0] = strings.ToLower(header[0])
	}
	req.Headers = req.Headers.without(isTransportHeader)
	return req, nil
}

// isTransportHeader reports whether a header says how a message is routed or framed. Whoever sends the request sets
// those. The guest's are dropped, as a browser drops them, since programs copy them from examples.
func isTransportHeader(name string) bool {
	switch name {
	case "host", "content-length", "transfer-encoding", "connection", "keep-alive", "upgrade", "te", "trailer", "expect", "http2-settings":
		return true
	}
	return strings.HasPrefix(name, "proxy-")
}

// checkResponse refuses what a Response cannot hold. It returns a copy of the headers, with their names in lower case.
func checkResponse(response codemode.FetchResponse) (codemode.FetchResponse, error) {
	if response.Status < 200 || response.Status > 999 {
		return response, failed("the response has the status %d, which cannot end an exchange", response.Status)
	}
	total := len(response.StatusText)
	for _, header := range response.Headers {
		total += len(header[0]) + len(header[1]) + 4
	}
	if total > longestHead {
		return response, failed("the response's headers are over the limit of %s", size.Format(longestHead))
	}
	if strings.ContainsAny(response.StatusText, "\x00\r\n") {
		return response, failed("the response's status text is not valid")
	}
	checked := make(headers, len(response.Headers))
	for i, header := range response.Headers {
		value := strings.Trim(header[1], " \t\r\n")
		if !isToken(header[0]) || strings.ContainsAny(value, "\x00\r\n") {
			return response, failed("the response's header %q is not valid", names.Shorten(header[0]))
		}
		checked[i] = [2]string{strings.ToLower(header[0]), value}
	}
	response.Headers = checked
	return response, nil
}

func isToken(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(c rune) bool {
		return c <= ' ' || c >= 0x7f || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, c)
	})
}

// narrow undoes jsonx.Widen.
func narrow(text string) string {
	bytes := make([]byte, 0, len(text))
	for _, c := range text {
		bytes = append(bytes, byte(c))
	}
	return string(bytes)
}

// byteString returns a caller's text as it is if a header can hold its characters, and else its bytes.
func byteString(text string) string {
	if strings.ContainsFunc(text, func(c rune) bool { return c > 0xff }) {
		return jsonx.Widen(text)
	}
	return text
}
