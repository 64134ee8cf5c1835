package workerproto

import (
	"encoding/binary"
	"errors"
	"math"
)

// A Trace is what only a worker sees of a run: which reply or timer began each turn, what each clock read, and what
// random helpers returned. Each list is in order, and replay takes from each by itself.
//
// Journals store traces, so the encoding never changes. It is a series of events, each a tag and unsigned varints:
//
//	1 calls id             a turn that began with the reply to that call, when the guest had made that many calls
//	2 calls                a turn that began with a timer
//	3, 4, 5 value count    that many equal readings in a row of a [Clock]
//	6 kind bits size data  a helper's result: its engine.Kind, or 255 for an error, the bits of its number, and its bytes
//
// Two traces joined are a trace.
type Trace struct {
	Turns    []Turn
	Readings [clocks][]Readings
	Results  []Result
}

// A Turn is one pass of the event loop after the first.
type Turn struct {
	// Calls is the number of calls and fetches made before it.
	Calls int

	// Reply is the id of the call whose reply began it, or zero if a timer did.
	Reply int
}

// A Clock is one of the clocks that a guest reads.
type Clock int

// The clocks.
const (
	ClockDate        Clock = iota // in milliseconds since the epoch
	ClockPerformance              // in ticks since the isolate's first run began
	ClockTimers                   // likewise, as read for the order of timers
	clocks
)

// TicksPerMillisecond is the resolution of a recorded run's clocks. A finer one would make each reading an event.
const TicksPerMillisecond = 10

// Readings are equal readings in a row.
type Readings struct{ Value, Count int64 }

// A Result is what a random helper returned.
type Result struct {
	Kind   int
	Number float64
	Data   []byte
}

// ResultError is the Kind of a [Result] whose Data is an error's message.
const ResultError = 255

const (
	tagReply = iota + 1
	tagTimer
	tagClock  // and one more for each further clock
	tagResult = tagClock + int(clocks)
)

// A TraceWriter encodes events. The zero value is empty.
type TraceWriter struct {
	data []byte
	open [clocks]Readings // the latest of each clock, which may yet be repeated
}

func (w *TraceWriter) add(tag int, numbers ...uint64) {
	w.data = append(w.data, byte(tag))
	for _, n := range numbers {
		w.data = binary.AppendUvarint(w.data, n)
	}
}

// Turn adds a turn.
func (w *TraceWriter) Turn(turn Turn) {
	if turn.Reply == 0 {
		w.add(tagTimer, uint64(turn.Calls))
	} else {
		w.add(tagReply, uint64(turn.Calls), uint64(turn.Reply))
	}
}

// Reading adds one reading of a clock.
func (w *TraceWriter) Reading(clock Clock, value int64) {
	if w.open[clock].Value != value {
		w.closeReadings(clock)
	}
	w.open[clock].Value = value
	w.open[clock].Count++
}

func (w *TraceWriter) closeReadings(clock Clock) {
	if open := w.open[clock]; open.Count > 0 {
		w.add(tagClock+int(clock), uint64(open.Value), uint64(open.Count))
		w.open[clock].Count = 0
	}
}

// Result adds a helper's result.
func (w *TraceWriter) Result(result Result) {
	w.add(tagResult, uint64(result.Kind), math.Float64bits(result.Number), uint64(len(result.Data)))
	w.data = append(w.data, result.Data...)
}

// Len returns about how many bytes Take would.
func (w *TraceWriter) Len() int { return len(w.data) }

// Take returns the events since the last Take. The bytes are valid until the next event.
func (w *TraceWriter) Take() []byte {
	for clock := range clocks {
		w.closeReadings(clock)
	}
	data := w.data
	w.data = w.data[:0]
	return data
}

var errTrace = errors.New("the trace of the run is damaged")

// ReadTrace decodes a trace that nobody vouches for. The results share its bytes.
func ReadTrace(data []byte) (trace Trace, err error) {
	next := func() uint64 {
		n, size := binary.Uvarint(data)
		if size <= 0 {
			data, err = nil, errTrace
			return 0
		}
		data = data[size:]
		return n
	}
	for len(data) > 0 {
		switch tag := next(); {
		case tag == tagReply:
			trace.Turns = append(trace.Turns, Turn{Calls: int(next()), Reply: int(next())})
		case tag == tagTimer:
			trace.Turns = append(trace.Turns, Turn{Calls: int(next())})
		case tag >= tagClock && tag < uint64(tagResult):
			readings := Readings{Value: int64(next()), Count: int64(next())}
			if readings.Count <= 0 {
				return trace, errTrace
			}
			trace.Readings[tag-tagClock] = append(trace.Readings[tag-tagClock], readings)
		case tag == uint64(tagResult):
			result := Result{Kind: int(next()), Number: math.Float64frombits(next())}
			size := next()
			if size > uint64(len(data)) {
				return trace, errTrace
			}
			result.Data, data = data[:size], data[size:]
			trace.Results = append(trace.Results, result)
		default:
			return trace, errTrace
		}
	}
	return trace, err
}
