package journal

import (
	"context"

	"github.com/codemode/codemode"
)

// A Tape tells a pool to replay a run, to record it, or both. It is for one call of Execute.
//
// A run that pauses ends with [codemode.KindPaused] and Result.Pending. One that does not replay as recorded ends with
// [codemode.KindMismatch], and has then recorded and sent nothing.
type Tape struct {
	// RunID is what tools learn as [codemode.Call.Run].
	RunID string

	// Past is the run's journal so far, or any beginning of it. If there is one, its program is run and the request's
	// is ignored. Its logs are not written again, and the time that it took counts against the timeout.
	Past []Entry

	// Mends is the journal of the run that this one mends, which gives it its seed and its clock readings.
	Mends []Entry

	// Recorder gets the entries that follow Past. If it is nil, the run only replays, under the limits that it had,
	// and ends where Past ends. That is how a session's earlier runs rebuild its isolate.
	Recorder Recorder

	// Lines asks for the line of each call, which costs time.
	Lines bool

	// Session makes the run one of a session. Result.Execution then names the isolate, if that is kept: as it is after
	// a success, a throw or any other failure that leaves it whole, but not after a timeout, a full memory, a pause or
	// a fault. Release frees it, and so may the pool at any time.
	Session bool

	// Execution, if not empty, is the isolate in which a session's run goes on. If that is gone, Execute returns the
	// fault UNKNOWN_EXECUTION and has run nothing.
	Execution string

	memory *Memory // set by the pool that takes the tape
}

// A Recorder keeps the journal of a run, and decides what may be sent.
//
// An error of any method ends the run with it, and is a *[codemode.Error] or a *[codemode.Fault]. Append and Review are
// called one at a time, under the run's lock, so they must not block. Neither is called once Execute has returned.
type Recorder interface {
	// Append takes the next entry.
	Append(Entry) error

	// Review is asked about each call and fetch that has no reply in the journal, in the order made, once the replay
	// has caught up. For a new one it follows the Append.
	Review(call Entry) Verdict

	// BeforeSend is the last step before a tool is called or a request is made, and may block. If it returns an error,
	// nothing is sent. Calls of it run side by side, and ctx ends with the run.
	BeforeSend(ctx context.Context, call Entry, readOnly bool) error
}

// A Verdict says what becomes of a call. The zero Verdict lets it take the usual way.
type Verdict struct {
	// Reply, if not nil, answers the call in place of its tool. Its Status, Outcome, Head and Body are used.
	Reply *Entry

	// Approved lets the call pass the approval stage, and Pending holds it there without asking its tool again.
	Approved, Pending bool
}

type tapeKey struct{}

// With returns a context that hands a tape to the pool that it reaches.
func With(ctx context.Context, tape *Tape) context.Context {
	return context.WithValue(ctx, tapeKey{}, tape)
}

// Take returns the tape in a context, or nil. The context that it returns has none, so a nested run does not find it.
func Take(ctx context.Context, memory *Memory) (*Tape, context.Context) {
	tape, _ := ctx.Value(tapeKey{}).(*Tape)
	if tape == nil {
		return nil, ctx
	}
	tape.memory = memory
	return tape, With(ctx, nil)
}

// CanRecord reports whether an executor is a pool, or passes its requests on to one in this process. It runs nothing.
func CanRecord(executor codemode.Executor) bool { return MemoryOf(executor) != nil }

// Memory is a pool's budget, for whoever keeps journals in the same process.
type Memory struct {
	Budget int64

	// Count adds bytes to what journals hold, or takes them away. It does not block, and may be called under any lock.
	Count func(bytes int64)
}

// MemoryOf returns that of the pool behind an executor, or nil if there is none. It runs nothing.
func MemoryOf(executor codemode.Executor) *Memory {
	tape := &Tape{}
	ctx, cancel := context.WithCancel(With(context.Background(), tape))
	cancel()
	_, _ = executor.Execute(ctx, codemode.Request{}) // it is cancelled, whatever the executor
	return tape.memory
}
