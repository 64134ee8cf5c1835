package worker

import (
	"time"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/workerproto"
)

// What the guest's poll returns when it is not the milliseconds until a timer.
const (
	pollEnded   = -1
	pollNoTimer = -2
)

// loop takes turns until the run ends, given how the first began.
func (r *run) loop(err error) error {
	r.turnBegan = r.started
	for err == nil && !r.Done {
		err = r.isolate.RunJobs()
		if err != nil || r.Over {
			break
		}
		var waitMs float64
		waitMs, err = r.isolate.Call("poll")
		if err != nil || waitMs == pollEnded {
			break
		}
		timer := forever
		if waitMs != pollNoTimer {
			timer = time.Duration(waitMs * float64(time.Millisecond))
		}
		r.busy += time.Since(r.turnBegan)
		r.endTurn()

		var turn func() error
		switch {
		case r.recording.replaying:
			turn, err = r.recordedTurn(timer)
		case r.ReplayOnly || r.Drained:
			return nil
		case r.Hurries && timer != forever && r.Made == r.Replies:
			r.Ahead[workerproto.ClockTimers] += waitMs
			turn = r.fire
		case r.TimersHeldAt != 0:
			turn, err = r.awaitTurn(forever)
		default:
			turn, err = r.awaitTurn(timer)
		}
		r.turnBegan = time.Now()
		if turn != nil {
			r.woken = false
			err = turn()
		}
	}
	return err
}

// recordedTurn returns the turn that the journal has next. It does not sleep for a timer.
func (r *run) recordedTurn(timer time.Duration) (func() error, error) {
	turns := r.recording.past.Turns
	switch {
	case len(turns) == 0 || turns[0].Calls != r.Made || turns[0].Reply > r.Made:
		return nil, errDiverged
	case turns[0].Reply == 0 && timer == forever:
		return nil, errDiverged
	case turns[0].Reply == 0:
		return r.fire, nil
	}
	frame, _, err := r.in.next(forever, r.out.Flush)
	if err != nil {
		return nil, err
	}
	return r.turnFor(frame)
}

// awaitTurn waits for a reply or for the first timer, and returns the turn that hands it to the guest. That is nil if
// the guest only has to be asked again what it waits for.
func (r *run) awaitTurn(timer time.Duration) (func() error, error) {
	r.recording.past = workerproto.Trace{} // readings that the replay did not take are no longer the present
	if r.Answered && !r.Draining {
		r.Draining = true
		r.out.Add(workerproto.TypeDrain, 0)
	}
	if r.parkNext != nil {
		asked := r.parkNext
		r.parkNext = nil
		return nil, r.park(asked, timer)
	}

	toldIdle := false
	tellIdle := func() error {
		if !toldIdle {
			toldIdle = true
			r.sendTrace()
			r.out.Add(workerproto.TypeIdle, uint32(r.Replies), workerproto.Encode(&workerproto.Idle{Timer: timerField(timer)}))
		}
		return r.out.Flush()
	}
	var err error
	if r.ReportIdle {
		err = tellIdle()
	} else {
		err = r.out.Flush()
	}
	if err != nil {
		return nil, err
	}
	began := time.Now()
	frame, arrived, err := r.in.next(timer, tellIdle)
	if err != nil {
		return nil, err
	}
	if arrived && frame.Type == workerproto.TypePark {
		if timer != forever {
			timer = max(timer-time.Since(began), 0)
		}
		if timer != 0 || !r.woken {
			return nil, r.park(frame.Body, timer)
		}
		r.parkNext, arrived = frame.Body, false // it was woken for this timer, and must not be sent back without it
	}
	if arrived {
		return r.turnFor(frame)
	}
	if toldIdle {
		err = r.out.Send(workerproto.TypeResume, 0)
	}
	if err != nil {
		return nil, err
	}
	return r.fire, nil
}

func (r *run) turnFor(frame workerproto.Frame) (func() error, error) {
	switch {
	case frame.Type == workerproto.TypeReply && len(frame.Body) > 0:
		return func() error { return r.settle(frame.ID, workerproto.Status(frame.Body[0]), frame.Body[1:]) }, nil
	case frame.Type == workerproto.TypeStop && frame.ID == r.ID:
		return nil, errStoppedWaiting
	case frame.Type == workerproto.TypeEndDrain:
		r.Drained = r.Drained || frame.ID == r.ID
		return nil, nil
	case frame.Type == workerproto.TypeHoldTimers:
		if frame.ID == r.ID {
			r.TimersHeldAt = r.elapsed(workerproto.ClockTimers)
		}
		return nil, nil
	case frame.Type == workerproto.TypeFreeTimers:
		if heldAt := r.TimersHeldAt; heldAt != 0 {
			r.TimersHeldAt = 0
			r.Ahead[workerproto.ClockTimers] -= r.elapsed(workerproto.ClockTimers) - heldAt
		}
		return nil, nil
	case frame.Type == workerproto.TypeStop, frame.Type == workerproto.TypeRelease, frame.Type == workerproto.TypeWake:
		return nil, nil // it is about an earlier guest, or changes nothing
	}
	return nil, errFrame(frame)
}

func (r *run) fire() error {
	if err := r.beginTurn(0); err != nil {
		return err
	}
	_, err := r.isolate.Call("fire")
	return err
}

func (r *run) settle(id uint32, status workerproto.Status, text []byte) (err error) {
	if err := r.beginTurn(int(id)); err != nil {
		return err
	}
	r.Replies++
	if status == workerproto.ReplyResponse {
		var head workerproto.Head
		r.responseBody, err = workerproto.DecodeHead(text, &head)
		if err != nil {
			return err
		}
		text = []byte(head.JSON)
	}
	_, err = r.isolate.Call("settle", engine.NumberOf(id), engine.NumberOf(status), engine.TextOf(text))
	r.responseBody = nil
	return err
}
