package worker

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/source"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
	"github.com/codemode/codemode/internal/workerproto"
)

// A run is one guest's stay in this worker. The guest's half of its event loop is guest/js/core/run.js.
type run struct {
	*worker
	workerproto.Run
	carried
	effort
	started time.Time     // its stay, or its latest run in a kept isolate
	origin  time.Time     // when the guest's steady clock read zero
	busy    time.Duration // how long the guest has computed here

	helpers   stdlib.Run
	random    *rand.ChaCha8 // nil unless the run has a seed
	recording recording

	// These follow from the request, and are made when first needed.
	program *source.Unit
	mistake *source.Error
	modules map[string]*module
	lines   map[string]int // see lineOf

	preludeOf    string // the provider whose prelude is running
	stoppedAt    string // the frames at which the pool stopped the guest
	responseBody []byte // of the reply being settled
	collectedTo  int64  // the bytes that it held after its garbage was last collected
	woken        bool   // it has taken no turn since it was parked
	parkNext     []byte // the body of a Park that has been put off for one turn
}

// carried is the state that goes with the guest to another worker. Its fields are exported for encoding/json.
type carried struct {
	progress
	HasHandles bool
	Continued  int // how many runs of its session came before this one

	// Elapsed is what the steady clock read when it left, and Ahead is by how many milliseconds each of the guest's clocks
	// has been put forward.
	Elapsed          time.Duration
	Ahead            [3]float64
	ReadingsBorrowed [3]int64
}

// progress is the part that starts anew with each run in a kept isolate.
type progress struct {
	ID      uint32
	Invoked bool

	Made, Replies int   // the calls and fetches made, and the replies taken
	Logged        int64 // bytes of console output; more than the limit once it has been cut

	// TimersHeldAt is what the timers' clock read when a call began to await a decision, or zero.
	TimersHeldAt float64

	Answered bool
	Failing  bool // the pool holds a failure
	Over     bool // that failure is final, so the guest is no longer heard
	Draining bool
	Drained  bool // the pool has ended the drain
	Done     bool // the pool has been told that the run is over
	Kept     bool // and that the isolate stays
}

func (r *run) applyLimits() {
	r.in.spins = r.Spin
	h := &r.helpers
	h.Payload, h.Memory, h.CryptoKeys, h.RandomBytes, h.Stopped = r.Payload, r.Memory, r.CryptoKeys, r.RandomBytes, r.isStopped
}

// execute returns an error only if the worker cannot go on.
func (r *run) execute(restored bool) (err error) {
	r.woken, r.turnBegan = restored, r.started
	switch {
	case !restored:
		err = r.conclude(r.loop(r.begin()))
	case !r.Done:
		err = r.conclude(r.loop(nil))
	}
	if err == nil {
		err = r.serveKept()
	}
	if errors.Is(err, errLeft) {
		return r.flushBeforeReset(true)
	}
	return err
}

// preparedProgram is put off after a move, since only a failure or a call's line needs it again.
func (r *run) preparedProgram() (*source.Unit, *source.Error) {
	if r.program == nil && r.mistake == nil {
		role := source.Program
		if r.Session {
			role = source.Session
		}
		r.program, r.mistake = r.prepare(r.Code, role)
	}
	return r.program, r.mistake
}

// scriptName differs for each run of a session, so that a frame of an earlier one is not placed in this one's text.
func (r *run) scriptName() string {
	if r.Continued == 0 {
		return programName
	}
	return programName + "#" + strconv.Itoa(r.Continued+1)
}

// begin takes the program's first turn.
func (r *run) begin() error {
	if err := r.startRecording(); err != nil {
		return err
	}
	r.noteProgress()
	program, mistake := r.preparedProgram()
	if mistake != nil {
		r.fail(&workerproto.Failure{Kind: "syntax", Name: "SyntaxError", Message: mistake.Message, Line: mistake.Line, Column: mistake.Column}, true)
		return nil
	}
	var imports []byte
	if len(program.Imports) > 0 {
		imports, _ = json.Marshal(program.Imports) // strings and numbers cannot fail
	}
	if err := r.seed(); err != nil {
		return err
	}
	_, err := r.isolate.Call("configure", engine.NumberOf(r.Payload), engine.NumberOf(r.Nesting), engine.NumberOf(r.Calls),
		engine.NumberOf(r.CallsInFlight), engine.NumberOf(r.Drain.Seconds()*1000), engine.BooleanOf(r.Retain), engine.BooleanOf(r.Rich),
		engine.StringOf(r.Providers), engine.BooleanOf(r.Lines), engine.StringOf(r.Inputs), engine.BooleanOf(r.Session))
	if err != nil {
		return err
	}
	_, err = r.isolate.Call("start", engine.StringOf(program.Script), engine.TextOf(imports), engine.BooleanOf(len(r.Preludes) > 0),
		engine.StringOf(scriptPrefix+":"+r.scriptName()))
	return err
}

// conclude tells the pool how the loop ended, unless it knows.
func (r *run) conclude(err error) error {
	if errors.Is(err, errDiverged) {
		r.Answered, err = false, nil // so that it is reported as stalled, which the pool puts in its own words
	}
	switch {
	case r.Done:
		return r.out.Flush()
	case errors.Is(err, engine.ErrInterrupted):
		r.tellStop(err)
	case errors.Is(err, engine.ErrMemory):
		r.fail(&workerproto.Failure{Kind: "memory"}, false) // the pool has the words
	case err != nil:
		return err
	case !r.Answered && !r.Failing:
		r.fail(&workerproto.Failure{Kind: "stalled", Name: "Error", Message: "The program awaits a promise that nothing can settle: no call is in flight and no timer is set"}, false)
	}
	r.sendTrace()
	r.Done = true
	r.Kept = err == nil && (r.Session || r.HasHandles && (r.Invoked || !r.Failing))
	if r.Kept {
		return r.out.Send(workerproto.TypeDone, 1)
	}
	r.out.Add(workerproto.TypeDone, 0)
	const shortRun = 500 * time.Microsecond
	return r.flushBeforeReset(err == nil && time.Since(r.started) < shortRun)
}

// flushBeforeReset sends a guest's last frame. If that can wait, and a reset takes less than a second waking of the pool
// would, it is left to go with Ready.
func (r *run) flushBeforeReset(canWait bool) error {
	const quickReset = 150 * time.Microsecond
	if canWait && r.lastReset > 0 && r.lastReset < quickReset {
		return nil
	}
	return r.out.Flush()
}

func (r *run) isStopped() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stopped == r.ID
}

// fail sends a failure. One that is not final may still be withdrawn.
//
// A final one ends the run at once, and stops whatever the guest still had queued. But if the isolate is needed again,
// the queue runs out unheard.
func (r *run) fail(failure *workerproto.Failure, final bool) {
	r.Failing, r.Over = true, final
	r.out.Add(workerproto.TypeFailure, 0, workerproto.Encode(failure))
	if final && !r.Invoked && !r.Session {
		r.sendTrace()
		r.Done = true
		_ = r.out.Send(workerproto.TypeDone, 0) // conclude reports the error
		r.isolate.Interrupt()
	}
}

func errFrame(frame workerproto.Frame) error {
	return fmt.Errorf("%w: a frame of type %d during a run", workerproto.ErrProtocol, frame.Type)
}
