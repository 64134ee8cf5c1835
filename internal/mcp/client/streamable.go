package mcpclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/codemode/codemode/internal/mcp/framing"
)

const sessionHeader = "Mcp-Session-Id"

// streamable is the streamable HTTP transport, with or without a session.
type streamable struct {
	connection *connection
	server     *Server
	session    atomic.Pointer[string] // nil if there is none
}

func dialStreamable(_ context.Context, c *connection) error {
	c.transport = &streamable{connection: c, server: c.server}
	return nil
}

// header returns what every request carries.
func (t *streamable) header() http.Header {
	header := http.Header{}
	version := t.connection.terms.Load().version
	if version != "" {
		header.Set("Mcp-Protocol-Version", version)
	}
	session := t.session.Load()
	if session != nil {
		header.Set(sessionHeader, *session)
	}
	return header
}

func (t *streamable) send(ctx context.Context, out *outgoing) error {
	header := t.header()
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "application/json, "+eventStream)
	if out.method != "" {
		header.Set("Mcp-Method", out.method)
	}
	if t.connection.terms.Load().stateless() {
		maps.Copy(header, out.header)
	}
	response, err := t.server.do(ctx, http.MethodPost, t.server.Config.URL, header, out)
	if err != nil {
		return err
	}
	session := response.Header.Get(sessionHeader)
	if out.method == methodInitialize && session != "" {
		t.session.Store(&session)
	}
	switch {
	case out.from == nil:
		discard(response)
		return nil
	case mediaType(response) == eventStream:
		return t.readStream(ctx, response.Body, out.from)
	}
	return t.readBody(response, out.from)
}

func (t *streamable) readBody(response *http.Response, e *exchange) error {
	defer response.Body.Close()
	body := framing.Body(response.Body, t.server.options.MaxMessage, func(m *framing.Message) []byte {
		t.connection.receive(m, e)
		return nil
	})
	_, err := io.Copy(io.Discard, body)
	if err != nil || e.isDone() {
		return err
	}
	return unreadableError{fmt.Errorf("its answer (HTTP %d, %s) has no JSON-RPC response", response.StatusCode, cmp.Or(mediaType(response), "no content type"))}
}

// readStream reads a request's events. A server may close the stream early, and go on when asked for the rest.
func (t *streamable) readStream(ctx context.Context, stream io.ReadCloser, e *exchange) error {
	const attempts = 3 // in a row that fail
	var events eventReader
	events.readMessages(stream, t.connection, e)
	failures := 0
	for !e.isDone() {
		if events.lastID == "" || t.connection.terms.Load().stateless() || failures == attempts {
			return errors.New("it closed the stream before its response")
		}
		if !sleep(ctx, cmp.Or(events.retry, time.Second)) {
			return ctx.Err()
		}
		// A failure here is not returned as it is, or it would pass for a refusal of the call.
		rest, err := t.resume(ctx, &events)
		if err != nil {
			failures++
			continue
		}
		failures = 0
		events.readMessages(rest, t.connection, e)
	}
	return nil
}

func (t *streamable) resume(ctx context.Context, events *eventReader) (io.ReadCloser, error) {
	header := t.header()
	if events.lastID != "" {
		header.Set("Last-Event-ID", events.lastID)
	}
	return t.server.openStream(ctx, header)
}

// listen opens the stream on which a server with sessions speaks unasked, and keeps it open. It waits for that, since
// a server drops what it has to say before. But it waits only a moment, and nothing fails with the stream: many
// servers have none, or send not even its headers until they have something to say.
func (t *streamable) listen(ctx context.Context) {
	opening, opened := context.WithCancel(ctx)
	defer opened()
	go t.keepListening(opened)
	sleep(opening, 500*time.Millisecond)
}

func (t *streamable) keepListening(opened func()) {
	var events eventReader
	t.connection.keepOpen(func() bool {
		stream, err := t.resume(t.connection.life, &events)
		opened()
		if err == nil {
			events.readMessages(stream, t.connection, nil)
			return sleep(t.connection.life, events.retry)
		}
		refusal, refused := errors.AsType[*statusError](err)
		if !refused {
			return !errors.Is(err, errNoStream)
		}
		resuming := events.lastID != ""
		events.lastID = ""
		return resuming || refusal.passes()
	})
}

// passes reports whether the same request may well succeed later.
func (e *statusError) passes() bool {
	switch e.code {
	case http.StatusUnauthorized, http.StatusConflict, http.StatusTooManyRequests:
		return true
	case http.StatusNotImplemented:
		return false
	}
	return e.code >= http.StatusInternalServerError
}

// close gives the server a moment to hear that the session is over.
func (t *streamable) close() {
	if t.session.Load() == nil || errors.Is(context.Cause(t.connection.life), errSessionLost) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	response, err := t.server.do(ctx, http.MethodDelete, t.server.Config.URL, t.header(), nil)
	if err == nil {
		_ = response.Body.Close()
	}
}
