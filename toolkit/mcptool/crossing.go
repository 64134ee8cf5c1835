package mcptool

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode/toolkit"
)

// crossingWindow is how long after an answer a cancellation may have crossed it on the way.
const crossingWindow = 2 * time.Second

// crossings has a connection's latest successes. A client that has cancelled a call drops its answer, even one that was
// written just before, and may send the call again. The SDK tells no handler of such a cancellation, nor its request's id.
// So they are counted: one that has ended no call is taken to be about the answers just before it.
type crossings struct {
	mu            sync.Mutex
	recent        []*success
	cancellations int // less the calls that they have ended
}

type success struct {
	call    stateKey
	output  toolkit.Output
	doubted bool
}

func (c *crossings) answered(call stateKey, output toolkit.Output) {
	if output.IsError || len(output.Result.Calls)+len(output.Result.Fetches) == 0 {
		return // the toolkit remembers a failure itself
	}
	s := &success{call: call, output: toolkit.Output{Text: output.Text, Images: output.Images}}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keep(s)
}

// keep needs the lock.
func (c *crossings) keep(s *success) {
	c.recent = append(c.recent, s)
	time.AfterFunc(crossingWindow, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.recent = slices.DeleteFunc(c.recent, func(other *success) bool { return other == s && !s.doubted })
	})
}

func (c *crossings) cancelled() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cancellations++
	for _, s := range c.recent {
		s.doubted = true
	}
}

// ended notes a call that a cancellation has reached in time.
func (c *crossings) ended() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cancellations--
}

// resent returns the answer that a call has had already, if the client may have dropped it.
func (c *crossings) resent(call stateKey) *mcp.CallToolResult {
	c.mu.Lock()
	defer c.mu.Unlock()
	var dropped *success
	for _, s := range c.recent {
		if s.doubted && s.call == call && c.cancellations > 0 {
			dropped = s
		}
	}
	c.recent = slices.DeleteFunc(c.recent, func(s *success) bool { return s.doubted || s.call == call })
	c.cancellations = 0
	if dropped == nil {
		return nil
	}
	c.keep(&success{call: call, output: dropped.output}) // this answer may be dropped too
	const note = "This is the answer to the same call, which had succeeded just as it was cancelled. No write was made twice."
	result := resultOf(dropped.output)
	result.Content = append(result.Content, &mcp.TextContent{Text: note})
	return result
}

// hearingCancellations is the middleware that sees them all.
func (b *binding) hearingCancellations(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if session, isServers := request.GetSession().(*mcp.ServerSession); isServers && method == "notifications/cancelled" {
			b.connections.of(session).cancelled()
		}
		return next(ctx, method, request)
	}
}
