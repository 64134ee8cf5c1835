package openapi_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/codemode/codemode/providers/openapi"
)

const readAndWrite = `
paths:
	/:
		get: {operationId: read, responses: {200: {content: {application/json: {schema: {type: integer}}}}}}
		head: {operationId: head}
		post: {operationId: write, parameters: [{name: Idempotency-Key, in: header}], requestBody: {content: {application/json: {}}}}
`

func TestReplies(t *testing.T) {
	for _, c := range []struct {
		status                   int
		contentType, body, reply string
	}{
		{200, "application/json", ` {"not":"the schema's","id":9007199254740993}`, `{"not":"the schema's","id":9007199254740993}`},
		{200, "application/vnd.api+JSON; charset=iso-8859-1", "\uFEFF\"é\"", `"é"`},
		{200, "application/json; charset=iso-8859-1", "\"\xe9\"", `"é"`},
		{200, "application/json", `not JSON`, `"not JSON"`},
		{200, "application/json", ``, `null`},
		{200, "text/plain", `3.10`, `"3.10"`},
		{200, "text/plain", ``, `""`},
		{200, "text/csv; charset=windows-1252", "\x80", `"€"`},
		{200, "text/plain", "\xff", bytesOf("\xff")},
		{200, "application/x-ndjson", "1\n2\n", `"1\n2\n"`},
		{200, "image/svg+xml", "<svg/>", `"<svg/>"`},
		{200, "application/octet-stream", "text", bytesOf("text")},
		{200, "image/png; charset=utf-8", "text", bytesOf("text")},
		{200, "", `[1]`, `[1]`},
		{200, "", png, bytesOf(png)},
		{204, "", "", `null`},
		{304, "", "", `null`},
	} {
		s := serve(t, answer(c.status, c.contentType, c.body))
		a := load(t, readAndWrite, openapi.Config{BaseURL: s.URL})
		wantJSON(t, a.must("read", `{}`), c.reply)
		wantJSON(t, a.must("head", `{}`), `null`)
	}
}

func TestAnErrorHasItsStatusAndBody(t *testing.T) {
	for status, unknown := range map[int]bool{400: false, 429: false, 408: true, 500: true, 502: true, 504: true} {
		s := serve(t, answer(status, "application/problem+json", `{"title":"bad token s3cret-token"}`))
		a := load(t, readAndWrite, openapi.Config{BaseURL: s.URL, Headers: map[string]string{"Authorization": "Bearer s3cret-token"}})
		failure := a.fails("write", `{}`, fmt.Sprintf(`POST / answered %d %s: {"title":"bad token REDACTED"}`, status, http.StatusText(status)))
		wantJSON(t, failure.Data, fmt.Sprintf(`{"status":%d,"body":{"title":"bad token REDACTED"}}`, status))
		want(t, failure.Unknown, unknown)
		want(t, a.fails("read", `{}`, "answered").Unknown, false)
		want(t, s.count(), 2)
	}
}

func TestABodyIsBounded(t *testing.T) {
	endless := func(status int, compress bool) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			var out io.Writer = w
			if compress {
				w.Header().Set("Content-Encoding", "gzip")
				out = gzip.NewWriter(w)
			}
			w.WriteHeader(status)
			for err := error(nil); err == nil; {
				_, err = io.WriteString(out, strings.Repeat("x", 4096))
			}
		}
	}
	for _, compress := range []bool{false, true} {
		a := load(t, readAndWrite, openapi.Config{BaseURL: serve(t, endless(200, compress)).URL, MaxResponse: 64 << 10})
		want(t, a.fails("write", `{}`, "answered 200 OK, but its body is larger than the limit of 64").Unknown, true)
	}
	a := load(t, readAndWrite, openapi.Config{BaseURL: serve(t, endless(500, false)).URL, MaxResponse: 64 << 10})
	if data := a.fails("read", `{}`, "answered 500").Data; len(data) > 100<<10 {
		t.Errorf("the error has %d bytes", len(data))
	}
}

