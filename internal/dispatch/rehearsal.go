package dispatch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/codemode/codemode"
)

// A Rehearsal answers the calls of a run that must change nothing. Its methods are called from many goroutines at once.
type Rehearsal interface {
	// HasStandIn reports whether a call holds a value that the rehearsal made up.
	HasStandIn(call *Rehearsed) bool

	// Read returns the reply to a read-only call. send sends it.
	Read(call *Rehearsed, send func() (json.RawMessage, error)) (json.RawMessage, error)

	// StandIn returns the reply to a call that is not sent.
	StandIn(call *Rehearsed) (json.RawMessage, error)
}

// A Rehearsed is a call in a rehearsal.
type Rehearsed struct {
	codemode.Call
	OutputSchema json.RawMessage
	Doubts       Doubts

	// IsPending says that the real run awaits a decision on it. Pause is nil unless it would need one.
	IsPending bool
	Pause     error
}

// rehearse takes the place of all that follows the resolving of a name. Only a read that needs no approval meets the stages,
// since any stage may act.
func (t *Ticket) rehearse(ctx context.Context, call codemode.Call) (json.RawMessage, error) {
	t.start.leave(false)
	made := &Rehearsed{Call: call, Doubts: ReadDoubts(t.Doubts), IsPending: t.Shown != nil && !call.Approved}
	if t.tool != nil {
		made.OutputSchema = t.tool.OutputSchema
	}
	hasStandIn := t.Rehearsal.HasStandIn(made)
	if t.Shown != nil {
		made.Args = t.Shown
	} else if !hasStandIn {
		var err error
		made.Args, err = t.checkArguments(ctx, &call)
		if err != nil {
			return nil, errInvalid(&call, err)
		}
	}
	if err := t.write.wait(ctx); err != nil {
		return nil, err
	}

	made.Pause = t.foresee(ctx, &made.Call)
	switch {
	case made.Pause == nil && call.ReadOnly && !hasStandIn && !made.IsPending:
		return t.Rehearsal.Read(made, func() (json.RawMessage, error) { return t.stage(ctx, call, 0) })
	case made.Pause != nil && !errors.Is(made.Pause, codemode.ErrPause) && !hasStandIn && !made.IsPending:
		return nil, made.Pause
	}
	if rules := t.pipeline.Rules; rules != nil {
		approved := made.Call
		approved.Approved = true
		_, _, _ = rules.Charge(ctx, &approved) // it has been judged
	}
	return t.Rehearsal.StandIn(made)
}

// foresee returns the pause or the denial that a call would meet, or nil.
func (t *Ticket) foresee(ctx context.Context, call *codemode.Call) error {
	err := t.judge(ctx, call)
	if rules := t.pipeline.Rules; rules != nil && (err == nil || errors.Is(err, codemode.ErrPause)) {
		err = cmp.Or(rules.Foresee(ctx, call), err)
	}
	if err == nil && !call.Approved && t.pipeline.Forecast(ctx, *call) != "" {
		return codemode.ErrPause
	}
	return err
}
