package durable

import (
	"context"
	"errors"
	"slices"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/runner"
	"github.com/codemode/codemode/internal/runstore"
)

// A sessionLock is one caller's hold on a session. Other callers in this process wait for it to end. Those in other processes
// are kept out by the lease of its run.
type sessionLock struct {
	executor *Executor
	local    *localSession
	record   runstore.Record
}

// A busyError says that a run in another process has the session. The caller waits, and at last gets the fault.
type busyError struct{ fault *codemode.Fault }

func (b busyError) Error() string { return b.fault.Error() }

// insideKey marks the context of the tools that a session's run calls.
type insideKey struct{ session *localSession }

// lockSession waits for the callers ahead in this process, and reads the session.
func (e *Executor) lockSession(ctx context.Context, key runstore.Key) (*sessionLock, error) {
	local := e.sessions.use(key)
	if local == nil {
		return nil, fault.New(codemode.FaultQueueOverflow, "%d requests already wait for session %q", maxSessionUsers, key.Name)
	}
	if ctx.Value(insideKey{local}) != nil {
		e.sessions.leave(local)
		return nil, fault.Invalid("session %q cannot be used from inside its own tool call", key.Name)
	}
	select {
	case local.lock <- struct{}{}:
	case <-ctx.Done():
		e.sessions.leave(local)
		return nil, ctx.Err()
	}
	s := &sessionLock{executor: e, local: local}
	var err error
	s.record, err = e.store.Get(ctx, key)
	if errors.Is(err, runstore.ErrNotFound) {
		s.record, err = runstore.Record{Key: key, State: runstore.StateOpen}, nil
	}
	if err != nil {
		s.unlock()
		return nil, err
	}
	if local.seq != s.record.Seq || local.runs != s.record.Chunks { // another process went on with it, or it has ended
		s.dropIsolate()
	}
	return s, nil
}

func (s *sessionLock) unlock() {
	<-s.local.lock
	s.executor.sessions.leave(s.local)
}

// claim adds the changes that give the session to a new run.
func (s *sessionLock) claim(ctx context.Context, id string, replaced *replaced) error {
	name := s.record.Name
	if s.record.State == runstore.StateExpired {
		return fault.New(codemode.FaultSessionExpired, "session %q has expired, and its variables are gone: use a new name, or close it to start again under this one", name)
	}
	current, err := runstore.CurrentRun(ctx, s.executor.store, &s.record)
	switch {
	case err != nil:
		return err
	case current == nil || replaced.has(current.Name):
	case current.Name == id:
		return runstore.ErrConflict // the same request got here first
	case current.Leased:
		return sessionBusy(name, current)
	default:
		if err := s.checkNotAwaited(ctx, current); err != nil {
			return err
		}
		replaced.abandon(current, "its session went on with run "+id)
	}
	replaced.change(&s.record)
	s.record.Summary.Current = id
	return nil
}

// checkNotAwaited refuses to take the session from a run with a call that a person has approved, or has yet to decide on.
func (s *sessionLock) checkNotAwaited(ctx context.Context, current *runstore.Run) error {
	turn := runstore.Excerpt(s.executor.host.Turn)
	hasMovedOn := turn != "" && turn != current.Summary.Turn
	if current.Pin != runstore.Pinned || hasMovedOn {
		return nil
	}
	_, past, err := current.Journal(ctx, s.executor.store)
	if err != nil {
		return err
	}
	isAwaited := func(call *journal.Call) bool { return call.AwaitsDecision() || call.IsApproved() && call.Reply == nil }
	if !slices.ContainsFunc(past.Calls, isAwaited) {
		return nil
	}
	return fault.New(codemode.FaultRunInProgress, "session %q waits for its paused run %s: resume or mend that run, or use another session", s.record.Name, current.Name)
}

func sessionBusy(name string, current *runstore.Run) error {
	return busyError{fault.New(codemode.FaultRunInProgress, "session %q is busy with run %s in another process", name, current.Name)}
}

// execute runs a run in the session's isolate, which it rebuilds if that is gone. rewind is the run's [runstore.Summary.Rewind].
func (s *sessionLock) execute(ctx context.Context, spec runner.Spec, rewind *int) (codemode.Result, error) {
	const maxRebuilds = 4
	e := s.executor
	ctx = context.WithValue(ctx, insideKey{s.local}, true)
	if rewind != nil {
		s.dropIsolate()
	}
	for range maxRebuilds {
		failure, err := s.rebuild(ctx, spec.Request.Limits.Memory, rewind)
		result := e.emptyResult()
		result.Error = failure
		if failure == nil && err == nil {
			spec.Session, spec.Execution = true, s.local.isolate
			result, err = e.pool.Run(ctx, spec)
		}
		if !fault.Is(err, codemode.FaultUnknownExecution) {
			return result, err
		}
		s.local.isolate = ""
	}
	return e.emptyResult(), fault.New(codemode.FaultUnavailable, "the pool is too busy to keep the isolate of session %q while it is rebuilt", s.record.Name)
}

