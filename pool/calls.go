package pool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/google/uuid"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/capacity"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/display"
	"github.com/codemode/codemode/internal/files"
	"github.com/codemode/codemode/internal/httpx"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/outbound"
	"github.com/codemode/codemode/internal/workerproto"
)

// calls are a run's tool calls and fetches.
type calls struct {
	ctx      context.Context // of the tools; nil before the first call
	stop     context.CancelFunc
	pipeline dispatch.Pipeline
	ofFiles  *dispatch.Pipeline // nil before the first call of that kind

	arguments, replies capacity.Share

	made        int           // tool calls and fetches
	toolCalls   int           // those that have a place
	madeAtSleep int           // as many as it had made when it last slept
	written     int           // the replies that this isolate has been sent
	backlog     int           // the calls that wait in the isolate, by the worker's word
	inFlight    map[int]*call // by id, until it has a reply
	wroteLast   bool          // the latest reply was to a write

	held    int // those in flight that get no reply before the run is resumed
	pending []codemode.PendingCall

	// sendsApproved says that the program has failed, and that the calls which a person approved are sent all the same.
	sendsApproved bool
}

// A call is a tool call or a fetch that is in flight.
type call struct {
	journal.Call
	state  callState
	args   []json.RawMessage
	doubts string           // about the arguments
	unfit  error            // why the arguments cannot be passed on
	bytes  int              // in the run's share of the budget
	ticket *dispatch.Ticket // nil until it is admitted, and for a call that is unfit

	// These are for a fetch, which the guest can abort.
	abort   context.CancelFunc
	aborted bool
}

// A callState says whether a call in flight can still get a reply in this attempt.
type callState int

const (
	recorded        callState = iota // an earlier attempt made it, and the guest has not caught up
	served                           // it is on its way, or with its tool
	held                             // it awaits approval, or comes behind a write that does
	withdrawn                        // the run ended before it was sent
	withdrawnQueued                  // the same, while it waited for an earlier write
)

func (c *call) mayWrite() bool { return c.ticket != nil && c.ticket.MayWrite() }

// inOrder returns the calls in flight, in the order made.
func (c *calls) inOrder() []*call {
	return slices.SortedFunc(maps.Values(c.inFlight), func(a, b *call) int { return cmp.Compare(a.ID, b.ID) })
}

func (c *calls) hasWritesInFlight() bool {
	for _, made := range c.inFlight {
		if made.state == served && made.mayWrite() {
			return true
		}
	}
	return false
}

// approved returns the calls in flight that a person has approved.
func (c *calls) approved() []*call {
	return slices.DeleteFunc(c.inOrder(), func(made *call) bool { return !made.IsApproved() })
}

// mayBeSent reports whether a call may still go to its tool.
func (r *run) mayBeSent(made *call) bool {
	return !r.isOver() || r.state == settling && r.calls.sendsApproved && made.IsApproved()
}

// hasUnfinishedWrites also counts the calls that still wait in the isolate, since any of them may be a write. Behind a
// pause they are not lost, and might never get a place.
func (r *run) hasUnfinishedWrites() bool {
	c := &r.calls
	return c.hasWritesInFlight() || c.backlog > 0 && len(c.pending) == 0 && (r.mayFetch() || r.tools.MayWrite())
}

// isBetweenWrites reports whether the guest has just had the reply to a write, and may be about to make the next.
func (c *calls) isBetweenWrites() bool { return c.wroteLast && len(c.inFlight) == 0 }

// split reads a tool call's arguments.
func (c *call) split(nesting int) {
	if !c.IsFetch && c.args == nil {
		c.args, c.unfit = jsonx.Split(c.Args, nesting)
	}
}

// awaitsCaller reports whether a waiting guest waits only for the caller. A native fetch is the executor's own work.
func (r *run) awaitsCaller() bool {
	if r.outbound.Native {
		for _, made := range r.calls.inFlight {
			if made.IsFetch {
				return false
			}
		}
	}
	return len(r.calls.inFlight) > 0
}

func (r *run) receiveCall(from *worker, frame workerproto.Frame) error {
	var head workerproto.Call
	arguments, err := workerproto.DecodeHead(frame.Body, &head)
	if err != nil {
		return err
	}
	if int64(len(arguments)) > r.limits.Payload {
		return errors.New("a call over the payload limit")
	}
	made := &call{bytes: len(frame.Body), doubts: head.Doubts}
	made.Call = journal.Call{ID: int(frame.ID), Provider: display.Valid(head.Provider), Spelt: display.Valid(head.Tool), Line: head.Line, Args: arguments}
	made.split(r.limits.Nesting)
	if r.isOfFiles(made) && made.unfit == nil {
		made.Args = files.Recorded(made.args)
	}
	return r.whileRunning(func() error { return r.take(from, made) })
}

