package pool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/capacity"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/outbound"
	"github.com/codemode/codemode/internal/workerproto"
)

// calls are a run's tool calls and fetches.
type calls struct {
	ctx      context.Context // of the tools; nil before the first call
	stop     context.CancelFunc
	pipeline dispatch.Pipeline
	records  *callRecords

	arguments, replies capacity.Share

	made      int           // tool calls and fetches
	toolCalls int           // those that have a place
	admitted  int           // those that have entered the pipeline in this attempt
	written   int           // the replies that this isolate has been sent
	backlog   int           // the calls that wait in the isolate, by the worker's word
	inFlight  map[int]*call // by id, until it has a reply

	held    int // those in flight that get no reply before the run is resumed
	pending []codemode.PendingCall
	pauseBy time.Time
}

// A call is a tool call or a fetch that is in flight.
type call struct {
	entry   journal.Entry
	args    []json.RawMessage
	unfit   error            // why the arguments cannot be passed on
	bytes   int              // in the run's share of the budget
	ticket  *dispatch.Ticket // nil for a fetch, and for a call that is unfit
	abort   context.CancelFunc
	aborted bool
	held    bool
	shown   []byte // the arguments that a decision is about, if it has needed one
}

func (c *call) isFetch() bool { return c.entry.Kind == journal.KindFetch }

func (c *call) name() string {
	if c.isFetch() {
		return "fetch"
	}
	return callName(c.entry.Provider, cmp.Or(c.entry.Name, c.entry.Tool))
}

func callName(provider, tool string) string {
	return names.Shorten(provider) + "." + names.Shorten(tool)
}

// awaitsCaller reports whether a waiting guest waits only for the caller. A native fetch is the executor's own work.
func (r *run) awaitsCaller() bool {
	if r.outbound.Native {
		for _, made := range r.calls.inFlight {
			if made.isFetch() {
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
	made := &call{bytes: len(frame.Body)}
	made.entry = journal.Entry{Kind: journal.KindCall, Provider: text(head.Provider), Tool: text(head.Tool), Line: head.Line, Body: arguments}
	made.split(r.limits.Nesting)
	return r.whileRunning(func() error { return r.take(from, int(frame.ID), made) })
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
	made.entry = journal.Entry{Kind: journal.KindFetch, Name: outbound.Method(head.JSON), Head: head.JSON, Body: body}
	return r.whileRunning(func() error { return r.take(from, int(frame.ID), made) })
}

// take handles a call that the guest has just made.
func (r *run) take(from *worker, id int, made *call) error {
	c := &r.calls
	r.guest.stopWaiting()
	switch {
	case r.replay != nil:
		c.arguments.Release(made.bytes)
		r.replayCall(id, &made.entry)
		return nil
	case r.replayOnly:
		r.mismatch("it called "+describe(&made.entry), made.entry.Line)
		return nil
	case id != c.made+1 || c.made >= r.limits.Calls || c.made-c.written >= r.limits.CallsInFlight:
		return errors.New("a call out of turn, or past the limits")
	}
	if c.inFlight == nil {
		c.inFlight = map[int]*call{}
	}
	c.made++
	c.inFlight[id] = made
	made.entry.ID = id
	if !made.isFetch() && made.unfit == nil { // an unfit call gets no place, so that the others' leave no gap
		made.entry.Place = r.places
		r.places++
		c.toolCalls++
	}
	r.admit(made)
	r.record(&made.entry)
	if made.ticket != nil {
		c.records.made(&made.entry)
	}
	if !r.ended {
		r.start(made, from)
	}
	return nil
}

// admit gives a tool call its place in the pipeline's order.
func (r *run) admit(made *call) {
	c := &r.calls
	if c.ctx == nil {
		c.ctx, c.stop = context.WithCancel(context.WithValue(r.ctx, depthKey{r.pool}, r.depth+1))
		c.pipeline = dispatch.Pipeline{Tools: r.tools, Tracer: r.pool.tracer, Warn: r.warn, HoldClock: r.holdClock, Host: r.host}
	}
	if made.isFetch() || made.unfit != nil {
		return
	}
	if r.runID == "" {
		r.runID = newID()
	}
	made.ticket = c.pipeline.Admit(codemode.Call{
		Provider: made.entry.Provider, Tool: made.entry.Tool, Args: made.args, Index: c.admitted, Place: made.entry.Place,
		Run: r.runID, Key: cmp.Or(r.program.KeyPrefix, r.runID) + "-" + strconv.Itoa(made.entry.Place),
	})
	c.admitted++
	made.entry.Name = cmp.Or(made.entry.Name, made.ticket.Call.Tool, `""`) // only an unfit call has none
}

// cancelCalls ends the tools' context, and warns of the calls that are left. Those that are held for a pause are not lost.
func (r *run) cancelCalls(paused bool) {
	c := &r.calls
	if c.stop != nil {
		c.stop()
	}
	c.arguments.Close()
	c.replies.Close()
	if len(c.inFlight)+c.backlog == 0 || r.replayOnly || r.replay != nil && r.replay.resumes {
		return
	}
	var sent, queued, held []string
	for _, id := range slices.Sorted(maps.Keys(c.inFlight)) {
		switch left := c.inFlight[id]; {
		case left.held && paused:
		case left.held:
			held = append(held, left.name())
		case left.ticket != nil && left.ticket.IsQueued():
			queued = append(queued, left.name())
		default:
			sent = append(sent, left.name())
			c.records.ended(id, r.now(), codemode.OutcomeUnknown, nil)
		}
	}
	var warning strings.Builder
	list := func(what string, calls []string) {
		if len(calls) > 0 {
			fmt.Fprintf(&warning, " %s: %s.", what, countNames(calls))
		}
	}
	list("Cancelled, with unknown outcome", sent)
	list("Not sent, because calls of tools that are not marked read-only queue, and go one at a time", queued)
	list("Not sent, for want of approval", held)
	if c.backlog > 0 && !paused {
		fmt.Fprintf(&warning, " Never started: %d more.", c.backlog)
	}
	if warning.Len() > 0 {
		r.log("warn", "The run ended with calls unfinished."+warning.String(), 0)
	}
}

// countNames lists each name once, with how often it comes.
func countNames(all []string) string {
	const shown = 20
	var order []string
	counts := map[string]int{}
	for _, name := range all {
		counts[name]++
		if counts[name] == 1 {
			order = append(order, name)
		}
	}
	for i, name := range order {
		if counts[name] > 1 {
			order[i] = fmt.Sprintf("%s (%d calls)", name, counts[name])
		}
	}
	if len(order) > shown {
		order = append(order[:shown], fmt.Sprintf("%d more tools", len(order)-shown))
	}
	return strings.Join(order, ", ")
}

// warn adds a tool's warning to the logs. Together they get as much room as the console has.
func (r *run) warn(warning string) {
	r.guest.mu.Lock()
	defer r.guest.mu.Unlock()
	r.warned += int64(len(warning)) + 1
	if !r.ended && r.warned <= r.limits.Console {
		r.log("warn", text(warning), 0)
	}
}

// holdClock stops the wall clock for a tool, until it calls what this returns.
func (r *run) holdClock() (release func()) {
	change := func(do func()) {
		r.guest.mu.Lock()
		defer r.guest.mu.Unlock()
		if !r.ended {
			do()
		}
	}
	change(r.clock.hold)
	return sync.OnceFunc(func() { change(r.clock.release) })
}
