package worker

import (
	"errors"
	"time"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/workerproto"
)

// serveKept keeps the isolate of a session, or of a run that has handed out handles, until the pool releases it or a
// later run meets a bound.
func (r *run) serveKept() error {
	for r.Kept {
		frame := workerproto.Frame{Type: workerproto.TypePark, Body: r.parkNext}
		r.parkNext = nil
		var err error
		if frame.Body == nil {
			frame, _, err = r.in.next(forever, nil)
		}
		switch {
		case err != nil:
		case frame.Type == workerproto.TypeRelease && frame.ID == r.ID:
			return nil
		case frame.Type == workerproto.TypeInvoke:
			err = r.invoke(frame)
		case frame.Type == workerproto.TypeContinue:
			err = r.continueSession(frame)
		case frame.Type == workerproto.TypePark:
			err = r.park(frame.Body, forever)
		} // anything else has come too late
		if errors.Is(err, engine.ErrInterrupted) { // released while it was parked
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) restart(id uint32) {
	r.progress, r.started = progress{ID: id}, time.Now()
	r.setRunning(id)
}

// invoke calls a handle. No journal has invocations, so nothing is recorded from here on.
func (r *run) invoke(frame workerproto.Frame) error {
	var invocation workerproto.Invoke
	if err := workerproto.Decode(frame.Body, &invocation); err != nil {
		return err
	}
	r.restart(frame.ID)
	r.Invoked, r.recording = true, recording{}
	_, err := r.isolate.Call("invoke", engine.NumberOf(invocation.Handle), engine.StringOf(invocation.Args))
	return r.conclude(r.loop(err))
}

func (r *run) continueSession(frame workerproto.Frame) error {
	var next workerproto.Run
	if err := workerproto.Decode(frame.Body, &next); err != nil {
		return err
	}
	r.Run = next
	r.program, r.mistake, r.modules, r.lines = nil, nil, nil, nil
	r.ReadingsBorrowed = [3]int64{}
	r.Continued++
	r.applyLimits()
	r.restart(frame.ID)
	_, err := r.isolate.Call("nextRun")
	if err == nil {
		err = r.begin()
	}
	return r.conclude(r.loop(err))
}
