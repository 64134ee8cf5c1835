package schema_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/codemode/codemode/internal/schema"
	"github.com/codemode/codemode/internal/schema/argcheck"
)

type (
	Meta struct {
		Name string `json:"name"`
	}
	Other struct{ Name, Both string }
	Third struct{ Both string }
	Label string
	level int
)

func (l *level) UnmarshalText(text []byte) error {
	*l = level(len(text))
	return nil
}

func TestATypeIsReadAsEncodingJSONReadsIt(t *testing.T) {
	for name, c := range map[string]struct {
		of        any
		described string // a part of the schema
		right     string
		wrong     string
		complaint string
	}{
		"embedded, with a key": {struct {
			Meta `json:"meta"`
		}{}, `"required":["meta"]`, `{"meta":{"name":"a"}}`, `{"meta":{}}`, `meta lacks the key "name"`},
		"embedded, left out": {struct {
			Meta `json:"-"`
		}{}, `{"type":"object","additionalProperties":false}`, `{}`, `{"name":"a"}`, `unknown key "name"`},
		"embedded, no struct": {struct{ Label }{}, `"Label":{"type":"string"}`, `{"Label":"a"}`, `{}`, `lacks the key "Label"`},
		"embedded pointer":    {struct{ *Meta }{}, `"name":{"type":"string"}`, `{}`, `{"nam":1}`, `unknown key "nam"`},
		"shared keys": {struct {
			Other
			Third
			Title int `json:"Name"`
		}{}, `"required":["Name"]`, `{"Name":1}`, `{"Name":1,"Both":""}`, `unknown key "Both"`},
		"quoted": {struct {
			ID int64 `json:"id,string"`
		}{}, `"id":{"type":"string"}`, `{"id":"1"}`, `{}`, `lacks the key "id"`},
		"any description": {struct {
			N uint8 `jsonschema:"0=off, 1=on"`
		}{}, `"description":"0=off, 1=on","minimum":0,"maximum":255`, `{"N":1}`, `{}`, `lacks the key "N"`},
		"pointer to anything": {struct{ Raw *json.RawMessage }{}, `"Raw":true`, `{"Raw":1}`, `{}`, `lacks the key "Raw"`},
		"read from text":      {struct{ Level level }{}, `"Level":true`, `{"Level":"high"}`, `{}`, `lacks the key "Level"`},
		"keyed by number":     {map[int]Meta{}, `"required":["name"]`, `{"1":{"name":"a"}}`, `{"1":{}}`, `1 lacks the key "name"`},
	} {
		goType := reflect.TypeOf(c.of)
		described := schema.For(goType, nil)
		decode := func(text string) error {
			return described.Decode([]json.RawMessage{[]byte(text)}, reflect.New(goType).Interface(), argcheck.Reading{DropsNulls: true})
		}
		right, wrong := decode(c.right), decode(c.wrong)
		if !strings.Contains(string(described.JSON()), c.described) || right != nil || wrong == nil || !strings.Contains(wrong.Error(), c.complaint) {
			t.Errorf("%s: %s; %v; %v", name, described.JSON(), right, wrong)
		}
	}
}

// A linked[T] refers to ten types, each of which refers to all ten.
type linked[T any] struct {
	A *linked[int]
	B *linked[int8]
	C *linked[int16]
	D *linked[int32]
	E *linked[int64]
	F []linked[uint]
	G []linked[uint8]
	H []linked[uint16]
	I []linked[uint32]
	J []linked[uint64]
}

func TestTypesThatReferToEachOtherStaySmall(t *testing.T) {
	text := schema.For(reflect.TypeFor[struct{ First, Second linked[int] }](), nil).JSON()
	if len(text) > 20_000 || !strings.Contains(string(text), `"Second":{"type":"object"`) {
		t.Errorf("got %d bytes: %.300s", len(text), text)
	}
}
