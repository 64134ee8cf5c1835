package workerproto

import (
	"encoding/hex"
	"reflect"
	"testing"
)

// Stores hold these bytes, so they are pinned.
func TestTheTraceFormat(t *testing.T) {
	var w TraceWriter
	for _, value := range []int64{300, 300, 301} {
		w.Reading(ClockDate, value)
	}
	w.Turn(Turn{Calls: 2, Reply: 1})
	w.Turn(Turn{Calls: 2})
	w.Reading(ClockTimers, 0)
	w.Result(Result{Kind: 4, Data: []byte("k")})
	data := w.Take()
	if got := hex.EncodeToString(data); got != "03ac0202"+"010201"+"0202"+"060400016b"+"03ad0201"+"050001" {
		t.Errorf("it is written as %s", got)
	}
	want := Trace{
		Turns:    []Turn{{2, 1}, {2, 0}},
		Readings: [clocks][]Readings{ClockDate: {{300, 2}, {301, 1}}, ClockTimers: {{0, 1}}},
		Results:  []Result{{Kind: 4, Data: []byte("k")}},
	}
	if got, err := ReadTrace(data); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("it is read as %+v, %v", got, err)
	}
	for _, damaged := range [][]byte{data[:2], data[:13], {9}, {3, 1, 0}} {
		if _, err := ReadTrace(damaged); err == nil {
			t.Errorf("%x is taken for a trace", damaged)
		}
	}
}
