package durable

import (
	"context"
	"errors"
	"fmt"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/alike"
	"github.com/codemode/codemode/internal/journal"
)

// errSuperseded ends an attempt that is thrown away. No caller sees it.
var errSuperseded = errors.New("the run begins again")

// Vet implements [runner.Recorder]. It stops a write that may repeat one of an earlier run.
func (r *recorder) Vet(ctx context.Context, call *journal.Call) error {
	if r.attempt.watch != nil {
		if err := r.attempt.vetAgainstUnfinished(ctx, call); err != nil {
			return err
		}
	}
	if r.earlier == nil {
		return nil
	}
	return r.vetAgainstMended(call)
}

func (r *recorder) vetAgainstMended(call *journal.Call) error {
	a, made := r.attempt, alike.Of(call, nil)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.endsRewindTrial() {
		return errSuperseded
	}
	like, lender := r.earlier.lookAlike(made), r.earlier.ownerOfDrawn(made)
	if r.isUnlent {
		lender = nil // then the program was told it
	}

	switch {
	case a.mayRewind && a.start.rewind.state == rewindUntried && r.earlier.hasUnmatched(made.Tool) && r.supersede():
		a.start.rewind = rewindTrial{rewindTrying, r.earlier.matches}
		return errSuperseded
	case like == nil && lender == nil:
		return nil
	case !r.isUnlent && r.earlier.matches == 0 && r.supersede():
		// It may make only the missing writes, and have been lent the ids and times of the others.
		a.start.isUnlent = true
		return errSuperseded
	}

	why := "It looks like the same write with other arguments"
	if like == nil {
		like, why = lender, "It has a time or a random id of that write"
	}
	const format = "%s was not sent, since an earlier run has made %s. %s. Make the earlier writes with exactly their arguments, or leave them out"
	return stopped(a.key.Name, format, call, like.Name, why)
}

// endsRewindTrial throws an attempt away that has gained nothing from its session's rewind. It needs mu.
func (r *recorder) endsRewindTrial() bool {
	how := r.attempt.start
	if how == nil || how.rewind.state != rewindTrying || r.earlier.matches > how.rewind.matches || !r.supersede() {
		return false
	}
	how.rewind.state = rewindRejected
	return true
}

// supersede marks a new run's attempt to be thrown away, unless it is too late for that. It needs mu.
func (r *recorder) supersede() bool {
	if r.attempt.start == nil || r.wrote || r.isSuperseded {
		return false
	}
	r.isSuperseded = true
	return true
}

// stopped returns the failure of a run that was stopped before a write.
func stopped(earlierRun, format string, args ...any) error {
	return &codemode.Error{Kind: codemode.KindRepeat, Name: "Error", Message: fmt.Sprintf(format, args...), EarlierRun: earlierRun}
}
