package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/schema/argcheck"
	"github.com/codemode/codemode/internal/toolkit/excerpt"
	"github.com/codemode/codemode/internal/toolkit/search"
	"github.com/codemode/codemode/internal/toolkit/shape"
)

// QuerySchema is the JSON Schema of a [Query].
const QuerySchema = `{"type":"object","properties":{` +
	`"query":{"type":"string","description":"What you want to do, in a few words, or tools' exact names. Empty lists all names."},` +
	`"provider":{"type":"string","description":"Search only this provider"},` +
	`"detail":{"type":"string","enum":["brief","full"],"description":"full (default): declarations. brief: one line for each tool"},` +
	`"limit":{"type":"integer","minimum":1,"maximum":200,"description":"How many tools (default 5, or 15 if brief)"}}}`

// A Query asks for tools.
type Query struct {
	Query    string
	Provider string
	Detail   string
	Limit    float64 // JSON Schema's integers include 5.0
}

func (q Query) limit() int {
	if q.Detail == "brief" {
		return cmp.Or(int(q.Limit), 15)
	}
	return cmp.Or(int(q.Limit), 5)
}

func (q Query) asksForAll() bool { return strings.Trim(q.Query, " \t\n*") == "" }

// Decode reads the argument of one of the model's own tools, which is held to the rules that others are.
func Decode(ctx context.Context, schema string, argument json.RawMessage, target any) error {
	var args []json.RawMessage
	if len(argument) > 0 {
		args = append(args, argument)
	}
	checked, err := argcheck.Compile(json.RawMessage(schema)).Check(ctx, args, argcheck.Reading{DropsNulls: true})
	if err != nil {
		return err
	}
	return json.Unmarshal(checked, target)
}

func (s *Snapshot) buildIndex() *search.Index {
	documents := make([]search.Document, len(s.Entries))
	for i, e := range s.Entries {
		documents[i] = search.Document{
			Provider: e.Provider, Name: e.Name, Title: e.Title, Description: e.Description, InputSchema: e.InputSchema, ReadOnly: e.ReadOnly,
		}
	}
	return search.New(documents)
}

// scope returns the providers that a query is over.
func (s *Snapshot) scope(q Query) ([]*Group, error) {
	if q.Provider == "" {
		return s.Groups, nil
	}
	g := cmp.Or(s.Group(q.Provider), s.Group(names.Identifier(q.Provider)))
	if g != nil {
		return []*Group{g}, nil
	}
	var known []string
	for _, other := range s.Groups {
		known = append(known, other.Name)
	}
	return nil, fmt.Errorf("There is no provider %q%s", names.Shorten(q.Provider), names.Suggest(q.Provider, known))
}

// find returns the tools of some providers that match, best first. isExact says that the query is only their names.
func (s *Snapshot) find(q Query, groups []*Group) (found []*Entry, isExact bool) {
	var entries []*Entry
	for _, g := range groups {
		entries = append(entries, g.Entries...)
	}
	if q.asksForAll() {
		return entries, false
	}
	found = findByNames(entries, q.Query)
	if found != nil {
		return found, true
	}
	for _, i := range s.index().Search(q.Query) {
		if len(groups) != 1 || s.Entries[i].Provider == groups[0].Name {
			found = append(found, s.Entries[i])
		}
	}
	return found, false
}

// findByNames returns the tools that a query names, or nil if it has anything besides their names.
func findByNames(entries []*Entry, query string) []*Entry {
	const maxNames = 200
	found := findByName(entries, strings.TrimSpace(query))
	words := strings.FieldsFunc(query, func(r rune) bool { return strings.ContainsRune(" \t\r\n,()`", r) })
	if found != nil || len(words) > maxNames {
		return found
	}
	for _, word := range words {
		named := findByName(entries, word)
		// "delete set" is a request in words, even where each of them is also a tool.
		isPlainWord := !strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' })
		if named == nil || isPlainWord && len(words) > 1 && !strings.Contains(query, ",") {
			return nil
		}
		for _, entry := range named {
			if !slices.Contains(found, entry) {
				found = append(found, entry)
			}
		}
	}
	return found
}

func findByName(entries []*Entry, name string) (found []*Entry) {
	for _, e := range entries {
		rest, hasProvider := strings.CutPrefix(name, e.Provider)
		tool, hasDot := strings.CutPrefix(rest, ".")
		switch {
		case name == e.Name || name == e.Member:
		case hasProvider && hasDot && (tool == e.Name || tool == e.Member):
		case hasProvider && strings.HasPrefix(rest, "[") && name == e.String():
		default:
			continue
		}
		found = append(found, e)
	}
	return found
}

// Answer returns what the model reads of a search, in at most room bytes: the best tools, and the names of the next.
func (s *Snapshot) Answer(q Query, known *shape.Known, room int) (string, error) {
	groups, err := s.scope(q)
	if err != nil {
		return "", err
	}
	notes := ""
	for _, reason := range s.Unavailable {
		notes += "// " + OneLine(reason) + "\n"
	}
	found, isExact := s.find(q, groups)
	if len(found) == 0 || q.asksForAll() && q.Detail == "" {
		heading := "// These are all the tools. Search for a name to get its declaration.\n"
		if len(found) == 0 {
			heading = "// No tool matches.\n" + heading
		}
		list, _ := ListNames(groups, "// ", room-len(notes+heading))
		return within(room, notes+heading+list), nil
	}

	shown := min(len(found), q.limit())
	if (isExact || q.asksForAll() && q.Detail == "brief") && q.Limit == 0 {
		shown = min(len(found), 200)
	}
	for {
		text := s.present(q, found, shown, known) + notes
		if len(text) <= room || shown == 1 {
			return within(room, text), nil
		}
		shown -= max(shown/8, 1)
	}
}

func (s *Snapshot) present(q Query, found []*Entry, shown int, known *shape.Known) string {
	const runnersUp = 10
	var text strings.Builder
	if q.Detail == "brief" {
		text.WriteString("// Best first. Search for a name to get its declaration.\n")
		for _, entry := range found[:shown] {
			text.WriteString(entry.Brief() + "\n")
		}
		if len(found) > shown {
			fmt.Fprintf(&text, "// %d more match.\n", len(found)-shown)
		}
		return text.String()
	}
	fmt.Fprintf(&text, "// Best first: %s\n%s", joinNames(found[:shown]), s.declare(found[:shown], known))
	rest := found[shown:min(len(found), shown+runnersUp)]
	if len(rest) > 0 {
		text.WriteString("// Not declared here, but also found: " + joinNames(rest) + "\n")
	}
	return text.String()
}

func within(room int, text string) string {
	if len(text) <= room {
		return text
	}
	return excerpt.Text(text, room-excerpt.Smallest)
}

func joinNames(entries []*Entry) string {
	spelt := make([]string, len(entries))
	for i, e := range entries {
		spelt[i] = e.String()
	}
	return strings.Join(spelt, ", ")
}
