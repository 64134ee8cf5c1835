package mcpclient

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode/internal/mcp/framing"
	"github.com/codemode/codemode/internal/size"
)

// A tap sees a connection's messages before the SDK does, and in order. It keeps results as the server wrote them:
// the SDK's types reorder keys, and refuse a whole result for one part that they do not know.
type tap struct {
	limit        int64
	toolsChanged func()

	mu        sync.Mutex
	exchanges map[jsonrpc.ID]*exchange
}

// An exchange is one request's view of the tap. It travels in the request's context. The tap's lock guards it.
type exchange struct {
	token      string
	onProgress func(Progress)

	id     jsonrpc.ID
	sent   bool // the server may have acted on it
	result json.RawMessage
}

type exchangeKey struct{}

// Progress is what a server says of a call in progress. Total is zero if it is unknown.
type Progress struct {
	Progress float64 `json:"progress"`
	Total    float64 `json:"total"`
	Message  string  `json:"message"`
}

// exchange runs one request of the SDK's, and returns its result as written. After an error, sent says whether the
// request may have had its effect.
func (t *tap) exchange(ctx context.Context, e *exchange, request func(context.Context) error) (result json.RawMessage, sent bool, err error) {
	err = request(context.WithValue(ctx, exchangeKey{}, e))
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.exchanges, e.id)
	if e.result == nil {
		return nil, e.sent, err
	}
	var kind struct{ ResultType string }
	if err != nil && json.Unmarshal(e.result, &kind) == nil && kind.ResultType == "input_required" {
		return nil, true, err
	}
	return e.result, true, nil
}

// sending is told of each message as it leaves. It returns a function to call if the server surely did not take it.
func (t *tap) sending(ctx context.Context, message jsonrpc.Message) (refused func()) {
	e, _ := ctx.Value(exchangeKey{}).(*exchange)
	request, _ := message.(*jsonrpc.Request)
	if e == nil || request == nil || !request.IsCall() {
		return func() {}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.exchanges, e.id)
	e.id, e.sent, e.result = request.ID, true, nil
	if ctx.Err() == nil {
		t.exchanges[e.id] = e
	}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		e.sent = false
	}
}

// codeUnreadable marks the error that takes the place of a reply that cannot be read.
const codeUnreadable = -31000

// receive returns what the SDK is to read in a message's place, or nil if it is none that the SDK could use.
func (t *tap) receive(m *framing.Message) []byte {
	reason := fmt.Sprintf("its reply of %d bytes is over the limit of %s: ask for less at a time", m.Size, size.Format(t.limit))
	if m.Text != nil {
		message, err := jsonrpc.DecodeMessage(m.Text)
		if err == nil && json.Valid(m.Text) {
			t.note(message)
			return m.Text
		}
		reason = "its reply is not valid JSON-RPC"
	}
	if failure, isRequest := m.Failure(codeUnreadable, reason); !isRequest {
		return failure
	}
	return nil
}

func (t *tap) note(message jsonrpc.Message) {
	switch message := message.(type) {
	case *jsonrpc.Response:
		t.mu.Lock()
		defer t.mu.Unlock()
		if e := t.exchanges[message.ID]; e != nil && message.Error == nil {
			e.result = message.Result
		}
	case *jsonrpc.Request:
		switch message.Method {
		case "notifications/tools/list_changed":
			t.toolsChanged()
		case "notifications/progress":
			t.progress(message.Params)
		}
	}
}

func (t *tap) progress(params json.RawMessage) {
	var note struct {
		Token string `json:"progressToken"`
		Progress
	}
	if json.Unmarshal(params, &note) != nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range t.exchanges {
		if e.onProgress != nil && e.token == note.Token {
			e.onProgress(note.Progress)
		}
	}
}

// stdio is the transport to a process. What it prints that is no message counts as if on standard error.
type stdio struct {
	tap     *tap
	process *process
	mcp.Connection
}

func (s stdio) Connect(ctx context.Context) (_ mcp.Connection, err error) {
	lines := framing.Lines(s.process.stdout, s.tap.limit, func(m *framing.Message) []byte {
		passed := s.tap.receive(m)
		if passed == nil {
			fmt.Fprintf(&s.process.said, "%.1000s\n", m.Text)
		}
		return passed
	})
	s.Connection, err = (&mcp.IOTransport{Reader: lines, Writer: s.process.stdin, MaxLineLength: -1}).Connect(ctx)
	return s, err
}

// Write gives up when ctx ends, even if the server has stopped reading. The line is still written whole.
func (s stdio) Write(ctx context.Context, message jsonrpc.Message) error {
	refused, written := s.tap.sending(ctx, message), make(chan error, 1)
	go func() { written <- s.Connection.Write(ctx, message) }()
	select {
	case err := <-written:
		if err != nil {
			refused()
		}
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
