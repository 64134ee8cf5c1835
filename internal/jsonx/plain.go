package jsonx

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"
)

// richTag marks a value that JSON lacks, under Request.RichValues.
const richTag = "__codemode_value_v1__"

// HasRichTags reports whether arguments may hold a tag of Request.RichValues.
func HasRichTags(args []json.RawMessage) bool {
	return slices.ContainsFunc(args, func(arg json.RawMessage) bool { return bytes.Contains(arg, []byte(richTag)) })
}

// Plain returns arguments as they would be without RichValues. A server knows nothing of the tags, and whoever grants
// a tool to a request need not know whether it will have them.
func Plain(args []json.RawMessage) []json.RawMessage {
	plainArgs := make([]json.RawMessage, len(args))
	for i, arg := range args {
		plainArgs[i] = arg
		if !bytes.Contains(arg, []byte(richTag)) {
			continue
		}
		if tree, err := Parse(arg, ValueDepth); err == nil {
			tree, _ = plain(tree)
			plainArgs[i] = json.RawMessage(Format(tree))
		}
	}
	return plainArgs
}

func plain(tree any) (_ any, defined bool) {
	if items, ok := tree.([]any); ok {
		for i := range items {
			items[i], _ = plain(items[i])
		}
	}
	tagged := AsObject(tree)
	if tagged == nil {
		return tree, true
	}
	object := &Object{}
	add := func(key, value any) {
		name, isString := key.(string)
		if !isString {
			key, _ = plain(key)
			name = Format(key)
		}
		if value, defined := plain(value); defined {
			object.Set(name, value)
		}
	}
	tag := ""
	if slices.Equal(tagged.Keys(), []string{richTag, "data"}) { // as the guest writes one; all else is the program's data
		tag = tagged.Text(richTag)
	}
	switch tag {
	case "":
		for _, key := range tagged.Keys() {
			add(key, tagged.Get(key))
		}
	case "Map", "Object":
		for _, entry := range tagged.List("data") {
			if pair, _ := entry.([]any); len(pair) == 2 {
				add(pair[0], pair[1])
			}
		}
	case "RegExp":
	case "undefined":
		return nil, false
	case "Number", "BigInt":
		digits, _ := Parse([]byte(tagged.Text("data")), 0) // NaN and the infinities are null
		return digits, true
	case "Date":
		if ms, valid := tagged.Number("data"); valid {
			return time.UnixMilli(int64(ms)).UTC().Format("2006-01-02T15:04:05.000Z"), true
		}
		return nil, true
	default: // a Set's items, or a view's bytes
		return plain(tagged.Get("data"))
	}
	return object, true
}
