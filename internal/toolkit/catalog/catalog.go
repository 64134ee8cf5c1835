// Package catalog has the tools that programs can call, prepared once for each change of them: named, declared and
// indexed for search. All the costly work is put off until it is needed.
package catalog

import (
	"context"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"sync"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/toolkit/policy"
	"github.com/codemode/codemode/internal/toolkit/search"
)

// A Source is a toolkit.Source.
type Source interface {
	Providers() []codemode.Provider
	Unavailable() map[string]string
	Changed() <-chan struct{}
	Settle(ctx context.Context)
}

// Fixed is a source that never changes.
type Fixed []codemode.Provider

// Providers returns the providers.
func (f Fixed) Providers() []codemode.Provider { return f }

// Unavailable returns nil.
func (Fixed) Unavailable() map[string]string { return nil }

// Changed returns a channel that is never closed.
func (Fixed) Changed() <-chan struct{} { return nil }

// Settle returns at once.
func (Fixed) Settle(context.Context) {}

// Strict returns a copy of a provider whose arguments are checked, and whose writes go in order unless they may be
// parallel. adapt, if not nil, then changes each tool.
func Strict(provider codemode.Provider, parallel bool, adapt func(codemode.Tool) codemode.Tool) codemode.Provider {
	strict := func(tool codemode.Tool) codemode.Tool {
		tool.EnforceSchema = tool.EnforceSchema || len(tool.InputSchema) > 0
		if adapt == nil {
			return tool
		}
		return adapt(tool)
	}
	provider.OrderWrites = provider.OrderWrites || !parallel
	provider.Tools = slices.Clone(provider.Tools)
	for i, tool := range provider.Tools {
		provider.Tools[i] = strict(tool)
	}
	if find := provider.Find; find != nil {
		provider.Find = func(ctx context.Context, name string) (codemode.Tool, error) {
			tool, err := find(ctx, name)
			return strict(tool), err
		}
	}
	return provider
}

// A Catalog follows its sources. It may be used from many goroutines at once.
type Catalog struct {
	sources []Source
	policy  policy.Policy

	mu      sync.Mutex
	current *Snapshot
	read    []reading // of each source
}

// A reading is what a source had at one time.
type reading struct {
	changed     <-chan struct{} // closed once it is out of date
	groups      []*Group
	unavailable []string
}

// New returns the catalog of what a policy leaves of some sources.
func New(rules policy.Policy, sources ...Source) *Catalog {
	return &Catalog{sources: sources, policy: rules, read: make([]reading, len(sources))}
}

// Settle waits, but not for long, until the sources know their tools, and returns those.
func (c *Catalog) Settle(ctx context.Context) *Snapshot {
	var waits sync.WaitGroup
	for _, source := range c.sources {
		_, isFixed := source.(Fixed)
		if !isFixed {
			waits.Go(func() { source.Settle(ctx) })
		}
	}
	waits.Wait()
	return c.Current()
}

// Watch calls onChange after each change of a source, until ctx ends. It returns at once.
func (c *Catalog) Watch(ctx context.Context, onChange func()) {
	for _, source := range c.sources {
		changed := source.Changed()
		go func() {
			for changed != nil {
				select {
				case <-ctx.Done():
					return
				case <-changed:
				}
				changed = source.Changed()
				onChange()
			}
		}()
	}
}

// Current returns the tools that are known now.
func (c *Catalog) Current() *Snapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	isStale := func(r reading) bool { return isClosed(r.changed) }
	if c.current != nil && !slices.ContainsFunc(c.read, isStale) {
		return c.current
	}

	next := &Snapshot{}
	next.index = sync.OnceValue(next.buildIndex)
	for i, source := range c.sources {
		if c.current == nil || isStale(c.read[i]) {
			c.read[i] = c.readSource(source)
		}
		next.Unavailable = append(next.Unavailable, c.read[i].unavailable...)
		for _, group := range c.read[i].groups {
			if next.Group(group.Name) != nil {
				next.Unavailable = append(next.Unavailable, fmt.Sprintf("A second provider called %q is left out", group.Name))
				continue
			}
			next.Groups = append(next.Groups, group)
			next.Entries = append(next.Entries, group.Entries...)
		}
	}
	if c.current != nil && slices.Equal(c.current.Entries, next.Entries) {
		next.index = c.current.index
	}
	c.current = next
	return next
}

