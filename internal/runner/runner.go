// Package runner is the seam between a pool and the packages that keep runs or serve callers. All that a run needs is an
// argument of [Runner.Run].
//
// It stands apart from package pool, because importing that makes a program its own worker.
package runner

import (
	"context"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/capacity"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/runstore"
)

// A Runner is a pool, as the rest of this module sees it.
type Runner interface {
	// Run is [codemode.Executor.Execute], with a journal and a host.
	//
	// A run that pauses ends with [codemode.KindPaused] and Result.Pending. One that does not replay as recorded ends
	// with [codemode.KindMismatch], and has then recorded and sent nothing.
	Run(ctx context.Context, spec Spec) (codemode.Result, error)
	// Check returns the error for which Run would refuse a request as invalid, and runs nothing. past may be empty.
	Check(request *codemode.Request, past *journal.Run) error

	// Invoke is [codemode.Executor.Invoke], with a host.
	Invoke(ctx context.Context, invocation codemode.Invocation, host Host) (codemode.Result, error)

	// Executor returns the pool itself.
	Executor() codemode.Executor
	Engine() string
	Packages() []string
	// Queue and Budget are for whoever holds requests, journals or output in the same process.
	Queue() *capacity.Queue
	Budget() *capacity.Budget
}

// Of returns the Runner of a pool, or nil for any other executor. A type that embeds a pool is another executor: running
// on its pool would pass by whatever its own Execute does.
func Of(executor codemode.Executor) Runner {
	pool, ok := executor.(interface{ Runner() Runner })
	if !ok || pool.Runner().Executor() != executor {
		return nil
	}
	return pool.Runner()
}

// A Spec is one attempt at a run. Only Request is needed.
type Spec struct {
	// Request has the program, its tools and its limits. Its RunID, Session and RetryOf are ignored.
	Request codemode.Request
	Host    Host

	// RunID is what tools learn as [codemode.Call.Run].
	RunID string
	// Past is the run's journal so far, or any beginning of it. If that has a program, the request's is ignored. Its logs
	// are not written again, and the time that it took counts against the timeout.
	Past []journal.Entry
	// Fold, if not nil, is that of Past. The run may change it.
	Fold *journal.Run

	// Mends, if not nil, gives the run its seed and its clock readings.
	Mends *journal.Run
	// Recorder gets the entries that follow Past. Without one the run cannot pause.
	Recorder Recorder
	// Rehearsal, if not nil, answers every call that may write or needs approval. Timers then take no time.
	Rehearsal dispatch.Rehearsal

	// Engine, if not empty, is the one that wrote the end of Past.
	Engine string

	// Folder, if not empty, is where the run's files are. Otherwise it gets a new one.
	Folder string

	// Totals has those of rules. Without it, the pool keeps them in memory.
	Totals runstore.Store

	// KeepAtPause lets the pool keep the guest of a run that pauses, and name it in Result.Execution. Given as Paused, that
	// saves the next attempt its replay, if it is still there and fits.
	KeepAtPause bool
	Paused      string

	// ReplayOnly has the run replay Past under the limits that it had, and end there. That is how a session's earlier runs
	// rebuild its isolate.
	ReplayOnly bool
	// FinishWrites gives the writes in flight the drain to finish when the run is cancelled, as they have when it fails.
	FinishWrites bool

	// Lines asks for the line of each call, which costs time.
	Lines bool

	// Session makes the run one of a session. Result.Execution then names the isolate, if that is kept: as it is after
	// a success, a throw or any other failure that leaves it whole, but not after a timeout, a full memory, a pause or
	// a fault. Release frees it, and so may the pool at any time.
	Session bool
	// Execution, if not empty, is the isolate in which a session's run goes on. If that is gone, Run returns the fault
	// UNKNOWN_EXECUTION and has run nothing.
	Execution string
}

// A Recorder keeps the journal of a run.
//
// An error of any method ends the run with it, and is a *[codemode.Error] or a *[codemode.Fault]. Append and Reuse are
// called one at a time, under the run's lock, so they must not block. Neither is called once Run has returned.
type Recorder interface {
	// Append takes the next entry. After an error it still gets the replies of the writes that were in flight.
	Append(journal.Entry) error
	// Reuse returns the reply that a call had in the run that this one mends, or nil. It is asked about each call and
	// fetch that has no reply, in the order made.
	Reuse(*journal.Call) *journal.Entry
	// Vet is asked about each write that was not reused, before anybody is asked to approve it. It may block. If it returns
	// an error, nothing is sent. Calls of it run side by side, and ctx ends with the run.
	Vet(ctx context.Context, call *journal.Call) error

	// BeforeSend is the last step before a call is sent, and follows the intent of a write. It may block. If it returns an
	// error, nothing is sent. Calls of it run side by side, and ctx ends with the run.
	BeforeSend(ctx context.Context, readOnly bool) error
}

// A Host is the server that asks for a run on behalf of a caller. The zero Host is a caller in this process.
type Host struct {
	Admission
	// Remote, if not nil, is the way to the caller's own tools.
	Remote *dispatch.Remote
	// Fetch, if not nil, takes the place of the request's Outbound.Fetch. A retained execution outlives the connection
	// that began it.
	Fetch func(context.Context, codemode.FetchRequest) (codemode.FetchResponse, error)
	// OnCall, if not nil, is told of each tool call that has ended.
	OnCall func(took time.Duration, failed bool)
	// OnAnswer, if not nil, is for a host that knows whether an answer has reached its caller. It gets the function to say
	// so, which it must call. Without it, an answer counts as delivered unless its context has ended.
	OnAnswer func(settle func(delivered bool))

	// OnStart, if not nil, is told the id of the run that a request is answered from, as soon as that is known.
	OnStart func(runID string)

	// Turn, if not empty, names the model's message that asked for the run. A session no longer waits for a run that
	// another turn has left paused.
	Turn string

	// WaitsAreFree keeps fetches and sleeps off the compute clock, for a host whose runs have long deadlines. Only a loop of short
	// sleeps that calls nothing still counts, since it may be endless.
	WaitsAreFree bool

	// HasSpan says that the context has the run's span already.
	HasSpan bool
	// MoveAtEveryWait has the guest give up its worker whenever it waits, wanted or not. Proofs set it, to show that
	// a program cannot tell.
	MoveAtEveryWait bool
	// MoveAtStep, if not zero, has the guest of an auto pool move to V8 after so many steps, for the same reason.
	MoveAtStep int
}

// An Admission is a request's dealings with the queue. Each field may be left zero.
type Admission struct {
	// RequestBytes is what the request holds while it waits.
	RequestBytes int64
	// IsBehind reports whether the caller has much output that it has not read. Its runs then wait.
	IsBehind func() bool
	// OnAdmitted is told how long the run waited.
	OnAdmitted func(waited time.Duration)
	// OnEnded is told about how many bytes the result has, before the run's slot goes to another.
	OnEnded func(resultBytes int)
}
