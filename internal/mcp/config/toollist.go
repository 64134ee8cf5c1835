package mcpconfig

import (
	"encoding/json"

	"github.com/tailscale/hujson"

	"github.com/codemode/codemode/internal/jsonx"
)

// ToolList returns the tools in a saved list, each as MCP would have it. The list may be a result of tools/list, the
// whole response or just the array, and a tool's schema may be under the key that a model's API has for it.
func ToolList(path, text string) (tools []json.RawMessage, err error) {
	f := newFile(path)
	list := f.parse(text)
	for _, key := range []string{"result", "tools"} {
		if inner := list.lenient().member(key); inner.present() {
			list = inner
		}
	}
	if !list.is('[') {
		list.fail(`there is no "tools" array`)
	}
	seen := map[string]bool{}
	for _, item := range list.items() {
		if function := item.member("function"); function.is('{') {
			item = function
		}
		name := item.member("name").text()
		if name == "" {
			item.fail(`a tool needs a "name"`)
		} else if seen[name] {
			item.fail("there is already a tool called %q", name)
		}
		seen[name] = true
		tools = append(tools, jsonx.Marshal(map[string]any{
			"name": name, "title": item.member("title").json(), "description": item.member("description").json(),
			"inputSchema": item.member("inputSchema", "parameters").json(), "outputSchema": item.member("outputSchema").json(),
			"annotations": item.member("annotations").json(),
		}))
	}
	return tools, f.err
}

// json returns the node without comments and trailing commas, or nil if encoding/json would not take it.
func (n node) json() json.RawMessage {
	if !n.present() {
		return nil
	}
	value := hujson.Value{Value: n.value}.Clone()
	value.Minimize()
	if text := value.Pack(); json.Valid(text) {
		return text
	}
	return nil
}
