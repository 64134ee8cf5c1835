package dispatch

import (
	"errors"
	"fmt"
	"strings"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/jsonx"
)

// ErrBehindPause says that a call was not sent because an earlier write of its provider awaits approval. It is an
// [codemode.ErrPause], so that stages pass it on.
var ErrBehindPause = fmt.Errorf("an earlier write is not approved: %w", codemode.ErrPause)

type denial string

func (d denial) Error() string { return string(d) }

// Denied returns the error of a call that a policy does not allow. Its outcome is "denied".
func Denied(message string) error { return denial(message) }

// FailureOf returns what the guest is told of a call's error, and the call's outcome. Data may nest that deep.
func FailureOf(err error, nesting int) (journal.Failure, codemode.Outcome) {
	message := fmt.Sprint(err) // Sprint survives an Error method that panics
	failure := journal.Failure{Message: strings.ToValidUTF8(message, "\uFFFD")}
	if _, denied := errors.AsType[denial](err); denied {
		failure.Outcome = codemode.OutcomeDenied
	}
	if told, ok := errors.AsType[*codemode.ToolError](err); ok && told != nil {
		failure.Code = told.Code
		if told.Unknown {
			failure.Outcome = codemode.OutcomeUnknown
		}
		if len(told.Data) > 0 {
			checked, err := jsonx.Check(told.Data, nesting)
			if err != nil {
				failure.Message += " (the error's data cannot be passed on: " + err.Error() + ")"
			} else {
				failure.Data = checked.Text
			}
		}
	}
	if failure.Outcome != "" {
		return failure, failure.Outcome
	}
	return failure, codemode.OutcomeError
}
