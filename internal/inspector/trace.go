package inspector

import (
	"context"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/runner"
	"github.com/codemode/codemode/internal/runstore"
)

// tracedBytes is how much a trace keeps of each argument list and reply. It is more than is printed.
const tracedBytes = 1 << 10

// A trace is the [runner.Recorder] of a run that has no store.
type trace struct{ *journal.Run }

func (t trace) Append(entry journal.Entry) error     { return t.Apply(entry) }
func (trace) Reuse(*journal.Call) *journal.Entry     { return nil }
func (trace) BeforeSend(context.Context, bool) error { return nil }

// Trace runs a request on a pool, and also returns the run as it is shown. That is nil if it never began.
func Trace(ctx context.Context, pool runner.Runner, request codemode.Request) (*Run, codemode.Result, error) {
	recorded := trace{&journal.Run{Keep: tracedBytes}}
	result, err := pool.Run(ctx, runner.Spec{Request: request, Recorder: recorded, Lines: true})
	if err != nil && recorded.Program == nil {
		return nil, result, err
	}

	detail := runstore.RunDetail{Journal: recorded.Run, Result: &result}
	detail.Created = time.Now().Add(-result.Stats.Duration)
	detail.Title, detail.Elapsed, detail.Calls = request.Code, result.Stats.Duration, len(recorded.Calls)
	switch {
	case err != nil:
		detail.Outcome = runstore.OutcomeInterrupted
	case result.Error != nil:
		detail.Outcome, detail.ErrorKind = string(runstore.StateFailed), result.Error.Kind
	default:
		detail.Outcome = string(runstore.StateOK)
	}
	return NewRun(&detail), result, err
}

func (trace) Vet(context.Context, *journal.Call) error { return nil }
