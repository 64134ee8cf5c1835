package durable

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/alike"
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
	start    *start       // nil unless the run is new
	watch    *watched     // nil unless the run stops repeats
	session  *sessionLock // nil unless the run is of a session

	// run is the flusher's alone from the program's start until the recorder is closed, since a store rewrites the whole of
	// it. Calls go by key and created instead. The latter is zero for a new run.
	run     *runstore.Run
	key     runstore.Key
	created time.Time

	// stored is the journal as the attempt found it, and past its fold. before and pinBefore are the run's state and pin then.
	stored    []journal.Entry
	past      *journal.Run
	before    runstore.State
	pinBefore int64

	// onReplayed, if not nil, is called once the run has caught up with its journal.
	onReplayed func()

	// guest, if not empty, is the one that the pool has kept since the run paused.
	guest string

	// replaced is what a new run's claim has changed. mayRewind says that it mends a run which is part of its session.
	replaced  replaced
	mayRewind bool

	// vetting guards the tools that have been vetted against unfinished runs, and the error that stops the run.
	vetting sync.Mutex
	vetted  map[string]bool
	verdict error

	lease    lease
	recorder recorder
}

// perform takes the run's session, if it has one, and then the run. It runs the attempt, and stores how it ended.
func (a *attempt) perform(ctx context.Context, claim func(context.Context) error) (result codemode.Result, err error) {
	e := a.executor
	a.key, a.created = a.run.Key, a.run.Created
	call := a.run.Summary.Call
	if a.start != nil && a.request.StopRepeats {
		call = callOf(ctx, a.request)
	}
	a.watch = e.watch(ctx, a.request, a.run, call)
	hasBegun := false
	defer func() { // even if OnLog panics
		if a.watch != nil {
			a.watch.isVoid = !hasBegun || a.recorder.isSuperseded
		}
		e.end(ctx, a.watch, result, err)
	}()

	if err := a.lockSession(ctx); err != nil {
		return e.emptyResult(), err
	}
	if a.session != nil {
		defer a.session.unlock()
	}
	if err := claim(ctx); err != nil {
		return e.emptyResult(), err
	}
	a.passTools(slices.Concat(a.run.Summary.Writes, shownTools(a.past)))
	hasBegun, err = true, context.Canceled
	return a.execute(ctx)
}

// shownTools returns those with a call that is about to be decided on, or has been.
func shownTools(past *journal.Run) (tools []string) {
	for _, call := range past.Calls {
		if call.Shown != nil && call.Reply == nil {
			tools = append(tools, alike.ToolOf(call))
		}
	}
	return tools
}

// claimStored takes the lease of a paused or interrupted run, and in the same step stores new decisions on its calls.
func (a *attempt) claimStored(ctx context.Context, decisions []journal.Entry) error {
	run := a.run
	a.before, a.pinBefore = run.State, run.Pin
	run.State = runstore.StateRunning
	run.Summary.Rehearses = run.Summary.Rehearses || a.request.Plan
	if a.past.PlanDecision != nil {
		run.Summary.PlansIgnored = 0
	}
	if run.Summary.Awaiting == 0 {
		run.Pin = 0
	}
	a.stored = append(a.stored, decisions...)
	return a.executor.putLeased(ctx, &a.lease, runstore.Change{Record: &run.Record, Append: runstore.EncodeChunks(&run.Record, decisions)})
}

// lockSession waits for the run's session, if it has one.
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

// execute runs the attempt on the pool, and stores how it ended.
func (a *attempt) execute(ctx context.Context) (result codemode.Result, err error) {
	if a.recorder.attempt == nil {
		a.recorder.open(a)
	}
	defer a.executor.leases.drop(&a.lease)
	returned := false
	defer func() {
		if !returned { // OnLog panicked, and the run must not stay leased
			_, _ = a.conclude(result, context.Canceled)
		}
	}()
	rehearses := a.run.Summary.Rehearses
	result, err = a.executeOnPool(ctx)
	guest := ""
	if isPaused(result, err) && a.session == nil {
		guest, result.Execution = result.Execution, ""
	}
	if isPaused(result, err) && rehearses && !a.recorder.isSuperseded {
		result.Plan = a.makePlan(ctx, result.Pending)
	}
	returned = true

	result, err = a.conclude(result, err)
	a.executor.paused.keep(a, guest, isPaused(result, err))
	if told, ok := errors.AsType[*codemode.Fault](err); ok {
		own := *told // the store may have given the same fault to other runs
		own.RunID = result.RunID
		own.CallsDispatched = max(own.CallsDispatched, a.recorder.sent)
		if a.start != nil && fault.Is(err, codemode.FaultStoreUnavailable, codemode.FaultStoreFull) {
			own.CallsDispatched = a.recorder.sent // the pool also counts the call that the store held back
		}
		err = &own
	}
	return result, err
}

func (a *attempt) executeOnPool(ctx context.Context) (codemode.Result, error) {
	e := a.executor
	mends, err := clockOf(a.past)
	if err != nil {
		return e.emptyResult(), runstore.Damaged("the journal of run %q cannot be read: %v", a.run.Name, err)
	}
	spec := runner.Spec{
		Request: *a.request, Host: e.host, RunID: a.run.Name, Past: a.stored, Fold: a.past, Mends: mends, Recorder: &a.recorder,
		Totals: e.totals(), Lines: !e.inMemory, FinishWrites: a.watch != nil, KeepAtPause: a.start == nil, Paused: a.guest,
		Folder: a.run.Summary.Folder, Engine: engineOf(a.run),
	}
	if a.start == nil && a.past.Size < maxPausedJournal {
		a.recorder.whole = a.stored
	}
	a.stored, a.past = nil, nil
	return a.runOnPool(ctx, spec)
}

func (a *attempt) runOnPool(ctx context.Context, spec runner.Spec) (codemode.Result, error) {
	if a.session != nil {
		return a.session.execute(ctx, spec, a.run.Summary.Rewind)
	}
	return a.executor.pool.Run(ctx, spec)
}

// engineOf returns the one on which a run last ended or paused, or "".
func engineOf(run *runstore.Run) string {
	if run.Result == nil {
		return ""
	}
	return run.Result.Stats.Engine
}

// clockOf returns what lends a run its seed and its clock readings, or nil: the rehearsal of a plan that was approved, or the
// run that it mends.
func clockOf(past *journal.Run) (*journal.Run, error) {
	if past.PlanDecision != nil && past.PlanDecision.Approve && past.Plan.Head != "" {
		return &journal.Run{Trace: []byte(past.Plan.Head)}, nil
	}
	mended, err := earlierClock(past)
	if past.IsUnlent {
		return nil, err
	}
	return mended, err
}
