package pool

import (
	"errors"
	"fmt"
	"slices"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/workerproto"
)

// workerKinds are the failures that a worker may report. Only the pool can say that time ran out.
var workerKinds = []codemode.Kind{
	codemode.KindSyntax, codemode.KindThrow, codemode.KindMemory, codemode.KindPayload, codemode.KindValue, codemode.KindStalled,
}

// receive takes a frame of the run's worker. An error costs the worker its life.
func (r *run) receive(frame workerproto.Frame) error {
	var err error
	switch frame.Type {
	case workerproto.TypeAnswer:
		err = r.receiveAnswer(frame.Body)
	case workerproto.TypeCall:
		err = r.receiveCall(frame)
	case workerproto.TypeFetch:
		err = r.receiveFetch(frame)
	case workerproto.TypeDone:
		err = r.receiveDone(frame.ID != 0)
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
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.done:
		return errors.New("a frame after the run's last")
	case r.ended:
		return nil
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
		case r.answered:
			return errors.New("a second answer")
		case errors.Is(unfit, jsonx.ErrTooDeep): // a proxy can show the guest's check one value and JSON another
			r.end(&codemode.Error{Kind: codemode.KindValue, Name: "TypeError", Message: "The answer cannot be returned: result nests too deep"}, nil)
		case unfit != nil:
			return fmt.Errorf("the answer: %w", unfit)
		default:
			r.answered, r.result.Value = true, checked.Text
		}
		return nil
	})
}

func (r *run) receiveDone(kept bool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.done || !r.ended && !r.answered && r.failure == nil || kept && (!r.retain || r.kind == workerproto.TypeRun && r.failure != nil) {
		return errors.New("done out of turn")
	}
	switch r.done, r.kept = true, kept && !r.ended; {
	case r.kept:
		r.worker.keep()
	case kept: // it finished just as it was being stopped
		r.worker.release()
	default:
		r.worker.await(readyTimeout, ExitProtocol)
	}
	r.end(r.failure, nil)
	return nil
}

func (r *run) receiveSmall(frame workerproto.Frame) error {
	switch frame.Type {
	case workerproto.TypeLog:
		if r.logged += int64(len(frame.Body)) + 1; r.cut || r.logged > r.limits.Console || int(frame.ID) >= len(workerproto.Levels) {
			return errors.New("a log past the limit, or of no level")
		}
		r.log(workerproto.Levels[frame.ID], text(string(frame.Body)))
	case workerproto.TypeCut:
		if r.cut {
			return errors.New("the console was cut twice")
		}
		r.cut = true
		r.log("warn", fmt.Sprintf("[console output truncated: the limit is %s]", size.Format(r.limits.Console)))
	case workerproto.TypeIdle:
		if r.calls.awaited(int(frame.ID)) {
			r.clock.pause()
		}
	case workerproto.TypeBacklog:
		r.calls.backlog = min(int(frame.ID), r.limits.Calls)
	case workerproto.TypeAbort:
		if call := r.calls.inFlight[int(frame.ID)]; call != nil && call.abort != nil {
			call.abort()
		}
	case workerproto.TypeResume:
		r.clock.resume()
	case workerproto.TypeFailure:
		return r.receiveFailure(frame.Body)
	case workerproto.TypeDrain:
		if !r.answered || r.clock.draining() {
			return errors.New("a drain out of turn")
		}
		if r.retain { // the worker ends that drain itself, to keep the isolate
			r.clock.drain(min(r.limits.Drain, r.limits.Timeout) + r.limits.Grace)
		} else {
			r.clock.drain(r.limits.Drain)
		}
	default:
		return fmt.Errorf("a frame of type %d", frame.Type)
	}
	return nil
}

func (r *run) receiveFailure(body []byte) error {
	if len(body) == 0 {
		r.failure = nil
		return nil
	}
	var told workerproto.Failure
	if err := workerproto.Decode(body, &told); err != nil {
		return err
	}
	switch kind := codemode.Kind(told.Kind); {
	case kind == codemode.KindMemory:
		r.failure = r.outOfMemory()
	case !slices.Contains(workerKinds, kind) || told.Name == "" || told.Message == "":
		return errors.New("a failure of no known kind, or without a message")
	default:
		r.failure = &codemode.Error{
			Kind: kind, Name: text(told.Name), Message: text(told.Message), Line: told.Line, Column: told.Column, Stack: text(told.Stack),
		}
	}
	return nil
}