func (r *run) receiveFetch(from *worker, frame workerproto.Frame) error {
	var head workerproto.Head
	body, err := workerproto.DecodeHead(frame.Body, &head)
	if err != nil {
		return err
	}
	if !r.program.Outbound || int64(len(head.JSON)+len(body)) > r.limits.Payload {
		return errors.New("a fetch that is disabled, or over the payload limit")
	}
	made := &call{bytes: len(frame.Body)}
	made.Call = journal.Call{ID: int(frame.ID), IsFetch: true, Tool: outbound.Method(head.JSON), Head: head.JSON, Args: body}
	return r.whileRunning(func() error { return r.take(from, made) })
}

// take handles a call that the guest has just made.
func (r *run) take(from *worker, made *call) error {
	c := &r.calls
	r.guest.stopWaiting()
	switch {
	case r.state == replaying:
		c.arguments.Release(made.bytes)
		if unsent := c.inFlight[made.ID]; unsent != nil && unsent.state == recorded {
			unsent.doubts, unsent.args = made.doubts, made.args // no journal has those, or the data of a file
		}
		r.replayCall(&made.Call)
		return nil
	case r.replayOnly:
		r.mismatch("it called "+made.String(), made.Line)
		return nil
	case made.ID != c.made+1 || c.made >= r.limits.Calls || c.made-c.written >= r.limits.CallsInFlight:
		return errors.New("a call out of order, or past the limits")
	}
	if c.inFlight == nil {
		c.inFlight = map[int]*call{}
	}
	c.made++
	c.inFlight[made.ID] = made
	if !made.IsFetch && made.unfit == nil { // an unfit call gets no place, so that the others' leave no gap
		made.Place = r.places
		r.places++
		c.toolCalls++
	}
	r.admit(made)
	r.record(new(made.Entry()))
	if !r.isOver() {
		r.start(made, from)
	}
	return nil
}

// admit gives a call its place in the pipeline's order.
func (r *run) admit(made *call) {
	c := &r.calls
	if c.ctx == nil {
		r.openPipeline()
	}
	made.state = served
	switch {
	case made.unfit != nil:
	case r.isOfFiles(made):
		r.admitOfFiles(made)
	case made.IsFetch:
		made.ticket = c.pipeline.AdmitFetch(httpx.IsSafe(made.Tool))
	default:
		if r.runID == "" {
			r.runID = uuid.NewString()
		}
		key := cmp.Or(r.program.KeyPrefix, r.runID) + "-" + strconv.Itoa(made.Place)
		made.ticket = c.pipeline.Admit(codemode.Call{
			Provider: made.Provider, Tool: made.Spelt, Args: made.args, Place: made.Place, Run: r.runID, Key: key,
		})
		made.ticket.Doubts = made.doubts
		made.Tool = cmp.Or(made.Tool, made.ticket.Call.Tool, `""`) // only an unfit call has no name
	}
}

func (r *run) openPipeline() {
	c := &r.calls
	ctx := context.WithValue(r.ctx, depthKey{r.pool}, r.depth+1)
	if r.finishesWrites {
		ctx = context.WithoutCancel(ctx)
	}
	c.ctx, c.stop = context.WithCancel(ctx)
	c.pipeline = dispatch.Pipeline{
		Tools: r.tools, Source: r.program.Code, Limits: r.limits, CanPause: r.recorder != nil, Remote: r.host.Remote,
		Tracer: r.pool.tracer, OnCall: r.host.OnCall, Warn: r.warn, HoldClock: r.holdClock, Replies: &c.replies,
		PacerOf: r.pacerOf, TimeLeft: r.timeLeft,
	}
	if r.meter != nil {
		c.pipeline.Rules = r.meter
	}
}

// warn adds a tool's warning to the logs. Together they get as much room as the console has.
func (r *run) warn(warning string) {
	r.guest.mu.Lock()
	defer r.guest.mu.Unlock()
	r.warned += int64(len(warning)) + 1
	if r.state != ended && r.warned <= r.limits.Console {
		r.log("warn", display.Valid(warning), 0)
	}
}

// holdClock stops the wall clock for a tool, until it calls what this returns.
func (r *run) holdClock() (release func()) {
	change := func(do func()) {
		r.guest.mu.Lock()
		defer r.guest.mu.Unlock()
		if r.state != ended {
			do()
		}
	}
	change(r.clock.hold)
	return sync.OnceFunc(func() { change(r.clock.release) })
}
