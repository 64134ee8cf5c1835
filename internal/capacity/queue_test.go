package capacity

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/codemode/codemode"
)

// join returns the caller's verdict so far: a slot, or a waiter.
func join(q *Queue, caller Caller) *waiter {
	slot, w := q.join(caller)
	if slot != nil {
		return &waiter{Caller: caller, slot: slot}
	}
	return w
}

func admitted(waiters ...*waiter) (got []bool) {
	for _, w := range waiters {
		got = append(got, w.slot != nil)
	}
	return got
}

func wantAdmitted(t *testing.T, got []bool, want ...bool) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("admitted: %v, want %v", got, want)
	}
}

func wantOverflow(t *testing.T, w *waiter) {
	t.Helper()
	if len(w.verdict) == 0 {
		t.Fatalf("%+v still waits", w.Caller)
	}
	if fault, ok := errors.AsType[*codemode.Fault](<-w.verdict); !ok || fault.Code != codemode.FaultQueueOverflow {
		t.Errorf("%+v got %v", w.Caller, fault)
	}
}

func TestASlotGoesToTheDeepestAndThenToTheIdentityWithFewest(t *testing.T) {
	q := NewQueue(QueueConfig{Slots: 2, Size: 9, Timeout: time.Hour})
	a1, a2, a3, b := join(q, Caller{Identity: "a"}), join(q, Caller{Identity: "a"}), join(q, Caller{Identity: "a"}), join(q, Caller{Identity: "b"})
	own, next := join(q, Caller{Identity: "a", Depth: 1}), join(q, Caller{Identity: "a", Depth: 1})
	wantAdmitted(t, admitted(a3, b, own, next), false, false, true, false)
	a1.slot.Leave()
	wantAdmitted(t, admitted(a3, b, next), false, false, true)
	own.slot.Leave() // which is kept for its depth
	wantAdmitted(t, admitted(a3, b), false, false)
	a2.slot.Leave()
	wantAdmitted(t, admitted(a3, b), false, true)
	if running, queued := q.Counts(); running != 2 || queued != 1 {
		t.Errorf("%d run, and %d wait", running, queued)
	}
}

func TestAFullQueueShedsWhoeverIsBehindOrHasMost(t *testing.T) {
	q := NewQueue(QueueConfig{Slots: 1, Size: 3, Timeout: time.Hour})
	first, behind := join(q, Caller{}), true
	slow := Caller{Identity: "slow", IsBehind: func() bool { return behind }}
	s, _, a2 := join(q, slow), join(q, Caller{Identity: "a"}), join(q, Caller{Identity: "a"})
	join(q, Caller{Identity: "b"})
	wantOverflow(t, s)
	join(q, Caller{Identity: "c"})
	wantOverflow(t, a2)

	q = NewQueue(QueueConfig{Slots: 1, Size: 3, Timeout: time.Hour})
	q.LimitBytes(10)
	s = join(q, slow)
	wantAdmitted(t, admitted(first, s), true, false)
	behind = false
	q.Reconsider()
	wantAdmitted(t, admitted(s), true)
	wantOverflow(t, join(q, Caller{Bytes: 11}))
}

func TestRunsWithAFreeSlotOnlyWaitTheirTurnToStart(t *testing.T) {
	room := true
	q := NewQueue(QueueConfig{Slots: 3, Starting: 1, Timeout: time.Hour, HasRoom: func() bool { return room }})
	one, two, three := join(q, Caller{}), join(q, Caller{}), join(q, Caller{})
	wantOverflow(t, join(q, Caller{}))
	one.slot.Started()
	wantAdmitted(t, admitted(two, three), true, false)
	room = false
	two.slot.Started()
	wantAdmitted(t, admitted(three), false)
	room = true
	q.Reconsider()
	wantAdmitted(t, admitted(three), true)
}
