package mcpclient

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/codemode/codemode/internal/mcp/framing"
)

// sse is the transport that came before streamable HTTP. All that the server says comes on one stream, whose first
// event names the endpoint to post to.
type sse struct {
	connection *connection
	endpoint   string
}

func dialSSE(ctx context.Context, c *connection) error {
	endpoints := make(chan string, 1)
	var opened atomic.Bool // the connection has its transport, which an answer needs
	go func() {
		stream, err := c.server.openStream(c.life, http.Header{})
		if err != nil {
			c.end(err)
			return
		}
		var events eventReader
		events.read(stream, c.server.options.MaxMessage, func(name string, data *framing.Message) {
			if name == "endpoint" && len(endpoints) == 0 {
				endpoints <- string(data.Text)
			}
			if isMessageEvent(name) && opened.Load() {
				c.receive(data, nil)
			}
		})
		c.end(errors.New("it closed its stream"))
	}()

	select {
	case endpoint := <-endpoints:
		resolved, err := resolveEndpoint(c.server.Config.URL, endpoint)
		if err != nil {
			return err
		}
		c.transport = &sse{connection: c, endpoint: resolved}
		opened.Store(true)
		return nil
	case <-c.life.Done():
		return context.Cause(c.life)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// resolveEndpoint keeps the credentials from following an endpoint to another host.
func resolveEndpoint(stream, endpoint string) (string, error) {
	base, err := url.Parse(stream)
	if err != nil {
		return "", withoutURL(err)
	}
	resolved, err := base.Parse(endpoint)
	if err != nil || !sameOrigin(base, resolved) {
		return "", errors.New("it named an endpoint that is not on its own origin")
	}
	return resolved.String(), nil
}

func (t *sse) send(ctx context.Context, out *outgoing) error {
	header := http.Header{"Content-Type": {"application/json"}}
	response, err := t.connection.server.do(ctx, http.MethodPost, t.endpoint, header, out)
	refusal, refused := errors.AsType[*statusError](err)
	if refused {
		refusal.inSession = true // the endpoint names it
	}
	if err != nil {
		return err
	}
	discard(response)
	return nil
}

// close has nothing to do, since the stream ends with the connection.
func (t *sse) close() {}
