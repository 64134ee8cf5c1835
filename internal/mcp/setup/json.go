package setup

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/codemode/codemode/internal/jsonx"
	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
)

// A jsonDocument may have comments and trailing commas. None are added to one that has none.
type jsonDocument struct {
	root   hujson.Value
	indent string // one level; empty for a file on one line
}

func parseJSON(path, text string) (*jsonDocument, error) {
	// The last line may be a comment, which the parser wants ended. String takes this line break off again.
	root, err := hujson.Parse([]byte(text + "\n"))
	if err != nil {
		return nil, fmt.Errorf("%s: %s", path, strings.TrimPrefix(err.Error(), "hujson: "))
	}
	top, isObject := root.Value.(*hujson.Object)
	if !isObject {
		return nil, fmt.Errorf("%s: the file must be an object", path)
	}
	d := &jsonDocument{root: root}
	if len(top.Members) > 0 {
		before := string(top.Members[0].Name.BeforeExtra)
		if _, _, hasLines := strings.Cut(before, "\n"); hasLines {
			last := before[strings.LastIndexByte(before, '\n')+1:]
			d.indent = cmp.Or(last[:len(last)-len(strings.TrimLeft(last, " \t"))], "  ")
		}
	}
	return d, nil
}

func (d *jsonDocument) String() string { return strings.TrimSuffix(string(d.root.Pack()), "\n") }

func indexOf(object *hujson.Object, key string) int {
	if object == nil {
		return -1
	}
	return slices.IndexFunc(object.Members, func(member hujson.ObjectMember) bool { return member.Name.Value.(hujson.Literal).String() == key })
}

// object returns the object at the end of some keys, or nil.
func (d *jsonDocument) object(keys []string) *hujson.Object {
	object := d.root.Value.(*hujson.Object)
	for _, key := range keys {
		i := indexOf(object, key)
		if i < 0 {
			return nil
		}
		object, _ = object.Members[i].Value.Value.(*hujson.Object)
	}
	return object
}

func (d *jsonDocument) has(list []string, name string) bool {
	return indexOf(d.object(list), name) >= 0
}

func (d *jsonDocument) canRemove(list []string, name string) bool { return d.has(list, name) }

func (d *jsonDocument) member(list []string, name string) hujson.ObjectMember {
	object := d.object(list)
	member := object.Members[indexOf(object, name)]
	return hujson.ObjectMember{Name: member.Name.Clone(), Value: member.Value.Clone()}
}

// hasSame reports whether the gateway's file has an entry already, as after a setup that was interrupted.
func (d *jsonDocument) hasSame(finding mcpconfig.Finding) bool {
	value := d.member(gatewayList, finding.Name).Value
	return bytes.Equal(withoutPolicies(value), withoutPolicies(hujson.Value{Value: parseValue(finding.JSON)}))
}

func withoutPolicies(value hujson.Value) []byte {
	if entry, isObject := value.Value.(*hujson.Object); isObject {
		if i := indexOf(entry, "policies"); i >= 0 {
			entry.Members = slices.Delete(entry.Members, i, i+1)
		}
	}
	value.Minimize()
	return value.Pack()
}

// newLine returns what goes before something at a depth.
func (d *jsonDocument) newLine(depth int) string {
	if d.indent == "" {
		return " "
	}
	return "\n" + strings.Repeat(d.indent, depth)
}

func (d *jsonDocument) remove(list []string, name string) {
	object := d.object(list)
	i := indexOf(object, name)
	if i < 0 {
		return
	}
	var kept []byte
	for _, comment := range commentsOf(object.Members[i]) {
		kept = append(kept, d.newLine(len(list)+1)+comment...)
		if d.indent == "" {
			kept = append(kept, '\n')
		}
	}
	d.delete(list, name)
	next := &object.AfterExtra
	if i < len(object.Members) {
		next = &object.Members[i].Name.BeforeExtra
	}
	// A comment that ended the entry's line must not seem to be about the entry before.
	if rest := bytes.TrimLeft(*next, " \t"); bytes.HasPrefix(rest, []byte("/")) {
		*next = slices.Concat([]byte(d.newLine(len(list)+1)), rest)
	}
	*next = joinExtras(kept, *next)
}

// joinExtras keeps a line comment at the end of the first from swallowing the second.
func joinExtras(first, second []byte) hujson.Extra {
	if len(first) > 0 && !bytes.HasSuffix(first, []byte("\n")) && !bytes.HasPrefix(second, []byte("\n")) {
		margin := first[bytes.LastIndexByte(first, '\n')+1:]
		margin = margin[:len(margin)-len(bytes.TrimLeft(margin, " \t"))]
		return slices.Concat(first, []byte("\n"), margin, bytes.TrimLeft(second, " \t"))
	}
	return slices.Concat(first, second)
}

// delete removes an entry with its comments.
func (d *jsonDocument) delete(list []string, name string) {
	object := d.object(list)
	i := indexOf(object, name)
	if i < 0 {
		return
	}
	object.Members = slices.Delete(object.Members, i, i+1)

	// To hujson, anything after the last value means a trailing comma, which strict readers refuse.
	if i == len(object.Members) && i > 0 {
		last := &object.Members[i-1].Value
		object.AfterExtra = slices.Concat(last.AfterExtra, object.AfterExtra)
		last.AfterExtra = nil
	}
}

// commentsOf returns the comments before and inside a member, in order.
func commentsOf(member hujson.ObjectMember) []string {
	return append(commentsIn(member.Name), commentsIn(member.Value)...)
}

