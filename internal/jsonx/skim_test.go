package jsonx

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestEnvelope(t *testing.T) {
	for text, want := range map[string]string{
		`{"id":7,"result":{"id":8,"method":1}}`:                `7 response`,
		`{"result":["}\"\\",{"id":8}], "id" : "a:b,}" }`:       `"a:b,}" response`,
		`{"id":7,"method":"m","params":{"cut short`:            `7 request`,
		`{"id":7,"error":`:                                     `7 response`,
		`{"method":"m","id":12`:                                ` request`,
		`{"id":null,"error":{}}`:                               ` response`,
		`{"id":[1],"error":{}}`:                                ` response`,
		`{"id":1 2,"error":{}}`:                                ` response`,
		"{\"id\":\"\xff\",\"error\":{}}":                       ` response`,
		`{"note":"id","x":1,"error":{}}{"id":2}`:               ` response`,
		`[{"id":7,"method":"m"}]`:                              ` `,
		`{"id":` + strings.Repeat("1", MaxID+50) + `,"a":1}`:   ` `,
		`{"` + strings.Repeat("k", 10*MaxID) + `":1,"id":-3 }`: `-3 `,
	} {
		for _, size := range []int{1, 3, len(text)} {
			var e Envelope
			for part := range slices.Chunk([]byte(text), size) {
				e.Skim(part)
			}
			got := fmt.Sprintf("%s ", e.ID)
			if e.HasMethod {
				got += "request"
			}
			if e.HasOutcome {
				got += "response"
			}
			if got != want {
				t.Errorf("%.60s in parts of %d: got %q, want %q", text, size, got, want)
			}
		}
	}
}

func TestHasMoreItems(t *testing.T) {
	text := []byte(`[1,"a,\",b",[2,3,4],5]`)
	if HasMoreItems(text, 1, 3) || !HasMoreItems(text, 1, 2) || HasMoreItems(text, 2, 5) || !HasMoreItems(text, 2, 4) {
		t.Error("it has three commas at depth 1, and two more at depth 2")
	}
}

func TestCursor(t *testing.T) {
	c := Cursor{Text: []byte(` {"a" : [1, {"b":"]\""}],"c\\":-1.5e3 ,"d":null}`)}
	var got []string
	c.Enter()
	for c.More() {
		got = append(got, string(c.Skip()))
	}
	if want := []string{`"a"`, `[1, {"b":"]\""}]`, `"c\\"`, `-1.5e3`, `"d"`, `null`}; !slices.Equal(got, want) || c.At != len(c.Text) {
		t.Errorf("got %q, ending at %d", got, c.At)
	}
}
