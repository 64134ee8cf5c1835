package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/codemode/codemode/internal/names"
)

// Decode stores a call's one argument in target. It refuses whatever encoding/json would silently drop or leave at
// zero: further arguments, unknown keys, missing keys, and null for a required value that cannot be nil. It also
// refuses a value outside its enum or bounds. A missing argument is {} if an object is wanted.
func (t Type) Decode(args []json.RawMessage, target any) error {
	if len(args) > 1 {
		return fmt.Errorf("it takes one argument, not %d", len(args))
	}
	text := json.RawMessage("null")
	if len(args) == 1 {
		text = args[0]
	}
	if string(text) == "null" && t.schema != nil && t.schema.Type == "object" {
		text = json.RawMessage("{}")
	}
	var tree any
	if t.schema != nil && (typeOf(t.schema) != "" || t.constrained) {
		if err := decode(text, &tree); err != nil {
			return err
		}
		if err := t.checkKeys(t.schema, tree, ""); err != nil {
			return err
		}
	}
	if err := decode(text, target); err != nil || !t.constrained {
		return err
	}
	if path, problem := t.checkValues(t.schema, tree); problem != "" {
		return fmt.Errorf("%s %s", place(strings.TrimPrefix(path, ".")), problem)
	}
	return nil
}

func decode(text []byte, target any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	decoder.UseNumber() // or an integer in an `any` would lose digits
	err := decoder.Decode(target)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s must be %s, not %s", place(mismatch.Field), describe(mismatch.Type), names.Shorten(mismatch.Value))
	}
	return err
}

func (r *rules) checkKeys(schema *jsonschema.Schema, tree any, path string) error {
	if schema == nil {
		return nil
	}
	schema = r.expand(schema)
	switch tree := tree.(type) {
	case nil:
		if schema.Type != "" && schema.Type != "null" && schema.ContentEncoding == "" {
			return fmt.Errorf("%s must be of type %s, not null or undefined", place(path), schema.Type)
		}
	case []any:
		fixed := schema.MinItems != nil && schema.MaxItems != nil && *schema.MinItems == *schema.MaxItems
		if fixed && len(tree) != *schema.MaxItems {
			return fmt.Errorf("%s must have %d items, not %d", place(path), *schema.MaxItems, len(tree))
		}
		for i, item := range tree {
			if err := r.checkKeys(schema.Items, item, fmt.Sprintf("%s[%d]", path, i)); err != nil {
				return err
			}
		}
	case map[string]any:
		return r.checkObject(schema, tree, path)
	}
	return nil
}

func (r *rules) checkObject(schema *jsonschema.Schema, object map[string]any, path string) error {
	closed := schema.AdditionalProperties != nil && schema.AdditionalProperties.Not != nil
	for _, key := range slices.Sorted(maps.Keys(object)) {
		property, listed := schema.Properties[key]
		switch {
		case !listed && closed:
			known := slices.Sorted(maps.Keys(schema.Properties))
			return fmt.Errorf("%s has the unknown key %q%s", place(path), names.Shorten(key), names.Suggest(key, known))
		case !listed:
			property = schema.AdditionalProperties
		case object[key] == nil && !slices.Contains(schema.Required, key):
			continue
		}
		if err := r.checkKeys(property, object[key], strings.TrimPrefix(path+"."+names.Shorten(key), ".")); err != nil {
			return err
		}
	}
	for _, key := range schema.Required {
		if _, present := object[key]; !present {
			return fmt.Errorf("%s lacks the key %q", place(path), key)
		}
	}
	return nil
}

func place(path string) string {
	if path == "" {
		return "the argument"
	}
	return path
}

// describe names a Go type in the guest's terms.
func describe(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.Bool:
		return "a boolean"
	case kind == reflect.String:
		return "a string"
	case kind == reflect.Float32 || kind == reflect.Float64:
		return "a number"
	case kind >= reflect.Int && kind <= reflect.Uintptr:
		return "an integer that fits " + kind.String()
	case kind == reflect.Slice || kind == reflect.Array:
		return "an array"
	}
	return "an object"
}
