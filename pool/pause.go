package pool

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/names"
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
		made.Wrote, made.Shown = false, made.Args
		if shown := made.ticket.Shown; shown != nil {
			made.Shown = jsonArray(shown)
		}
		made.state = held // before the record, whose failure ends the run
		r.record(&journal.Entry{Kind: journal.KindPending, ID: made.ID, Body: made.Shown})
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
	if c.pauseBy.IsZero() {
		c.pauseBy = time.Now().Add(min(r.limits.Drain, r.clock.left()/2))
	}
	r.pauseIfStuck()
}

// pauseIfStuck pauses a run that can get no further without a decision.
//
// A timer that is due soon is waited for, since the program may have more to do, or more to ask. A later one is not,
// or a heartbeat, or a timeout around the pending call, would keep the run from ever pausing.
func (r *run) pauseIfStuck() {
	c, g := &r.calls, r.guest
	if r.isOver() || len(c.pending) == 0 || c.held < len(c.inFlight) || !g.isWaiting() {
		return
	}
	if g.timerDue.IsZero() || g.timerDue.After(c.pauseBy) {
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
	r.result.Pending, r.said.kept = pending, false
	r.end(&codemode.Error{
		Kind: codemode.KindPaused, Name: "Error", Message: fmt.Sprintf("The run is paused, and awaits approval of %s", countNames(called)),
	}, nil)
}

func jsonArray(items []json.RawMessage) []byte {
	text := []byte{'['}
	for i, item := range items {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(text, item...)
	}
	return append(text, ']')
}
