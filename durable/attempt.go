package durable

import (
	"context"
	"errors"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/runner"
	"github.com/codemode/codemode/internal/runstore"
)

// An attempt is one stretch of a run in this process: from its start or resumption until it ends, pauses or is
// interrupted.
type attempt struct {
	executor *Executor
	request  *codemode.Request
	run      *runstore.Run
	isNew    bool
	session  *sessionLock // nil unless the run is of a session

	// stored is the journal as the attempt found it, and past its fold. before and pinBefore are the run's state and pin then.
	stored    []journal.Entry
	past      *journal.Run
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
		a.past, _ = journal.Fold(inherited) // these cannot contradict each other
		run.Summary.RetryOf, mended.Summary.MendedBy = mended.Name, run.Name
		if mended.IsFinished() {
			others = append(others, runstore.Change{Record: &mended.Record})
		} else { // or both runs could make the writes that are still to come
			others = append(others, mended.Abandon("run "+run.Name+" mends it"))
		}
	}
	if a.session != nil {
		changes, err := a.session.claim(ctx, run.Name, run.Summary.RetryOf)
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

// claimStored takes the lease of a paused or interrupted run, and in the same step stores new decisions on its calls.
func (a *attempt) claimStored(ctx context.Context, decisions []journal.Entry) error {
	run := a.run
	a.before, a.pinBefore = run.State, run.Pin
	run.State = runstore.StateRunning
	if run.Summary.Awaiting == 0 {
		run.Pin = 0
	}
	a.stored = append(a.stored, decisions...)
	return a.executor.putLeased(ctx, &a.lease, runstore.Change{Record: &run.Record, Append: runstore.EncodeChunks(&run.Record, decisions)})
}

// lockSession waits for the run's session, if it has one. The caller must call unlockSession.
func (a *attempt) lockSession(ctx context.Context) (err error) {
	switch {
	case a.run.Summary.Session == "":
		return nil
	case a.request.RetainHandles:
		return fault.Invalid("a session's run cannot retain handles: keep the function in a variable of the session")
	}
	a.session, err = a.executor.lockSession(ctx, runstore.SessionKey(a.run.Identity, a.run.Summary.Session))
	return err
}

func (a *attempt) unlockSession() {
	if a.session != nil {
		a.session.unlock()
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
	if told, ok := errors.AsType[*codemode.Fault](err); ok {
		own := *told // the store may have given the same fault to other runs
		own.RunID = result.RunID
		own.CallsDispatched = max(own.CallsDispatched, a.recorder.sent)
		if a.isNew && fault.Is(err, codemode.FaultStoreUnavailable, codemode.FaultStoreFull) {
			own.CallsDispatched = a.recorder.sent // the pool also counts the call that the store held back
		}
		err = &own
	}
	return result, err
}

func (a *attempt) executeOnPool(ctx context.Context) (codemode.Result, error) {
	e := a.executor
	mends, err := earlierClock(a.past)
	if err != nil {
		return e.emptyResult(), runstore.Damaged("the journal of run %q cannot be read: %v", a.run.Name, err)
	}
	spec := runner.Spec{Request: *a.request, Host: e.host, RunID: a.run.Name, Past: a.stored, Mends: mends, Recorder: &a.recorder, Lines: !e.inMemory}
	a.stored, a.past = nil, nil
	if a.session != nil {
		return a.session.execute(ctx, spec)
	}
	return e.pool.Run(ctx, spec)
}
