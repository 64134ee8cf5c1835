package mcpclient

import (
	"context"
	"errors"
	"io"
	"mime"
	"net"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
	"github.com/codemode/codemode/internal/mcp/framing"
)

// A remote adds a server's headers to each request, and leads each response through the tap. The SDK follows no
// redirect to another origin, so the headers stay with the server that they are for.
type remote struct {
	config *mcpconfig.Server
	tap    *tap
	life   context.Context // the connection's
}

func (r *remote) transport() mcp.Transport {
	client := &http.Client{Transport: r}
	if r.config.SSE {
		return &mcp.SSEClientTransport{Endpoint: r.config.URL, HTTPClient: client, MaxEventSize: -1}
	}
	return &mcp.StreamableClientTransport{Endpoint: r.config.URL, HTTPClient: client, MaxEventSize: -1, MaxRetries: 2}
}

func (r *remote) RoundTrip(request *http.Request) (*http.Response, error) {
	// The SDK detaches some requests from every context. None may outlast the connection.
	ctx, cancel := context.WithCancel(request.Context())
	forget := context.AfterFunc(r.life, cancel)
	release := func() { forget(); cancel() }
	request = request.Clone(ctx)
	for name, value := range r.config.Headers {
		if request.Header.Get(name) == "" { // the protocol's own come first
			request.Header.Set(name, value)
		}
	}
	refused := r.tap.sending(ctx, messageOf(request))
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
			refused()
		}
		release()
		return nil, err
	}
	if response.StatusCode == http.StatusNotFound { // the server has forgotten the session
		refused()
	}
	filter := func(m *framing.Message) []byte {
		if passed := r.tap.receive(m); passed != nil {
			return passed
		}
		return m.Text // an error page, or the older transport's endpoint
	}
	body := releasing{response.Body, release}
	if kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); kind == "text/event-stream" {
		response.Body = framing.Events(body, r.tap.limit, filter)
	} else {
		response.Body = framing.Body(body, r.tap.limit, filter)
	}
	return response, nil
}

// messageOf returns what a request carries, if an exchange waits for it.
func messageOf(request *http.Request) jsonrpc.Message {
	if request.GetBody == nil || request.Context().Value(exchangeKey{}) == nil {
		return nil
	}
	body, _ := request.GetBody() // it is in memory
	text, _ := io.ReadAll(body)
	message, _ := jsonrpc.DecodeMessage(text)
	return message
}

type releasing struct {
	io.ReadCloser
	release func()
}

func (r releasing) Close() error {
	defer r.release()
	return r.ReadCloser.Close()
}
