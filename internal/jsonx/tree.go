package jsonx

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// A tree keeps the order of keys and the digits of numbers. Its accessors forgive: what is missing or of the wrong
// type is a zero value.

// An Object is a JSON object. A nil *Object has no members.
type Object struct {
	keys   []string
	values []any
	places map[string]int // of the keys; nil while there are so few that a search is as quick
}

// How deep a schema may nest, and a value that an executor has let through, with its tags.
const (
	SchemaDepth = 200
	ValueDepth  = 6000
)

// Parse returns nil, a bool, a json.Number, a string, a []any or an *Object.
func Parse(text []byte, depth int) (any, error) {
	checked, err := Check(text, depth)
	if err != nil {
		return nil, err
	}
	const large = 64 << 10
	b := builder{text: checked.Text}
	if len(text) > large {
		b.strings = map[string]any{}
	}
	return b.value(), nil
}

// A builder makes the tree of valid JSON, in one pass.
type builder struct {
	text []byte
	at   int

	// The members of all open containers. Each is copied out when it closes, so that it takes no spare room.
	keys   []string
	values []any

	// strings has the first short ones by their JSON, since a large document repeats a few very often. It is nil for a small one.
	strings map[string]any
}

func (b *builder) unquote(token []byte) any {
	const short, most = 32, 8192
	if b.strings == nil || len(token) > short {
		return Unquote(token)
	}
	text, isKnown := b.strings[string(token)]
	if isKnown {
		return text
	}
	text = Unquote(token)
	if len(b.strings) < most {
		b.strings[string(token)] = text
	}
	return text
}

func (b *builder) key() string {
	if b.strings == nil {
		return Unquote(b.token())
	}
	return b.unquote(b.token()).(string)
}

func (b *builder) value() any {
	b.at = nextToken(b.text, b.at)
	first := b.text[b.at]
	if first == '[' || first == '{' {
		return b.container(first == '{')
	}
	token := b.token()
	switch first {
	case '"':
		return b.unquote(token)
	case 't', 'f':
		return first == 't'
	case 'n':
		return nil
	}
	return json.Number(token)
}

func (b *builder) token() []byte {
	start := b.at
	b.at = endOfValue(b.text, start)
	return b.text[start:b.at]
}

func (b *builder) container(isObject bool) any {
	firstKey, firstValue := len(b.keys), len(b.values)
	b.at = nextToken(b.text, b.at+1)
	for b.text[b.at] != ']' && b.text[b.at] != '}' {
		if isObject {
			b.keys = append(b.keys, b.key())
		}
		value := b.value()
		b.values = append(b.values, value)
		b.at = nextToken(b.text, b.at)
	}
	b.at++
	keys, values := b.keys[firstKey:], b.values[firstValue:]
	b.keys, b.values = b.keys[:firstKey], b.values[:firstValue]
	if !isObject {
		return append([]any{}, values...)
	}
	object := &Object{keys: make([]string, 0, len(keys)), values: make([]any, 0, len(keys))}
	for i, key := range keys {
		object.Set(key, values[i])
	}
	return object
}

// Set adds or replaces a member.
func (o *Object) Set(key string, value any) {
	const few = 12
	if i := o.place(key); i >= 0 {
		o.values[i] = value
		return
	}
	o.keys = append(o.keys, key)
	o.values = append(o.values, value)
	if len(o.keys) <= few {
		return
	}
	if o.places == nil {
		o.places = make(map[string]int, cap(o.keys))
	}
	for i := len(o.places); i < len(o.keys); i++ {
		o.places[o.keys[i]] = i
	}
}

// place returns the index of a key, or -1.
func (o *Object) place(key string) int {
	if o == nil {
		return -1
	}
	if o.places == nil {
		return slices.Index(o.keys, key)
	}
	if i, has := o.places[key]; has {
		return i
	}
	return -1
}

// Keys returns the keys in the order written. The caller must not change them.
func (o *Object) Keys() []string {
	if o == nil {
		return nil
	}
	return o.keys
}

// All returns the members in the order written.
func (o *Object) All() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for i, key := range o.Keys() {
			if !yield(key, o.values[i]) {
				return
			}
		}
	}
}

// Has reports whether there is such a member, even if it is null.
func (o *Object) Has(key string) bool { return o.place(key) >= 0 }

// Get returns a member.
func (o *Object) Get(key string) any {
	if i := o.place(key); i >= 0 {
		return o.values[i]
	}
	return nil
}

// Object returns a member that is an object.
func (o *Object) Object(key string) *Object { return AsObject(o.Get(key)) }

// AsObject returns a tree that is an object.
func AsObject(tree any) *Object {
	object, _ := tree.(*Object)
	return object
}

// List returns a member that is an array.
func (o *Object) List(key string) []any {
	list, _ := o.Get(key).([]any)
	return list
}

// Text returns a member that is a string.
func (o *Object) Text(key string) string {
	text, _ := o.Get(key).(string)
	return text
}

// Texts returns a member that is a string, or the strings in one that is an array.
func (o *Object) Texts(key string) (texts []string) {
	for _, item := range append([]any{o.Get(key)}, o.List(key)...) {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// Number returns a member that is a number.
func (o *Object) Number(key string) (n float64, ok bool) {
	digits, _ := o.Get(key).(json.Number)
	n, err := digits.Float64()
	return n, err == nil
}

// Format writes a tree as compact JSON, which is also JavaScript.
func Format(tree any) string { return string(appendTree(nil, tree)) }

func appendTree(text []byte, tree any) []byte {
	switch tree := tree.(type) {
	case []any:
		text = append(text, '[')
		for _, item := range tree {
			text = append(appendTree(text, item), ',')
		}
		return append(bytes.TrimSuffix(text, []byte(",")), ']')
	case *Object:
		text = append(text, '{')
		for key, value := range tree.All() {
			text = append(appendString(text, key), ':')
			text = append(appendTree(text, value), ',')
		}
		return append(bytes.TrimSuffix(text, []byte(",")), '}')
	case string:
		return appendString(text, tree)
	case bool:
		return strconv.AppendBool(text, tree)
	}
	return append(text, Marshal(tree)...)
}

func appendString(text []byte, value string) []byte {
	if strings.ContainsFunc(value, mayNeedEscape) {
		return append(text, Marshal(value)...)
	}
	return append(append(append(text, '"'), value...), '"')
}

func mayNeedEscape(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }

// Marshal is json.Marshal without its escapes for HTML, for values that cannot fail.
func Marshal(value any) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSuffix(text.Bytes(), []byte("\n"))
}

// Items returns the schemas of an array's first items and of the rest, as any draft of JSON Schema spells them.
func (o *Object) Items() (first []any, rest any) {
	if first, ok := o.Get("items").([]any); ok {
		return first, o.Get("additionalItems")
	}
	return o.List("prefixItems"), o.Get("items")
}
