package durable

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"sync/atomic"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/display"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/plan"
	"github.com/codemode/codemode/internal/runner"
)

// rehearsalTime bounds each pass of a rehearsal. A plan that it cuts short is shown as far as it got.
const rehearsalTime = 15 * time.Second

// patientPlans is how many plans in a row may be decided call by call before a run rehearses ever more rarely. A caller that
// knows nothing of plans would otherwise pay for the whole rest of the run at each pause.
const patientPlans = 4

// makePlan rehearses a run that has paused. It returns nil if that fails, which leaves an ordinary pause.
func (a *attempt) makePlan(ctx context.Context, pending []codemode.PendingCall) *codemode.Plan {
	a.closeRecorder(ctx)
	summary := &a.run.Summary
	if ignored := summary.PlansIgnored; ignored > patientPlans && bits.OnesCount(uint(ignored)) > 1 {
		summary.PlansIgnored++
		return nil
	}
	entries, err := a.journalSoFar(ctx)
	if err != nil {
		return nil
	}
	past, err := journal.Fold(entries)
	if err != nil || past.Program == nil {
		return nil
	}

	first, trace := a.rehearse(ctx, entries, past, nil, func(stop func()) *plan.Rehearsal { return plan.NewRehearsal(past, stop) })
	made := first.Plan()
	if len(made.Steps) < len(pending) || made.Steps[len(pending)-1].Index == nil {
		return nil
	}
	if first.MayHaveDerived(made) {
		second, _ := a.rehearse(ctx, entries, past, trace, first.Varied)
		second.Amend(made)
	}

	entry := journal.Entry{Kind: journal.KindPlan, At: a.recorder.elapsed, Body: jsonx.Marshal(made)}
	if plan.MayHoldATime(made) && readsClock(trace[len(past.Trace):]) {
		entry.Head = string(trace)
	}
	if a.recorder.size+entry.Size() > a.executor.config.MaxJournal {
		return nil
	}
	a.recorder.add(entry)
	if plan.HasLaterSteps(made) {
		summary.PlansIgnored++ // until it is decided
	}
	return made
}

func readsClock(trace []byte) bool { return (&journal.Run{Trace: trace}).ClockReadings() > 0 }

// closeRecorder stores the journal first, since a rehearsal takes time.
func (a *attempt) closeRecorder(ctx context.Context) {
	r := &a.recorder
	if !r.isUnstored {
		r.mu.Lock()
		_ = r.sync(ctx, r.appended) // what is not stored stays in the buffer, for the run's ending
		r.mu.Unlock()
	}
	r.close()
}

// journalSoFar returns all the run's entries, once the recorder is closed.
func (a *attempt) journalSoFar(ctx context.Context) (entries []journal.Entry, err error) {
	r := &a.recorder
	if a.run.Seq != 0 {
		entries, err = a.run.Entries(ctx, a.executor.store)
	}
	return append(entries, r.buffer...), err
}

// rehearse makes one pass, and returns it with its whole trace. borrowed, if not nil, is that of an earlier pass.
func (a *attempt) rehearse(ctx context.Context, entries []journal.Entry, past *journal.Run, borrowed []byte, begin func(stop func()) *plan.Rehearsal) (*plan.Rehearsal, []byte) {
	ctx, stop := context.WithTimeout(ctx, rehearsalTime)
	defer stop()
	e, rehearsal := a.executor, begin(stop)
	recorder := newUnderstudy(past, rehearsal)
	spec := runner.Spec{
		Request: *a.request, RunID: a.run.Name, Past: entries, Recorder: recorder, Rehearsal: rehearsal, Totals: e.totals(), Folder: a.run.Summary.Folder,
		Host: runner.Host{Remote: e.host.Remote, Fetch: e.host.Fetch, HasSpan: true, MoveAtEveryWait: e.host.MoveAtEveryWait},
	}
	spec.Request.OnLog, spec.Request.RecordCalls, spec.Request.RetainHandles = nil, false, false
	spec.Mends, _ = clockOf(past) // the run has read it
	if borrowed != nil {
		spec.Mends = &journal.Run{Trace: borrowed}
	}

	result, err := a.runOnPool(ctx, spec)
	if a.session != nil { // its isolate has seen stand-ins
		a.session.keep(result.Execution, false)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		rehearsal.End(fmt.Sprintf("a rehearsal may take %v", rehearsalTime))
	case err != nil:
		rehearsal.End(err.Error())
	case result.Error != nil:
		rehearsal.End("with made-up replies, the program ended with " + display.Preview(result.Error.Error(), journal.PreviewBytes))
	}
	return rehearsal, recorder.trace
}

// An understudy is the [runner.Recorder] of a rehearsal. It stores nothing, and lets no write through.
type understudy struct {
	rehearsal *plan.Rehearsal
	earlier   *earlierWrites
	matches   []*journal.Entry
	trace     []byte
	isUnfit   atomic.Bool // it has made a fetch that must not be sent
}

func newUnderstudy(past *journal.Run, rehearsal *plan.Rehearsal) *understudy {
	u := &understudy{rehearsal: rehearsal, earlier: newEarlierWrites(past.EarlierWrites), trace: slices.Clone(past.Trace)}
	u.matches = u.earlier.matchAll(past.Calls)
	return u
}

func (u *understudy) Append(entry journal.Entry) error {
	switch {
	case entry.Kind == journal.KindTrace && len(u.trace) < maxBuffered:
		u.trace = append(u.trace, entry.Body...)
	case entry.Kind == journal.KindFetch && (u.rehearsal.IsIn([]byte(entry.Head)) || u.rehearsal.IsIn(entry.Body)):
		u.isUnfit.Store(true)
		u.rehearsal.End("the program fetches with a value that only a real reply can give")
	}
	return nil
}

func (u *understudy) Reuse(call *journal.Call) *journal.Entry {
	if call.ID <= len(u.matches) {
		return u.matches[call.ID-1]
	}
	return u.earlier.match(call)
}

func (u *understudy) Vet(context.Context, *journal.Call) error { return nil }

func (u *understudy) BeforeSend(_ context.Context, readOnly bool) error {
	if !readOnly || u.isUnfit.Load() {
		u.rehearsal.End("the program makes a fetch that may write")
		return errEnded
	}
	return nil
}
