package pool

import (
	"bytes"
	"time"

	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/workerproto"
)

// A run that pauses can leave its guest waiting. The next attempt then takes that over, and to the worker it is all one run.

// pausedTimeout is how long such a guest is kept. A person who takes longer will not notice a replay.
const pausedTimeout = 2 * time.Minute

type pausing struct {
	keepsAtPause bool
	isSuspended  bool // it has ended, and its guest still waits
}

// maySuspend reports whether the guest is in a state in which it will stay until it is sent something.
func (r *run) maySuspend() bool {
	g := r.guest
	isWhole := g.state == attached && !g.parkAsked || g.state == parked && g.want == nil && (g.image != nil || g.worker != nil)
	return r.keepsAtPause && r.state == running && !r.session && !r.retain && isWhole && !g.hasTimer && len(g.outbox) == 0
}

// startInPaused goes on in the guest that an earlier attempt left. It returns false if that is gone, or is not what a replay would
// make.
func (r *run) startInPaused(id string, past *journal.Run) bool {
	g := r.pool.kept.take(id)
	if g == nil {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	before := g.run.Load()
	isSame := before.limits == r.limits && before.program.Providers == r.program.Providers && bytes.Equal(before.borrowed, r.borrowed) &&
		before.recordCalls == r.recordCalls && !r.retain
	if g.state == gone || g.parkAsked || !isSame || before.calls.made != len(past.Calls) || before.calls.written != len(past.Replies) {
		g.discard(r.limits.Grace)
		return false
	}

	r.guest, r.id, r.replay, r.moving = g, before.id, nil, before.moving
	r.said, r.calls.written, r.calls.backlog = before.said, before.calls.written, before.calls.backlog
	r.said.kept = false
	for id, made := range r.calls.inFlight {
		made.doubts = before.calls.inFlight[id].doubts
	}
	g.stopWaiting()
	g.run.Store(r)
	r.startClocks()
	if !r.isOver() {
		g.post(outFrame{kind: workerproto.TypeFreeTimers, id: r.id})
		r.startUnanswered()
	}
	return true
}
