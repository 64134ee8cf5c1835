package durable

import (
	"context"
	"errors"
	"slices"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/runstore"
)

// An attempt is one stretch of a run in this process: from its start or resumption until it ends, pauses or is
// interrupted.
type attempt struct {
	executor *Executor
	request  *codemode.Request
	run      *runstore.Run
	isNew    bool
	turn     *turn // nil unless the run is of a session

	// stored is the journal as the attempt found it, and before and pinBefore are the run's state and pin then.
	stored    []journal.Entry
	before    runstore.State
	pinBefore int64

	lease    lease
	recorder recorder
}

// claimNew stores a new run with a lease. In the same step it takes the session, and ends what the run replaces.
func (a *attempt) claimNew(ctx context.Context) error {
	e, run := a.executor, a.run
	var others []runstore.Change
	var tags []string
	if a.request.RetryOf != "" {
		mended, inherited, err := e.readMended(ctx, runstore.RunKey(run.Identity, a.request.RetryOf))
		if err != nil {
			return err
		}
		a.stored = inherited
		run.Summary.RetryOf, mended.Summary.MendedBy = mended.Name, run.Name
		if mended.IsFinished() {
			others = append(others, runstore.Change{Record: &mended.Record})
		} else { // or both runs could make the writes that are still to come
			others = append(others, mended.Abandon("run "+run.Name+" mends it"))
		}
	}
	if a.turn != nil {
		changes, err := a.turn.claim(ctx, run.Name, run.Summary.RetryOf)
		if err != nil {
			return err
		}
		others = append(others, changes...)
		tags = append(tags, runstore.SessionTag(run.Summary.Session))
	}
	run.State, run.Summary.Digest = runstore.StateRunning, digest(a.request)
	change := runstore.Change{Record: &run.Record, Append: runstore.EncodeChunks(&run.Record, a.stored), Tags: tags}
	return e.putLeased(ctx, &a.lease, change, others...)
}

// claimStored takes the lease of a paused or interrupted run, and stores the decisions that came with the request. It
// reads the journal first, so that a damaged one is left as it is.
func (a *attempt) claimStored(ctx context.Context, hasProgram bool) error {
	e, run := a.executor, a.run
	var err error
	a.stored, err = run.Journal(ctx, e.store)
	if err != nil {
		return err
	}
	if !hasProgram && !slices.ContainsFunc(a.stored, func(entry journal.Entry) bool { return entry.Kind == journal.KindStart }) {
		return fault.New(codemode.FaultUnknownRun, "run %q was interrupted before its program was stored, and called nothing: execute it again", run.Name)
	}
	a.before, a.pinBefore = run.State, run.Pin
	run.State = runstore.StateRunning
	if run.Summary.Awaiting == 0 {
		run.Pin = 0
	}
	change := runstore.Change{Record: &run.Record}
	if run.Result != nil {
		change.Data = run.EncodeEnding()
	}
	return e.putLeased(ctx, &a.lease, change)
}

// takeTurn waits for the run's session, if it has one. The caller must call endTurn.
func (a *attempt) takeTurn(ctx context.Context) (err error) {
	switch {
	case a.run.Summary.Session == "":
		return nil
	case a.request.RetainHandles:
		return fault.Invalid("a session's run cannot retain handles: keep the function in a variable of the session")
	}
	a.turn, err = a.executor.takeTurn(ctx, runstore.SessionKey(a.run.Identity, a.run.Summary.Session))
	return err
}

func (a *attempt) endTurn() {
	if a.turn != nil {
		a.turn.end()
	}
}

// execute runs the attempt on the pool, and stores how it ended.
func (a *attempt) execute(ctx context.Context) (result codemode.Result, err error) {
	a.recorder.open(a)
	defer a.executor.leases.drop(&a.lease)
	returned := false
	defer func() {
		if !returned { // OnLog panicked, and the run must not stay leased
			_, _ = a.conclude(result, context.Canceled)
		}
	}()
	result, err = a.executeOnPool(ctx)
	returned = true

	result, err = a.conclude(result, err)
	if fault, ok := errors.AsType[*codemode.Fault](err); ok {
		own := *fault // the store may have given the same fault to other runs
		own.RunID = result.RunID
		own.CallsDispatched = max(own.CallsDispatched, a.recorder.sent)
		if a.isNew && isStoreFault(err) {
			own.CallsDispatched = a.recorder.sent // the pool also counts the call that the store held back
		}
		err = &own
	}
	return result, err
}

func (a *attempt) executeOnPool(ctx context.Context) (codemode.Result, error) {
	e := a.executor
	mends, err := earlierClock(a.stored)
	if err != nil {
		return e.emptyResult(), runstore.Damaged("the journal of run %q cannot be read: %v", a.run.Name, err)
	}
	tape := journal.Tape{RunID: a.run.Name, Past: poolEntries(a.stored), Mends: mends, Recorder: &a.recorder, Lines: !e.inMemory}
	a.stored = nil
	request := *a.request
	request.RunID, request.Session, request.RetryOf = "", "", ""
	if a.turn != nil {
		return a.turn.execute(ctx, request, tape)
	}
	return e.pool.Execute(journal.With(ctx, &tape), request)
}

// poolEntries returns the entries that a pool wrote. It reuses the memory of entries.
func poolEntries(entries []journal.Entry) []journal.Entry {
	return slices.DeleteFunc(entries, func(entry journal.Entry) bool { return !entry.Kind.IsPools() })
}
