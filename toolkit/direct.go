package toolkit

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/toolkit/catalog"
	"github.com/codemode/codemode/internal/toolkit/policy"
)

// A direct tool is one that the model also calls by itself. Its call is a program of one line, and so takes the path of any other.

// directTools returns them by the name that the model gets: their own, unless that is taken.
func (k *Toolkit) directTools(snapshot *catalog.Snapshot) (tools []Tool, entries []*catalog.Entry) {
	uses := map[string]int{executeName: 1, searchName: 1, resumeName: 1}
	for _, entry := range snapshot.Entries {
		if entry.Direct || len(k.config.Direct) > 0 && (policy.Rules{Names: []string{entry.Provider}}).Matches(k.config.Direct, entry.Name) {
			entries = append(entries, entry)
			uses[toolName(entry.Name)]++
		}
	}
	for _, entry := range entries {
		name := toolName(entry.Name)
		if uses[name] > 1 {
			name = toolName(entry.Provider + "_" + entry.Name)
			for n := 2; uses[name] > 0; n++ {
				name = toolName(fmt.Sprintf("%s%d_%s", entry.Provider, n, entry.Name))
			}
			uses[name]++
		}
		tools = append(tools, Tool{Name: name, Description: entry.Description, InputSchema: objectSchema(entry.InputSchema), ReadOnly: entry.ReadOnly})
	}
	return tools, entries
}

// toolName has only what the APIs of all models allow.
func toolName(name string) string {
	const longest = 64
	return names.Cut(strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-') {
			return r
		}
		return '_'
	}, name), longest)
}

// objectSchema says that the input is an object, as those APIs want. The call is checked against the tool's own schema.
func objectSchema(schema json.RawMessage) json.RawMessage {
	tree, _ := jsonx.Parse(schema, jsonx.SchemaDepth) // one that cannot be read allows anything
	object := cmp.Or(jsonx.AsObject(tree), &jsonx.Object{})
	object.Set("type", "object")
	return json.RawMessage(jsonx.Format(object))
}

func (k *Toolkit) callDirectly(ctx context.Context, name string, arguments json.RawMessage, options []Option) (Output, error) {
	tools, entries := k.directTools(k.catalog.Settle(ctx))
	at := slices.IndexFunc(tools, func(tool Tool) bool { return tool.Name == name })
	if at < 0 {
		text := fmt.Sprintf("There is no tool %q. To call a provider's tool, give `execute` a program that calls it.", names.Shorten(name))
		return Output{Text: text, IsError: true}, nil
	}
	if len(arguments) == 0 || string(arguments) == "null" {
		arguments = json.RawMessage("{}")
	}
	withInput := func(request *codemode.Request) { request.Inputs = map[string]json.RawMessage{"$input": arguments} }
	input := program{Code: fmt.Sprintf("return (await %s($input)) ?? null", entries[at]), directInput: arguments}
	return k.start(ctx, input, append(slices.Clip(options), withInput))
}

// plainText returns a value as an ordinary tool would.
func plainText(value json.RawMessage) string {
	if len(value) > 0 && value[0] == '"' {
		return jsonx.Unquote(value)
	}
	return string(value)
}
