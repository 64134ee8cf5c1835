package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/jsonx"
	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
	"github.com/codemode/codemode/internal/names"
)

const rawTool = "raw"

const builtinDeclaration = `declare const codemode: {
  /** Finds tools, best first. */
  search(query: string | { query: string; limit?: number }): Promise<{ name: string; provider: string; tool: string; description: string; declaration: string }[]>;
  /** Calls "server.tool" and returns the whole MCP result, also when it is an error. */
  raw(name: string, input?: object): Promise<{ content: { type: string; [key: string]: unknown }[]; structuredContent?: unknown; isError?: boolean }>;
};
`

// builtin is the provider through which a program reaches the gateway itself.
func (g *Gateway) builtin() codemode.Provider {
	return codemode.Provider{Name: mcpconfig.Builtin, Tools: []codemode.Tool{
		{Name: "search", Call: g.searchFromProgram},
		{Name: rawTool, Call: g.refuseRaw},
	}}
}

func (g *Gateway) searchFromProgram(ctx context.Context, args []json.RawMessage) (json.RawMessage, error) {
	var q query
	if len(args) != 1 {
		return nil, errors.New("codemode.search takes one argument: a string, or { query, limit }")
	}
	if json.Unmarshal(args[0], &q.Query) != nil {
		if err := decodeArguments(searchSchema, args[0], &q); err != nil {
			return nil, fmt.Errorf("Invalid argument for codemode.search: %w", err)
		}
	}
	g.Settle(ctx)
	found := []map[string]string{}
	entries := g.current().search(q.Query)
	for _, e := range entries[:min(len(entries), q.limit())] {
		found = append(found, map[string]string{
			"name": e.String(), "provider": e.shelf.provider.Name, "tool": e.member,
			"description": e.Description, "declaration": declare([]*entry{e}),
		})
	}
	return jsonx.Marshal(found), nil
}

// rawTarget reads the arguments of codemode.raw. The target has no backend if they name none.
func (g *Gateway) rawTarget(args []json.RawMessage) target {
	var name string
	if len(args) == 0 || json.Unmarshal(args[0], &name) != nil {
		return target{}
	}
	at := strings.IndexAny(name, ".[")
	if at < 0 {
		return target{}
	}
	tool := name[at+1:]
	if name[at] == '[' && json.Unmarshal([]byte(strings.TrimSuffix(tool, "]")), &tool) != nil {
		return target{}
	}
	return target{g.backend(name[:at]), tool, args[1:], true}
}

// refuseRaw serves the calls of codemode.raw that have no target.
func (g *Gateway) refuseRaw(_ context.Context, args []json.RawMessage) (json.RawMessage, error) {
	var name string
	var known []string
	_ = json.Unmarshal(append(args, nil)[0], &name) // anything else has no nearest name
	for _, e := range g.current().entries {
		known = append(known, e.String())
	}
	return nil, fmt.Errorf(`Tool %q not found: codemode.raw takes "server.tool" and then its input%s`, names.Shorten(name), names.Suggest(name, known))
}