func commentsIn(value hujson.Value) []string {
	comments := splitComments(value.BeforeExtra)
	switch inner := value.Value.(type) {
	case *hujson.Object:
		for _, member := range inner.Members {
			comments = append(comments, commentsOf(member)...)
		}
		comments = append(comments, splitComments(inner.AfterExtra)...)
	case *hujson.Array:
		for _, item := range inner.Elements {
			comments = append(comments, commentsIn(item)...)
		}
		comments = append(comments, splitComments(inner.AfterExtra)...)
	}
	return append(comments, splitComments(value.AfterExtra)...)
}

func splitComments(extra hujson.Extra) (comments []string) {
	for rest := strings.TrimSpace(string(extra)); rest != ""; rest = strings.TrimSpace(rest) {
		var comment string
		if strings.HasPrefix(rest, "//") {
			comment, rest, _ = strings.Cut(rest, "\n")
		} else {
			comment, rest, _ = strings.Cut(rest[2:], "*/")
			comment = "/*" + comment + "*/"
		}
		comments = append(comments, comment)
	}
	return comments
}

// insert adds a member at the end of a list, below any comments there. It makes the list if there is none.
func (d *jsonDocument) insert(list []string, member hujson.ObjectMember) {
	if d.object(list) == nil {
		above, key := list[:len(list)-1], list[len(list)-1]
		d.delete(above, key) // it may be null
		d.insert(above, newMember(key, &hujson.Object{}))
	}
	object := d.object(list)
	before := bytes.TrimRight(object.AfterExtra, " \t\n")
	for _, comment := range splitComments(member.Name.BeforeExtra) {
		before = joinExtras(before, []byte(d.newLine(len(list)+1)+comment))
	}
	member.Name.BeforeExtra = joinExtras(before, []byte(d.newLine(len(list)+1)))
	member.Value.AfterExtra = nil
	object.Members = append(object.Members, member)
	object.AfterExtra = hujson.Extra(d.newLine(len(list)))
}

func newMember(key string, value hujson.ValueTrimmed) hujson.ObjectMember {
	return hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(key)}, Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: value}}
}

// parseValue takes JSON that was made here.
func parseValue(text []byte) hujson.ValueTrimmed {
	value, _ := hujson.Parse(text)
	return value.Value
}

func (d *jsonDocument) add(list []string, name string, entry *jsonx.Object) string {
	var members []string
	for _, key := range entry.Keys() {
		members = append(members, d.newLine(len(list)+2)+jsonx.Format(key)+": "+oneLine(entry.Get(key)))
	}
	text := "{" + strings.Join(members, ",") + d.newLine(len(list)+1) + "}"
	d.insert(list, newMember(name, parseValue([]byte(text))))
	return jsonx.Format(name) + ": " + oneLine(entry)
}

// oneLine writes a tree with spaces after its commas and colons.
func oneLine(tree any) string {
	var spaced bytes.Buffer
	_ = json.Indent(&spaced, []byte(jsonx.Format(tree)), "", "") // it is valid
	return strings.NewReplacer(",\n", ", ", "\n", "").Replace(spaced.String())
}

func (d *jsonDocument) copyOf(finding mcpconfig.Finding) (hujson.ObjectMember, error) {
	return d.member(finding.List, finding.Name), nil
}

func (d *jsonDocument) restore(from document, list []string, name string) {
	if original, isJSON := from.(*jsonDocument); isJSON && original.has(list, name) {
		member := original.member(list, name)
		member.Name.BeforeExtra = nil // its comments were left in place
		d.insert(list, member)
	}
}

// top returns the JSON of a key at the top level, or nil.
func (d *jsonDocument) top(key string) []byte {
	if !d.has(nil, key) {
		return nil
	}
	value := d.member(nil, key).Value
	value.Minimize()
	return value.Pack()
}

// setTop sets a key at the top level.
func (d *jsonDocument) setTop(key string, value any) {
	top := d.object(nil)
	if i := indexOf(top, key); i >= 0 {
		top.Members[i].Value.Value = parseValue(jsonx.Marshal(value))
		return
	}
	d.insert(nil, newMember(key, parseValue(jsonx.Marshal(value))))
}

// appendItems adds to an entry's array, which it makes if there is none.
func appendItems(entry *hujson.Value, key string, items []any) {
	object := entry.Value.(*hujson.Object)
	added := parseValue(jsonx.Marshal(items)).(*hujson.Array)
	if i := indexOf(object, key); i >= 0 {
		if array, isArray := object.Members[i].Value.Value.(*hujson.Array); isArray {
			added.Elements = append(array.Elements, added.Elements...)
		}
		object.Members[i].Value.Value = added
		return
	}
	member := newMember(key, added)
	before := object.Members[len(object.Members)-1].Name.BeforeExtra
	member.Name.BeforeExtra = hujson.Extra(" ")
	if i := bytes.LastIndexByte(before, '\n'); i >= 0 && len(bytes.TrimSpace(before[i:])) == 0 {
		member.Name.BeforeExtra = before[i:]
	}
	object.Members = append(object.Members, member)
}

// braceVariables rewrites Gemini CLI's $NAME, which means a variable only in its own file.
func braceVariables(entry *hujson.Value) {
	for value := range entry.All() {
		if literal, isLiteral := value.Value.(hujson.Literal); isLiteral && literal.Kind() == '"' && bytes.Contains(literal, []byte("$")) {
			value.Value = hujson.String(mcpconfig.BraceVariables(literal.String()))
		}
	}
}
