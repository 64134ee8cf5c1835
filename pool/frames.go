package pool

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/display"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/workerproto"
)

// workerKinds are the failures that a worker may report. Only the pool can say that time ran out.
var workerKinds = []codemode.Kind{
	codemode.KindSyntax, codemode.KindThrow, codemode.KindMemory, codemode.KindPayload, codemode.KindValue, codemode.KindStalled,
}

// receive takes a frame of the run's worker. An error costs the worker its life.
func (r *run) receive(from *worker, frame workerproto.Frame) error {
	var err error
	switch frame.Type {
	case workerproto.TypeAnswer:
		err = r.receiveAnswer(frame.Body)
	case workerproto.TypeCall:
		err = r.receiveCall(from, frame)
	case workerproto.TypeFetch:
		err = r.receiveFetch(from, frame)
	case workerproto.TypeDone:
		err = r.receiveDone(from, frame.ID != 0)
	case workerproto.TypeFailure:
		if !r.receiveStop(frame.Body) {
			err = r.whileRunning(func() error { return r.receiveFailure(frame.Body) })
		}
	case workerproto.TypeParked:
		err = r.guest.receiveParked(from, frame.Body)
	default:
		err = r.whileRunning(func() error { return r.receiveSmall(frame) })
	}
	if err != nil && !errors.Is(err, workerproto.ErrProtocol) {
		return fmt.Errorf("%w: %w", workerproto.ErrProtocol, err)
	}
	return err
}

// whileRunning does work under the lock, unless the run has ended. Long scans come before it, so that they cannot
// hold up the deadline.
func (r *run) whileRunning(work func() error) error {
	g := r.guest
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case !g.running:
		return errors.New("a frame outside the run")
	case r.isOver():
		return nil
	case g.state == parked:
		return errors.New("a frame of a guest that is parked")
	}
	return work()
}

func (r *run) receiveAnswer(text []byte) error {
	var checked jsonx.Checked
	var unfit error
	if len(text) > 0 {
		checked, unfit = jsonx.Check(text, r.limits.Nesting)
	}
	return r.whileRunning(func() error {
		switch {
		case r.said.answered:
			return errors.New("a second answer")
		case errors.Is(unfit, jsonx.ErrTooDeep): // a proxy can show the guest's check one value and JSON another
			r.end(&codemode.Error{Kind: codemode.KindValue, Name: "TypeError", Message: "The answer cannot be returned: result nests too deep"}, nil)
		case unfit != nil:
			return fmt.Errorf("the answer: %w", unfit)
		default:
			r.said.answered, r.result.Value = true, checked.Text
		}
		return nil
	})
}

func (r *run) receiveDone(from *worker, kept bool) error {
	g, said := r.guest, &r.said
	g.mu.Lock()
	defer g.mu.Unlock()
	mayKeep := r.session || r.retain && (r.invoked || said.failure == nil)
	if !g.running || !r.isOver() && !said.answered && said.failure == nil || kept && !mayKeep {
		return errors.New("done out of order")
	}
	g.running = false
	switch {
	case !kept:
		g.forget()
		from.awaitReady()
	case r.isOver(): // it finished just as it was being stopped
		from.release(g.lastRun)
	default:
		said.kept = true
	}
	switch {
	case r.isOver():
	case r.state == replaying && (said.failure == nil || said.failure.Kind != codemode.KindMemory):
		r.mismatch("it "+said.ending(), 0)
	case r.state == replaying && r.triesOtherEngine():
	default:
		r.conclude()
	}
	return nil
}

// ending says how a replay ended that should have gone on.
func (s *workerSaid) ending() string {
	switch {
	case s.failure == nil:
		return "ended"
	case s.failure.Kind == codemode.KindStalled:
		return "waits for something else"
	}
	return "failed with " + display.Preview(s.failure.Error(), journal.PreviewBytes)
}

