package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/toolkit/excerpt"
	"github.com/codemode/codemode/internal/toolkit/shape"
	"github.com/codemode/codemode/typegen"
)

// maxVagueSchema is the size up to which an output schema may be one that says next to nothing, such as that of a
// wrapped string or of a list of any objects.
const maxVagueSchema = 512

// IsObserved reports whether the tool's replies may tell more than its schema does.
func (e *Entry) IsObserved() bool { return len(e.OutputSchema) <= maxVagueSchema }

// Observed returns the shape of the tool's replies, if one is known that tells more than its schema does.
func (e *Entry) Observed(known *shape.Known) *shape.Shape {
	if !e.IsObserved() {
		return nil
	}
	observed := known.Get(e.ShapeKey())
	if observed == nil || observed.HoldsJSON() || len(e.OutputSchema) == 0 {
		return observed
	}
	bare := codemode.Tool{Name: "tool", InputSchema: []byte("false"), OutputSchema: e.OutputSchema}
	declaration := typegen.Declarations(codemode.Provider{Name: "provider", Tools: []codemode.Tool{bare}})
	if strings.Contains(declaration, ": unknown") || strings.Contains(declaration, "<unknown") {
		return observed
	}
	return nil
}

// declared returns the tool as the model is told of it.
func (e *Entry) declared(known *shape.Known) codemode.Tool {
	tool := *e.Tool
	if tool.NeedsApproval {
		tool.Description += "\nA person must confirm each call."
	}
	observed := e.Observed(known)
	if observed == nil {
		return tool
	}
	tool.OutputSchema = observed.Schema()
	tool.Description += "\nThe return type is observed from earlier replies, not promised."
	if observed.HoldsJSON() {
		inParentheses := strings.NewReplacer("/* ", "(", " */", ")")
		tool.Description += " A string in it holds JSON, for JSON.parse: " + inParentheses.Replace(observed.String())
	}
	return tool
}

// Declarations declares all that a program can reach, with what the providers say of themselves.
func (s *Snapshot) Declarations() string {
	var providers []codemode.Provider
	for _, g := range s.Groups {
		providers = append(providers, g.declared(nil))
	}
	text := typegen.Declarations(providers...)
	if s.Group(Builtin) == nil {
		text += "\n" + builtinDeclaration
	}
	return text
}

func (g *Group) declared(known *shape.Known) codemode.Provider {
	provider := codemode.Provider{Name: g.Name, Description: g.Description}
	for _, entry := range g.Entries {
		provider.Tools = append(provider.Tools, entry.declared(known))
	}
	return provider
}

// DeclareAll declares all the tools that are known, or returns false if that takes more than room bytes.
func (s *Snapshot) DeclareAll(known *shape.Known, room int) (string, bool) {
	// A large catalogue is told from its sizes, without the work of declaring it.
	const signature, schemaBytesPerByte = len("(): Promise<>;"), 50
	least := 0
	for _, entry := range s.Entries {
		least += len(entry.Member) + signature + len(entry.Description)/2 + (len(entry.InputSchema)+len(entry.OutputSchema))/schemaBytesPerByte
		if least > room {
			return "", false
		}
	}
	text := s.declare(s.Entries, known)
	return text, len(text) <= room
}

// declare declares some tools, in the order given as far as their providers allow.
func (s *Snapshot) declare(entries []*Entry, known *shape.Known) string {
	var providers []codemode.Provider
	declared := map[*Entry]bool{}
	for _, entry := range entries {
		i := slices.IndexFunc(providers, func(p codemode.Provider) bool { return p.Name == entry.Provider })
		if i < 0 {
			i = len(providers)
			providers = append(providers, codemode.Provider{Name: entry.Provider})
		}
		for _, other := range s.withNamesakes(entry) {
			if !declared[other] {
				declared[other] = true
				providers[i].Tools = append(providers[i].Tools, other.declared(known))
			}
		}
	}
	return typegen.Declarations(providers...)
}

