package journal

import "github.com/codemode/codemode/internal/workerproto"

// Trace returns the traces of a journal, joined.
func Trace(entries []Entry) (trace []byte) {
	for i := range entries {
		if entries[i].Kind == KindTrace {
			trace = append(trace, entries[i].Body...)
		}
	}
	return trace
}

// ClockReadings counts the readings that a journal can lend to a run that mends it.
func ClockReadings(entries []Entry) int {
	trace, _ := workerproto.ReadTrace(Trace(entries)) // a damaged one is refused when it is used
	total := int64(0)
	for _, clock := range []workerproto.Clock{workerproto.ClockDate, workerproto.ClockPerformance} {
		for _, readings := range trace.Readings[clock] {
			total += readings.Count
		}
	}
	return int(total)
}
