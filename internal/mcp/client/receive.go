package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/mcp/framing"
	"github.com/codemode/codemode/internal/size"
)

// receive handles what a transport has read, in order. origin is the request on whose stream it came, or nil. It
// returns the part that is no message.
func (c *connection) receive(framed *framing.Message, origin *exchange) (printed []byte) {
	if framed.Text == nil {
		limit := size.Format(c.server.options.MaxMessage)
		c.unreadable(framed, fmt.Sprintf("its reply of %d bytes is over the limit of %s: ask for less at a time", framed.Size, limit))
		return nil
	}
	text := c.server.tokens.hide(framed.Text)
	m := decodeMessage(text)
	if m == nil {
		printed, m = findResponse(text)
	}
	if m == nil {
		c.unreadable(framed, "its reply is not valid JSON-RPC")
		return printed
	}
	c.heard.Add(1)
	switch {
	case m.Method == "":
		c.receiveResponse(m, origin)
	case m.ID == nil:
		c.receiveNotification(m)
	default:
		c.receiveRequest(m, origin)
	}
	return printed
}

// unreadable fails the request that a broken or oversized message answers, if its id can be found.
func (c *connection) unreadable(framed *framing.Message, reason string) {
	failure, isRequest := framed.Failure(jsonrpc.CodeParseError, reason)
	m := decodeMessage(failure)
	if m == nil || isRequest {
		return
	}
	c.heard.Add(1)
	e := c.lookUp(m.ID)
	if e != nil {
		e.finish(nil, unreadableError{errors.New(reason)})
	}
}

// An unreadableError stands for a response that came, and says nothing of what the server did.
type unreadableError struct{ error }

func (c *connection) lookUp(id json.RawMessage) *exchange {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pending[parseID(id)]
}

func (c *connection) receiveResponse(m *message, origin *exchange) {
	if m.ID == nil && m.Error != nil {
		c.receiveUnaddressed(m.Error, origin)
		return
	}
	e := c.lookUp(m.ID)
	if e == nil {
		return
	}
	c.mu.Lock()
	if e.id > c.notified {
		c.notified = -1
	}
	c.mu.Unlock()
	if m.Error != nil {
		e.finish(nil, m.Error)
		return
	}
	e.finish(m.Result, nil)
}

// receiveUnaddressed handles an error whose id is null. It belongs to the request on whose stream it came, or else to
// the one that is left when all the others in flight have been answered.
func (c *connection) receiveUnaddressed(refusal *jsonrpc.Error, origin *exchange) {
	if origin != nil {
		origin.finish(nil, refusal)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// Some servers answer notifications, with just such an error.
	mayAnswerNotification := refusal.Code == jsonrpc.CodeMethodNotFound || c.notified >= 0
	if mayAnswerNotification || c.answering >= maxAnswering {
		return
	}
	c.answering++
	candidates := c.inFlight()
	go func() {
		defer c.doneAnswering()
		c.awaitPending(c.life, func() bool {
			candidates = slices.DeleteFunc(candidates, (*exchange).isDone)
			return len(candidates) <= 1 || slices.ContainsFunc(candidates, isAbandoned)
		})
		if len(candidates) == 1 {
			err := fmt.Errorf("it sent an error that names no request: %s (%d)", refusal.Message, refusal.Code)
			candidates[0].finish(nil, unreadableError{err})
		}
	}()
}

func isAbandoned(e *exchange) bool { return e.ctx.Err() != nil }

// inFlight returns the requests that the server has yet to answer, but for a subscription. It needs the lock.
func (c *connection) inFlight() []*exchange {
	return slices.DeleteFunc(slices.Collect(maps.Values(c.pending)), func(e *exchange) bool {
		return e.method == methodListen || !e.delivery.IsSent()
	})
}

func (c *connection) receiveNotification(m *message) {
	switch m.Method {
	case "notifications/tools/list_changed":
		c.server.toolsChanged()
	case "notifications/progress":
		var note struct {
			ProgressToken json.RawMessage
			Progress      float64
			Total         float64
			Message       string
		}
		readLeniently(m.Params, &note)
		e := c.lookUp(note.ProgressToken)
		if e != nil && e.onProgress != nil {
			e.onProgress(dispatch.Progress{Progress: note.Progress, Total: note.Total, Message: note.Message})
		}
	}
}

// maxAnswering bounds the goroutines that a server can make us start.
const maxAnswering = 256

func (c *connection) doneAnswering() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answering--
}

// receiveRequest answers a server of a revision in which servers send requests.
func (c *connection) receiveRequest(m *message, origin *exchange) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.answering >= maxAnswering {
		return
	}
	c.answering++
	candidates := c.inFlight()
	go func() {
		defer c.doneAnswering()
		response := message{ID: m.ID}
		result, err := c.answerRequest(m, origin, candidates)
		if err == nil {
			response.Result = result
		} else {
			response.Error = asRPCError(err)
		}
		ctx, cancel := context.WithTimeout(c.life, c.server.options.StartTimeout)
		defer cancel()
		_ = c.transport.send(ctx, &outgoing{text: response.encode()}) // the call that waits for it reports a lost server
	}()
}

func asRPCError(err error) *jsonrpc.Error {
	known, ok := errors.AsType[*jsonrpc.Error](err)
	if ok {
		return known
	}
	return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: err.Error()}
}
