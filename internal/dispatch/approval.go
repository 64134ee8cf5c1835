package dispatch

import (
	"context"
	"errors"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/journal"
)

// Rules judge calls by their arguments and their totals. An error is a denial, a [RulePause], or a failure to count.
type Rules interface {
	// Judge goes by the call alone.
	Judge(ctx context.Context, call *codemode.Call) error

	// Foresee returns what Charge would now, and changes nothing.
	Foresee(ctx context.Context, call *codemode.Call) error

	// Charge adds a call to the totals. It returns the part that is the run's own, and what takes it all back.
	Charge(ctx context.Context, call *codemode.Call) (ofRun journal.Amounts, refund func(), err error)
}

// A RulePause is the [codemode.ErrPause] of a call that a rule has confirmed. Its text is that rule.
type RulePause string

func (p RulePause) Error() string { return string(p) }
func (RulePause) Unwrap() error   { return codemode.ErrPause }

// RuleOf returns the rule that a pause is for, or "".
func RuleOf(pause error) string {
	rule, _ := errors.AsType[RulePause](pause)
	return string(rule)
}

// A Planned is a run's approved plan, as one call sees it.
type Planned interface {
	// Claim takes the step that the call is, if there is one. The error is the denial of a step that was struck out.
	Claim(call *codemode.Call) (isApproved bool, err error)

	// HasLapsed reports whether the call was approved with a plan of which a step has failed since.
	HasLapsed() bool
}

// approve returns nil if the call may go on to wait for its turn.
func (t *Ticket) approve(ctx context.Context, call *codemode.Call) error {
	needed := t.judge(ctx, call)
	if needed != nil && !errors.Is(needed, codemode.ErrPause) {
		return needed
	}
	if t.Plan != nil && !call.Approved {
		isApproved, err := t.Plan.Claim(call)
		if isApproved || err != nil {
			call.Approved, t.Call.Approved = isApproved, isApproved
			return err
		}
	}
	if needed != nil && t.pipeline.Rules != nil { // nobody should be asked about a call that would be denied anyway
		if err := t.pipeline.Rules.Foresee(ctx, call); err != nil {
			return err
		}
	}
	return needed
}

// judge returns what the call's tool and its arguments say, whatever came before it.
func (t *Ticket) judge(ctx context.Context, call *codemode.Call) error {
	if t.pipeline.Rules != nil {
		if err := t.pipeline.Rules.Judge(ctx, call); err != nil {
			return err
		}
	}
	if t.tool != nil && t.tool.NeedsApproval && !call.Approved {
		return codemode.ErrPause
	}
	return nil
}

// reconsider is for a call that has waited for the writes before it. turn is how that wait ended.
func (t *Ticket) reconsider(ctx context.Context, call *codemode.Call, turn error) error {
	isBehindPause := errors.Is(turn, ErrBehindPause)
	if (turn == nil || isBehindPause) && t.Plan != nil && t.Plan.HasLapsed() {
		call.Approved, t.Call.Approved = false, false
		return codemode.ErrPause
	}
	if !isBehindPause || call.Approved {
		return turn
	}

	// Calls that were made together are decided together.
	if t.pipeline.Rules != nil {
		if err := t.pipeline.Rules.Foresee(ctx, call); errors.Is(err, codemode.ErrPause) {
			return err
		}
	}
	switch t.pipeline.Forecast(ctx, *call) {
	case WillAsk:
		return codemode.ErrPause
	case AsksItself:
		return nil
	}
	return turn
}

// charge adds the call to the totals of its rules. settle takes that back unless the call may have acted.
func (t *Ticket) charge(ctx context.Context, call *codemode.Call) (settle func(), err error) {
	if t.pipeline.Rules == nil {
		return func() {}, nil
	}
	t.start.leave(false) // a store may take any time
	ofRun, refund, err := t.pipeline.Rules.Charge(ctx, call)
	if err != nil {
		return nil, err
	}
	if len(ofRun) > 0 && t.OnCharge != nil {
		t.OnCharge(ofRun)
	}
	return func() {
		if !t.effect.mayHaveActed() {
			refund()
		}
	}, nil
}
