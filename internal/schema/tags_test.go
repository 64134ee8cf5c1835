package schema_test

import (
	"encoding/json"
	"log"
	"reflect"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/codemode/codemode/internal/schema"
	"github.com/codemode/codemode/internal/schema/argcheck"
)

type Colour string

func (Colour) EnumValues() []Colour { return []Colour{"red", "green"} }

type Priority uint8

func (*Priority) EnumValues() []Priority { return []Priority{1, 2} }

// A Day is a number in Go and a name in JSON.
type Day int

func (Day) EnumValues() []Day              { return []Day{0, 1} }
func (d Day) MarshalText() ([]byte, error) { return []byte([]string{"mon", "tue"}[d]), nil }
func (d *Day) UnmarshalText([]byte) error  { return nil }

type query struct {
	State    string         `json:"state,omitempty" enum:"open, closed" jsonschema:"which, if any"`
	Joiner   *string        `json:"joiner,omitempty" enum:"[\",\", \" \"]"`
	Size     int            `json:"size,omitempty" enum:"10,20"`
	Limit    uint8          `json:"limit,omitempty" minimum:"1" maximum:"1000"`
	Big      int64          `json:"big,omitempty" maximum:"9007199254740992"`
	Ratio    float64        `json:"ratio,omitempty" exclusiveMinimum:"0" exclusiveMaximum:"0.5"`
	Name     string         `json:"name,omitempty" minLength:"1" maxLength:"3"`
	Code     string         `json:"code,omitempty" pattern:"^[a-z]+$"`
	Tags     []string       `json:"tags,omitempty" minItems:"1" maxItems:"2" enum:"a,b"`
	Colours  []Colour       `json:"colours,omitempty"`
	Warm     Colour         `json:"warm,omitempty" enum:"red"`
	ByColour map[Colour]int `json:"byColour,omitempty"`
	Priority *Priority      `json:"priority,omitempty"`
	Quoted   Priority       `json:"quoted,omitempty,string"`
	Day      Day            `json:"day,omitempty"`
}

func check(of any, text string) string {
	goType := reflect.TypeOf(of)
	err := schema.For(goType, nil).Decode([]json.RawMessage{[]byte(text)}, reflect.New(goType).Interface(), argcheck.Reading{DropsNulls: true})
	if err != nil {
		return err.Error()
	}
	return ""
}

// Each verdict is also that of an independent validator, given the schema that we publish.
func TestEnumsAndBounds(t *testing.T) {
	var published jsonschema.Schema
	if err := json.Unmarshal(schema.For(reflect.TypeFor[query](), nil).JSON(), &published); err != nil {
		t.Fatal(err)
	}
	validator, err := published.Resolve(nil)
	if err != nil || published.Properties["state"].Description != "which, if any" {
		t.Fatalf("%v: %+v", err, published.Properties["state"])
	}
	for text, want := range map[string]string{
		`{}`: "",
		`{"state":"closed","joiner":" ","size":20,"limit":255,"ratio":0.25,"name":"ééé","code":"x","tags":["b"]}`: "",
		`{"colours":["green"],"warm":"red","byColour":{"red":1},"priority":2,"quoted":"1","day":"tue"}`:           "",
		`{"joiner":null,"priority":null}`: "",
		`{"state":"Open"}`:                `state must be "open" or "closed", not "Open"`,
		`{"joiner":";"}`:                  `joiner must be "," or " " or null, not ";"`,
		`{"size":15}`:                     `size must be 10 or 20, not 15`,
		`{"limit":0}`:                     `limit must be at least 1, not 0`,
		`{"limit":256}`:                   `limit must be at most 255, not 256`,
		`{"ratio":0}`:                     `ratio must be more than 0, not 0`,
		`{"ratio":5e-1}`:                  `ratio must be less than 0.5, not 5e-1`,
		`{"name":""}`:                     `name must have at least 1 character, not 0`,
		`{"name":"four"}`:                 `name must have at most 3 characters, not 4`,
		`{"code":"a1"}`:                   `code must match /^[a-z]+$/`,
		`{"code":"é"}`:                    `code must match /^[a-z]+$/`,
		`{"tags":[]}`:                     `tags must have at least 1 item, not 0`,
		`{"tags":["a","a","a"]}`:          `tags must have at most 2 items, not 3`,
		`{"tags":["a","c"]}`:              `tags[1] must be "a" or "b", not "c"`,
		`{"colours":["blue"]}`:            `colours[0] must be "red" or "green", not "blue"`,
		`{"warm":"green"}`:                `warm must be "red", not "green"`,
		`{"byColour":{"blue":1}}`:         `byColour has a key that must be "red" or "green", not "blue"`,
		`{"priority":3}`:                  `priority must be 1 or 2 or null, not 3`,
		`{"quoted":"3"}`:                  `quoted must be "1" or "2", not "3"`,
		`{"day":"wed"}`:                   `day must be "mon" or "tue", not "wed"`,
	} {
		var value any
		_ = json.Unmarshal([]byte(text), &value)
		if got, theirs := check(query{}, text), validator.Validate(value); got != want || (theirs == nil) != (want == "") {
			t.Errorf("%s: got %q, want %q; the validator says %v", text, got, want, theirs)
		}
	}
}

