package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/toolkit/shape"
)

// Builtin is the name of the provider through which a program reaches the catalog itself.
const Builtin = "codemode"

const builtinDeclaration = `declare const codemode: {
  /** Finds tools, best first. */
  search(query: string | { query?: string; provider?: string; limit?: number }): Promise<{ name: string; provider: string; tool: string; description: string; declaration: string }[]>;
  /** Calls "provider.tool" and returns its whole response: an MCP result, also when it is an error, or that of an API. */
  raw(name: string, input?: object): Promise<{ content: { type: string; [key: string]: unknown }[]; structuredContent?: unknown; isError?: boolean } & { status: number; headers: { [name: string]: string }; body: unknown }>;
};
`

// rawPrelude turns codemode.raw into a call of the tool that it names, so that it takes the path of any other call. A
// name that is not "provider.tool" goes to the tool raw, which says so.
const rawPrelude = `codemode.raw = ((refuse) => (name, ...args) => {
  const at = typeof name === "string" ? name.search(/[.[]/) : -1;
  if (at < 0) return refuse(name);
  let tool = name.slice(at + 1);
  try {
    if (name[at] === "[") tool = JSON.parse(tool.slice(0, -1));
  } catch {
    return refuse(name);
  }
  return __callTool(name.slice(0, at), "` + dispatch.RawPrefix + `" + tool, ...args);
})(codemode.raw);`

// Grant adds a snapshot's providers to a request, and the built-in one unless one of them or the request has its
// name. known may be nil.
func (c *Catalog) Grant(request *codemode.Request, snapshot *Snapshot, known *shape.Known) {
	request.Providers = slices.Clip(request.Providers)
	for _, g := range snapshot.Groups {
		request.Providers = append(request.Providers, g.Provider)
	}
	if slices.ContainsFunc(request.Providers, func(p codemode.Provider) bool { return p.Name == Builtin }) {
		return
	}
	searchTools := func(ctx context.Context, args []json.RawMessage) (json.RawMessage, error) {
		return c.searchFromProgram(ctx, args, known)
	}
	request.Providers = append(request.Providers, codemode.Provider{
		Name:    Builtin,
		Prelude: rawPrelude,
		Tools: []codemode.Tool{
			{Name: "search", ReadOnly: true, Call: searchTools},
			{Name: "raw", ReadOnly: true, Call: c.refuseRaw},
		},
	})
}

func (c *Catalog) searchFromProgram(ctx context.Context, args []json.RawMessage, known *shape.Known) (json.RawMessage, error) {
	if len(args) != 1 {
		return nil, errors.New("codemode.search takes one argument: a string, or { query, provider, limit }")
	}
	args = jsonx.Plain(args)
	var q Query
	if json.Unmarshal(args[0], &q.Query) != nil {
		if err := Decode(ctx, QuerySchema, args[0], &q); err != nil {
			return nil, fmt.Errorf("Invalid argument for codemode.search: %w", err)
		}
	}
	snapshot := c.Settle(ctx)
	groups, err := snapshot.scope(q)
	if err != nil {
		return nil, err
	}
	entries, _ := snapshot.find(q, groups)
	found := []map[string]string{}
	for _, e := range entries[:min(len(entries), q.limit())] {
		declaration := e.Brief()
		if q.Detail != "brief" {
			declaration = snapshot.declare([]*Entry{e}, known)
		}
		found = append(found, map[string]string{
			"name": e.String(), "provider": e.Provider, "tool": e.Member, "description": e.Description, "declaration": declaration,
		})
	}
	return jsonx.Marshal(found), nil
}

// refuseRaw serves the calls of codemode.raw that name no provider.
func (c *Catalog) refuseRaw(_ context.Context, args []json.RawMessage) (json.RawMessage, error) {
	var name string
	if len(args) > 0 {
		_ = json.Unmarshal(args[0], &name) // anything else has no nearest name
	}
	var known []string
	for _, e := range c.Current().Entries {
		known = append(known, e.String())
	}
	return nil, fmt.Errorf(`Tool %q not found: codemode.raw takes "provider.tool" and then its input%s`, names.Shorten(name), names.Suggest(name, known))
}
