package toolkit

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/jsonx"
)

// withEmptyForNil returns a tool that replies [] and {} for Go's nil slices and maps, and is declared so. Models read
// .length without a check, and to Go nil is empty.
//
// Only a tool of [codemode.NewTool] is changed, since elsewhere null may mean something. It is known by its schema.
func withEmptyForNil(tool codemode.Tool) codemode.Tool {
	mayHaveNil := bytes.Contains(tool.OutputSchema, []byte(`["null","array"]`)) || bytes.Contains(tool.OutputSchema, []byte(`"type":"object"`))
	if tool.Call == nil || !mayHaveNil || bytes.Contains(tool.OutputSchema, []byte(`"$`)) {
		return tool
	}
	tree, _ := jsonx.Parse(tool.OutputSchema, jsonx.SchemaDepth)
	schema := jsonx.AsObject(tree)
	if !isOfGoType(schema) || !declareEmpty(schema) {
		return tool
	}
	tool.OutputSchema = json.RawMessage(jsonx.Format(schema))
	call := tool.Call
	tool.Call = func(ctx context.Context, args []json.RawMessage) (json.RawMessage, error) {
		reply, err := call(ctx, args)
		if err != nil || !bytes.Contains(reply, []byte("null")) || !json.Valid(reply) {
			return reply, err
		}
		f := &filler{reply: bytes.TrimSpace(reply)}
		f.fill(schema, f.reply)
		return append(f.filled, f.reply[f.copied:]...), nil
	}
	return tool
}

// isOfGoType reports whether a schema is in the form that NewTool writes: each struct is closed, each map has a type for
// its values, and each slice may be null.
func isOfGoType(schema *jsonx.Object) bool {
	types := schema.Texts("type")
	switch {
	case schema.Has("anyOf") || schema.Has("oneOf") || schema.Has("allOf") || schema.Has("nullable"):
		return false
	case len(types) > 1 && types[0] != "null":
		return false
	case slices.Equal(types, []string{"array"}) && !schema.Has("maxItems"):
		return false
	case slices.Contains(types, "object") && !schema.Has("additionalProperties") && !schema.Object("properties").Has(jsonx.BinaryTag):
		return false
	}
	return !slices.ContainsFunc(children(schema), func(child *jsonx.Object) bool { return !isOfGoType(child) })
}

func children(schema *jsonx.Object) []*jsonx.Object {
	all := []*jsonx.Object{schema.Object("items"), schema.Object("additionalProperties")}
	properties := schema.Object("properties")
	for _, key := range properties.Keys() {
		all = append(all, properties.Object(key))
	}
	return slices.DeleteFunc(all, func(child *jsonx.Object) bool { return child == nil })
}

// declareEmpty takes null out of the types of slices, and reports whether the schema has a slice or a map.
func declareEmpty(schema *jsonx.Object) bool {
	if slices.Equal(schema.Texts("type"), []string{"null", "array"}) {
		schema.Set("type", "array")
	}
	found := emptyOf(schema) != ""
	for _, child := range children(schema) {
		found = declareEmpty(child) || found
	}
	return found
}

// emptyOf returns what takes the place of null under a schema, or "" if that is no slice or map.
func emptyOf(schema *jsonx.Object) string {
	switch {
	case schema.Text("type") == "array":
		return "[]"
	case schema.Text("type") == "object" && !schema.Has("properties") && schema.Get("additionalProperties") != false:
		return "{}"
	}
	return ""
}

// A filler copies a reply, with empty values in the place of some nulls.
type filler struct {
	reply, filled []byte
	copied        int
}

func (f *filler) fill(schema *jsonx.Object, value json.RawMessage) {
	if schema == nil {
		return
	}
	if string(value) == "null" && emptyOf(schema) != "" {
		at := jsonx.Offset(f.reply, value)
		f.filled = append(f.filled, f.reply[f.copied:at]...)
		f.filled = append(f.filled, emptyOf(schema)...)
		f.copied = at + len(value)
	}
	for _, item := range jsonx.Items(value) {
		f.fill(schema.Object("items"), item)
	}
	for key, member := range jsonx.Members(value) {
		if schema.Has("properties") {
			f.fill(schema.Object("properties").Object(key), member)
		} else {
			f.fill(schema.Object("additionalProperties"), member)
		}
	}
}
