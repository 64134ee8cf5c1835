package mcpconfig

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/tailscale/hujson"
)

// IsTOML goes by the name, or else by a table that only Codex's file has.
func IsTOML(path, text string) bool {
	return strings.EqualFold(filepath.Ext(path), ".toml") || strings.Contains("\n"+text, "\n[mcp_servers")
}

// parseTOML returns the tree that the same settings would have as JSON, with each member's place in the TOML.
func parseTOML(text []byte) (*hujson.Object, error) {
	// The decoder finds what the parser alone lets through, such as a table that is defined twice.
	err := toml.Unmarshal(text, new(map[string]any))
	if failure, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := failure.Position()
		return nil, fmt.Errorf("line %d, column %d: %s", line, column, strings.TrimPrefix(failure.Error(), "toml: "))
	}
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "toml: "))
	}

	root := &hujson.Object{}
	table := root
	var parser unstable.Parser
	parser.Reset(text)
	for parser.NextExpression() {
		expression := parser.Expression()
		keys := tomlKeys(expression)
		switch expression.Kind {
		case unstable.Table:
			table = tableAt(root, keys)
		case unstable.ArrayTable:
			list := memberAt(tableAt(root, keys[:len(keys)-1]), keys[len(keys)-1], &hujson.Array{}).(*hujson.Array)
			table = &hujson.Object{}
			list.Elements = append(list.Elements, hujson.Value{Value: table, StartOffset: keys[0].offset})
		case unstable.KeyValue:
			setKeyValue(table, expression)
		}
	}
	return root, parser.Error()
}

// tomlAdvice explains the errors of text that was pasted from a page.
func tomlAdvice(message string) string {
	switch {
	case strings.Contains(message, "U+0060"):
		return ". Remove the Markdown fence"
	case strings.Contains(message, "U+00C2") || strings.Contains(message, "U+00E2"): // their first bytes
		return ". Is that a no-break space, or a curly quote?"
	}
	return ""
}

type tomlKey struct {
	name   string
	offset int
}

func tomlKeys(expression *unstable.Node) (keys []tomlKey) {
	for parts := expression.Key(); parts.Next(); {
		keys = append(keys, tomlKey{string(parts.Node().Data), int(parts.Node().Raw.Offset)})
	}
	return keys
}

// memberAt returns a table's member, which it first sets to the given value if there is none.
func memberAt(table *hujson.Object, key tomlKey, absent hujson.ValueTrimmed) hujson.ValueTrimmed {
	name := hujson.String(key.name)
	for _, member := range table.Members {
		if bytes.Equal(member.Name.Value.(hujson.Literal), name) {
			return member.Value.Value
		}
	}
	table.Members = append(table.Members, hujson.ObjectMember{
		Name:  hujson.Value{Value: name, StartOffset: key.offset},
		Value: hujson.Value{Value: absent},
	})
	return absent
}

// tableAt follows a dotted key, in which an array of tables stands for its last.
func tableAt(table *hujson.Object, keys []tomlKey) *hujson.Object {
	for _, key := range keys {
		value := memberAt(table, key, &hujson.Object{})
		if list, isList := value.(*hujson.Array); isList {
			value = list.Elements[len(list.Elements)-1].Value
		}
		table = value.(*hujson.Object) // the decoder has checked that
	}
	return table
}

func setKeyValue(table *hujson.Object, expression *unstable.Node) {
	keys := tomlKeys(expression)
	last := keys[len(keys)-1]
	memberAt(tableAt(table, keys[:len(keys)-1]), last, tomlValue(expression.Value(), last.offset))
}

func tomlValue(value *unstable.Node, offset int) hujson.ValueTrimmed {
	switch value.Kind {
	case unstable.Array:
		list := &hujson.Array{}
		for items := value.Children(); items.Next(); {
			list.Elements = append(list.Elements, hujson.Value{Value: tomlValue(items.Node(), offset), StartOffset: offset})
		}
		return list
	case unstable.InlineTable:
		table := &hujson.Object{}
		for members := value.Children(); members.Next(); {
			setKeyValue(table, members.Node())
		}
		return table
	case unstable.Bool, unstable.Integer, unstable.Float:
		if literal := hujson.Literal(strings.ReplaceAll(string(value.Data), "_", "")); literal.IsValid() {
			return literal
		}
	}
	return hujson.String(string(value.Data))
}
