package durable

import (
	"context"
	"errors"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/runstore"
)

// A store that is unavailable is offered a run's ending again after retryEvery. A result that no lease covers is offered
// for leastPatience.
const (
	retryEvery    = 200 * time.Millisecond
	leastPatience = 3 * time.Second
)

// conclude stores how an attempt ended, and returns what its caller gets.
func (a *attempt) conclude(result codemode.Result, err error) (codemode.Result, error) {
	r := &a.recorder
	r.close()
	isDeferred := false
	defer func() {
		if !isDeferred {
			r.freeMemory()
		}
	}()
	var isolate string
	if a.session != nil {
		isolate, result.Execution = result.Execution, ""
	}
	isPaused := isPaused(result, err)
	isMismatch := err == nil && result.Error != nil && result.Error.Kind == codemode.KindMismatch

	isSuccess := err == nil && result.Error == nil
	if err == nil {
		r.mu.Lock()
		r.endsRewindTrial()
		r.mu.Unlock()
	}
	switch {
	case r.isSuperseded:
		a.forgetIsolate(isolate, nil)
		a.discard()
		return result, err
	case r.isUnstored && isSuccess && a.watch.hasWritten():
		isDeferred = true
		a.watch.answer.keep = func(isLost bool) { a.keepIfLost(result, isLost) }
		return result, nil
	case r.isUnstored && !isPaused && (!r.wrote || isSuccess):
		return result, err
	case r.isDropped:
		a.storeWithoutJournal()
		a.warn(&result, "The run is not kept, so it cannot be mended with retryOf: "+r.droppedReason()+".")
		return result, err
	case a.start != nil && r.calls == 0 && (isMismatch || isRefusal(err) || err != nil && r.appended == 0):
		a.forgetIsolate(isolate, err)
		a.discard()
		return result, err
	case a.start == nil && r.appended == 0 && (isMismatch || err != nil):
		a.forgetIsolate(isolate, err)
		a.run.State, a.run.Pin = a.before, a.pinBefore
		a.release()
		result.RunID = a.run.Name
		return result, err
	}

	if err == nil && !isPaused && a.run.Summary.Rewind != nil && isolate != "" {
		a.warn(&result, "The session was put back to before the run that this one mends, so that their writes would match. What other programs have set since is gone.")
	}
	if err == nil && !isPaused && (result.Error == nil || result.Error.Kind != codemode.KindRepeat) {
		a.warn(&result, r.earlier.unmatched(a.run.Summary.RetryOf))
	}
	if err == nil && a.session != nil && isolate == "" && r.hasStarted && !isPaused && !saysItWasStopped(result.Error) {
		a.warn(&result, "The program had to be stopped, so its session is back to where it was before this run.")
	}
	result.RunID = a.run.Name
	storeErr := a.storeEnding(result, err, isolate)
	if storeErr == nil {
		return result, err
	}
	if a.run.Seq == 0 {
		result.RunID = ""
	}
	switch {
	case r.isUnstored && !isPaused:
		a.storeWithoutJournal()
		a.warn(&result, "The run is not kept, so it cannot be mended with retryOf: there is no room for it in memory.")
		return result, err
	case err != nil:
		return result, err
	}
	if result.Execution != "" {
		_ = a.executor.pool.Executor().Release(context.Background(), result.Execution) // it may be gone already
	}
	return codemode.Result{Logs: result.Logs, Stats: result.Stats, RunID: result.RunID}, storeErr
}

// keepIfLost stores a success that would not have been kept, for the resend of its request.
func (a *attempt) keepIfLost(result codemode.Result, isLost bool) {
	defer a.recorder.freeMemory()
	result.RunID = a.run.Name
	if isLost && (a.recorder.isDropped || a.storeEnding(result, nil, "") != nil) {
		a.storeWithoutJournal()
	}
}

// storeWithoutJournal keeps just enough of an unfinished run, for which memory has no room, to stop its repeat.
func (a *attempt) storeWithoutJournal() {
	if !a.watch.hasWritten() {
		return
	}
	run := &runstore.Run{Record: runstore.Record{Key: a.run.Key, Summary: runstore.Summary{Title: a.run.Summary.Title, LacksJournal: true}}}
	change := run.Abandon("there was no room for its journal")
	a.watch.summarize(&change, false)
	a.executor.report(a.executor.putFenced(change))
}