func TestABodyThatEndsEarlyIsAnError(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "10")
		answer(200, "application/json", "12")(w, r)
	})
	load(t, readAndWrite, openapi.Config{BaseURL: s.URL}).fails("read", `{}`, "ended early")
}

func TestAWriteIsNeverSentTwice(t *testing.T) {
	var writes atomic.Int32
	s := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			writes.Add(1)
			panic(http.ErrAbortHandler)
		}
	})
	a := load(t, readAndWrite, openapi.Config{BaseURL: s.URL})
	for i, argument := range []string{`{}`, `{"Idempotency-Key":"k"}`, `{"Idempotency-Key":"k","body":1}`} {
		a.must("read", `{}`) // net/http retries only on a connection that it has used
		want(t, a.fails("write", argument, "outcome is unknown").Unknown, true)
		want(t, int(writes.Load()), i+1)
	}
	want(t, s.last(t).Header.Get("Idempotency-Key"), "k")

	s.Close()
	want(t, a.fails("write", `{}`, "was not sent").Unknown, false)
}

func TestAWriteIsNotSentAgainAfterAResetOfItsStream(t *testing.T) {
	var requests atomic.Int32
	s := httptest.NewUnstartedServer(nil)
	s.EnableHTTP2 = true
	s.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
		_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
		framer := http2.NewFramer(conn, conn)
		_ = framer.WriteSettings()
		for {
			frame, err := framer.ReadFrame()
			if err != nil {
				return
			}
			if _, isRequest := frame.(*http2.HeadersFrame); isRequest && requests.Add(1) == 1 {
				_ = framer.WriteRSTStream(frame.Header().StreamID, http2.ErrCodeProtocol)
			} else if isRequest {
				var block bytes.Buffer
				_ = hpack.NewEncoder(&block).WriteField(hpack.HeaderField{Name: ":status", Value: "204"})
				_ = framer.WriteHeaders(http2.HeadersFrameParam{StreamID: frame.Header().StreamID, BlockFragment: block.Bytes(), EndHeaders: true, EndStream: true})
			}
		}
	}}
	s.StartTLS()
	defer s.Close()
	defer s.CloseClientConnections()
	a := load(t, readAndWrite, openapi.Config{BaseURL: s.URL, Transport: s.Client().Transport})
	want(t, a.fails("write", `{"body":1}`, "outcome is unknown").Unknown, true)
	a.must("read", `{}`)
	want(t, requests.Load(), 2)
}

func TestACallEndsWithItsRun(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	_, err := load(t, readAndWrite, openapi.Config{BaseURL: s.URL}).callIn(ctx, "write", `{}`)
	wantIn(t, fmt.Sprint(err), "outcome is unknown")
}

func TestRedirects(t *testing.T) {
	other := serve(t, nil)
	redirecting := func(status int, target string, trusted ...string) (*server, *api) {
		s := serve(t, func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case "/":
				http.Redirect(w, r, target, status)
			case "/gone":
				w.WriteHeader(http.StatusNotFound)
			default:
				answer(200, "text/plain", r.Method+" "+r.Header.Get("X-Key"))(w, r)
			}
		})
		return s, load(t, readAndWrite, openapi.Config{BaseURL: s.URL, TrustedOrigins: trusted, Headers: map[string]string{"X-Key": "k"}})
	}
	for _, status := range []int{301, 302, 307, 308} {
		s, a := redirecting(status, "/new")
		a.fails("write", `{}`, "a write is never sent twice")
		want(t, s.count(), 1)
		want(t, a.must("read", `{}`), `"GET k"`)
	}
	_, a := redirecting(303, "/new")
	want(t, a.must("write", `{}`), `"GET k"`)
	_, a = redirecting(303, "/gone")
	want(t, a.fails("write", `{}`, "after it had accepted the request").Unknown, true)
	_, a = redirecting(302, "/")
	a.fails("read", `{}`, "redirected 10 times")

	_, a = redirecting(302, other.URL)
	a.fails("read", `{}`, "redirects to another host")
	want(t, other.count(), 0)
	_, a = redirecting(302, other.URL, other.URL)
	a.must("read", `{}`)
	want(t, other.last(t).Header.Get("X-Key"), "k")
}
