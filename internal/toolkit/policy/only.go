package policy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
)

// typeOfKeyword has the keywords that a rule can use, each with the type that it bounds. To JSON Schema, a value of any other
// type fits them. Here it does not.
var typeOfKeyword = map[string]string{
	"minimum": "number", "maximum": "number", "exclusiveMinimum": "number", "exclusiveMaximum": "number",
	"minLength": "string", "maxLength": "string", "pattern": "string",
	"minItems": "array", "maxItems": "array", "items": "array",
	"type": "", "enum": "", "const": "", "anyOf": "", "description": "",
}

// closedSchema returns a rule's schema with its type spelt out.
func closedSchema(text json.RawMessage) (json.RawMessage, error) {
	tree, err := jsonx.Parse(text, jsonx.SchemaDepth)
	if err == nil {
		err = closeSchema(tree)
	}
	return json.RawMessage(jsonx.Format(tree)), err
}

func closeSchema(tree any) error {
	schema := jsonx.AsObject(tree)
	if len(schema.Keys()) == 0 {
		return errors.New(`it takes a JSON Schema, such as {"maximum": 100}`)
	}
	implied := ""
	for _, keyword := range schema.Keys() {
		kind, isKnown := typeOfKeyword[keyword]
		switch {
		case !isKnown:
			return fmt.Errorf("rules have no keyword %q%s", keyword, names.Suggest(keyword, slices.Sorted(maps.Keys(typeOfKeyword))))
		case kind != "" && implied != "" && kind != implied && !schema.Has("type"):
			return fmt.Errorf("%q is for a value of another type than the keywords before it", keyword)
		}
		if err := checkKeyword(schema, keyword); err != nil {
			return err
		}
		implied = cmp.Or(kind, implied)
	}
	bounded := strings.Replace(schema.Text("type"), "integer", "number", 1)
	if implied != "" && bounded != "" && bounded != implied {
		return fmt.Errorf("its keywords bound a value of the type %s, and not of the type %s", implied, bounded)
	}
	if implied != "" && !schema.Has("type") {
		schema.Set("type", implied)
	}
	return nil
}

func checkKeyword(schema *jsonx.Object, keyword string) error {
	isWell := true
	switch keyword {
	case "const", "description":
	case "items":
		return closeSchema(schema.Get(keyword))
	case "anyOf":
		for _, option := range schema.List(keyword) {
			if err := closeSchema(option); err != nil {
				return err
			}
		}
		isWell = len(schema.List(keyword)) > 0
	case "enum":
		isWell = len(schema.List(keyword)) > 0
	case "pattern":
		if _, err := regexp.Compile(schema.Text(keyword)); err != nil {
			return err
		}
		isWell = schema.Text(keyword) != ""
	case "type":
		isUnknown := func(name string) bool {
			return !slices.Contains(strings.Fields("string number integer boolean array object null"), name)
		}
		isWell = len(schema.Texts(keyword)) > 0 && !slices.ContainsFunc(schema.Texts(keyword), isUnknown)
	default:
		n, isNumber := schema.Number(keyword)
		isWell = isNumber && (typeOfKeyword[keyword] == "number" || n >= 0 && n == math.Trunc(n))
	}
	if !isWell {
		return fmt.Errorf("%q cannot have the value %s", keyword, jsonx.Format(schema.Get(keyword)))
	}
	return nil
}

// valueAt returns what a dotted path names in an object. It returns nil if that is absent, or if a tool might read another
// member in its place: one whose key differs only in case, or has a dot.
func valueAt(object json.RawMessage, path string) (found json.RawMessage) {
	matches := 0
	for key, member := range jsonx.Members(object) {
		if len(key) > len(path) || !strings.EqualFold(key, path[:len(key)]) && !strings.EqualFold(key, path) {
			if strings.EqualFold(key, path) { // by a letter of more bytes
				return nil
			}
			continue
		}
		rest, isInner := strings.CutPrefix(path[len(key):], ".")
		if !isInner && rest != "" {
			continue
		}
		matches++
		switch {
		case !strings.HasPrefix(path, key):
		case isInner:
			found = valueAt(member, rest)
		default:
			found = member
		}
	}
	if matches != 1 {
		return nil
	}
	return found
}
