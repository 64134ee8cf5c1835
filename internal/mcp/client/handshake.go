package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.opentelemetry.io/otel/propagation"

	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
	"github.com/codemode/codemode/internal/names"
)

const (
	// statelessVersion is the first revision without initialize and sessions.
	statelessVersion = "2026-07-28"

	// sessionVersion is the last one with them. It is tried first, because servers that predate server/discover may
	// hang or exit on that.
	sessionVersion = "2025-11-25"
)

const (
	methodInitialize   = "initialize"
	methodDiscover     = "server/discover"
	methodListen       = "subscriptions/listen"
	methodListTools    = "tools/list"
	methodCallTool     = "tools/call"
	methodReadResource = "resources/read"
)

// terms are what the handshake settled.
type terms struct {
	version      string
	instructions string
	resources    bool // the server has some, or may have
	listChanged  bool // it announces changes of its tools
}

func (t *terms) stateless() bool { return t.version >= statelessVersion }

// A greeting is the result of initialize or of server/discover.
type greeting struct {
	ProtocolVersion   string
	SupportedVersions []string
	Instructions      string
	Capabilities      struct {
		Tools     struct{ ListChanged bool }
		Resources json.RawMessage
	}
}

func (g *greeting) terms(version string) *terms {
	return &terms{version, g.Instructions, present(g.Capabilities.Resources), g.Capabilities.Tools.ListChanged}
}

// connect starts the server, or reaches it, and agrees on a revision.
func (s *Server) connect(ctx context.Context) (*connection, error) {
	if s.Config.Command != "" {
		return s.connectOver(ctx, startStdio)
	}
	if s.Config.URL == "" {
		return nil, errors.New("it has neither a command nor a URL")
	}
	if s.Config.SSE {
		return s.connectOver(ctx, dialSSE)
	}
	c, err := s.connectOver(ctx, dialStreamable)
	status, ok := errors.AsType[*statusError](err)
	if !ok || !slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}, status.code) {
		return c, err
	}
	// That is how a server on the older transport takes a POST to its stream.
	c, fallbackErr := s.connectOver(ctx, dialSSE)
	if fallbackErr != nil && !isDenial(fallbackErr) {
		return nil, err
	}
	return c, fallbackErr
}

// connectOver has open set the connection's transport. If that fails, there is nothing to close.
func (s *Server) connectOver(ctx context.Context, open func(context.Context, *connection) error) (*connection, error) {
	c := newConnection(s)
	err := open(ctx, c)
	if err != nil {
		c.end(err)
		return nil, err
	}
	err = c.handshake(ctx)
	if err != nil {
		err = c.explain(err)
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *connection) handshake(ctx context.Context) error {
	pinned := c.server.Config.ProtocolVersion
	if pinned >= statelessVersion {
		return c.discover(ctx)
	}
	err := c.initialize(ctx, cmp.Or(pinned, sessionVersion))
	if pinned != "" || !isAnswer(err) || isDenial(err) {
		return err
	}
	// Servers that have only the stateless revision refuse initialize in all sorts of ways.
	discoverErr := c.discover(ctx)
	refusal, _ := errors.AsType[*jsonrpc.Error](err)
	if discoverErr == nil || isDenial(discoverErr) || refusal != nil && refusal.Code == mcp.CodeUnsupportedProtocolVersion {
		return discoverErr
	}
	return err
}

func (c *connection) initialize(ctx context.Context, version string) error {
	params := object{"protocolVersion": version, "capabilities": c.capabilities(), "clientInfo": c.clientInfo()}
	result, err := c.roundTrip(ctx, request{method: methodInitialize, params: params})
	if err != nil {
		return err
	}
	var hello greeting
	readLeniently(result, &hello)
	if !slices.Contains(mcpconfig.ProtocolVersions, hello.ProtocolVersion) {
		return unsupportedVersions(hello.ProtocolVersion)
	}
	c.terms.Store(hello.terms(hello.ProtocolVersion))
	err = c.notify(ctx, "notifications/initialized", object{})
	if err != nil {
		return err
	}
	remote, ok := c.transport.(*streamable)
	if ok && !c.terms.Load().stateless() {
		go remote.listen()
	}
	return nil
}

func (c *connection) discover(ctx context.Context) error {
	c.terms.Store(&terms{version: statelessVersion})
	result, err := c.roundTrip(ctx, request{method: methodDiscover})
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	if ok && refusal.Code == mcp.CodeUnsupportedProtocolVersion {
		var data struct{ Supported []string }
		readLeniently(refusal.Data, &data)
		if !slices.Contains(data.Supported, statelessVersion) {
			return unsupportedVersions(data.Supported...)
		}
		result, err = c.roundTrip(ctx, request{method: methodDiscover}) // as one server behind a balancer may lag
	}
	if err != nil {
		return err
	}
	var hello greeting
	readLeniently(result, &hello)
	if !slices.Contains(hello.SupportedVersions, statelessVersion) {
		return unsupportedVersions(hello.SupportedVersions...)
	}
	c.terms.Store(hello.terms(statelessVersion))
	if hello.Capabilities.Tools.ListChanged {
		go c.subscribe()
	}
	return nil
}

func unsupportedVersions(theirs ...string) error {
	return fmt.Errorf("it offers protocol version %q, and we have %s",
		names.Shorten(strings.Join(theirs, ", ")), strings.Join(mcpconfig.ProtocolVersions, ", "))
}

func (c *connection) clientInfo() object {
	return object{"name": "codemode", "version": c.server.options.Version}
}

func (c *connection) capabilities() object {
	capabilities := object{}
	// A server that is offered roots takes them in place of its own arguments, even if there are none.
	if len(c.server.Config.Roots) > 0 {
		capabilities["roots"] = object{}
	}
	if c.server.options.Elicit != nil {
		capabilities["elicitation"] = object{"form": object{}, "url": object{}}
	}
	if c.terms.Load().stateless() {
		capabilities["extensions"] = object{tasksExtension: object{}}
	}
	return capabilities
}

// metaOf returns the _meta of a request.
func (c *connection) metaOf(e *exchange) object {
	meta := object{}
	if e.onProgress != nil {
		meta["progressToken"] = strconv.FormatInt(e.id, 10)
	}
	trace := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(e.ctx, trace)
	for key, value := range trace {
		meta[key] = value
	}
	agreed := c.terms.Load()
	if agreed.stateless() {
		meta[mcp.MetaKeyProtocolVersion] = agreed.version
		meta[mcp.MetaKeyClientInfo] = c.clientInfo()
		meta[mcp.MetaKeyClientCapabilities] = c.capabilities()
	}
	return meta
}
