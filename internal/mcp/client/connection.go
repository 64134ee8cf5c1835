package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A connection is one life of a server.
type connection struct {
	session *mcp.ClientSession
	tap     *tap
	process *process // nil for a remote server
	end     context.CancelFunc
	lost    atomic.Bool
	close   func() // may be called many times, and returns once all is gone
}

// handshake is the newest version of the protocol that opens with initialize. It is tried first, because servers
// that predate server/discover may hang or exit on it.
const handshake = "2025-11-25"

func (s *Server) connect(ctx context.Context) (*connection, error) {
	c, err := s.connectAs(ctx, handshake)
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok &&
		(refusal.Code == mcp.CodeUnsupportedProtocolVersion || refusal.Code == jsonrpc.CodeMethodNotFound) {
		return s.connectAs(ctx, "")
	}
	return c, err
}

func (s *Server) connectAs(ctx context.Context, version string) (_ *connection, err error) {
	life, end := context.WithCancel(context.Background())
	c := &connection{end: end, tap: &tap{limit: s.options.MaxMessage, toolsChanged: s.toolsChanged, exchanges: map[jsonrpc.ID]*exchange{}}}
	c.close = sync.OnceFunc(c.shutDown)
	transport := (&remote{s.Config, c.tap, life}).transport()
	if s.Config.Command != "" {
		if c.process, err = startProcess(s.Config, s.relay); err != nil {
			end()
			return nil, err
		}
		transport = stdio{tap: c.tap, process: c.process}
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "codemode", Version: s.options.Version}, &mcp.ClientOptions{
		// The default has roots, and a server that is offered roots takes them in place of its own arguments.
		Capabilities:           &mcp.ClientCapabilities{},
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) {}, // subscribes; the tap hears it first
	})
	// The older HTTP transport lasts only as long as the context that it connects under.
	keep := context.AfterFunc(ctx, end)
	c.session, err = client.Connect(life, transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
	if !keep() {
		if err = context.Cause(ctx); c.process != nil {
			err = fmt.Errorf("%w%s", err, c.process.said.quoted())
		}
	} else if err != nil {
		err = c.explain(err)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *connection) shutDown() {
	c.lost.Store(true)
	defer c.end()
	if c.process != nil {
		c.process.stop()
	}
	if c.session != nil {
		defer time.AfterFunc(time.Second, c.end).Stop() // a remote server has this long to hear that we leave
		_ = c.session.Close()
	}
}

// The codes of the errors that the SDK makes itself, when a connection or a transport fails.
const codeClosing, codeRejected = -32004, -32005

// answered returns the error that the server itself gave, if that is what err is.
func answered(err error) (*jsonrpc.Error, bool) {
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	return refusal, ok && refusal.Code != codeRejected && refusal.Code != codeClosing && !errors.Is(err, mcp.ErrConnectionClosed)
}

// explain turns an error of the SDK's into its cause.
func (c *connection) explain(err error) error {
	if refusal, ok := answered(err); ok {
		return refusal
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err // without the URL, which may hold a credential
	}
	switch p := c.process; {
	case p == nil:
		return err
	case p.exitsWithin(500 * time.Millisecond):
		return fmt.Errorf("its process ended (%v)%s", p.state, p.said.quoted())
	default:
		return fmt.Errorf("%w%s", err, p.said.quoted())
	}
}
