package mcpconfig

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// A file is being read. It keeps the first mistake, so that reading can go on without a check at each step.
type file struct {
	path     string
	text     []byte
	err      error
	warnings []string
	sources  sources

	// asked has, for each object, the keys that have been looked for in it. Any other key is unknown.
	asked map[hujson.ValueTrimmed][]string

	parents map[hujson.ValueTrimmed]hujson.ValueTrimmed // see joined

	inputs          []node // VS Code's
	workspaceFolder string // empty unless the file says which it is

	// What the values read so far depend on.
	variables                 []string
	usesWorkspace, usesEditor bool
}

func newFile(path string) *file {
	return &file{path: path, sources: sources{}, asked: map[hujson.ValueTrimmed][]string{}, parents: map[hujson.ValueTrimmed]hujson.ValueTrimmed{}}
}

// A node is a value in a file, or the absence of one. Asking it for the wrong type is the file's mistake.
type node struct {
	file   *file
	key    string
	value  hujson.ValueTrimmed
	offset int
}

func (f *file) parse(text string) node {
	// The last line may be a comment, which the parser wants ended.
	f.text = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text) + "\n")
	if IsTOML(f.path, string(f.text)) && strings.TrimSpace(text) != "" {
		root, err := parseTOML(f.text)
		if err != nil {
			f.err = fmt.Errorf("%s: %w%s", f.path, err, tomlAdvice(err.Error()))
			return node{file: f}
		}
		return node{f, "the file", root, 0}
	}
	root, err := hujson.Parse(f.text)
	switch {
	case strings.TrimSpace(text) == "":
		f.err = fmt.Errorf("%s: the file is empty", f.path)
	case err != nil && slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(f.path)):
		f.err = fmt.Errorf("%s: a configuration in YAML is not read: write it as JSON or TOML", f.path)
	case err != nil && strings.HasPrefix(strings.TrimSpace(text), `"`):
		f.err = fmt.Errorf("%s: it is only a part of a file: put { and } around it", f.path)
	case err != nil:
		f.err = fmt.Errorf("%s: %s%s", f.path, strings.TrimPrefix(err.Error(), "hujson: "), advice(err.Error()))
	default:
		return node{f, "the file", root.Value, root.StartOffset}
	}
	return node{file: f}
}

// advice explains the syntax errors that people make by hand.
func advice(message string) string {
	switch {
	case strings.Contains(message, "`"):
		return ". Remove the Markdown fence"
	case strings.Contains(message, "invalid literal") && strings.Contains(message, `\`):
		return `. In JSON a backslash is written \\`
	case strings.ContainsAny(message, "“”‘’") || strings.Contains(message, `'\''`):
		return `. JSON takes only straight double quotes`
	}
	return ""
}

// place returns how a message about the node starts.
func (n node) place() string {
	return fmt.Sprintf("%s: line %d: ", n.file.path, 1+bytes.Count(n.file.text[:n.offset], []byte("\n")))
}

func (n node) fail(format string, args ...any) {
	if n.file.err == nil {
		n.file.err = errors.New(n.place() + fmt.Sprintf(format, args...))
	}
}

func (n node) warn(format string, args ...any) {
	const most = 100
	if len(n.file.warnings) >= most {
		return
	}
	warning := n.place() + fmt.Sprintf(format, args...)
	if !slices.Contains(n.file.warnings, warning) {
		n.file.warnings = append(n.file.warnings, warning)
	}
}

func (n node) is(kind hujson.Kind) bool { return n.value != nil && n.value.Kind() == kind }

// present is false of null too.
func (n node) present() bool { return n.value != nil && !n.is('n') }

// lenient returns the node if it is an object, and an absent one if not.
func (n node) lenient() node {
	if !n.is('{') {
		n.value = nil
	}
	return n
}

func (n node) members() (members []node) {
	object, ok := n.value.(*hujson.Object)
	if !ok {
		if n.present() {
			n.fail("%q must be an object", n.key)
		}
		return nil
	}
	for _, member := range object.Members {
		members = append(members, node{n.file, member.Name.Value.(hujson.Literal).String(), member.Value.Value, member.Name.StartOffset})
	}
	return members
}

// member returns the member that has one of these keys, however it is cased and hyphenated.
func (n node) member(keys ...string) node {
	found := node{file: n.file, key: keys[0], offset: n.offset}
	for _, key := range keys {
		if n.is('{') && !slices.Contains(n.asked(), key) {
			n.file.asked[n.original()] = append(n.asked(), key)
		}
	}
	for _, member := range n.members() {
		if slices.ContainsFunc(keys, func(key string) bool { return fold(key) == fold(member.key) }) {
			if found.present() {
				member.fail("%q repeats %q", member.key, found.key)
			}
			found = member
		}
	}
	return found
}

// asked returns the keys that have been looked for in an object.
func (n node) asked() []string {
	if !n.is('{') {
		return nil
	}
	return n.file.asked[n.original()]
}

func (n node) original() hujson.ValueTrimmed { return cmp.Or(n.file.parents[n.value], n.value) }

// unread returns the members that nothing has looked for.
func (n node) unread() []node {
	return slices.DeleteFunc(n.members(), func(member node) bool {
		return slices.ContainsFunc(n.asked(), func(key string) bool { return fold(key) == fold(member.key) })
	})
}

// without returns an object less some of its members.
func (n node) without(isDropped func(member node) bool) node {
	kept := &hujson.Object{}
	for i, member := range n.members() {
		if !isDropped(member) {
			kept.Members = append(kept.Members, n.value.(*hujson.Object).Members[i])
		}
	}
	n.value = kept
	return n
}

// joined returns an object with the members of one that stands in it, in that one's place. A key that is read there counts
// as read here.
func (n node) joined(inner node) node {
	whole := n.without(func(member node) bool { return member.id() == inner.id() })
	object := whole.value.(*hujson.Object)
	object.Members = append(object.Members, inner.value.(*hujson.Object).Members...)
	n.file.parents[object] = n.value
	return whole
}

// lenientItems returns nothing if the node is not an array.
func (n node) lenientItems() (items []node) {
	if array, ok := n.value.(*hujson.Array); ok {
		for i, item := range array.Elements {
			items = append(items, node{n.file, fmt.Sprintf("%s[%d]", n.key, i), item.Value, item.StartOffset})
		}
	}
	return items
}

func fold(key string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(key)), "_", ""), "-", "")
}

func (n node) items() []node {
	if n.present() && !n.is('[') {
		n.fail("%q must be an array of strings", n.key)
	}
	items := n.lenientItems()
	for _, item := range items {
		if !item.present() {
			item.fail("%q may not be null", item.key)
		}
	}
	return items
}

// text also takes a number or a boolean, as it is written.
func (n node) text() string {
	if !n.present() {
		return ""
	}
	literal, ok := n.value.(hujson.Literal)
	if !ok {
		n.fail("%q must be a string", n.key)
		return ""
	}
	return literal.String()
}

// texts is nil only if the node is absent.
func (n node) texts() []string {
	if !n.present() {
		return nil
	}
	texts := []string{}
	for _, item := range n.items() {
		texts = append(texts, strings.TrimSpace(item.text()))
	}
	return texts
}

func (n node) flag(absent bool) bool {
	if !n.present() {
		return absent
	}
	literal, _ := n.value.(hujson.Literal)
	word := strings.ToLower(literal.String())
	if word != "true" && word != "false" {
		n.fail("%q must be true or false", n.key)
	}
	return word == "true"
}
