package durable

import (
	"context"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/files"
	"github.com/codemode/codemode/internal/runstore"
)

// Cancel ends a run that is paused or interrupted, so that it can never go on. See [codemode.Canceller].
func (e *Executor) Cancel(ctx context.Context, runID string) (codemode.Result, error) {
	return e.perform(ctx, func() (codemode.Result, error) {
		run, err := runstore.GetRun(ctx, e.store, runstore.RunKey(codemode.Identity(ctx), runID))
		switch {
		case err != nil:
			return e.emptyResult(), err
		case run.Leased:
			return e.emptyResult(), runstore.InProgress(run.Name)
		case run.IsFinished():
			return *run.Result, nil
		}
		_, past, guest, err := e.paused.journal(ctx, run, e.store)
		e.paused.release(guest)
		if err != nil {
			return e.emptyResult(), err
		}
		for _, call := range past.Calls {
			if call.Wrote && call.Reply == nil {
				call.Reply = call.UnknownOutcome("was in flight when the run was stopped")
			}
		}
		run.Abandon("it was cancelled")
		result := *run.Result
		result.Calls, result.Fetches = past.Records()
		result.Files = files.List(run.Summary.Folder)
		return result, e.put(ctx, []runstore.Change{run.End(result)})
	})
}
