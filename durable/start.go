package durable

import (
	"context"
	"slices"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/files"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/runstore"
)

// A start is how a new run is to begin. Some of that shows only at its first write. The attempt is then thrown away, having
// written nothing, and another begins with what it has learnt. Each of these changes at most twice, so that ends.
type start struct {
	// twin is a run of this process with the same request, which this one turned out to be a resend of.
	twin *watched
	// mayHaveTwin says that the store has a run with the same request, and hasSoughtTwin that this has been settled.
	mayHaveTwin, hasSoughtTwin bool
	// orphan is such a run that cannot be taken over, and so stops this one.
	orphan *runstore.Record

	// isUnlent has a mend take a seed and a clock of its own.
	isUnlent bool

	rewind rewindTrial
}

// A failed run leaves its session changed, so the same program may make other writes the second time, as from a counter.
// Its mend is then tried on the session as it was before. If more of its writes match there, that is where it belongs.
type rewindTrial struct {
	state rewindState
	// matches is how many of the mend's writes matched without the rewind.
	matches int
}

type rewindState int

const (
	rewindUntried rewindState = iota
	rewindTrying
	rewindRejected
)

// start runs a new run, unless it is a resend of another.
func (e *Executor) start(ctx context.Context, request *codemode.Request, id string) (codemode.Result, error) {
	how := &start{mayHaveTwin: isNamed(request)} // a claim would abandon the twin, or wait for it and then run too
	for {
		if result, isResend, err := e.joinTwin(ctx, request, how); isResend || err != nil {
			return result, err
		}
		e.announce(id)
		run := &runstore.Run{}
		run.Key = runstore.RunKey(codemode.Identity(ctx), id)
		run.Summary = runstore.Summary{Title: runstore.Excerpt(request.Code), Session: request.Session, RetryOf: request.RetryOf, Turn: runstore.Excerpt(e.host.Turn), Rehearses: request.Plan}
		run.Summary.Folder = files.NewPath(ctx, request, !e.inMemory)
		a := &attempt{executor: e, request: request, run: run, start: how, past: &journal.Run{}}
		result, err := a.perform(ctx, a.claimNew)
		if !a.recorder.isSuperseded {
			return result, err
		}
	}
}

// claimNew stores a new run with a lease. In the same step it takes the session, and ends what the run replaces.
func (a *attempt) claimNew(ctx context.Context) error {
	e, run := a.executor, a.run
	if !isNamed(a.request) {
		return nil // nobody else knows its id, so it need not be claimed before it has something to store
	}
	if err := e.pool.Check(a.request, a.past); err != nil {
		return err
	}
	mended, err := a.takeOverMended(ctx)
	if err != nil {
		return err
	}
	if err := a.giveUpRepeated(ctx); err != nil {
		return err
	}
	change := runstore.Change{Record: &run.Record}
	if a.session != nil {
		if err := a.claimSession(ctx, mended); err != nil {
			return err
		}
		change.Tags = []string{runstore.SessionTag(run.Summary.Session)}
	}

	run.State, run.Summary.Digest = runstore.StateRunning, digest(a.request)
	a.recorder.open(a)
	a.recorder.isUnstored = false
	a.watch.summarize(&change, false)
	change.Append = runstore.EncodeChunks(&run.Record, a.stored)
	return e.putLeased(ctx, &a.lease, change, a.replaced.changes...)
}

// takeOverMended gives the new run the writes of those that it mends, and returns the one that it names, or nil.
func (a *attempt) takeOverMended(ctx context.Context) (*runstore.Run, error) {
	if a.request.RetryOf == "" {
		return nil, nil
	}
	runs, inherited, err := a.inherit(ctx)
	if err != nil {
		return nil, err
	}
	a.stored = inherited
	a.past, _ = journal.Fold(inherited) // these cannot contradict each other
	a.run.Summary.RetryOf = runs[0].Name
	for _, run := range runs {
		a.replaced.end(run, "run "+a.run.Name+" mends it")
		run.Summary.MendedBy = a.run.Name
	}
	return runs[0], nil
}

// giveUpRepeated ends the run that RepeatWrites names, so that it stops no other. One that still runs is left alone.
func (a *attempt) giveUpRepeated(ctx context.Context) error {
	if a.request.RepeatWrites == "" {
		return nil
	}
	runs, err := a.executor.attemptsAt(ctx, runstore.RunKey(a.run.Identity, a.request.RepeatWrites))
	if fault.Is(err, codemode.FaultUnknownRun) { // then it stops nothing, or is in memory and has not ended
		return nil
	}
	for _, run := range runs {
		if a.replaced.has(run.Name) {
			return fault.Invalid("run %q cannot be both mended and repeated: give either retryOf or repeatWrites", run.Name)
		}
		if !run.Leased && err == nil {
			a.replaced.end(run, "run "+a.run.Name+" repeats its writes")
		}
	}
	return err
}

func (a *attempt) claimSession(ctx context.Context, mended *runstore.Run) error {
	if err := a.session.claim(ctx, a.run.Name, &a.replaced); err != nil {
		return err
	}
	if mended == nil || a.start.rewind.state == rewindRejected {
		return nil
	}
	before, err := a.runsBefore(ctx, mended)
	a.mayRewind = before >= 0
	if a.mayRewind && a.start.rewind.state == rewindTrying {
		a.run.Summary.Rewind = &before
	}
	return err
}

// runsBefore counts the session's runs before the first of a chain of mends. It returns -1 if none of those is part of it.
func (a *attempt) runsBefore(ctx context.Context, mended *runstore.Run) (int, error) {
	ids, err := runstore.SessionRuns(ctx, a.executor.store, &a.session.record)
	before := -1
	for err == nil {
		if at := slices.Index(ids, mended.Name); at >= 0 && mended.Pin == a.session.record.Seq {
			before = at
		}
		seq := mended.Seq
		mended, err = runstore.GetRun(ctx, a.executor.store, runstore.RunKey(mended.Identity, mended.Summary.RetryOf))
		if fault.Is(err, codemode.FaultUnknownRun) || err == nil && mended.Seq >= seq { // another has taken the id since
			return before, nil
		}
	}
	return -1, err
}
