package mcpserver

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"github.com/codemode/codemode/internal/jsonx"
)

// richTag marks a value that JSON lacks, under Request.RichValues.
const richTag = "__codemode_value_v1__"

// plainArguments returns arguments as they would be without RichValues. A server knows nothing of the tags, and
// whoever grants the servers to a request need not know whether it will have them.
func plainArguments(args []json.RawMessage) []json.RawMessage {
	plainArgs := make([]json.RawMessage, len(args))
	for i, arg := range args {
		if plainArgs[i] = arg; !bytes.Contains(arg, []byte(richTag)) {
			continue
		}
		if tree, err := jsonx.Parse(arg, jsonx.ValueDepth); err == nil {
			tree, _ = plain(tree)
			plainArgs[i] = json.RawMessage(jsonx.Format(tree))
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
	tagged := jsonx.AsObject(tree)
	if tagged == nil {
		return tree, true
	}
	object := &jsonx.Object{}
	add := func(key, value any) {
		name, isString := key.(string)
		if !isString {
			key, _ = plain(key)
			name = jsonx.Format(key)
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
		digits, _ := jsonx.Parse([]byte(tagged.Text("data")), 0) // NaN and the infinities are null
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
