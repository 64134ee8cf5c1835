package dispatch

import (
	"errors"
	"fmt"
	"sync"

	"github.com/codemode/codemode"
)

// The rule on whether a write acted. Its outcome is "error" only if it was never sent, or its receiver refused it, which a
// tool says with a [codemode.ToolError]. After anything else, its outcome is "unknown", and it is never sent again.

// ErrBehindPause says that a call was not sent because an earlier write of its provider awaits approval. It is an
// [codemode.ErrPause], so that stages pass it on.
var ErrBehindPause = fmt.Errorf("an earlier write is not approved: %w", codemode.ErrPause)

type denial string

func (d denial) Error() string { return string(d) }

// Denied returns the error of a call that a policy does not allow. Its outcome is "denied".
func Denied(message string) error { return denial(message) }

// A verdict is an error with what its tool knows of the effect.
type verdict struct {
	error
	mayHaveActed bool
}

func (v verdict) Unwrap() []error {
	return []error{&codemode.ToolError{Message: v.Error(), Unknown: v.mayHaveActed}, v.error}
}

// Failed marks an error with whether the call may have acted. The error can still be told by [errors.Is].
func Failed(err error, mayHaveActed bool) error { return verdict{err, mayHaveActed} }

// NotSent is the error of a tool that has sent nothing.
func NotSent(format string, args ...any) error { return Failed(fmt.Errorf(format, args...), false) }

// OutcomeOf returns what an error, or the lack of one, says of a call. mayHaveActed says that the call is a write and has
// reached its tool.
func OutcomeOf(err error, mayHaveActed bool) codemode.Outcome {
	if err == nil {
		return codemode.OutcomeOK
	}
	deliberate, _ := errors.AsType[*codemode.ToolError](err)
	_, isDenial := errors.AsType[denial](err)
	switch {
	case deliberate != nil && deliberate.Unknown:
		return codemode.OutcomeUnknown
	case isDenial:
		return codemode.OutcomeDenied
	case deliberate != nil, errors.Is(err, codemode.ErrPause), !mayHaveActed:
		return codemode.OutcomeError
	}
	return codemode.OutcomeUnknown
}

// An effect is the outcome as it was at the tool, before any stage saw the reply.
type effect struct {
	mu       sync.Mutex
	outcome  codemode.Outcome // empty until the tool is called
	reported codemode.Outcome // see [Sender.Report]
}

// begin leaves the outcome unknown, which it stays if the tool panics or never returns.
func (e *effect) begin() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.outcome = codemode.OutcomeUnknown
}

func (e *effect) report(outcome codemode.Outcome) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.reported = outcome
}

func (e *effect) end(err error, mayWrite bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.outcome = OutcomeOf(err, mayWrite)
	if err == nil && e.reported != "" {
		e.outcome = e.reported
	}
}

func (e *effect) get() codemode.Outcome {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.outcome
}

func (e *effect) mayHaveActed() bool {
	outcome := e.get()
	return outcome == codemode.OutcomeOK || outcome == codemode.OutcomeUnknown
}

// outcome returns that of a call which ends with err. A stage can change what the guest gets, but it cannot make a write
// that acted look refused, or one that was refused look done.
func (t *Ticket) outcome(err error) codemode.Outcome {
	atTool, atGuest := t.effect.get(), OutcomeOf(err, false)
	switch {
	case atTool == "" || !t.MayWrite():
		return atGuest
	case err == nil:
		return atTool
	case t.effect.mayHaveActed():
		return codemode.OutcomeUnknown
	}
	return atGuest
}
