package durable

import (
	"context"
	"slices"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/runstore"
)

// Undone says that a run's writes were rolled back, as with the transaction that they were made in. The run is forgotten, so
// that the same request makes them again.
//
// If index is not nil, only what followed the pause on that call is forgotten, and the call awaits a decision again.
func (e *Executor) Undone(ctx context.Context, runID string, index *int) error {
	_, err := e.perform(ctx, func() (codemode.Result, error) {
		return codemode.Result{}, e.undo(ctx, runstore.RunKey(codemode.Identity(ctx), runID), index)
	})
	return err
}

func (e *Executor) undo(ctx context.Context, key runstore.Key, index *int) error {
	run, err := runstore.GetRun(ctx, e.store, key)
	switch {
	case fault.Is(err, codemode.FaultUnknownRun): // then nothing would be taken for done
		return nil
	case err != nil:
		return err
	case run.Leased:
		return busyError{runstore.InProgress(run.Name)}
	case run.Summary.Session != "":
		return fault.Invalid("run %q cannot be undone, since the variables of its session may hold its replies: close the session", run.Name)
	case run.Summary.MendedBy != "":
		return fault.Invalid("run %q cannot be undone, since run %q has taken over its writes", run.Name, run.Summary.MendedBy)
	}
	if index == nil && run.Summary.RetryOf == "" {
		return e.store.Put(ctx, runstore.Change{Record: &run.Record, Delete: true})
	}
	entries, past, err := run.Journal(ctx, e.store)
	if err != nil {
		return err
	}
	kept := entries[:standing(entries, past, index)]
	past, _ = journal.Fold(kept) // any beginning of a journal is one

	// It is left as a run that was interrupted, which replays up to its pause.
	run.State, run.Pin, run.Result = runstore.StateRunning, runstore.Pinned, nil
	run.Summary.Awaiting, run.Summary.Calls = len(past.Undecided()), len(past.Calls)
	run.Summary.ErrorKind, run.Summary.Message, run.Summary.Answer = "", "", ""
	if index == nil { // a mend, which still knows the writes of the runs before it
		run.Pin = 0
	}
	change := runstore.Change{Record: &run.Record, Clear: true, Data: run.EncodeEnding(), Tags: repeatTags(&run.Summary)}
	change.Append = runstore.EncodeChunks(&runstore.Record{Key: run.Key}, kept)
	return e.store.Put(ctx, change)
}

// standing counts the entries that come before what was undone.
func standing(entries []journal.Entry, past *journal.Run, index *int) int {
	first := slices.IndexFunc(entries, func(entry journal.Entry) bool {
		if index == nil {
			return entry.Kind == journal.KindStart
		}
		return entry.Kind == journal.KindDecision && past.Calls[entry.ID-1].Place == *index
	})
	if first < 0 {
		return len(entries)
	}
	for index != nil && entries[first-1].Kind.IsDecision() { // those that were made together
		first--
	}
	return first
}