// saysItWasStopped reports whether a failure is of a kind that always puts a session back.
func saysItWasStopped(failure *codemode.Error) bool {
	return failure != nil && (failure.Kind == codemode.KindTimeout || failure.Kind == codemode.KindMemory)
}

// forgetIsolate drops a session's isolate after an attempt that is not stored, unless nothing ran in it.
func (a *attempt) forgetIsolate(isolate string, err error) {
	if a.session != nil && (!isRefusal(err) || a.run.Summary.Rewind != nil) {
		a.session.keep(isolate, false)
	}
}

// warn adds a warning, if there is one, to a run that has ended.
func (a *attempt) warn(result *codemode.Result, text string) {
	if text == "" {
		return
	}
	log := codemode.Log{Level: "warn", Text: text}
	result.Logs = append(result.Logs, log)
	a.recorder.add(journal.Entry{Kind: journal.KindLog, At: a.recorder.elapsed, Name: log.Level, Body: []byte(text)})
	if a.request.OnLog != nil {
		a.request.OnLog(log)
	}
}

// storeEnding stores the rest of the journal with the result, and gives up the lease. With runErr the run has no result,
// and stays as one that was interrupted. isolate is the session's, if the run has left it whole.
func (a *attempt) storeEnding(result codemode.Result, runErr error, isolate string) error {
	run, r := a.run, &a.recorder
	run.State = runstore.StateRunning
	unfinished := run.Record
	change := runstore.Change{Record: &run.Record}
	if runErr == nil {
		change = run.End(result)
	}
	r.elapsed = max(r.elapsed, result.Stats.Duration)
	r.fill(&change, r.buffer)
	change.Owner = a.lease.owner
	changes := []runstore.Change{change}
	if a.session != nil && run.IsFinished() {
		changes = append(changes, a.session.finish(run, isolate != "" && r.hasStarted))
	}

	err := a.offer(changes, runErr == nil)
	if a.session != nil {
		a.session.keep(isolate, err == nil)
	}
	if fault.Is(err, codemode.FaultStoreFull) {
		run.Record = unfinished
		a.release()
	}
	return err
}

// offer stores a run's last changes. It waits for the store for as long as the lease holds: without its last replies, the
// run's writes would be of unknown outcome, and nobody could take it before the lease had run out.
func (a *attempt) offer(changes []runstore.Change, hasResult bool) error {
	began := time.Now()
	for {
		err := a.executor.putFenced(changes...)
		waited := time.Since(began)
		mayWait := a.lease.holds() && waited < leaseTTL || hasResult && waited < leastPatience
		if !mayWait || !fault.Is(err, codemode.FaultStoreUnavailable) {
			return err
		}
		time.Sleep(retryEvery)
	}
}

// release gives up the lease, and stores nothing more. If that fails, the lease runs out.
func (a *attempt) release() {
	if a.run.Seq != 0 {
		a.executor.report(a.executor.putFenced(runstore.Change{Record: &a.run.Record, Owner: a.lease.owner}))
	}
}

// discard deletes a new run that never began, so that its id is free again. In the same step it puts back what the run was
// to replace. If that fails, it stays as one that was interrupted.
func (a *attempt) discard() {
	e, run := a.executor, a.run
	for tries := 0; run.Seq != 0 && tries < 3; tries++ {
		undoing, err := a.replaced.undo(context.Background(), e.store)
		if err == nil {
			err = e.put(context.Background(), append(undoing, runstore.Change{Record: &run.Record, Owner: a.lease.owner, Delete: true}))
		}
		if !errors.Is(err, runstore.ErrConflict) {
			e.report(err)
			return
		}
	}
}

// isRefusal reports whether an error says that the pool did not take a run.
func isRefusal(err error) bool {
	return fault.Is(err, codemode.FaultInvalidRequest, codemode.FaultQueueOverflow, codemode.FaultUnavailable)
}
