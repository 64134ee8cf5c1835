package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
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

	// sessionVersion is the last one with them.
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

// handshake agrees on a revision: the one that is pinned, if that is not empty.
func (c *connection) handshake(ctx context.Context, pinned string) error {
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
	params := object{"protocolVersion": version, "capabilities": c.capabilities(version), "clientInfo": c.clientInfo()}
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
		remote.listen(ctx)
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

func (c *connection) capabilities(version string) object {
	capabilities := object{}
	// A server that is offered roots takes them in place of its own arguments, even if there are none.
	if len(c.server.Config.Roots) > 0 {
		capabilities["roots"] = object{}
	}
	if c.server.options.Elicit != nil {
		capabilities["elicitation"] = object{}
	}
	if c.server.options.Elicit != nil && version >= sessionVersion { // the first with modes
		capabilities["elicitation"] = object{"form": object{}, "url": object{}}
	}
	if version >= statelessVersion {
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
		meta[mcp.MetaKeyClientCapabilities] = c.capabilities(agreed.version)
	}
	return meta
}
