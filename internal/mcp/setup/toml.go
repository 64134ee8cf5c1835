package setup

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/tailscale/hujson"

	"github.com/codemode/codemode/internal/jsonx"
	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
)

// A tomlDocument is a file cut into statements. Joined, they are its text.
type tomlDocument struct{ statements []statement }

// A statement is a table's header, a key with its value, or a comment. Its text has whole lines, with the blank ones
// that follow.
type statement struct {
	text     string
	keys     []string // the whole path of a header or a key; nil for a comment
	isHeader bool
	table    []string // the header that a key stands under
	comments []string // those on its own lines
}

func parseTOML(path, text string) (*tomlDocument, error) {
	err := toml.Unmarshal([]byte(text), new(map[string]any))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	d := &tomlDocument{statements: []statement{{}}} // the first has any blank lines at the top
	parser := unstable.Parser{KeepComments: true}
	parser.Reset([]byte(text))
	var table []string
	start := 0
	for parser.NextExpression() {
		expression := parser.Expression()
		offset := int(expression.Raw.Offset)
		var s statement
		if expression.Kind != unstable.Comment {
			s, offset = readStatement(expression, table)
		}
		if s.isHeader {
			table = s.keys
		}
		lineStart := strings.LastIndexByte(text[:offset], '\n') + 1
		d.statements[len(d.statements)-1].text = text[start:lineStart]
		d.statements = append(d.statements, s)
		start = lineStart
	}
	d.statements[len(d.statements)-1].text = text[start:]
	return d, parser.Error()
}

// readStatement also returns where the statement's first key is.
func readStatement(expression *unstable.Node, table []string) (s statement, offset int) {
	s.isHeader = expression.Kind != unstable.KeyValue
	if !s.isHeader {
		s.table = table
		s.keys = slices.Clone(table)
	}
	offset = -1
	for keys := expression.Key(); keys.Next(); {
		if offset < 0 {
			offset = int(keys.Node().Raw.Offset)
		}
		s.keys = append(s.keys, string(keys.Node().Data))
	}
	for node := expression; node != nil; node = node.Next() {
		s.comments = append(s.comments, commentsBelow(node)...)
	}
	return s, offset
}

func commentsBelow(node *unstable.Node) (comments []string) {
	if node.Kind == unstable.Comment {
		comments = append(comments, string(node.Data))
	}
	for children := node.Children(); children.Next(); {
		comments = append(comments, commentsBelow(children.Node())...)
	}
	return comments
}

func (d *tomlDocument) String() string {
	var text strings.Builder
	for _, s := range d.statements {
		text.WriteString(s.text)
	}
	return text.String()
}

func (s statement) belongsTo(list []string, name string) bool {
	return len(s.keys) > len(list) && slices.Equal(s.keys[:len(list)], list) && s.keys[len(list)] == name
}

func (d *tomlDocument) has(list []string, name string) bool {
	return slices.ContainsFunc(d.statements, func(s statement) bool { return s.belongsTo(list, name) })
}

// canRemove is false of an entry in a list that is written on one line, and so is no statement of its own.
func (d *tomlDocument) canRemove(list []string, name string) bool { return d.has(list, name) }

func (d *tomlDocument) remove(list []string, name string) {
	for i, s := range d.statements {
		if s.belongsTo(list, name) {
			d.statements[i] = statement{}
			for _, comment := range s.comments {
				d.statements[i].text += comment + "\n"
			}
		}
	}
}

// appendText starts a paragraph at the end.
func (d *tomlDocument) appendText(text string, keys []string) {
	for whole := d.String(); whole != "" && !strings.HasSuffix(whole, "\n\n"); whole += "\n" {
		d.statements = append(d.statements, statement{text: "\n"})
	}
	d.statements = append(d.statements, statement{text: text, keys: keys})
}

func (d *tomlDocument) add(list []string, name string, entry *jsonx.Object) string {
	keys := slices.Concat(list, []string{name})
	text := "[" + dottedKey(keys) + "]\n"
	for _, key := range entry.Keys() {
		text += dottedKey([]string{key}) + " = " + tomlValue(entry.Get(key)) + "\n"
	}
	d.appendText(text, keys)
	return strings.TrimSuffix(text, "\n")
}

func dottedKey(keys []string) string {
	written := slices.Clone(keys)
	for i, key := range keys {
		if key == "" || strings.Trim(key, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") != "" {
			written[i] = jsonx.Format(key)
		}
	}
	return strings.Join(written, ".")
}

// tomlValue relies on JSON's strings, numbers and flags being TOML's too.
func tomlValue(tree any) string {
	var parts []string
	switch tree := tree.(type) {
	case []any:
		for _, item := range tree {
			parts = append(parts, tomlValue(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case *jsonx.Object:
		for _, key := range tree.Keys() {
			parts = append(parts, dottedKey([]string{key})+" = "+tomlValue(tree.Get(key)))
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	}
	return jsonx.Format(tree)
}

func (d *tomlDocument) copyOf(finding mcpconfig.Finding) (hujson.ObjectMember, error) {
	var text bytes.Buffer
	err := json.Indent(&text, finding.JSON, "    ", "  ")
	return newMember(finding.Name, parseValue(text.Bytes())), err
}

// restore gives the entry a header of its own, since a key that stood under another header cannot be put back there.
func (d *tomlDocument) restore(from document, list []string, name string) {
	original, isTOML := from.(*tomlDocument)
	if !isTOML || !original.has(list, name) {
		return
	}
	keys := slices.Concat(list, []string{name})
	var verbatim string
	for _, s := range original.statements {
		if !s.belongsTo(list, name) {
			continue
		}
		if !s.isHeader && len(s.table) < len(keys) {
			d.add(list, name, original.entry(keys))
			return
		}
		verbatim += s.text
	}
	d.appendText(strings.TrimRight(verbatim, "\n")+"\n", keys)
}

func (d *tomlDocument) entry(keys []string) *jsonx.Object {
	var values map[string]any
	_ = toml.Unmarshal([]byte(d.String()), &values) // it has been read once
	for _, key := range keys {
		values, _ = values[key].(map[string]any)
	}
	text, _ := json.Marshal(values) // fails only for an infinity, which no entry that was moved has
	tree, _ := jsonx.Parse(text, jsonx.SchemaDepth)
	return jsonx.AsObject(tree)
}
