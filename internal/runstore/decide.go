package runstore

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/size"
)

// maxReason bounds the reason of a decision.
const maxReason = 4 << 10

// Decide records decisions on a run's pending calls, all or none, with who made them and when. A second decision on a
// call is refused, even if it agrees with the first.
func Decide(ctx context.Context, store Store, identity, id, by string, decisions ...codemode.Decision) error {
	for {
		run, err := GetRun(ctx, store, RunKey(identity, id))
		if err != nil {
			return err
		}
		if err := run.decide(ctx, store, by, decisions); !errors.Is(err, ErrConflict) {
			return err
		}
	}
}

func (r *Run) decide(ctx context.Context, store Store, by string, decisions []codemode.Decision) error {
	_, past, err := r.readJournal(ctx, store, r.Leased) // only to say which is wrong, if another has the run
	if err != nil {
		return err
	}
	entries, err := r.AddDecisions(past, by, decisions, false)
	if err != nil {
		return err
	}
	if r.Leased {
		return InProgress(r.Name)
	}
	return store.Put(ctx, Change{Record: &r.Record, Append: EncodeChunks(&r.Record, entries)})
}

// AddDecisions checks decisions and applies them to the run's fold. It returns their entries, which the caller must store.
// With mayRepeat, it passes over a decision that agrees with a recorded one, so that a request can be sent again.
func (r *Run) AddDecisions(past *journal.Run, by string, decisions []codemode.Decision, mayRepeat bool) ([]journal.Entry, error) {
	byPlace := map[int]*journal.Call{}
	for _, call := range past.Calls {
		if call.Shown != nil || call.Decision != nil {
			byPlace[call.Place] = call
		}
	}
	var entries []journal.Entry
	for _, decision := range decisions {
		if decision.Plan != "" {
			planned, err := r.decidePlan(past, byPlace, newDecision(decision, by), mayRepeat)
			if err != nil {
				return nil, err
			}
			entries = append(entries, planned...)
			continue
		}
		call := byPlace[decision.Index]
		if decision.Args != nil {
			_, err := jsonx.Split(decision.Args, jsonx.ValueDepth)
			if err != nil || !decision.Approve {
				return nil, fault.Invalid("the args of a decision must be a JSON array, and go with an approval")
			}
			decision.Args = jsonx.Marshal(decision.Args) // as the journal will have them
		}
		isDecided := call != nil && call.Decision != nil
		switch {
		case isDecided && mayRepeat && call.Decision.Approve == decision.Approve && bytes.Equal(call.Decision.Args, decision.Args):
			continue
		case isDecided:
			return nil, fault.Invalid("call %d of run %q was already %v", decision.Index, r.Name, call.Decision)
		case call == nil || !call.AwaitsDecision() || r.IsFinished():
			return nil, fault.Invalid("run %q has no pending call with the index %d", r.Name, decision.Index)
		case len(decision.Reason) > maxReason:
			return nil, fault.Invalid("the reason of a decision must be at most %s", size.Format(maxReason))
		}
		entry := newDecision(decision, by).Entry(call.ID)
		entry.At = past.Elapsed
		if err := past.Apply(entry); err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	r.Summary.Awaiting = len(past.Undecided())
	return entries, nil
}

func newDecision(decision codemode.Decision, by string) *journal.Decision {
	decision.ForRun = decision.ForRun && decision.Approve
	decision.Except = slices.Compact(slices.Sorted(slices.Values(decision.Except)))
	return &journal.Decision{Decision: decision, By: by, At: time.Now().UTC().Truncate(time.Millisecond)}
}

// decidePlan also decides the pending calls, but for those that have a decision of their own.
func (r *Run) decidePlan(past *journal.Run, byPlace map[int]*journal.Call, decision *journal.Decision, mayRepeat bool) ([]journal.Entry, error) {
	isOfPlan := func(other *journal.Decision) bool { return other != nil && other.Plan == decision.Plan }
	earlier, plan := past.PlanDecision, past.OpenPlan()
	switch {
	case isOfPlan(earlier) && mayRepeat && earlier.Approve == decision.Approve && slices.Equal(earlier.Except, decision.Except):
		return nil, nil
	case isOfPlan(earlier):
		return nil, fault.Invalid("the plan of run %q was already %v", r.Name, earlier)
	case mayRepeat && slices.ContainsFunc(past.Decisions, isOfPlan): // the run has come to another pause since
		return nil, nil
	case plan == nil || plan.ID != decision.Plan || r.IsFinished():
		return nil, fault.Invalid("run %q has no plan %q that awaits a decision", r.Name, names.Shorten(decision.Plan))
	case len(decision.Reason) > maxReason:
		return nil, fault.Invalid("the reason of a decision must be at most %s", size.Format(maxReason))
	case decision.ForRun || decision.Args != nil:
		return nil, fault.Invalid("the decision on a plan takes neither forRun nor args")
	}
	for _, step := range decision.Except {
		if step < 0 || step >= len(plan.Steps) {
			return nil, fault.Invalid("the plan has the steps 0 to %d, and no step %d", len(plan.Steps)-1, step)
		}
	}
	entries := []journal.Entry{{Kind: journal.KindPlanDecision, Body: jsonx.Marshal(decision)}}
	for _, step := range plan.Steps {
		if step.Index != nil && byPlace[*step.Index] != nil && byPlace[*step.Index].AwaitsDecision() {
			call := byPlace[*step.Index]
			entries = append(entries, decision.ForStep(step.Step, call).Entry(call.ID))
		}
	}
	for i := range entries {
		entries[i].At = past.Elapsed
		if err := past.Apply(entries[i]); err != nil {
			return nil, err
		}
	}
	return entries, nil
}
