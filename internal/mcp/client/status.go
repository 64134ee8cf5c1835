package mcpclient

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/codemode/codemode/internal/httpx"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
)

// A statusError is an HTTP response that is not a success.
type statusError struct {
	code       int
	body       []byte
	retryAfter int    // in seconds; negative if the server did not say
	redirect   string // where it led, without the query
	advice     string // what to do about it
	inSession  bool   // the request named a session

	// rpc is the JSON-RPC error in the body, if there is one. addressed says that it has a request's id.
	rpc       *jsonrpc.Error
	addressed bool
}

// readStatusError closes the response's body.
func (s *Server) readStatusError(response *http.Response) *statusError {
	const longestBody = 64 << 10
	defer response.Body.Close()
	defer time.AfterFunc(probeTimeout, func() { _ = response.Body.Close() }).Stop() // the status is worth more than its body
	body, _ := io.ReadAll(io.LimitReader(response.Body, longestBody))
	e := &statusError{
		code:       response.StatusCode,
		body:       bytes.TrimSpace(s.tokens.hide(body)),
		retryAfter: httpx.RetryAfter(response.Header),
		inSession:  response.Request.Header.Get(sessionHeader) != "",
	}
	location, err := response.Location()
	if err == nil {
		e.redirect = (&url.URL{Scheme: location.Scheme, Host: location.Host, Path: location.Path}).String()
	}
	m := decodeMessage(e.body)
	if m != nil && m.Error != nil {
		e.rpc, e.addressed = m.Error, m.ID != nil
	}
	return e
}

func (e *statusError) Error() string {
	const shown = 500
	text := "HTTP " + httpx.StatusLine(e.code)
	if e.advice != "" {
		text = e.advice + ". It answered " + text // first, since long reasons are cut
	}
	said := string(e.body)
	if e.rpc != nil {
		said = e.rpc.Message
	}
	if said != "" {
		text += ": " + strings.Join(strings.Fields(strings.ToValidUTF8(names.Cut(said, shown), "")), " ")
	}
	if e.redirect != "" {
		text += ". A redirect to " + names.Shorten(e.redirect) + " is not followed: configure that URL if you trust it"
	}
	if e.retryAfter >= 0 {
		text += fmt.Sprintf(". Retry after %d s", e.retryAfter)
	}
	return text
}

func (e *statusError) Unwrap() error {
	if e.rpc == nil {
		return nil
	}
	return e.rpc
}

// data is what a program gets as error.data.
func (e *statusError) data() json.RawMessage {
	data := object{"status": e.code, "body": string(e.body)}
	if json.Valid(e.body) {
		data["body"] = json.RawMessage(e.body)
	}
	if e.retryAfter >= 0 {
		data["retryAfter"] = e.retryAfter
	}
	return jsonx.Marshal(data)
}

func (e *statusError) mayMeanLostSession() bool {
	return e.inSession && (e.code == http.StatusBadRequest || e.code == http.StatusNotFound || e.code == http.StatusServiceUnavailable)
}

// isDenial reports whether a server refused our credentials, or wants some.
func isDenial(err error) bool {
	status, ok := errors.AsType[*statusError](err)
	return ok && httpx.IsDenial(status.code)
}

// isAnswer reports whether an error is the server's own word, as opposed to a failure to get one.
func isAnswer(err error) bool {
	_, isRPC := errors.AsType[*jsonrpc.Error](err)
	_, isStatus := errors.AsType[*statusError](err)
	return isRPC || isStatus
}
