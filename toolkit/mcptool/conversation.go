package mcptool

import (
	"context"
	"crypto/rand"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode"
)

// conversations names the connections that have no session id, such as one on standard input.
type conversations struct{ byConnection sync.Map }

// with returns a context with a call's conversation. On HTTP without sessions there is none.
func (c *conversations) with(ctx context.Context, call *mcp.CallToolRequest) context.Context {
	switch {
	case codemode.Conversation(ctx) != "":
		return ctx
	case call.Extra == nil || call.Extra.Header == nil:
		return codemode.WithConversation(ctx, codemode.ConnectionPrefix+c.nameOf(call.Session))
	case call.ProtocolVersion() < roundTripRevision && call.Extra.Header.Get("Mcp-Session-Id") != "":
		return codemode.WithConversation(ctx, codemode.ConnectionPrefix+call.Extra.Header.Get("Mcp-Session-Id"))
	}
	return ctx
}

func (c *conversations) nameOf(connection *mcp.ServerSession) string {
	name, isKnown := c.byConnection.LoadOrStore(connection, rand.Text())
	if !isKnown {
		go func() {
			_ = connection.Wait() // however it ends
			c.byConnection.Delete(connection)
		}()
	}
	return name.(string)
}
