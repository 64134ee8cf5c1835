package schema

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/schema/argcheck"
)

// keywords are the struct tags that constrain a field, each named as in JSON Schema. The enum comes last, so that its
// values can be held to the rest.
var keywords = []string{
	"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength", "pattern", "minItems", "maxItems", "enum",
}

// ignore warns of a constraint that cannot be honoured. It does not panic, because the tag or the method may be meant
// for another library, and a program that has it worked before these were read.
func ignore(format string, args ...any) {
	slog.Warn("codemode: NewTool ignores a constraint", "cause", fmt.Sprintf(format, args...))
}

// constrain adds a field's tags to its schema, all or none.
func (d *describer) constrain(s *jsonschema.Schema, owner reflect.Type, f reflect.StructField) {
	var restore []func()
	for part := s; part != nil; part = part.Items { // a slice's tags hold for its items
		before := *part
		restore = append(restore, func() { *part = before })
	}
	for _, keyword := range keywords {
		text, given := f.Tag.Lookup(keyword)
		if !given {
			continue
		}
		if err := d.addKeyword(s, keyword, text); err != nil {
			ignore("the field %s of %v has the tag %s:%q, but %v", f.Name, owner, keyword, text, err)
			for _, undo := range restore {
				undo()
			}
			return
		}
	}
	if f.Type.Kind() == reflect.Slice && s.MinItems != nil && *s.MinItems > 0 {
		s.Type, s.Types = "array", nil // null would be a slice with no items
	}
}

func (d *describer) addKeyword(s *jsonschema.Schema, keyword, text string) error {
	if keyword == "minItems" || keyword == "maxItems" {
		recurring := d.recurrenceAt(s)
		if typeOf(s) != "array" && (recurring == nil || recurring.goType.Kind() != reflect.Slice) {
			return errors.New("it is not an array in JSON")
		}
		return setCount(keyword, text, &s.MinItems, &s.MaxItems)
	}
	for s.Items != nil { // the other keywords are for an array's items
		s = s.Items
	}
	switch keyword {
	case "enum":
		return setEnum(s, text)
	case "minLength", "maxLength", "pattern":
		return addStringKeyword(s, keyword, text)
	}
	return addNumberKeyword(s, keyword, text)
}

func addStringKeyword(s *jsonschema.Schema, keyword, text string) error {
	if typeOf(s) != "string" || s.ContentEncoding != "" {
		return errors.New("it is not a string")
	}
	if keyword != "pattern" {
		return setCount(keyword, text, &s.MinLength, &s.MaxLength)
	}
	_, err := regexp.Compile(text)
	if err != nil {
		return fmt.Errorf("that does not compile: %w", err)
	}
	s.Pattern = text
	return nil
}

// setCount sets one of a pair of bounds, as the keyword starts with min or max.
func setCount(keyword, text string, least, most **int) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return errors.New("that is not a count")
	}
	if *most != nil {
		return errors.New("its type has a fixed length")
	}
	if strings.HasPrefix(keyword, "min") {
		*least = &n
		return nil
	}
	if *least != nil && **least > n {
		return errors.New("its lower bound is higher")
	}
	*most = &n
	return nil
}

func addNumberKeyword(s *jsonschema.Schema, keyword, text string) error {
	if kind := typeOf(s); kind != "number" && kind != "integer" {
		return errors.New("it is not a number in JSON")
	}
	bound, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsInf(bound, 0) || math.IsNaN(bound) {
		return errors.New("that is not a number")
	}
	// A small integer type has bounds of its own, which a tag can only narrow.
	switch {
	case keyword == "exclusiveMinimum":
		s.ExclusiveMinimum = &bound
	case keyword == "exclusiveMaximum":
		s.ExclusiveMaximum = &bound
	case keyword == "minimum" && (s.Minimum == nil || bound > *s.Minimum):
		s.Minimum = &bound
	case keyword == "maximum" && (s.Maximum == nil || bound < *s.Maximum):
		s.Maximum = &bound
	}
	for _, low := range []*float64{s.Minimum, s.ExclusiveMinimum} {
		for _, high := range []*float64{s.Maximum, s.ExclusiveMaximum} {
			if low != nil && high != nil && *low > *high {
				return errors.New("no number is within its bounds")
			}
		}
	}
	return nil
}

