package worker

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/source"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
	"github.com/codemode/codemode/internal/workerproto"
)

// What the guest's poll returns when it is not the milliseconds until a timer.
const (
	pollEnded   = -1
	pollNoTimer = -2
)

// A run is one program's event loop. The guest's half of it is guest/js/core/run.js.
type run struct {
	*worker
	workerproto.Run
	progress
	started time.Time

	helpers    stdlib.Run
	program    *source.Unit
	modules    map[string]*module // those that have been asked for
	preludeOf  string             // the provider whose prelude is running
	hasHandles bool
	lines      map[string]int // see lineOf
}

// progress is the part of a run that starts anew with each invocation of a handle.
type progress struct {
	id      uint32
	invoked bool

	calls, replies int
	logged         int64  // bytes of console output; more than the limit once it has been cut
	responseBody   []byte // of the reply being settled

	answered   bool
	failing    bool // the pool holds a failure
	over       bool // that failure is final, so the guest is no longer heard
	draining   bool
	drainStart time.Time
	done       bool // the pool has been told that the run is over
	kept       bool // and that the isolate stays
}

// execute returns an error only if the worker cannot go on.
func (r *run) execute() error {
	r.helpers = stdlib.Run{Payload: r.Payload, Memory: r.Memory, CryptoKeys: r.CryptoKeys, RandomBytes: r.RandomBytes, Stopped: r.isStopped}
	defer r.helpers.End()
	if err := r.conclude(r.loop(r.begin())); err != nil {
		return err
	}
	return r.serveInvocations()
}

// conclude tells the pool how the loop ended, unless it knows.
func (r *run) conclude(err error) error {
	switch {
	case r.done:
		return r.out.Flush()
	case errors.Is(err, engine.ErrInterrupted):
	case errors.Is(err, engine.ErrMemory):
		r.fail(&workerproto.Failure{Kind: "memory"}, false) // the pool has the words
	case err != nil:
		return err
	case !r.answered && !r.failing:
		r.fail(&workerproto.Failure{Kind: "stalled", Name: "Error", Message: "The program awaits a promise that nothing can settle: no call is in flight and no timer is set"}, false)
	}
	r.done, r.kept = true, err == nil && r.hasHandles && (r.invoked || !r.failing)
	if r.kept {
		return r.out.Send(workerproto.TypeDone, 1)
	}
	// After a short run, a quick reset takes less than a second waking of the pool would. So this leaves with Ready.
	const shortRun, quickReset = 500 * time.Microsecond, 150 * time.Microsecond
	if r.out.Add(workerproto.TypeDone, 0); err == nil && time.Since(r.started) < shortRun && r.lastReset > 0 && r.lastReset < quickReset {
		return nil
	}
	return r.out.Flush()
}

// loop takes turns until the run ends, given how the first began.
func (r *run) loop(err error) error {
	for err == nil && !r.done {
		if err = r.isolate.RunJobs(); err != nil || r.over {
			break
		}
		var wait float64
		if wait, err = r.isolate.Call("poll"); err != nil || wait == pollEnded || r.drainLeft() == 0 {
			break
		}
		if err = r.reportIdle(); err == nil {
			err = r.nextTurn(wait)
		}
	}
	return err
}

func (r *run) begin() error {
	var mistake *source.Error
	if r.program, mistake = r.prepare(r.Code, source.Program); mistake != nil {
		r.fail(&workerproto.Failure{Kind: "syntax", Name: "SyntaxError", Message: mistake.Message, Line: mistake.Line, Column: mistake.Column}, true)
		return nil
	}
	var imports []byte
	if len(r.program.Imports) > 0 {
		imports, _ = json.Marshal(r.program.Imports) // strings and numbers cannot fail
	}
	_, err := r.isolate.Call("configure", engine.NumberOf(r.Payload), engine.NumberOf(r.Nesting), engine.NumberOf(r.Calls),
		engine.NumberOf(r.CallsInFlight), engine.NumberOf(r.Drain.Seconds()*1000), engine.BooleanOf(r.Retain), engine.BooleanOf(r.Rich), engine.StringOf(r.Providers),
		engine.BooleanOf(r.Lines), engine.StringOf(r.Inputs))
	if err == nil {
		_, err = r.isolate.Call("start", engine.StringOf(r.program.Script), engine.TextOf(imports), engine.BooleanOf(len(r.Preludes) > 0))
	}
	return err
}

// reportIdle tells the pool what it needs to know of a guest that is about to wait.
func (r *run) reportIdle() error {
	if r.ReportIdle {
		r.out.Add(workerproto.TypeIdle, uint32(r.replies))
	}
	if r.answered && !r.draining {
		r.draining, r.drainStart = true, time.Now()
		r.out.Add(workerproto.TypeDrain, 0)
	}
	return r.out.Flush()
}

// nextTurn waits for a reply or for the first timer, and hands it to the guest.
func (r *run) nextTurn(waitMs float64) error {
	timeout := forever
	if waitMs != pollNoTimer {
		timeout = time.Duration(waitMs * float64(time.Millisecond))
	}
	left := r.drainLeft()
	drainFirst := left != forever && (timeout == forever || left < timeout)
	if drainFirst {
		timeout = left
	}
	frame, arrived, err := r.in.next(timeout)
	switch {
	case err != nil || !arrived && drainFirst:
		return err
	case !arrived:
		if r.ReportIdle {
			if err := r.out.Send(workerproto.TypeResume, 0); err != nil {
				return err
			}
		}
		_, err = r.isolate.Call("fire")
	case frame.Type == workerproto.TypeStop && frame.ID == r.id:
		return engine.ErrInterrupted
	case frame.Type == workerproto.TypeReply && len(frame.Body) > 0:
		return r.settle(frame.ID, workerproto.Status(frame.Body[0]), frame.Body[1:])
	case frame.Type != workerproto.TypeStop:
		return fmt.Errorf("%w: a frame of type %d during a run", workerproto.ErrProtocol, frame.Type)
	}
	return err
}

func (r *run) settle(id uint32, status workerproto.Status, text []byte) (err error) {
	r.replies++
	if status == workerproto.ReplyResponse {
		var head workerproto.Head
		if r.responseBody, err = workerproto.DecodeHead(text, &head); err != nil {
			return err
		}
		text = []byte(head.JSON)
	}
	_, err = r.isolate.Call("settle", engine.NumberOf(id), engine.NumberOf(status), engine.TextOf(text))
	r.responseBody = nil
	return err
}

func (r *run) isStopped() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stopped == r.id
}

// fail sends a failure. One that is not final may still be withdrawn.
//
// A final one ends the run at once, and stops whatever the guest still had queued. After an invocation the isolate is
// needed again, so there the queue runs out unheard.
func (r *run) fail(failure *workerproto.Failure, final bool) {
	r.failing, r.over = true, final
	r.out.Add(workerproto.TypeFailure, 0, workerproto.Encode(failure))
	if final && !r.invoked {
		r.done = true
		_ = r.out.Send(workerproto.TypeDone, 0) // conclude reports the error
		r.isolate.Interrupt()
	}
}
