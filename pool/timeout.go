package pool

import (
	"strings"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/display"
	"github.com/codemode/codemode/internal/workerproto"
)

// A caller is kept past the deadline for the worker to say where the program was. The run has ended by then, so nothing
// else that the worker says is heard. A worker that computes for locateWork without saying it is in code that no interrupt
// cuts. Only one that is waiting for a core gets up to locateTimeout.
const (
	locateWork    = 3 * time.Millisecond
	locateTimeout = 20 * time.Millisecond
)

func (r *run) timeOut() {
	failure := &codemode.Error{Kind: codemode.KindTimeout, Name: "Error", Message: r.clock.timedOut()}
	if r.state == draining {
		failure.Message += ", with writes unfinished that the program had not awaited"
	}
	g := r.guest
	if g.state != parked && g.inWorker && g.running { // one that is parking may be in a long last turn
		r.stoppedAt, r.stoppedPID = make(chan workerproto.Failure, 1), g.worker.pid()
	} else {
		failure.Line = r.oldestCallLine()
		failure.Column = min(failure.Line, 1)
	}
	r.stopGuest(failure, nil)
	r.finish()
}

// oldestCallLine returns the line of the first call that is still in flight, or zero if that is not known.
func (r *run) oldestCallLine() (line int) {
	oldest := 0
	for id, made := range r.calls.inFlight {
		if oldest == 0 || id < oldest {
			oldest, line = id, made.Line
		}
	}
	return line
}

// receiveStop reports whether a failure only says where the worker stopped its guest.
func (r *run) receiveStop(body []byte) bool {
	var told workerproto.Failure
	if workerproto.Decode(body, &told) != nil || told.Kind != workerproto.Stopped {
		return false
	}
	r.guest.mu.Lock()
	defer r.guest.mu.Unlock()
	select {
	case r.stoppedAt <- told:
	default: // nobody asked, or it has been said
	}
	return true
}

// located returns the result of a run that has ended, with the place of a timeout if the worker gives it in time.
func (r *run) located() codemode.Result {
	result := r.result
	if r.stoppedAt == nil {
		return result
	}
	told, ok := r.awaitStop()
	if !ok {
		return result
	}
	failure := *result.Error
	failure.Line, failure.Column = told.Line, told.Column
	if _, frames, found := strings.Cut(told.Stack, "\n"); found {
		failure.Stack = failure.Name + ": " + failure.Message + "\n" + display.Valid(frames)
	}
	result.Error = &failure
	return result
}

func (r *run) awaitStop() (told workerproto.Failure, ok bool) {
	began := time.Now()
	before, _ := cpuTime(r.stoppedPID)
	for worked := time.Duration(0); worked < locateWork && time.Since(began) < locateTimeout; {
		select {
		case told := <-r.stoppedAt:
			return told, true
		case <-time.After(max(locateWork-worked, time.Millisecond)):
		}
		worked = time.Since(began)
		if used, isKnown := cpuTime(r.stoppedPID); isKnown {
			worked = min(worked, used-before)
		}
	}
	select {
	case told := <-r.stoppedAt:
		return told, true
	default:
		return told, false
	}
}
