package codemode

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/schema"
	"github.com/codemode/codemode/internal/schema/argcheck"
)

// A Provider is a name in the program's scope whose members are tools.
type Provider struct {
	// Name is a JavaScript identifier that is not reserved.
	Name string

	// Description is for the model. It may be empty.
	Description string

	Tools []Tool

	// Prelude, if not empty, is JavaScript that runs in the guest before the program. It may give the provider
	// members of its own. It has no more authority than the program, which can read and replace what it defines.
	Prelude string

	// OrderWrites serves a run's calls of the tools that are not ReadOnly one at a time, in the order in which the
	// program made them. Without it, calls run side by side and may begin in any order.
	OrderWrites bool

	// RateLimit, such as "5/s" or "100/m", spaces the calls of all the runs on a pool that have a provider of this name. A call that is
	// refused with the status 429 in its [ToolError.Data] is then sent again.
	RateLimit string

	// Find, if not nil, returns the tool that a program means by a name, for a provider whose tools can change during
	// a run. Tools then only says which names the program can list. Find may block, and its error is the call's.
	Find func(ctx context.Context, name string) (Tool, error)

	// Restrictions are the policies that packages toolkit and mcp have applied to the provider. A kept run records them, so
	// that they still hold when it is resumed. Leave them as they are.
	Restrictions []json.RawMessage
}

// A Tool is a function that a program can call. [NewTool] makes one from a typed Go function.
type Tool struct {
	// Name may be any text. The guest reaches the tool under it and under its identifier form, so that
	// "list-orders" is also list_orders.
	Name string

	// Title is a name for people, and Description is for the model. Both may be empty.
	Title, Description string

	// InputSchema and OutputSchema are the JSON Schemas of the first argument and of the reply; nil means anything.
	// They only describe the tool, unless EnforceSchema is set.
	InputSchema, OutputSchema json.RawMessage

	// EnforceSchema refuses a call whose argument does not fit InputSchema. A key that the schema does not list is
	// refused too, unless the schema allows others or lists none.
	EnforceSchema bool

	// ReadOnly says that the tool changes nothing, so a call of it may be sent again. Any other tool is taken to write.
	ReadOnly bool

	// NeedsApproval holds each call until the caller has approved it. On a [Resumer] the run pauses. Any other
	// executor refuses the call.
	NeedsApproval bool

	// Direct has a toolkit also offer it to the model as an ordinary tool.
	Direct bool

	// Acquire, if not nil, waits for what a call needs before it can be sent, such as a lock that all runs share. It
	// must change nothing: if it fails, or the run ends meanwhile, the call counts as never sent. release is called
	// once Call has returned.
	Acquire func(ctx context.Context) (release func(), err error)

	// Call serves the tool. Calls run side by side, off the caller's goroutine, and ctx ends when the run does. The
	// arguments are positional, each valid JSON, and chosen by the guest. A nil reply is undefined. An error or a panic
	// reaches the guest as an Error that it can catch, with the message unchanged. Only a [ToolError] says that a write
	// did not act.
	// [CallFrom] returns the call's run, place and key.
	//
	// A program run from inside Call must be given ctx, or one derived from it: that is how the executor knows to
	// use the room it keeps for nested runs.
	//
	// Call may be nil only if the request has a Dispatch.
	Call func(ctx context.Context, args []json.RawMessage) (json.RawMessage, error)
}

// NewTool makes a tool of a function of one argument. Its schemas come from In and Out, read as encoding/json reads
// them; a field's `jsonschema` tag is its description. Use struct{} for a tool that takes or returns nothing.
//
// The function is not called if the argument has the wrong type, has a key that In lacks, or lacks a key that In
// requires. A field is required unless its `json` tag says omitempty or omitzero.
//
// Nor is it called if a value is outside its field's enum or bounds. These tags go into the schemas, under JSON
// Schema's names:
//
//	enum                                                  values with commas between them, or a JSON array
//	minimum, maximum, exclusiveMinimum, exclusiveMaximum  for a number
//	minLength, maxLength, pattern                         for a string; a pattern is RE2, and is not anchored
//	minItems, maxItems                                    for a slice; its other tags hold for each item
//
// For example:
//
//	State string `json:"state" enum:"open,closed"`
//	Limit int    `json:"limit,omitempty" minimum:"1" maximum:"100"`
//
// A named type T with the method EnumValues() []T is an enum wherever it is used. An optional field that is absent is
// not checked, and neither is the reply. If a tag is malformed or does not fit its field, the field has no constraint,
// and log/slog's default logger gets a warning.
func NewTool[In, Out any](name, description string, serve func(ctx context.Context, input In) (Out, error)) Tool {
	input, output := schema.For(reflect.TypeFor[In](), bytesSchema), schema.For(reflect.TypeFor[Out](), bytesSchema)
	return Tool{
		Name:         name,
		Description:  description,
		InputSchema:  input.JSON(),
		OutputSchema: output.JSON(),
		Call: func(ctx context.Context, args []json.RawMessage) (json.RawMessage, error) {
			var in In
			call, _ := CallFrom(ctx)
			decode := func(args []json.RawMessage, target any) error {
				return input.Decode(args, target, argcheck.Reading{DropsNulls: call.ReadOnly})
			}
			if err := decodeArgument(args, &in, decode); err != nil {
				return nil, &ToolError{Message: fmt.Sprintf("Invalid argument for tool %q: %v", name, err)}
			}
			out, err := serve(ctx, in)
			if err != nil {
				return nil, err
			}
			return encodeReply(name, out)
		},
	}
}

// decodeArgument reads an argument that may have the tags of [Request.RichValues]. They are kept only for a tool that
// takes them.
func decodeArgument[In any](args []json.RawMessage, in *In, decode func([]json.RawMessage, any) error) error {
	if !jsonx.HasRichTags(args) {
		return decode(args, in)
	}
	if decode(args, in) == nil {
		return nil
	}
	*in = *new(In)
	return decode(jsonx.Plain(args), in)
}

func encodeReply(tool string, reply any) (json.RawMessage, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(reply); err != nil {
		return nil, fmt.Errorf("The reply of tool %q is not JSON: %w", tool, err)
	}
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), nil
}