// setEnum reads values with commas between them, or a JSON array for values that have commas or outer spaces.
func setEnum(s *jsonschema.Schema, text string) error {
	var values []any
	if strings.HasPrefix(text, "[") {
		if !json.Valid([]byte(text)) || decode([]byte(text), &values) != nil {
			return errors.New("that starts with [ and is not a JSON array")
		}
	} else if text != "" {
		for word := range strings.SplitSeq(text, ",") {
			values = append(values, enumValue(typeOf(s), strings.TrimSpace(word)))
		}
	}
	if len(values) == 0 {
		return errors.New("that lists no value")
	}
	for _, value := range values {
		if !isOfType(typeOf(s), value) {
			return fmt.Errorf("%s is not a value of its type", jsonx.Marshal(value))
		}
		if _, err := argcheck.CompileRE2(jsonx.Marshal(s)).Fit(context.Background(), jsonx.Marshal(value), argcheck.Reading{}); err != nil {
			return fmt.Errorf("with one of its values, %w", err)
		}
	}
	if slices.Contains(s.Types, "null") {
		values = append(values, nil)
	}
	s.Enum = values
	return nil
}

func enumValue(kind, word string) any {
	var value any
	if kind == "string" || !json.Valid([]byte(word)) || decode([]byte(word), &value) != nil {
		return word
	}
	return value
}

func isOfType(kind string, value any) bool {
	switch value := value.(type) {
	case string:
		return kind == "string" || kind == ""
	case bool:
		return kind == "boolean" || kind == ""
	case json.Number:
		return kind == "number" || kind == "" || kind == "integer" && !strings.ContainsAny(string(value), ".eE")
	}
	return false
}

// typeOf returns a schema's type other than null, or "" if it allows any.
func typeOf(s *jsonschema.Schema) string {
	if len(s.Types) > 0 {
		return s.Types[len(s.Types)-1]
	}
	return s.Type
}

// listedValues returns, as JSON reads them, the values of a type T that has the method EnumValues() []T. Any other
// type has none.
func listedValues(t reflect.Type) []any {
	method := reflect.New(t).MethodByName("EnumValues")
	if !method.IsValid() || t.Kind() == reflect.Struct && embedsEnum(t) {
		return nil
	}
	signature := method.Type()
	if signature.NumIn() != 0 || signature.NumOut() != 1 || signature.Out(0) != reflect.SliceOf(t) {
		ignore("the method EnumValues of %v must be a func() []%v, not a %v", t, t, signature)
		return nil
	}
	var values []any
	text, err := json.Marshal(method.Call(nil)[0].Interface())
	if err == nil && t.Kind() == reflect.Uint8 && text[0] == '"' { // a slice of those is written as Base64
		var bytes []byte
		err = json.Unmarshal(text, &bytes)
		for _, b := range bytes {
			values = append(values, json.Number(strconv.Itoa(int(b))))
		}
	} else if err == nil {
		err = decode(text, &values)
	}
	if err != nil || len(values) == 0 || slices.ContainsFunc(values, func(value any) bool { return !isOfType("", value) }) {
		ignore("the method EnumValues of %v must return one or more values that are strings, numbers or booleans in JSON", t)
		return nil
	}
	return values
}

// embedsEnum reports whether a struct has EnumValues only through a field that it embeds.
func embedsEnum(t reflect.Type) bool {
	for f := range t.Fields() {
		_, ofValue := f.Type.MethodByName("EnumValues")
		_, ofPointer := reflect.PointerTo(f.Type).MethodByName("EnumValues")
		if f.Anonymous && (ofValue || ofPointer) {
			return true
		}
	}
	return false
}
