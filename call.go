package codemode

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/codemode/codemode/internal/callctx"
)

// A Call is one tool call, as the guest made it.
type Call struct {
	Provider string
	Tool     string

	// Args are the positional arguments, each valid JSON.
	Args []json.RawMessage

	// Place counts all the tool calls of the execution from zero, on through its invocations and across a pause.
	// Calls run side by side and may begin in any order: see [Provider.OrderWrites].
	Place int

	// Run identifies the execution. It is the [Result.RunID] if the run is kept.
	Run string

	// Key is the same each time that this call is sent, and differs from every other call's. A tool can pass it on as
	// an idempotency key.
	Key string

	// ReadOnly is that of the tool. It is false for a tool that is not declared.
	ReadOnly bool

	// Approved says that the caller approved this call, with these arguments, after it had paused the run.
	Approved bool

	// Raw says that the program called through codemode.raw, and wants the whole response and not only its value.
	Raw bool
}

// CallFrom returns the call that a tool's or a stage's context belongs to.
func CallFrom(ctx context.Context) (Call, bool) {
	if call, ok := ctx.Value(callctx.Key{}).(*Call); ok {
		return *call, true
	}
	return Call{}, false
}

// A Handler serves a call, as [Request.Dispatch] does.
type Handler = func(ctx context.Context, call Call) (json.RawMessage, error)

// A Stage is a step on the way of every tool call, as middleware is on that of an HTTP request. It gets the call under
// the tool's own name, however the program spelt that. It may refuse the call, answer it, change its Args, or change
// the reply. It calls next at most once, with ctx or a context derived from it, and returns next's error if that is
// [ErrPause]. Changes to the call's other fields have no effect.
type Stage func(ctx context.Context, call Call, next Handler) (json.RawMessage, error)

// ErrPause is what a tool returns to say that it has not acted, and needs approval for this call. Once approved, the
// call comes again with [Call.Approved] set. It is as if the tool had [Tool.NeedsApproval] for this call alone.
var ErrPause = errors.New("the call needs approval")

// A ToolError is a tool's deliberate error. It says that the tool did not act, so a mended run calls it again. After any
// other error, and after a panic, the outcome of a write is unknown. It may be wrapped.
type ToolError struct {
	Message string

	// Data, if not nil, is JSON that the program gets as error.data.
	Data json.RawMessage

	// Code, if not zero, is error.code.
	Code int

	// Unknown says that the tool may have acted all the same, as when a connection is lost after a request was sent.
	// The program gets error.outcome "unknown", and a mended run does not send the call again.
	Unknown bool
}

func (e *ToolError) Error() string { return e.Message }
