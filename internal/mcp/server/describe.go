package mcpserver

import (
	"fmt"
	"strings"

	"github.com/codemode/codemode/internal/toolkit/excerpt"
	"github.com/codemode/codemode/typegen"
)

const searchDescription = "Find the tools that a program given to `execute` can call. Returns their TypeScript declarations, best match first."

const executeSchema = `{"type":"object","properties":{"code":{"type":"string","description":"JavaScript or TypeScript"}},"required":["code"]}`

const executeDescription = `Run a JavaScript or TypeScript program that calls tools, and get its value and its logs.
Each server below is a global object. Its tools are async functions that take one object, and throw if they fail:
  const data = await server.tool({ key: "value" }); return data.items.map((item) => item.id);
A tool returns its structured result, or else its text, parsed if that is JSON.
Do a whole task in one program, with loops and Promise.all, and return only what you need: output over about %d tokens is cut, but data inside the program is not. Images in the value are shown to you.
Nothing is kept between programs. They have no file system and no network other than through tools%s, and %v to finish.
In a program, codemode.search("words") finds tools, and codemode.raw("server.tool", input) returns a whole MCP result.
`

// What a client lists is paid for in every conversation, so each part of it has a bound.
const (
	namesRoom        = 4000
	instructionsRoom = 4000
	hostsRoom        = 500
)

// describe returns the description of execute.
func (s *Server) describe(c *catalog) string {
	var text strings.Builder
	fetch := ""
	if hosts := s.options.Outbound.AllowHosts; len(hosts) > 0 {
		fetch = " and fetch (to " + excerpt.Text(strings.Join(hosts, ", "), hostsRoom) + ")"
	}
	fmt.Fprintf(&text, executeDescription, s.options.OutputTokens, fetch, s.options.Limits.Timeout)
	providers, instructing := c.providers(), 0
	for i := range providers {
		if providers[i].Description != "" {
			providers[i].Description = ""
			instructing++
		}
	}
	if declarations := typegen.Declarations(providers...); len(declarations) <= s.options.InlineTokens*bytesPerToken {
		text.WriteString("\n```ts\n" + declarations + "```\n")
	} else {
		text.WriteString("\nBefore you call a tool, get its declaration with `search`. The servers and their tools:\n" + c.listNames("", namesRoom))
	}
	for _, shelf := range c.shelves {
		if said := strings.TrimSpace(shelf.provider.Description); said != "" {
			fmt.Fprintf(&text, "\nInstructions from %s:\n%s\n", shelf.provider.Name, excerpt.Text(said, instructionsRoom/instructing))
		}
	}
	for _, reason := range c.absent {
		text.WriteString("\n" + excerpt.Text(reason, 300) + "\n")
	}
	return text.String()
}
