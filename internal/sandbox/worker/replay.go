package worker

import (
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/workerproto"
)

// A recording is the worker's part in a run's journal. What the guest reads comes from the past for as long as that
// lasts, and after that from the world, which is then written down.
type recording struct {
	on        bool
	replaying bool // the guest has yet to take every recorded turn, and to make every recorded call
	past      workerproto.Trace
	borrowed  workerproto.Trace // of the run that this one mends
	writer    workerproto.TraceWriter
}

// errDiverged ends a replay whose guest has not done what the journal says. The pool has the words.
var errDiverged = errors.New("the run does not replay as recorded")

func (r *run) startRecording() (err error) {
	r.recording = recording{on: r.Record, replaying: r.Replaying}
	r.recording.past, err = workerproto.ReadTrace([]byte(r.Trace))
	if err != nil {
		return err
	}
	r.recording.borrowed, err = workerproto.ReadTrace([]byte(r.Borrowed))
	return err
}

// seed makes all of the guest's randomness follow from the run's seed. Stored runs depend on how.
func (r *run) seed() error {
	if r.Seed == "" {
		return nil
	}
	var seed [32]byte
	copy(seed[:], r.Seed)
	r.random = rand.NewChaCha8(seed)
	r.helpers.Random = r.random

	// Math.random gives its state away, so it gets bytes of the stream and not of the seed.
	var state [16]byte
	_, _ = r.random.Read(state[:]) // it never fails
	word := func(i int) engine.Value { return engine.NumberOf(binary.LittleEndian.Uint32(state[4*i:])) }
	_, err := r.isolate.Call("seed", word(0), word(1), word(2), word(3))
	return err
}

// sendTrace comes before any frame that the pool records, since what that holds may depend on these events.
func (r *run) sendTrace() {
	if !r.recording.on || r.recording.replaying {
		return
	}
	if events := r.recording.writer.Take(); len(events) > 0 {
		r.out.Add(workerproto.TypeTrace, 0, events)
	}
}

// sendLongTrace keeps a guest that only reads clocks from piling up events.
func (r *run) sendLongTrace() {
	if r.recording.writer.Len() > workerproto.Slack/2 {
		r.sendTrace()
	}
}

// noteProgress tells the pool when the replay has caught up with the journal.
func (r *run) noteProgress() {
	if r.recording.replaying && len(r.recording.past.Turns) == 0 && r.Made >= r.RecordedCalls {
		r.recording.replaying = false
		r.out.Add(workerproto.TypeCaughtUp, 0)
	}
}

// beginTurn records a turn, or ticks off the recorded one. A reply of zero is a timer.
func (r *run) beginTurn(reply int) error {
	turn, past := workerproto.Turn{Calls: r.Made, Reply: reply}, &r.recording.past
	switch {
	case !r.recording.replaying && r.recording.on:
		r.recording.writer.Turn(turn)
		r.sendLongTrace()
	case !r.recording.replaying:
	case len(past.Turns) == 0 || past.Turns[0] != turn:
		return errDiverged
	default:
		past.Turns = past.Turns[1:]
		r.noteProgress()
		if !r.recording.replaying {
			return r.out.Flush() // the turn may be long, and the pool has calls to send
		}
	}
	return nil
}

func takeReading(list *[]workerproto.Readings) (value int64, ok bool) {
	if len(*list) == 0 {
		return 0, false
	}
	first := &(*list)[0]
	first.Count--
	if first.Count == 0 {
		*list = (*list)[1:]
	}
	return first.Value, true
}

// read returns what a clock reads, given what it would read without a journal.
func (r *run) read(clock workerproto.Clock, live int64) int64 {
	c := &r.recording
	if clock != workerproto.ClockTimers { // a mended run's timers take their real time
		if value, ok := takeReading(&c.borrowed.Readings[clock]); ok {
			live = value
			r.ReadingsBorrowed[clock]++
		}
	}
	if value, ok := takeReading(&c.past.Readings[clock]); ok {
		return value
	}
	c.writer.Reading(clock, live)
	r.sendLongTrace()
	return live
}

// Now is the guest's wall clock.
func (w *worker) Now() float64 {
	now := time.Now().UnixMilli()
	if r := w.run; r != nil && r.recording.on && !r.Done {
		now = r.read(workerproto.ClockDate, now)
	}
	return float64(now)
}

// elapsed returns the milliseconds on one of the guest's steady clocks.
func (r *run) elapsed(clock workerproto.Clock) float64 {
	if clock == workerproto.ClockTimers && r.TimersHeldAt != 0 {
		return r.TimersHeldAt
	}
	return float64(time.Since(r.origin))/float64(time.Millisecond) + r.Ahead[clock]
}

// readSteady reads a clock that never goes back, not even from a recorded reading to a live one.
func (r *run) readSteady(clock workerproto.Clock, round func(float64) float64) engine.Value {
	now := r.elapsed(clock)
	if !r.recording.on {
		return engine.NumberOf(now)
	}
	live := int64(round(now * workerproto.TicksPerMillisecond))
	ticks := r.read(clock, live)
	if ticks > live {
		r.Ahead[clock] += float64(ticks-live) / workerproto.TicksPerMillisecond
	}
	return engine.NumberOf(float64(ticks) / workerproto.TicksPerMillisecond)
}

func (r *run) performanceNow([]engine.Value) (engine.Value, error) {
	return r.readSteady(workerproto.ClockPerformance, math.Floor), nil
}

// timerClock rounds up, so that no timer is early.
func (r *run) timerClock([]engine.Value) (engine.Value, error) {
	return r.readSteady(workerproto.ClockTimers, math.Ceil), nil
}

// now is timerClock for a reading that has no effect on the program, and so is not recorded.
func (r *run) now([]engine.Value) (engine.Value, error) {
	return engine.NumberOf(r.elapsed(workerproto.ClockTimers)), nil
}

// helpAtRandom serves a helper whose result does not follow from the seed.
func (r *run) helpAtRandom(serve func() (engine.Value, error)) (engine.Value, error) {
	c := &r.recording
	if len(c.past.Results) > 0 {
		result := c.past.Results[0]
		c.past.Results = c.past.Results[1:]
		if result.Kind == workerproto.ResultError {
			return nothing, errors.New(string(result.Data))
		}
		return engine.Value{Kind: engine.Kind(result.Kind), Number: result.Number, Data: result.Data}, nil
	}
	value, err := serve()
	switch {
	case r.isStopped(): // it may have given up for that reason
	case err != nil:
		c.writer.Result(workerproto.Result{Kind: workerproto.ResultError, Data: []byte(err.Error())})
	default:
		c.writer.Result(workerproto.Result{Kind: int(value.Kind), Number: value.Number, Data: value.Data})
	}
	r.sendLongTrace()
	return value, err
}