func (c *Catalog) readSource(source Source) reading {
	r := reading{changed: source.Changed()} // first, so that no change is missed
	for _, provider := range source.Providers() {
		r.groups = append(r.groups, c.group(provider))
	}
	unavailable := source.Unavailable()
	for _, name := range slices.Sorted(maps.Keys(unavailable)) {
		r.unavailable = append(r.unavailable, unavailable[name])
	}
	return r
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// group prepares a provider. If its list is the one that it had before, so are the entries.
func (c *Catalog) group(provider codemode.Provider) *Group {
	rules := policy.Rules{Names: []string{provider.Name}, Policies: []policy.Policy{c.policy}}
	g := &Group{Provider: rules.Apply(provider), listed: provider.Tools}
	before := c.current.Group(provider.Name)
	if before != nil && len(g.listed) > 0 && len(before.listed) == len(g.listed) && &before.listed[0] == &g.listed[0] {
		g.Tools, g.Entries, g.byName = before.Tools, before.Entries, before.byName
		return g
	}

	toolNames := make([]string, len(g.Tools))
	for i, tool := range g.Tools {
		toolNames[i] = tool.Name
	}
	g.byName = make(map[string]*Entry, len(g.Tools))
	for i, member := range names.Members(toolNames) {
		entry := &Entry{Tool: &g.Tools[i], Provider: g.Name, Member: member}
		g.Entries = append(g.Entries, entry)
		g.byName[entry.Name] = entry
	}
	return g
}

// A Snapshot is all that the policy allows, at one time. It is never changed.
type Snapshot struct {
	Groups  []*Group
	Entries []*Entry

	// Unavailable has a sentence for each provider whose tools are not known.
	Unavailable []string

	index func() *search.Index
}

// A Group is one provider, after the policy.
type Group struct {
	codemode.Provider
	Entries []*Entry

	listed []codemode.Tool // before the policy
	byName map[string]*Entry
}

// An Entry is a tool that is allowed.
type Entry struct {
	*codemode.Tool
	Provider string

	// Member is the name under which it is declared.
	Member string
}

// Group returns the provider of that name, or nil.
func (s *Snapshot) Group(provider string) *Group {
	if s == nil {
		return nil
	}
	i := slices.IndexFunc(s.Groups, func(g *Group) bool { return g.Name == provider })
	if i < 0 {
		return nil
	}
	return s.Groups[i]
}

// Entry returns the tool that has this name of its own, or nil.
func (s *Snapshot) Entry(provider, tool string) *Entry {
	g := s.Group(provider)
	if g == nil {
		return nil
	}
	return g.byName[tool]
}

// Spell returns a tool as a program writes it, whether it is known or not.
func (s *Snapshot) Spell(provider, tool string) string {
	entry := s.Entry(provider, tool)
	if entry == nil {
		entry = &Entry{Provider: names.Shorten(provider), Member: names.Shorten(tool)}
	}
	return entry.String()
}

// String returns the tool as a program writes it.
func (e *Entry) String() string {
	if names.IsIdentifier(e.Member) {
		return e.Provider + "." + e.Member
	}
	return e.Provider + "[" + jsonx.Format(e.Member) + "]"
}

// ShapeKey is what the shape of the tool's replies is kept under. Another tool of the same name has another key, as
// far as its schemas tell.
func (e *Entry) ShapeKey() string {
	hash := fnv.New32a()
	_, _ = hash.Write(e.InputSchema) // a hash takes anything
	_, _ = hash.Write(e.OutputSchema)
	return fmt.Sprintf("%s.%s#%08x", e.Provider, names.Shorten(e.Name), hash.Sum32())
}
