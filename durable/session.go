package durable

import (
	"context"
	"errors"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/runstore"
)

// A turn is one caller's use of a session. Other callers in this process wait for it to end. Those in other processes
// are kept out by the lease of its run.
type turn struct {
	executor *Executor
	local    *localSession
	record   runstore.Record
}

// A busyError says that a run in another process has the session. The caller waits, and at last gets the fault.
type busyError struct{ fault *codemode.Fault }

func (b busyError) Error() string { return b.fault.Error() }

// insideKey marks the context of the tools that a session's run calls.
type insideKey struct{ session *localSession }

// takeTurn waits for the callers ahead in this process, and reads the session.
func (e *Executor) takeTurn(ctx context.Context, key runstore.Key) (*turn, error) {
	local := e.sessions.use(key)
	if local == nil {
		return nil, fault.New(codemode.FaultQueueOverflow, "%d requests already wait for session %q", maxSessionUsers, key.Name)
	}
	if ctx.Value(insideKey{local}) != nil {
		e.sessions.leave(local)
		return nil, fault.Invalid("session %q cannot be used from inside its own tool call", key.Name)
	}
	select {
	case local.turn <- struct{}{}:
	case <-ctx.Done():
		e.sessions.leave(local)
		return nil, ctx.Err()
	}
	t := &turn{executor: e, local: local}
	var err error
	t.record, err = e.store.Get(ctx, key)
	if errors.Is(err, runstore.ErrNotFound) {
		t.record, err = runstore.Record{Key: key, State: runstore.StateOpen}, nil
	}
	if err != nil {
		t.end()
		return nil, err
	}
	if local.seq != t.record.Seq || local.turns != t.record.Chunks { // another process went on with it, or it has ended
		t.dropIsolate()
	}
	return t, nil
}

func (t *turn) end() {
	<-t.local.turn
	t.executor.sessions.leave(t.local)
}

// claim returns the changes that give the session to a new run. mended is the run that the new one mends, if any, which
// the caller abandons itself.
func (t *turn) claim(ctx context.Context, id, mended string) ([]runstore.Change, error) {
	name := t.record.Name
	if t.record.State == runstore.StateExpired {
		return nil, fault.New(codemode.FaultSessionExpired, "session %q has expired, and its variables are gone: use a new name, or close it to start again under this one", name)
	}
	current, err := runstore.CurrentRun(ctx, t.executor.store, &t.record)
	changes := []runstore.Change{{Record: &t.record}}
	switch {
	case err != nil:
		return nil, err
	case current == nil || current.Name == mended:
	case current.Name == id:
		return nil, runstore.ErrConflict // the same request got here first
	case current.Leased:
		return nil, sessionBusy(name, current)
	case current.Pin == runstore.Pinned:
		return nil, fault.New(codemode.FaultRunInProgress, "session %q waits for its paused run %s: resume that run, or close the session", name, current.Name)
	default:
		changes = append(changes, current.Abandon("its session went on with run "+id))
	}
	t.record.Summary.Current = id
	return changes, nil
}

func sessionBusy(name string, current *runstore.Run) error {
	return busyError{fault.New(codemode.FaultRunInProgress, "session %q is busy with run %s in another process", name, current.Name)}
}

// execute runs the turn's run in the session's isolate, which it rebuilds if that is gone.
func (t *turn) execute(ctx context.Context, request codemode.Request, tape journal.Tape) (codemode.Result, error) {
	const maxRebuilds = 4
	e := t.executor
	ctx = context.WithValue(ctx, insideKey{t.local}, true)
	for range maxRebuilds {
		failure, err := t.rebuild(ctx)
		result := e.emptyResult()
		result.Error = failure
		if failure == nil && err == nil {
			own := tape
			own.Session, own.Execution = true, t.local.isolate
			result, err = e.pool.Execute(journal.With(ctx, &own), request)
		}
		if !fault.Is(err, codemode.FaultUnknownExecution) {
			return result, err
		}
		t.local.isolate = ""
	}
	return e.emptyResult(), fault.New(codemode.FaultUnavailable, "the pool is too busy to keep the isolate of session %q while it is rebuilt", t.record.Name)
}

