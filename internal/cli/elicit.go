package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mattn/go-isatty"

	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/display"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/providers/mcp"
)

// longestQuestion is how long a run's clock may stand for one question.
const longestQuestion = 10 * time.Minute

// terminalElicitor returns what puts a server's questions to the person at the terminal, or nil if standard error is
// none. screen is standard error as the command has wrapped it.
func terminalElicitor(screen io.Writer) func(context.Context, mcp.Elicitation) (mcp.Answer, error) {
	if !isatty.IsTerminal(os.Stderr.Fd()) {
		return nil
	}
	asking := make(chan struct{}, 1)
	return func(ctx context.Context, question mcp.Elicitation) (mcp.Answer, error) {
		ctx, cancel := context.WithTimeout(ctx, longestQuestion)
		defer cancel()
		defer dispatch.HoldClock(ctx)()
		select {
		case asking <- struct{}{}:
			defer func() { <-asking }()
		case <-ctx.Done():
			return mcp.Answer{}, ctx.Err()
		}
		// Standard input may have been the program.
		device := "/dev/tty"
		if runtime.GOOS == "windows" {
			device = "CONIN$"
		}
		keyboard, err := os.Open(device)
		if err != nil {
			return mcp.Answer{}, err
		}
		defer keyboard.Close()
		defer context.AfterFunc(ctx, func() { _ = keyboard.Close() })()
		return newDialogue(keyboard, screen).ask(question), ctx.Err()
	}
}

// A dialogue asks line by line.
type dialogue struct {
	in  *bufio.Scanner
	out io.Writer
}

func newDialogue(in io.Reader, out io.Writer) dialogue { return dialogue{bufio.NewScanner(in), out} }

// prompt returns false at the end of the input.
func (d dialogue) prompt(text string) (line string, ok bool) {
	fmt.Fprint(d.out, display.Harmless(text))
	ok = d.in.Scan()
	return strings.TrimSpace(d.in.Text()), ok
}

// ask accepts only on an express yes.
func (d dialogue) ask(question mcp.Elicitation) mcp.Answer {
	fmt.Fprintln(d.out, display.Harmless(fmt.Sprintf("\nServer %q asks: %s", question.Server, names.Cut(question.Message, 4000))))
	tree, _ := jsonx.Parse(question.Schema, jsonx.SchemaDepth) // a schema that cannot be read has no fields
	form := jsonx.AsObject(tree)
	fields := form.Object("properties")
	offer := "Accept?"
	if question.URL != "" {
		offer = "It wants you to open " + question.URL + "\nHave you done so?"
	} else if len(fields.Keys()) > 0 {
		offer = "Answer it?"
	}
	line, ok := d.prompt(offer + " [y/N] ")
	if !ok {
		return mcp.Answer{Action: "cancel"}
	}
	yes, _ := parseYesOrNo(line)
	if !yes {
		return mcp.Answer{Action: "decline"}
	}

	content := map[string]any{}
	for _, name := range fields.Keys() {
		value, ok := d.askField(name, fields.Object(name), slices.Contains(form.Texts("required"), name))
		if !ok {
			return mcp.Answer{Action: "cancel"}
		}
		if value != nil {
			content[name] = value
		}
	}
	return mcp.Answer{Action: "accept", Content: jsonx.Marshal(content)}
}

// askField repeats itself until the answer fits. The value is nil if the field is left empty, or to its default.
func (d dialogue) askField(name string, field *jsonx.Object, required bool) (value any, ok bool) {
	label := "  " + cmp.Or(field.Text("title"), name)
	if field.Text("description") != "" {
		label += " (" + names.Cut(field.Text("description"), 300) + ")"
	}
	choices := slices.Concat(choicesOf(field), choicesOf(field.Object("items")))
	if field.Text("type") == "boolean" {
		choices = []string{"y", "n"}
	}
	if len(choices) > 0 {
		label += " {" + strings.Join(choices, ", ") + "}"
	}
	if field.Has("default") {
		label += " [" + jsonx.Format(field.Get("default")) + "]"
	}
	for {
		line, ok := d.prompt(label + ": ")
		if !ok || line == "" && (!required || field.Has("default")) {
			return nil, ok
		}
		value, err := parseField(line, field)
		if err == nil {
			return value, true
		}
		fmt.Fprintln(d.out, "  "+err.Error())
	}
}

func choicesOf(field *jsonx.Object) []string {
	choices := field.Texts("enum")
	for _, option := range slices.Concat(field.List("oneOf"), field.List("anyOf")) {
		if jsonx.AsObject(option).Has("const") {
			choices = append(choices, jsonx.AsObject(option).Text("const"))
		}
	}
	return choices
}

func parseField(line string, field *jsonx.Object) (any, error) {
	if line == "" {
		return nil, errors.New("this one is required")
	}
	switch field.Text("type") {
	case "boolean":
		return parseYesOrNo(line)
	case "integer":
		number, err := strconv.ParseInt(line, 10, 64)
		if err != nil {
			return nil, errors.New("give a whole number")
		}
		return number, nil
	case "number":
		var number json.Number
		if json.Unmarshal([]byte(line), &number) != nil || number == "" {
			return nil, errors.New("give a number")
		}
		return number, nil
	case "array":
		var items []any
		for part := range strings.SplitSeq(line, ",") {
			item, err := parseField(strings.TrimSpace(part), field.Object("items"))
			if err != nil {
				return nil, errors.New("give some of the choices, with commas between them")
			}
			items = append(items, item)
		}
		return items, nil
	}
	choices := choicesOf(field)
	if len(choices) > 0 && !slices.Contains(choices, line) {
		return nil, errors.New("give one of the choices")
	}
	return line, nil
}

func parseYesOrNo(line string) (bool, error) {
	switch strings.ToLower(line) {
	case "y", "yes", "true":
		return true, nil
	case "n", "no", "false":
		return false, nil
	}
	return false, errors.New("give y or n")
}
