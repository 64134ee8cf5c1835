package durable

import (
	"context"
	"errors"
	"slices"

	"github.com/codemode/codemode/internal/runstore"
)

// replaced are the changes that a new run's claim makes to other records. If the run then never begins, they are undone.
type replaced struct {
	changes []runstore.Change
	undoing []runstore.Change // of each, with the record as it was
}

func (r *replaced) has(id string) bool {
	return slices.ContainsFunc(r.changes, func(c runstore.Change) bool { return c.Record.Kind == runstore.KindRun && c.Record.Name == id })
}

// change must come before the record is altered.
func (r *replaced) change(record *runstore.Record) {
	r.changes = append(r.changes, runstore.Change{Record: record})
	r.undoing = append(r.undoing, runstore.Change{Record: new(*record)})
}

// end has a run stop no other. One that has not finished can then never go on, or both could make the writes still to come.
func (r *replaced) end(run *runstore.Run, reason string) {
	r.abandon(run, reason)
	last := len(r.changes) - 1
	r.changes[last].Untag, r.undoing[last].Tags = repeatTags(&run.Summary), repeatTags(&run.Summary)
	run.Summary.Writes, run.Summary.Call = nil, ""
}

// abandon ends a run, if it has not finished. If it has written, it still stops a repeat.
func (r *replaced) abandon(run *runstore.Run, reason string) {
	r.change(&run.Record)
	if !run.IsFinished() {
		last := len(r.changes) - 1
		r.undoing[last].Data = run.EncodeEnding()
		r.changes[last] = run.Abandon(reason)
		r.undoing[last].Untag = r.changes[last].Tags
	}
}

// undo returns the changes that put the records back, as they are stored now.
func (r *replaced) undo(ctx context.Context, store runstore.Store) (changes []runstore.Change, _ error) {
	for i, change := range r.undoing {
		now, err := store.Get(ctx, change.Record.Key)
		if errors.Is(err, runstore.ErrNotFound) || err == nil && now.Seq != r.changes[i].Record.Seq {
			continue
		}
		if err != nil {
			return nil, err
		}
		change.Delete = change.Record.Seq == 0 // a session that the run was the first of
		now.State, now.Pin, now.Summary = change.Record.State, change.Record.Pin, change.Record.Summary
		change.Record = &now
		changes = append(changes, change)
	}
	return changes, nil
}
