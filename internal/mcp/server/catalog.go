package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"sync"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/jsonx"
	mcpclient "github.com/codemode/codemode/internal/mcp/client"
	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/toolkit/argcheck"
	"github.com/codemode/codemode/internal/toolkit/search"
	"github.com/codemode/codemode/typegen"
)

// A catalog is all that the policy allows, at one time. It is never changed.
type catalog struct {
	shelves []*shelf
	entries []*entry
	absent  []string // why each server whose tools are unknown has none
	index   func() *search.Index
}

// A shelf is one listing of one server, after the policy.
type shelf struct {
	listing  *mcpclient.Listing
	provider codemode.Provider
	entries  []*entry
	refusals map[string]string // by each name of a tool that is not allowed
	resolver *dispatch.Tools
}

// An entry is a tool that is allowed.
type entry struct {
	mcpclient.Tool
	shelf   *shelf
	member  string
	confirm bool
	schema  func() *argcheck.Schema
}

// String returns the tool as a program spells it.
func (e *entry) String() string {
	if names.IsIdentifier(e.member) {
		return e.shelf.provider.Name + "." + e.member
	}
	return e.shelf.provider.Name + "[" + jsonx.Format(e.member) + "]"
}

func (g *Gateway) current() *catalog {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.catalog != nil {
		return g.catalog
	}
	c := &catalog{}
	for _, b := range g.backends {
		state := b.State()
		if state.Listing == nil && state.Err != nil {
			c.absent = append(c.absent, state.Err.Error())
		} else if state.Listing == nil {
			c.absent = append(c.absent, fmt.Sprintf("Server %q is still starting", b.Config.Name))
		}
		s := b.shelfOf(state.Listing)
		c.shelves, c.entries = append(c.shelves, s), append(c.entries, s.entries...)
	}
	c.index = sync.OnceValue(func() *search.Index {
		documents := make([]search.Document, len(c.entries))
		for i, e := range c.entries {
			documents[i] = search.Document{
				Provider: e.shelf.provider.Name, Name: e.Name, Title: e.Title, Description: e.Description, InputSchema: e.InputSchema, ReadOnly: e.ReadOnly,
			}
		}
		return search.New(documents)
	})
	g.catalog = c
	return c
}

// shelfOf needs the gateway's lock. The listing may be nil.
func (b *backend) shelfOf(listing *mcpclient.Listing) *shelf {
	if b.shelf == nil || b.shelf.listing != listing {
		b.shelf = newShelf(b.Config, listing)
	}
	return b.shelf
}

func newShelf(config *mcpconfig.Server, listing *mcpclient.Listing) *shelf {
	s := &shelf{listing: listing, provider: codemode.Provider{Name: config.Provider}, refusals: map[string]string{}}
	if listing == nil {
		return s
	}
	s.provider.Description = listing.Instructions
	var allowed []string
	for _, tool := range listing.Tools {
		if refusal := config.Refusal(tool.Name, tool.ReadOnly); refusal != "" {
			s.refusals[tool.Name], s.refusals[names.Identifier(tool.Name)] = refusal, refusal
			continue
		}
		e := &entry{Tool: tool, shelf: s, confirm: config.NeedsConfirmation(tool.Name, tool.ReadOnly)}
		e.schema = sync.OnceValue(func() *argcheck.Schema { return argcheck.Compile(tool.InputSchema) })
		declared, position := tool.Tool, json.RawMessage(strconv.Itoa(len(s.entries)))
		if e.confirm {
			declared.Description += "\nA person must confirm each call."
		}
		// The executor's rules for names are to be had only by dispatching, so here each tool replies with its position.
		declared.Call = func(context.Context, []json.RawMessage) (json.RawMessage, error) { return position, nil }
		s.entries, s.provider.Tools, allowed = append(s.entries, e), append(s.provider.Tools, declared), append(allowed, tool.Name)
	}
	for i, member := range names.Members(allowed) {
		s.entries[i].member = member
	}
	s.resolver, _ = dispatch.NewTools(&codemode.Request{Providers: []codemode.Provider{s.provider}}) // the names are valid, and differ
	return s
}

// find returns the tool that a guest means by a name.
func (s *shelf) find(ctx context.Context, name string) (*entry, error) {
	reply, err := s.resolver.Dispatch(ctx, codemode.Call{Provider: s.provider.Name, Tool: name})
	position, _ := strconv.Atoi(string(reply))
	if refusal := s.refusals[name]; refusal != "" && (err != nil || s.entries[position].Name != name) {
		return nil, fmt.Errorf("Tool %q is not allowed: %s", name, refusal)
	}
	if err != nil {
		return nil, err
	}
	return s.entries[position], nil
}

func (c *catalog) providers() (providers []codemode.Provider) {
	for _, s := range c.shelves {
		providers = append(providers, s.provider)
	}
	return providers
}

// declarations declares all that a program can reach.
func (c *catalog) declarations() string {
	return typegen.Declarations(c.providers()...) + "\n" + builtinDeclaration
}

// declare declares some tools, in the order given as far as their providers allow.
func declare(entries []*entry) string {
	var providers []codemode.Provider
	positions, declared := map[*shelf]int{}, map[*entry]bool{}
	for _, e := range entries {
		if _, known := positions[e.shelf]; !known {
			positions[e.shelf], providers = len(providers), append(providers, codemode.Provider{Name: e.shelf.provider.Name})
		}
		// What a tool is called depends on those that share its identifier form, so they come with it.
		for i, other := range e.shelf.entries {
			shares := e.member != names.Identifier(e.Name) && names.Identifier(other.Name) == names.Identifier(e.Name)
			if provider := &providers[positions[e.shelf]]; (other == e || shares) && !declared[other] {
				provider.Tools, declared[other] = append(provider.Tools, e.shelf.provider.Tools[i]), true
			}
		}
	}
	return typegen.Declarations(providers...)
}