func (r *run) receiveSmall(frame workerproto.Frame) error {
	said := &r.said
	switch frame.Type {
	case workerproto.TypeLog:
		said.logged += int64(len(frame.Body)) + 1
		if said.cut || said.logged > r.limits.Console || int(frame.ID) >= len(workerproto.Levels) {
			return errors.New("a log past the limit, or of no level")
		}
		r.receiveLog(workerproto.Levels[frame.ID], display.Valid(string(frame.Body)))
	case workerproto.TypeCut:
		if said.cut {
			return errors.New("the console was cut twice")
		}
		said.cut = true
		r.receiveLog("warn", fmt.Sprintf("[console output truncated: the limit is %s]", size.Format(r.limits.Console)))
	case workerproto.TypeTrace:
		if r.state == replaying {
			return errors.New("a trace during a replay")
		}
		r.record(&journal.Entry{Kind: journal.KindTrace, Body: frame.Body})
	case workerproto.TypeCaughtUp:
		if r.state != replaying {
			return errors.New("caught up out of order")
		}
		r.caughtUp()
	case workerproto.TypeDoubts:
		if !r.program.RichValues {
			r.result.Lost = dispatch.ReadDoubts(string(frame.Body)).Lost
		}
	case workerproto.TypeIdle:
		return r.receiveIdle(frame)
	case workerproto.TypeBusy:
		r.receiveBusy(frame.ID)
	case workerproto.TypeBacklog:
		r.calls.backlog = min(int(frame.ID), r.limits.Calls)
	case workerproto.TypeAbort:
		r.abortFetch(int(frame.ID))
	case workerproto.TypeResume:
		r.guest.stopWaiting()
		r.clock.resume()
	case workerproto.TypeDrain:
		if !said.answered || !r.moveTo(draining) {
			return errors.New("a drain out of order")
		}
		r.clock.drain(r.limits.Drain)
	default:
		return fmt.Errorf("a frame of type %d", frame.Type)
	}
	return nil
}

// receiveLog leaves out what the guest has written before, in an earlier attempt or in an isolate that was dropped.
func (r *run) receiveLog(level, line string) {
	r.said.logs++
	if r.said.logs > r.logsSeen && r.state != replaying && !r.replayOnly {
		r.logsSeen = r.said.logs
		r.log(level, line, r.said.logs)
	}
}

func (r *run) receiveIdle(frame workerproto.Frame) error {
	var told workerproto.Idle
	if len(frame.Body) > 0 {
		if err := workerproto.Decode(frame.Body, &told); err != nil {
			return err
		}
	}
	// If a reply is on its way, the guest has work again.
	if int(frame.ID) == r.calls.written && len(r.guest.outbox) == 0 && r.state != replaying {
		r.guest.startWaiting(told.Timer)
		r.idle(told.Timer)
	}
	return nil
}

// idle is told that the guest has begun to wait. Its first timer is due after that long, or it has none.
func (r *run) idle(timer time.Duration) {
	const longSleep = 90 * time.Millisecond
	if r.isOver() {
		return
	}
	c := &r.calls
	hasCalled := c.made > c.madeAtSleep
	if len(c.inFlight) == 0 {
		c.madeAtSleep = c.made
	}
	if r.awaitsCaller() || r.host.WaitsAreFree && (len(c.inFlight) > 0 || hasCalled || timer >= longSleep) {
		r.clock.pause()
	}
	r.pauseIfStuck()
}

// abortFetch cancels a fetch that the guest no longer wants. If that is during a replay, it is never started again.
func (r *run) abortFetch(id int) {
	made := r.calls.inFlight[id]
	if made == nil || !made.IsFetch {
		return
	}
	made.aborted = true
	if made.abort != nil {
		made.abort()
	}
}

func (r *run) receiveFailure(body []byte) error {
	if len(body) == 0 {
		r.said.failure = nil
		return nil
	}
	var told workerproto.Failure
	if err := workerproto.Decode(body, &told); err != nil {
		return err
	}
	switch kind := codemode.Kind(told.Kind); {
	case kind == codemode.KindMemory:
		r.said.failure = r.outOfMemory()
	case !slices.Contains(workerKinds, kind) || told.Name == "" || told.Message == "":
		return errors.New("a failure of no known kind, or without a message")
	default:
		r.said.failure = &codemode.Error{
			Kind: kind, Name: display.Valid(told.Name), Message: display.Valid(told.Message), Line: told.Line, Column: told.Column, Stack: display.Valid(told.Stack),
		}
	}
	return nil
}