// withNamesakes returns a tool and those that share its identifier form, since what it is called depends on them.
func (s *Snapshot) withNamesakes(entry *Entry) []*Entry {
	form := names.Identifier(entry.Name)
	if entry.Member == form {
		return []*Entry{entry}
	}
	differs := func(other *Entry) bool { return names.Identifier(other.Name) != form }
	return slices.DeleteFunc(slices.Clone(s.Group(entry.Provider).Entries), differs)
}

// Brief returns one line for the tool: its name, its keys, and the start of its description.
func (e *Entry) Brief() string {
	const maxOptional, maxSummary = 4, 100
	tree, _ := jsonx.Parse(e.InputSchema, jsonx.SchemaDepth)
	schema := jsonx.AsObject(tree)
	required := schema.Texts("required")
	var keys, optional []string
	for _, key := range schema.Object("properties").Keys() {
		if slices.Contains(required, key) {
			keys = append(keys, quoteOdd(key))
		} else {
			optional = append(optional, quoteOdd(key)+"?")
		}
	}
	keys = append(keys, optional[:min(len(optional), maxOptional)]...)
	if len(optional) > maxOptional {
		keys = append(keys, "…")
	}

	line := e.String() + "()"
	if keys != nil {
		line = e.String() + "({ " + strings.Join(keys, ", ") + " })"
	} else if len(schema.Texts("type")) > 0 && schema.Text("type") != "object" || schema.Has("$ref") || schema.Has("anyOf") || schema.Has("oneOf") {
		line = e.String() + "(input)"
	}
	summary, _, _ := strings.Cut(strings.TrimSpace(e.Description), "\n")
	summary, _, _ = strings.Cut(OneLine(summary), ". ")
	if len(summary) > maxSummary {
		summary = names.Cut(summary, maxSummary) + "…"
	}
	if summary == "" {
		return line
	}
	return line + " // " + summary
}

func quoteOdd(name string) string {
	if names.IsIdentifier(name) {
		return name
	}
	return jsonx.Format(names.Shorten(name))
}

// OneLine returns a stranger's text with no line break, so that it stays in its comment or its note.
func OneLine(text string) string { return strings.Join(strings.Fields(excerpt.Text(text, 400)), " ") }

// ListNames has a line for each of some providers. If they do not all fit in room bytes, each gets a share, and the
// list is not whole.
func ListNames(groups []*Group, prefix string, room int) (list string, whole bool) {
	const tail = len(", and 10000 more\n")
	groups = slices.DeleteFunc(slices.Clone(groups), func(g *Group) bool { return len(g.Entries) == 0 })
	needs := make(map[*Group]int, len(groups))
	for _, g := range groups {
		for _, entry := range g.Entries {
			needs[g] += len(quoteOdd(entry.Member)) + len(", ")
		}
		room -= len(prefix) + len(g.Name) + len(": ")
	}

	// What the shorter lists do not use is left for the longer.
	shares := make(map[*Group]int, len(groups))
	byNeed := slices.SortedStableFunc(slices.Values(groups), func(a, b *Group) int { return needs[a] - needs[b] })
	for i, g := range byNeed {
		shares[g] = min(needs[g], max(room, 0)/(len(groups)-i))
		room -= shares[g]
	}

	whole = true
	var lines strings.Builder
	for _, g := range groups {
		share := shares[g]
		if share < needs[g] {
			share -= tail
			whole = false
		}
		var members []string
		for i, entry := range g.Entries {
			member := quoteOdd(entry.Member)
			share -= len(member) + len(", ")
			if share < 0 && i == 0 {
				members = append(members, fmt.Sprintf("%d tools", len(g.Entries)))
				break
			}
			if share < 0 {
				members = append(members, fmt.Sprintf("and %d more", len(g.Entries)-i))
				break
			}
			members = append(members, member)
		}
		fmt.Fprintf(&lines, "%s%s: %s\n", prefix, g.Name, strings.Join(members, ", "))
	}
	return lines.String(), whole
}
