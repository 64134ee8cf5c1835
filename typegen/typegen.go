// Package typegen writes TypeScript declarations for providers, from their tools' JSON Schemas. They are what a model
// needs to see in order to write a program.
package typegen

import (
	"fmt"
	"strings"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
)

// Declarations returns a .d.ts file that declares each provider as a constant, and compiles under tsc --strict.
//
// A tool appears under its identifier form, or under its own name if it shares that form with another. An object that
// lists keys takes no others unless its schema says so. What TypeScript cannot express, and any part of a schema that
// cannot be read, is unknown: it never affects another tool.
//
// Integers are declared as number, although one too large for a double reaches the guest as a BigInt.
func Declarations(providers ...codemode.Provider) string {
	file := &file{taken: map[string]bool{}}
	var blocks []string
	for _, provider := range providers {
		blocks = append(blocks, file.provider(provider))
	}
	return strings.Join(append(blocks, file.aliases...), "\n")
}

// A file holds what its tools share: the names of the types that $ref needs.
type file struct {
	aliases []string
	taken   map[string]bool

	definitions *sharedDefinitions // of the provider that is being declared
}

func (f *file) provider(provider codemode.Provider) string {
	tools := make([]string, len(provider.Tools))
	f.definitions = newSharedDefinitions(provider.Name)
	for i, tool := range provider.Tools {
		tools[i] = tool.Name
		f.definitions.add(tool.InputSchema)
		f.definitions.add(tool.OutputSchema)
	}
	var body strings.Builder
	for i, member := range names.Members(tools) {
		tool := provider.Tools[i]
		signature := f.signature(provider.Name+"_"+names.Identifier(member), tool)
		if names.Unbound(member) {
			call := fmt.Sprintf("Call this one as __callTool(%q, %q, input).", provider.Name, tool.Name)
			body.WriteString(comment(call + "\n" + tool.Description + "\n" + signature))
			continue
		}
		body.WriteString(comment(tool.Description) + key(member) + signature + ";\n")
	}
	return comment(provider.Description) + "declare const " + provider.Name + ": " + block(body.String()) + ";\n"
}

func (f *file) signature(prefix string, tool codemode.Tool) string {
	parameters := "...args: unknown[]"
	if tool.InputSchema != nil {
		input := f.translator(prefix, "Input", tool.InputSchema)
		parameters = "input: "
		if input.admitsEmpty(input.root, map[*object]bool{}) {
			parameters = "input?: "
		}
		parameters += input.translate(input.root).text
	}
	output := f.translator(prefix, "Output", tool.OutputSchema)
	return "(" + parameters + "): Promise<" + output.translate(output.root).text + ">"
}

func key(name string) string {
	if names.IsIdentifier(name) && name != "new" { // new(…) would declare a constructor
		return name
	}
	return jsonx.Format(name)
}

// block puts lines between braces.
func block(lines string) string {
	if lines == "" {
		return "{}"
	}
	return "{\n  " + strings.ReplaceAll(strings.TrimSuffix(lines, "\n"), "\n", "\n  ") + "\n}"
}

// comment returns whole lines, or nothing for an empty text.
func comment(text string) string {
	text = strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "*/", `*\/`)
	var lines []string
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("\n\r\u2028\u2029", r) }) {
		line = strings.TrimRight(line, " \t")
		if line != "" {
			lines = append(lines, line)
		}
	}
	switch len(lines) {
	case 0:
		return ""
	case 1:
		return "/** " + lines[0] + " */\n"
	}
	return "/**\n * " + strings.Join(lines, "\n * ") + "\n */\n"
}
