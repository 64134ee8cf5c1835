package jsonx

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"strconv"
	"strings"
)

// A tree keeps the order of keys and the digits of numbers. Its accessors forgive: what is missing or of the wrong
// type is a zero value.

// An Object is a JSON object. A nil *Object has no members.
type Object struct {
	keys   []string
	values map[string]any
}

// How deep a schema may nest, and a value that an executor has let through, with its tags.
const (
	SchemaDepth = 200
	ValueDepth  = 6000
)

// Parse returns nil, a bool, a json.Number, a string, a []any or an *Object.
func Parse(text []byte, depth int) (any, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	tree, err := parse(decoder, depth)
	if err != nil {
		return nil, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("there is more after the value")
	}
	return tree, nil
}

func parse(decoder *json.Decoder, depth int) (any, error) {
	token, err := decoder.Token()
	opening, nests := token.(json.Delim)
	if err != nil || !nests {
		return token, err
	}
	if depth == 0 {
		return nil, ErrTooDeep
	}
	items, object := []any{}, &Object{}
	for decoder.More() {
		if opening == '{' {
			token, err = decoder.Token()
			if err != nil {
				return nil, err
			}
		}
		value, err := parse(decoder, depth-1)
		if err != nil {
			return nil, err
		}
		if key, isMember := token.(string); isMember {
			object.Set(key, value)
		} else {
			items = append(items, value)
		}
	}
	_, err = decoder.Token() // the closing bracket
	if opening == '[' {
		return items, err
	}
	return object, err
}

// Set adds or replaces a member.
func (o *Object) Set(key string, value any) {
	if o.values == nil {
		o.values = map[string]any{}
	}
	if !o.Has(key) {
		o.keys = append(o.keys, key)
	}
	o.values[key] = value
}

// Keys returns the keys in the order written. The caller must not change them.
func (o *Object) Keys() []string {
	if o == nil {
		return nil
	}
	return o.keys
}

// Has reports whether there is such a member, even if it is null.
func (o *Object) Has(key string) (has bool) {
	if o != nil {
		_, has = o.values[key]
	}
	return has
}

// Get returns a member.
func (o *Object) Get(key string) any {
	if o == nil {
		return nil
	}
	return o.values[key]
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
		for _, key := range tree.Keys() {
			text = append(appendTree(text, key), ':')
			text = append(appendTree(text, tree.Get(key)), ',')
		}
		return append(bytes.TrimSuffix(text, []byte(",")), '}')
	}
	return append(text, Marshal(tree)...)
}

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

// Resolve returns what a schema's $ref points to inside root, by a JSON Pointer, an $anchor or an $id. It returns
// nil for a reference that leads nowhere, or elsewhere: nothing is ever fetched.
func Resolve(root any, ref string) any {
	base, fragment, _ := strings.Cut(ref, "#")
	if base != "" {
		root = find(root, func(o *Object) bool { return strings.TrimSuffix(o.Text("$id"), "#") == base })
	}
	if unescaped, err := url.PathUnescape(fragment); err == nil {
		fragment = unescaped
	}
	if fragment != "" && fragment[0] != '/' {
		return find(root, func(o *Object) bool { return o.Text("$anchor") == fragment || o.Text("$id") == "#"+fragment })
	}
	for _, step := range strings.Split(fragment, "/")[1:] {
		list, _ := root.([]any)
		if i, err := strconv.Atoi(step); err == nil && 0 <= i && i < len(list) {
			root = list[i]
		} else {
			root = AsObject(root).Get(strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
		}
	}
	return root
}

func find(tree any, wanted func(*Object) bool) any {
	children, _ := tree.([]any)
	if object := AsObject(tree); object != nil {
		if wanted(object) {
			return object
		}
		for _, key := range object.keys {
			children = append(children, object.values[key])
		}
	}
	for _, child := range children {
		if found := find(child, wanted); found != nil {
			return found
		}
	}
	return nil
}

// Items returns the schemas of an array's first items and of the rest, as any draft of JSON Schema spells them.
func (o *Object) Items() (first []any, rest any) {
	if first, ok := o.Get("items").([]any); ok {
		return first, o.Get("additionalItems")
	}
	return o.List("prefixItems"), o.Get("items")
}
