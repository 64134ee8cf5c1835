package mcptool

import (
	"context"
	"crypto/rand"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode"
)

// A connection is what is known of one of the SDK's sessions.
type connection struct {
	name string
	crossings
}

type connections struct{ bySession sync.Map }

func (c *connections) of(session *mcp.ServerSession) *connection {
	found, isKnown := c.bySession.LoadOrStore(session, &connection{name: rand.Text()})
	if !isKnown {
		go func() {
			_ = session.Wait() // however it ends
			c.bySession.Delete(session)
		}()
	}
	return found.(*connection)
}

// withConversation returns a context with a call's conversation. On HTTP without sessions there is none.
func (c *connection) withConversation(ctx context.Context, call *mcp.CallToolRequest) context.Context {
	isHTTP := call.Extra != nil && call.Extra.Header != nil
	hasSession := !isHTTP || call.ProtocolVersion() < roundTripRevision && call.Extra.Header.Get("Mcp-Session-Id") != ""
	if codemode.Conversation(ctx) != "" || !hasSession {
		return ctx
	}
	if isHTTP { // a server without state has a new session of the SDK's for each request
		return codemode.WithConversation(ctx, codemode.ConnectionPrefix+call.Extra.Header.Get("Mcp-Session-Id"))
	}
	return codemode.WithConversation(ctx, codemode.ConnectionPrefix+c.name)
}
