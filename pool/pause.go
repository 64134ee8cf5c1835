package pool

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/workerproto"
)

// awaitApproval takes a call whose ticket has returned a pause.
func (r *run) awaitApproval(made *call, pause error) {
	r.guest.mu.Lock()
	defer r.guest.mu.Unlock()
	if r.isOver() {
		made.finish(true)
		if r.state == settling && made.state == served {
			r.markUnsent(made)
		}
		if !r.calls.hasWritesInFlight() {
			r.finish()
		}
		return
	}
	if !errors.Is(pause, dispatch.ErrBehindPause) {
		made.Wrote, made.Shown, made.Decision, made.Rule = false, made.Args, nil, dispatch.RuleOf(pause)
		if shown := made.ticket.Shown; shown != nil {
			made.Shown = jsonx.Join(shown)
		}
		made.state = held // before the record, whose failure ends the run
		r.record(&journal.Entry{Kind: journal.KindPending, ID: made.ID, Name: made.Rule, Body: made.Shown})
	}
	r.hold(made)
}

// hold leaves a call without a reply in this attempt. It awaits a decision, or only comes behind a write that does.
func (r *run) hold(made *call) {
	c := &r.calls
	made.finish(true)
	made.state = held
	c.held++
	if made.AwaitsDecision() {
		c.pending = append(c.pending, made.Pending())
	}
	r.pauseIfStuck()
	if c.held == 1 {
		r.holdTimers()
	}
}

// holdTimers keeps the program's timers from counting the wait for a decision, which begins while other calls are still in
// flight. A timeout around the pending call would else give up on it before anybody was asked.
func (r *run) holdTimers() {
	if !r.isOver() && r.calls.held > 0 {
		r.guest.post(outFrame{kind: workerproto.TypeHoldTimers, id: r.id})
		go r.guest.flush()
	}
}

// pauseIfStuck pauses a run that can get no further without a decision.
func (r *run) pauseIfStuck() {
	c := &r.calls
	if !r.isOver() && len(c.pending) > 0 && c.held >= len(c.inFlight) && r.guest.isWaiting() {
		r.isSuspended = r.maySuspend()
		r.pause()
	}
}

func (r *run) pause() {
	pending := r.calls.pending
	slices.SortFunc(pending, func(a, b codemode.PendingCall) int { return cmp.Compare(a.Index, b.Index) })
	var called []string
	for _, call := range pending {
		called = append(called, names.Shorten(call.Provider)+"."+names.Shorten(call.Tool))
	}
	message := "The run is paused, and awaits approval of " + countNames(called)
	var approved []string
	for _, made := range r.calls.approved() {
		approved = append(approved, fmt.Sprintf("%s (index %d)", made.Name(), made.Place))
	}
	if approved != nil {
		message += ". Approved, and waiting for those to be decided, since writes keep their order: " + countNames(approved)
	}
	r.result.Pending, r.said.kept = pending, r.isSuspended
	r.end(&codemode.Error{Kind: codemode.KindPaused, Name: "Error", Message: message}, nil)
}

// planned is the [dispatch.Planned] of one call.
type planned struct {
	run  *run
	made *call
}

func (p planned) Claim(sent *codemode.Call) (isApproved bool, err error) {
	r, made := p.run, p.made
	r.guest.mu.Lock()
	defer r.guest.mu.Unlock()
	if r.isOver() {
		return false, nil
	}
	made.Decision = r.approval.Claim(&made.Call, sent.Tool, sent.Args)
	if made.Decision == nil {
		return false, nil
	}
	made.Shown = jsonx.Join(sent.Args)
	r.record(&journal.Entry{Kind: journal.KindPending, ID: made.ID, Body: made.Shown})
	r.record(new(made.Decision.Entry(made.ID)))
	if !made.Decision.Approve {
		return false, dispatch.Denied(made.Denial().Failure().Message)
	}
	return true, nil
}

func (p planned) HasLapsed() bool {
	p.run.guest.mu.Lock()
	defer p.run.guest.mu.Unlock()
	return p.run.approval.HasLapsed(p.made.Decision)
}
