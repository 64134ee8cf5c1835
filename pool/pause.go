package pool

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/jsonx"
)

// hold leaves a call without a reply in this attempt. If it is pending, it awaits a decision on the arguments in
// made.shown. Otherwise it only comes behind one that does.
func (r *run) hold(made *call, pending bool) {
	c := &r.calls
	made.held = true
	c.held++
	if pending {
		args, _ := jsonx.Split(made.shown, r.limits.Nesting) // if a stage has made them unfit, none are shown or sent
		c.pending = append(c.pending, codemode.PendingCall{
			Index: made.entry.Place, Provider: made.entry.Provider, Tool: made.entry.Name, Args: append([]json.RawMessage{}, args...),
		})
	}
	if c.pauseBy.IsZero() {
		c.pauseBy = time.Now().Add(min(r.limits.Drain, r.clock.left()/2))
	}
	r.pauseIfStuck()
}

// awaitDecision holds a call that has just been found to need approval.
func (r *run) awaitDecision(made *call) {
	made.shown = made.entry.Body
	if shown := made.ticket.Shown; shown != nil {
		made.shown = jsonArray(shown)
	}
	r.record(&journal.Entry{Kind: journal.KindPending, ID: made.entry.ID, Body: made.shown})
	if !r.ended {
		r.hold(made, true)
	}
}

// pauseIfStuck pauses a run that can get no further without a decision.
//
// A timer that is due soon is waited for, since the program may have more to do, or more to ask. A later one is not,
// or a heartbeat, or a timeout around the pending call, would keep the run from ever pausing.
func (r *run) pauseIfStuck() {
	c, g := &r.calls, r.guest
	if r.ended || len(c.pending) == 0 || c.held < len(c.inFlight) || !g.isWaiting() {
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
		called = append(called, callName(call.Provider, call.Tool))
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
