package pool

import (
	"errors"
	"fmt"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/workerproto"
)

// ring is the clock's timer.
func (r *run) ring() {
	r.guest.mu.Lock()
	defer r.guest.mu.Unlock()
	switch {
	case r.state == ended:
	case !r.clock.expired():
		r.clock.set()
	case r.state == settling:
		r.finish()
	case r.state == draining:
		r.endDrain()
	default:
		r.timeOut()
	}
}

// endDrain is for a guest that has answered, and whose time for further calls is up. The drain gives up on reads, but only
// the run's timeout gives up on a write.
func (r *run) endDrain() {
	switch hasTime := !r.clock.ranOut(); {
	case !hasTime && (r.hasUnfinishedWrites() || r.calls.isBetweenWrites()):
		r.timeOut()
	case r.hasUnfinishedWrites():
		r.clock.drain(r.limits.Drain)
	case hasTime && (r.retain || r.session) && !r.drainEnded: // an interrupt would cost the isolate
		r.drainEnded = true
		r.clock.drain(r.limits.Grace)
		r.guest.post(outFrame{kind: workerproto.TypeEndDrain, id: r.id})
		go r.guest.flush()
	default:
		if r.retain && r.said.failure == nil {
			r.log("warn", "The program had to be stopped after its answer, so no handle in that answer can be invoked.", 0)
		}
		r.conclude()
	}
}

// conclude ends the run as the worker has said. But an answer does not stand while a call awaits approval, or a write is
// unfinished. Nor does a failure, such as that of a denial among calls made together, cost the calls that were approved.
func (r *run) conclude() {
	hasApproved := !r.replayOnly && r.said.failure != nil && len(r.calls.approved()) > 0
	switch {
	case hasApproved && len(r.calls.pending) > 0: // they may wait behind those
		r.pause()
	case r.said.failure != nil || r.replayOnly:
		r.calls.sendsApproved = hasApproved
		r.end(r.said.failure, nil)
	case len(r.calls.pending) > 0:
		r.pause()
	case r.hasUnfinishedWrites():
		r.end(&codemode.Error{
			Kind: codemode.KindTimeout, Name: "Error", Message: "Execution timed out after its answer, with writes unfinished. Await each call",
		}, nil)
	default:
		r.end(nil, nil)
	}
}

// abort ends the run at once, for a caller that can wait no longer.
func (r *run) abort(err error) {
	r.guest.mu.Lock()
	defer r.guest.mu.Unlock()
	r.stopGuest(nil, err)
	r.finish()
}

// interrupt ends a run whose context has ended, and lets its writes in flight finish.
func (r *run) interrupt() {
	r.guest.mu.Lock()
	defer r.guest.mu.Unlock()
	r.end(nil, r.ctx.Err())
}

// fail ends the run with an error that may be a program's failure.
func (r *run) fail(err error) {
	if failure, ok := errors.AsType[*codemode.Error](err); ok {
		r.end(failure, nil)
	} else {
		r.end(nil, err)
	}
}

// end fixes how the run ends, if nothing else has. With neither a failure nor an error, the worker's answer stands.
//
// If the run is recorded, its writes in flight get the drain to finish. Their replies are what lets a mend or a resume go
// on, where it would otherwise have to report them as of unknown outcome.
func (r *run) end(failure *codemode.Error, err error) {
	if !r.stopGuest(failure, err) {
		return
	}
	if r.recorder == nil || !r.calls.hasWritesInFlight() {
		r.finish()
		return
	}
	r.clock.pause()
	if r.calls.sendsApproved {
		r.clock.drain(r.limits.Timeout)
	} else {
		r.clock.drain(r.limits.Drain)
	}
}

// stopGuest fixes the run's ending, and lets no further call be sent. It returns false if that was done already.
func (r *run) stopGuest(failure *codemode.Error, err error) bool {
	r.countAsWaiting(false)
	if !r.moveTo(settling) {
		return false
	}
	r.pool.workers.inProgress.Add(-1)
	g := r.guest
	g.outbox = nil
	if r.said.kept {
		g.stopWaiting()
		g.startWaiting(0)
	} else {
		g.discard(r.limits.Grace)
	}
	r.history, r.replay = nil, nil
	r.withdrawCalls()

	if failure != nil || err != nil {
		r.result.Value, r.result.Lost = nil, nil
	}
	if own, ok := err.(*codemode.Fault); ok { //nolint:errorlint // only a fault that was made for this run
		counted := *own
		counted.CallsDispatched = r.calls.made
		err = &counted
	}
	r.result.Error, r.err = failure, err
	return true
}

// finish cancels the calls that are left, and lets the caller return.
func (r *run) finish() {
	if !r.moveTo(ended) {
		return
	}
	r.clock.timer.Stop()
	r.withdrawCalls()
	r.cancelCalls()
	if r.gate != nil {
		r.gate.Close()
	}
	if r.records != nil {
		r.result.Calls, r.result.Fetches = r.records.Records()
	}
	r.recorder, r.records = nil, nil
	r.result.Stats.Engine = string(r.engine)
	r.result.Stats.Duration, r.result.Stats.ToolCalls = r.clock.elapsed(), r.calls.toolCalls
	r.tell()
}

func (r *run) outOfMemory() *codemode.Error {
	const costOfCompiling = 64 // times the source, at the worst
	message := "Execution exceeded its memory limit of " + size.Format(r.limits.Memory)
	if source := int64(len(r.program.Code)); source*costOfCompiling > r.limits.Memory {
		message += fmt.Sprintf(". The source is %d bytes, and compiling it can take %d times that: pass data in a string for JSON.parse, in inputs or from a tool", source, costOfCompiling)
	}
	return &codemode.Error{Kind: codemode.KindMemory, Name: "Error", Message: message}
}

func (r *run) workerExited(exit WorkerExit) {
	switch exit.Reason {
	case ExitOutOfMemory:
		r.end(r.outOfMemory(), nil)
	case ExitClosed:
		r.end(nil, errClosed())
	default:
		r.end(nil, fault.New(codemode.FaultWorkerCrashed, "the run's worker died: %s", exit.Detail))
	}
}
