package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/identity"
	"github.com/codemode/codemode/internal/mcp/framing"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/toolkit/mcptool"
)

// firstWithoutSessions is a revision of MCP. Revisions are dates, and so compare as text.
const firstWithoutSessions = "2026-07-28"

// maxRequest leaves room for a program at the payload limit, escaped.
func (s *Server) maxRequest() int64 { return 2*s.gateway.options.Payload + 64<<10 }

// ServeStdio serves one client until its input or ctx ends. A line that is too long or no message is answered with
// an error, and the connection goes on.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	defer s.stop()
	writer := &lineWriter{out: out}
	lines := framing.Lines(io.NopCloser(in), s.maxRequest(), func(m *framing.Message) []byte {
		code, reason := int64(jsonrpc.CodeInvalidRequest), "The message is over the limit of "+size.Format(s.maxRequest())
		if m.Text != nil {
			if !json.Valid(m.Text) {
				code, reason = jsonrpc.CodeParseError, "The message is not JSON"
			} else if _, err := jsonrpc.DecodeMessage(m.Text); err != nil {
				reason = "The message is not one of JSON-RPC 2.0"
			} else {
				return m.Text
			}
		}
		failure, isRequest := m.Failure(code, reason)
		if failure != nil && !isRequest {
			return failure
		}
		if failure == nil {
			failure, _ = json.Marshal(map[string]any{"jsonrpc": "2.0", "id": nil, "error": jsonrpc.Error{Code: code, Message: reason}}) // it cannot fail
		}
		_, _ = writer.Write(append(failure, '\n')) // if the client is gone, its input ends too
		return nil
	})
	session, err := s.mcp.Connect(ctx, &mcp.IOTransport{Reader: lines, Writer: writer, MaxLineLength: -1}, nil)
	if err != nil {
		return err
	}
	ended := make(chan struct{})
	go func() {
		_ = session.Wait() // however a client leaves, there is nobody left to tell
		close(ended)
	}()
	select {
	case <-ended:
	case <-ctx.Done():
	}
	return nil
}

// A lineWriter keeps the writes of several goroutines apart.
type lineWriter struct {
	mu  sync.Mutex
	out io.Writer
}

func (w *lineWriter) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.out.Write(line)
}

func (*lineWriter) Close() error { return nil }

// Serve serves streamable HTTP, at any path, until ctx ends.
func (s *Server) Serve(ctx context.Context, listener net.Listener, policy identity.Policy) error {
	defer s.stop()
	handler := mcptool.Track(s.handler())
	if policy.OnConnection != nil {
		// This is how the SDK is told who calls. It then keeps each session to the caller who opened it.
		caller := func(ctx context.Context, _ string, _ *http.Request) (*auth.TokenInfo, error) {
			return &auth.TokenInfo{UserID: codemode.Identity(ctx)}, nil
		}
		handler = auth.RequireBearerToken(caller, &auth.RequireBearerTokenOptions{AllowMissingExpiration: true})(handler)
	}
	server := &http.Server{Handler: policy.Guard(handler), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// handler serves both eras of MCP on one endpoint. The SDK has 2026-07-28 only without sessions, and the earlier
// revisions need one to be asked a question.
func (s *Server) handler() http.Handler {
	newHandler := func(stateless bool) http.Handler {
		return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.mcp }, &mcp.StreamableHTTPOptions{
			Stateless:                    stateless,
			PropagateRequestCancellation: stateless,
			SessionTimeout:               24 * time.Hour,
			MaxRequestBodyBytes:          s.maxRequest(),
			DisableLocalhostProtection:   true, // the policy does that, and knows the hosts that are trusted
		})
	}
	withSessions, withoutSessions := newHandler(false), newHandler(true)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Protocol-Version") >= firstWithoutSessions {
			withoutSessions.ServeHTTP(w, r)
			return
		}
		withSessions.ServeHTTP(w, r)
	})
}