// rebuild replays the session's runs, one journal at a time, unless the isolate is there.
func (s *sessionLock) rebuild(ctx context.Context, memory int64, rewind *int) (*codemode.Error, error) {
	if s.local.isolate != "" || s.record.Chunks == 0 {
		return nil, nil
	}
	ids, err := runstore.SessionRuns(ctx, s.executor.store, &s.record)
	if err != nil {
		return nil, err
	}
	if rewind != nil {
		ids = ids[:min(len(ids), *rewind)]
	}
	for _, id := range ids {
		failure, err := s.replay(ctx, id, memory)
		if failure != nil || err != nil {
			s.dropIsolate()
			return failure, err
		}
	}
	s.local.seq, s.local.runs = s.record.Seq, s.record.Chunks
	return nil, nil
}

func (s *sessionLock) replay(ctx context.Context, id string, memory int64) (*codemode.Error, error) {
	e, name := s.executor, s.record.Name
	run, err := runstore.GetRun(ctx, e.store, runstore.RunKey(s.record.Identity, id))
	if fault.Is(err, codemode.FaultUnknownRun) {
		return nil, runstore.Damaged("session %q cannot be rebuilt: its run %q is missing from the store", name, id)
	}
	if err != nil {
		return nil, err
	}
	entries, _, err := run.Journal(ctx, e.store)
	if err != nil {
		return nil, err
	}
	result, err := e.pool.Run(ctx, runner.Spec{
		Request: codemode.Request{Limits: codemode.Limits{Memory: memory}},
		Host:    e.host, RunID: id, Past: entries, ReplayOnly: true, Session: true, Execution: s.local.isolate, Engine: engineOf(run),
	})
	if err != nil {
		return nil, err
	}
	if result.Execution != "" {
		s.local.isolate = result.Execution
	}
	if result.Execution != "" && endsAlike(&result, run.Result) {
		return nil, nil
	}
	message := "Session \"" + name + "\" could not be rebuilt, since its run " + id + " did not replay"
	if result.Error != nil {
		message += ": " + result.Error.Message
	} else {
		message += " to the same end"
	}
	return &codemode.Error{Kind: codemode.KindMismatch, Name: "Error", Message: message}, nil
}

// endsAlike reports whether a replay ended as its run did. The engines word some values differently, such as an error's stack.
// A replay stops where its journal does, which may be before a rejection is judged unhandled.
func endsAlike(replay, recorded *codemode.Result) bool {
	if replay.Error != nil {
		return recorded.Error != nil
	}
	mayCompare := replay.Value != nil && recorded.Value != nil && replay.Stats.Engine == recorded.Stats.Engine
	return !mayCompare || jsonx.Digest(replay.Value) == jsonx.Digest(recorded.Value)
}

// finish returns the change that frees the session of a finished run. If the run counts, it becomes part of the
// session's state. Otherwise the session is as it was before.
func (s *sessionLock) finish(run *runstore.Run, counts bool) runstore.Change {
	s.record.Summary.Current = ""
	change := runstore.Change{Record: &s.record}
	if counts {
		change.Append = runstore.EncodeSessionRun(&s.record, &run.Record)
		run.Pin = s.record.Seq
	}
	return change
}

// keep notes the isolate that a run left, if any. It is of use only if the store has that run too.
func (s *sessionLock) keep(isolate string, isStored bool) {
	if isolate != s.local.isolate {
		s.dropIsolate()
	}
	s.local.isolate, s.local.seq, s.local.runs = isolate, s.record.Seq, s.record.Chunks
	if !isStored {
		s.dropIsolate()
	}
}

func (s *sessionLock) dropIsolate() {
	s.executor.sessions.release(s.local.isolate)
	s.local.isolate = ""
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
	s, err := e.lockSession(ctx, key)
	if err != nil {
		return err
	}
	defer s.unlock()
	if s.record.Seq == 0 {
		return nil
	}
	changes := []runstore.Change{{Record: &s.record, Delete: true}}
	current, err := runstore.CurrentRun(ctx, e.store, &s.record)
	switch {
	case fault.Is(err, codemode.FaultStoreDamaged): // it cannot be resumed, and must not keep the name
	case err != nil:
		return err
	case current != nil && current.Leased:
		return sessionBusy(key.Name, current)
	case current != nil:
		changes = append(changes, current.Abandon("its session was closed"))
	}
	s.dropIsolate()
	return e.put(ctx, changes)
}
