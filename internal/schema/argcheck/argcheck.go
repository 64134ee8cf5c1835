// Package argcheck checks a call's argument against its tool's JSON Schema, before the call is sent.
//
// It differs from a validator in four ways. It refuses a key that the schema does not list, unless the schema
// expressly allows others or lists none: servers drop such keys, and a misspelt dryRun then does the real thing. It
// can mend a value in the two ways of a [Reading]. Its messages are for a model that
// must mend its call. And it leaves to the tool what it cannot judge: not, if, format, a remote $ref, a pattern that Go
// cannot read, or any keyword that is malformed.
//
// It walks the argument's text, and builds no tree of it.
package argcheck

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/schema/schemaref"
)

type object = jsonx.Object

// A Schema may be used from many goroutines at once.
type Schema struct {
	text     json.RawMessage
	isRE2    bool
	parse    sync.Once
	root     any
	refs     *schemaref.Index
	patterns sync.Map // of *regexp.Regexp, nil for one that does not compile
}

// Compile does no work until the first check, and never fails: a schema that cannot be read allows anything.
func Compile(schema json.RawMessage) *Schema { return &Schema{text: schema} }

// CompileRE2 is [Compile] for a schema whose patterns are Go's, and so hold for any text.
func CompileRE2(schema json.RawMessage) *Schema { return &Schema{text: schema, isRE2: true} }

func (s *Schema) read() {
	s.root, _ = jsonx.Parse(s.text, jsonx.SchemaDepth)
	s.refs = schemaref.New(s.root)
}

// A Reading says what is known of where a value came from, and is going. The zero Reading changes and doubts nothing.
type Reading struct {
	// DropsNulls takes null for an optional key as absence, unless the schema allows null there. It is for reads: in a write,
	// null most often means to clear.
	DropsNulls bool

	// MayBeText, if not nil, reports whether a number may be sent as its digits, where the schema allows only a string.
	MayBeText func(number string) bool

	// MayBeRounded has the numbers that pass neither for integers nor for text.
	MayBeRounded []string
}

// Check returns the one argument that a call's arguments amount to. If ctx ends first, it returns ctx's error.
func (s *Schema) Check(ctx context.Context, args []json.RawMessage, reading Reading) (json.RawMessage, error) {
	s.parse.Do(s.read)
	argument, err := s.argument(args)
	if err != nil {
		return nil, err
	}
	return s.fit(ctx, argument, reading)
}

// Fit is [Schema.Check] for one value, which is taken as it is even if it is null.
func (s *Schema) Fit(ctx context.Context, value json.RawMessage, reading Reading) (json.RawMessage, error) {
	s.parse.Do(s.read)
	checked, err := jsonx.Check(value, jsonx.ValueDepth)
	if err != nil {
		return nil, err
	}
	return s.fit(ctx, bytes.TrimSpace(checked.Text), reading)
}

func (s *Schema) fit(ctx context.Context, argument json.RawMessage, reading Reading) (json.RawMessage, error) {
	// Each value is first given the chance to be meant as it is, under any branch of a union.
	c := newChecker(ctx, s, argument, Reading{MayBeRounded: reading.MayBeRounded})
	failure := c.check([]any{s.root}, argument, nil)
	mayMend := reading.MayBeText != nil || reading.DropsNulls && bytes.Contains(argument, []byte("null"))
	if failure != nil && c.steps >= 0 && mayMend {
		c = newChecker(ctx, s, argument, reading)
		failure = c.check([]any{s.root}, argument, nil)
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case c.steps < 0:
		return nil, errors.New("it has too many readings under the tool's schema to be checked")
	case failure != nil:
		return nil, errors.New(failure.at.String() + " " + failure.problem())
	case len(c.mended) > 0:
		return mend(argument, c.mended), nil
	}
	return argument, nil
}

// argument returns the only argument, as valid JSON with no space around it.
func (s *Schema) argument(args []json.RawMessage) (json.RawMessage, error) {
	for len(args) > 0 && isNull(bytes.TrimSpace(args[len(args)-1])) { // undefined arrives as null
		args = args[:len(args)-1]
	}
	root := jsonx.AsObject(s.root)
	types := root.Texts("type")
	mayBeObject := types == nil || slices.Contains(types, "object")
	if len(args) == 0 && mayBeObject {
		return json.RawMessage("{}"), nil
	}
	if len(args) == 0 {
		return json.RawMessage("null"), nil
	}

	checked, err := jsonx.Check(args[0], jsonx.ValueDepth)
	if err != nil {
		return nil, err
	}
	argument := bytes.TrimSpace(checked.Text)
	mustBeObject := slices.Equal(types, []string{"object"}) || types == nil && root.Has("properties")
	if mustBeObject && (len(args) > 1 || argument[0] != '{') {
		return nil, fmt.Errorf("it takes one object: { %s }", strings.Join(root.Object("properties").Keys(), ", "))
	}
	if len(args) > 1 {
		return nil, fmt.Errorf("it takes one argument, not %d", len(args))
	}
	return argument, nil
}

func isNull(value json.RawMessage) bool { return string(value) == "null" }

// mend copies an argument with some of its values changed, which are in order. A number is quoted, and a null goes with its key.
func mend(argument json.RawMessage, values []json.RawMessage) json.RawMessage {
	kept := make([]byte, 0, len(argument))
	from := 0
	for _, value := range values {
		offset := jsonx.Offset(argument, value)
		if !isNull(value) {
			kept = fmt.Appendf(kept, `%s"%s"`, argument[from:offset], value)
			from = offset + len(value)
			continue
		}
		kept = append(kept, argument[from:startOfKey(argument, offset)]...)
		kept = bytes.TrimRight(kept, " \t\r\n")
		from = offset + len("null")

		// One comma goes with the member: the one before it, or else the one after.
		rest := bytes.TrimLeft(argument[from:], " \t\r\n")
		if kept[len(kept)-1] == ',' {
			kept = kept[:len(kept)-1]
		} else if rest[0] == ',' {
			from = len(argument) - len(rest) + 1
		}
	}
	return append(kept, argument[from:]...)
}

// startOfKey returns where the key starts whose value starts at offset.
func startOfKey(text []byte, offset int) int {
	at := bytes.LastIndexByte(text[:offset], '"')
	for {
		// A quote inside a key has a backslash before it, and the opening one cannot.
		at = bytes.LastIndexByte(text[:at], '"')
		if text[at-1] != '\\' {
			return at
		}
	}
}

func (s *Schema) pattern(source string) *regexp.Regexp {
	compiled, known := s.patterns.Load(source)
	if !known {
		compiled, _ = regexp.Compile(source)
		s.patterns.Store(source, compiled)
	}
	return compiled.(*regexp.Regexp)
}
