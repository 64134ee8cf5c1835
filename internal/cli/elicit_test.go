package cli

import (
	"strings"
	"testing"

	"github.com/codemode/codemode/providers/mcp"
)

func TestAFormIsFilledInAtTheTerminal(t *testing.T) {
	question := mcp.Elicitation{Server: "m", Message: "Book\x1b[2J?", Schema: []byte(`{"required": ["name", "size"], "properties": {
		"name": {"type": "string"}, "size": {"type": "integer", "default": 2}, "price": {"type": "number"}, "window": {"type": "boolean"},
		"meal": {"oneOf": [{"const": "fish"}]}, "days": {"type": "array", "items": {"enum": ["mon", "tue"]}}}}`)}
	for typed, want := range map[string]string{
		"y\n\n007\n\nten\n1.50\nn\nmeat\nfish\nmon, wed\nmon, tue\n": `accept{"days":["mon","tue"],"meal":"fish","name":"007","price":1.50,"window":false}`,
		"\n":      "decline",
		"y\nhalf": "cancel",
		"":        "cancel",
	} {
		var shown strings.Builder
		answer := newDialogue(strings.NewReader(typed), &shown).ask(question)
		if answer.Action+string(answer.Content) != want || strings.Contains(shown.String(), "\x1b") {
			t.Errorf("%q gave %s %s after %q", typed, answer.Action, answer.Content, shown.String())
		}
	}
}