type filter struct {
	Op   string   `json:"op" enum:"and,or"`
	Args []filter `json:"args,omitempty" maxItems:"2"`
	Next *filter  `json:"next,omitempty"`
}

func TestNothingSlipsPastAConstraint(t *testing.T) {
	type needsOne struct {
		IDs []int `minItems:"1"`
	}
	for _, c := range []struct {
		of         any
		text, want string
	}{
		{query{}, `{"big":9007199254740993}`, "big must be at most 9007199254740992, not 9007199254740993"},
		{query{}, `{"state":null}`, ""},
		{Colour(""), `"blue"`, `the argument must be "red" or "green", not "blue"`},
		{struct{ Colour }{}, `{"Colour":"blue"}`, `Colour must be "red" or "green", not "blue"`},
		{needsOne{}, `{"IDs":null}`, "IDs must be an array, not null"},
		{filter{}, `{"op":"or","args":[{"op":"and","next":null,"args":[{"op":"or"}]}]}`, ""},
		{filter{}, `{"op":"or","args":[{"op":"and","next":{"op":"xor"}}]}`, `args[0].next.op must be "and" or "or", not "xor"`},
		{filter{}, `{"op":"or","args":[{"OP":"xor"}]}`, `args[0] has the unknown key "OP". Nearest: "op", which is required`},
		{filter{}, `{"op":"or","args":[null]}`, "args[0] must be an object, not null"},
	} {
		if got := check(c.of, c.text); got != c.want {
			t.Errorf("%s: got %q, want %q", c.text, got, c.want)
		}
	}
}

func TestATagThatCannotBeHonouredIsIgnoredWithAWarning(t *testing.T) {
	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	for _, c := range []struct {
		of        any
		tag, want string
	}{
		{"", `minimum:"1"`, "it is not a number"},
		{0, `minimum:"one"`, "that is not a number"},
		{0, `minimum:"2" maximum:"1"`, "no number is within"},
		{0, `maxLength:"1"`, "not a string"},
		{"", `maxItems:"1"`, "not an array"},
		{[2]int{}, `maxItems:"1"`, "fixed length"},
		{"", `minLength:"2" maxLength:"1"`, "lower bound is higher"},
		{"", `pattern:"(?=a)"`, "does not compile"},
		{"", `enum:""`, "lists no value"},
		{0, `enum:"1,two"`, `"two" is not a value of its type`},
		{Colour(""), `enum:"blue"`, `must be "red" or "green"`},
	} {
		describe := func(tag string) string {
			return string(schema.For(reflect.StructOf([]reflect.StructField{{Name: "F", Type: reflect.TypeOf(c.of), Tag: reflect.StructTag(tag)}}), nil).JSON())
		}
		logged.Reset()
		if got := describe(c.tag); got != describe("") {
			t.Errorf("%s on %T: the schema is %s", c.tag, c.of, got)
		}
		if got := strings.ReplaceAll(logged.String(), `\"`, `"`); !strings.Contains(got, c.want) || !strings.Contains(got, "the field F of") {
			t.Errorf("%s on %T: got %s", c.tag, c.of, got)
		}
	}
}
