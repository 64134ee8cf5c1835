package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/codemode/codemode/internal/toolkit/argcheck"
	"github.com/codemode/codemode/internal/toolkit/excerpt"
)

const searchSchema = `{"type":"object","properties":{` +
	`"query":{"type":"string","description":"What you want to do, in a few words, or tools' names. Empty lists all names."},` +
	`"limit":{"type":"integer","minimum":1,"maximum":200,"description":"How many tools to declare (default 5)"}},"required":["query"]}`

type query struct {
	Query string
	Limit float64
}

func (q query) limit() int { return cmp.Or(int(q.Limit), 5) }

// decodeArguments holds the gateway's own tools to the rules that it holds others to.
func decodeArguments(schema string, text json.RawMessage, target any) error {
	var args []json.RawMessage
	if len(text) > 0 {
		args = append(args, text)
	}
	checked, err := argcheck.Compile(json.RawMessage(schema)).Check(context.Background(), args)
	if err != nil {
		return err
	}
	return json.Unmarshal(checked, target)
}

func asksForAll(query string) bool { return strings.Trim(query, " \t\n*") == "" }

func (c *catalog) search(query string) (found []*entry) {
	if asksForAll(query) {
		return c.entries
	}
	for _, i := range c.index().Search(query) {
		found = append(found, c.entries[i])
	}
	return found
}

// answer returns TypeScript of at most room bytes: the best tools' declarations, and the names of the next best.
func (c *catalog) answer(q query, room int) string {
	const runnersUp = 10
	notes := ""
	for _, reason := range c.absent {
		notes += "// " + strings.Join(strings.Fields(excerpt.Text(reason, 300)), " ") + "\n"
	}
	found := c.search(q.Query)
	if len(found) == 0 || asksForAll(q.Query) {
		heading := "// These are all the tools. Search for a name to get its declaration.\n"
		if len(found) == 0 {
			heading = "// No tool matches.\n" + heading
		}
		return within(room, notes+heading+c.listNames("// ", room-len(notes+heading)))
	}
	for n := min(len(found), q.limit()); ; n-- {
		text := fmt.Sprintf("// Best first: %s\n%s", joinNames(found[:n]), declare(found[:n]))
		if rest := found[n:min(len(found), n+runnersUp)]; len(rest) > 0 {
			text += "// Not declared here, but also found: " + joinNames(rest) + "\n"
		}
		if text += notes; len(text) <= room || n == 1 {
			return within(room, text)
		}
	}
}

func within(room int, text string) string {
	if len(text) <= room {
		return text
	}
	return excerpt.Text(text, room-excerpt.Smallest)
}

func joinNames(entries []*entry) string {
	spelt := make([]string, len(entries))
	for i, e := range entries {
		spelt[i] = e.String()
	}
	return strings.Join(spelt, ", ")
}

// listNames has a line for each server. If they do not all fit in about room bytes, each gets an equal share.
func (c *catalog) listNames(prefix string, room int) string {
	var lines strings.Builder
	needed := 0
	for _, e := range c.entries {
		needed += len(e.member) + 2
	}
	for _, s := range c.shelves {
		var members []string
		share := room/len(c.shelves) - 64
		for i, e := range s.entries {
			if share -= len(e.member) + 2; share < 0 && needed+64*len(c.shelves) > room {
				members = append(members, fmt.Sprintf("and %d more", len(s.entries)-i))
				break
			}
			members = append(members, strings.Join(strings.Fields(e.member), " "))
		}
		if members != nil {
			fmt.Fprintf(&lines, "%s%s: %s\n", prefix, s.provider.Name, strings.Join(members, ", "))
		}
	}
	return lines.String()
}
