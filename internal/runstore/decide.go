package runstore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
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
		if err := run.AddDecisions(by, decisions, false); err != nil {
			return err
		}
		if run.Leased {
			return InProgress(id)
		}
		err = store.Put(ctx, Change{Record: &run.Record, Data: run.EncodeEnding()})
		if !errors.Is(err, ErrConflict) {
			return err
		}
	}
}

// AddDecisions checks decisions and adds them to the run, without storing it. With mayRepeat, it passes over one that
// agrees with a recorded one, so that a request can be sent again.
func (r *Run) AddDecisions(by string, decisions []codemode.Decision, mayRepeat bool) error {
	decided := r.DecisionsByIndex()
	pending := map[int]bool{}
	for _, call := range r.Undecided() {
		pending[call.Index] = true
	}
	for _, decision := range decisions {
		earlier := decided[decision.Index]
		switch {
		case earlier != nil && mayRepeat && earlier.Approve == decision.Approve:
			continue
		case earlier != nil:
			return fault.Invalid("call %d of run %q was already %v", decision.Index, r.Name, earlier)
		case !pending[decision.Index]:
			return fault.Invalid("run %q has no pending call with the index %d", r.Name, decision.Index)
		case len(decision.Reason) > maxReason:
			return fault.Invalid("the reason of a decision must be at most %s", size.Format(maxReason))
		}
		recorded := Decision{Decision: decision, By: by, At: time.Now().UTC().Truncate(time.Millisecond)}
		r.Decisions = append(r.Decisions, recorded)
		decided[decision.Index] = &recorded
	}
	r.Summary.Awaiting = len(r.Undecided())
	return nil
}

// String says what was decided, by whom and when.
func (d *Decision) String() string {
	text := "denied"
	if d.Approve {
		text = "approved"
	}
	if d.By != "" {
		text += fmt.Sprintf(" by %q", d.By)
	}
	return text + " at " + d.At.Format(time.RFC3339)
}
