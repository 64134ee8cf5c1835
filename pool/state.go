package pool

import "slices"

// A runState is how far a run has come.
type runState int

const (
	queued    runState = iota // it waits for a slot and a worker
	replaying                 // its guest is catching up with its journal, and no new call is sent
	running                   // its guest computes or waits
	draining                  // its guest has answered, and goes on for the calls that are in flight
	settling                  // its guest is gone and its ending is fixed, but writes in flight may still be answered
	ended                     // its result is final
)

// nextStates has all the moves that a run can make.
var nextStates = [...][]runState{
	queued:    {running, replaying},            // as a new run, or with a past
	replaying: {running, settling},             // it has caught up
	running:   {replaying, draining, settling}, // it replays again if V8 has dropped it while it waited
	draining:  {settling},
	settling:  {ended},
	ended:     {},
}

// moveTo changes the run's state if that move is allowed, and reports whether it is.
func (r *run) moveTo(next runState) bool {
	isAllowed := slices.Contains(nextStates[r.state], next)
	if isAllowed {
		r.state = next
	}
	return isAllowed
}

// isOver reports whether the run's guest is no longer heard.
func (r *run) isOver() bool { return r.state >= settling }
