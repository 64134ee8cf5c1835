package schema

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/schema/argcheck"
)

// Decode stores a call's one argument in target. It refuses whatever encoding/json would silently drop or leave at
// zero: further arguments, unknown keys, missing keys, and null for a required value that cannot be nil. It also
// refuses a value outside its enum or bounds. A missing argument is {} if an object is wanted.
func (t Type) Decode(args []json.RawMessage, target any, reading argcheck.Reading) error {
	if len(args) > 1 {
		return fmt.Errorf("it takes one argument, not %d", len(args))
	}
	text := json.RawMessage("null")
	if len(args) == 1 {
		text = args[0]
	}
	if string(text) == "null" && t.isObject {
		text = json.RawMessage("{}")
	}
	text, err := t.enforced.Fit(context.Background(), text, reading)
	if err != nil {
		return err
	}
	return decode(text, target)
}

func decode(text []byte, target any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	decoder.UseNumber() // or an integer in an `any` would lose digits
	err := decoder.Decode(target)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s must fit the type %v, which %s does not", cmp.Or(mismatch.Field, "the argument"), mismatch.Type, names.Shorten(mismatch.Value))
	}
	return err
}