// rebuild replays the session's runs, one journal at a time, unless the isolate is there.
func (t *turn) rebuild(ctx context.Context) (*codemode.Error, error) {
	if t.local.isolate != "" || t.record.Chunks == 0 {
		return nil, nil
	}
	ids, err := runstore.Turns(ctx, t.executor.store, &t.record)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		failure, err := t.replay(ctx, id)
		if failure != nil || err != nil {
			t.dropIsolate()
			return failure, err
		}
	}
	t.local.seq, t.local.turns = t.record.Seq, t.record.Chunks
	return nil, nil
}

func (t *turn) replay(ctx context.Context, id string) (*codemode.Error, error) {
	e, name := t.executor, t.record.Name
	run, err := runstore.GetRun(ctx, e.store, runstore.RunKey(t.record.Identity, id))
	if fault.Is(err, codemode.FaultUnknownRun) {
		return nil, runstore.Damaged("session %q cannot be rebuilt: its run %q is missing from the store", name, id)
	}
	if err != nil {
		return nil, err
	}
	entries, err := run.Journal(ctx, e.store)
	if err != nil {
		return nil, err
	}
	tape := &journal.Tape{RunID: id, Past: poolEntries(entries), Session: true, Execution: t.local.isolate}
	result, err := e.pool.Execute(journal.With(ctx, tape), codemode.Request{})
	if err != nil {
		return nil, err
	}
	if result.Execution != "" {
		t.local.isolate = result.Execution
		return nil, nil
	}
	message := "Session \"" + name + "\" could not be rebuilt, since its run " + id + " did not replay"
	if result.Error != nil {
		message += ": " + result.Error.Message
	}
	return &codemode.Error{Kind: codemode.KindMismatch, Name: "Error", Message: message}, nil
}

// finish returns the change that frees the session of a finished run. If the run counts, it becomes part of the
// session's state. Otherwise the session is as it was before.
func (t *turn) finish(run *runstore.Run, counts bool) runstore.Change {
	t.record.Summary.Current = ""
	change := runstore.Change{Record: &t.record}
	if counts {
		change.Append = [][]byte{runstore.EncodeTurn(&t.record, run.Name)}
		run.Pin = t.record.Seq
	}
	return change
}

// keep notes the isolate that a run left, if any. It is of use only if the store has that run too.
func (t *turn) keep(isolate string, isStored bool) {
	if isolate != t.local.isolate {
		t.dropIsolate()
	}
	t.local.isolate, t.local.seq, t.local.turns = isolate, t.record.Seq, t.record.Chunks
	if !isStored {
		t.dropIsolate()
	}
}

func (t *turn) dropIsolate() {
	t.executor.sessions.release(t.local.isolate)
	t.local.isolate = ""
}

// CloseSession ends a session, once its run in progress has ended. A run that is paused in it can no longer be resumed.
// A session that does not exist is no error. See [codemode.Resumer].
func (e *Executor) CloseSession(ctx context.Context, session string) error {
	if err := runstore.CheckName("a session's name", session); err != nil {
		return err
	}
	_, err := e.perform(ctx, func() (codemode.Result, error) {
		return codemode.Result{}, e.closeSession(ctx, runstore.SessionKey(codemode.Identity(ctx), session))
	})
	return err
}

func (e *Executor) closeSession(ctx context.Context, key runstore.Key) error {
	t, err := e.takeTurn(ctx, key)
	if err != nil {
		return err
	}
	defer t.end()
	if t.record.Seq == 0 {
		return nil
	}
	changes := []runstore.Change{{Record: &t.record, Delete: true}}
	current, err := runstore.CurrentRun(ctx, e.store, &t.record)
	switch {
	case fault.Is(err, codemode.FaultStoreDamaged): // it cannot be resumed, and must not keep the name
	case err != nil:
		return err
	case current != nil && current.Leased:
		return sessionBusy(key.Name, current)
	case current != nil:
		changes = append(changes, current.Abandon("its session was closed"))
	}
	t.dropIsolate()
	return e.put(ctx, changes)
}
