package pool

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/outbound"
	"github.com/codemode/codemode/internal/telemetry/spans"
	"github.com/codemode/codemode/internal/workerproto"
)

// calls are a run's tool calls and fetches. The run's lock guards them.
type calls struct {
	ctx      context.Context // of the tools; nil before the first call
	stop     context.CancelFunc
	pipeline dispatch.Pipeline
	records  *callRecords

	made      int // tool calls and fetches
	toolCalls int
	replied   int
	backlog   int           // the calls that wait in the isolate, by the worker's word
	inFlight  map[int]*call // by id, until it is the reply's turn to be written
}

// A call is a tool call or a fetch that is in flight.
type call struct {
	entry    journal.Entry
	ticket   *dispatch.Ticket // nil for a fetch, and for a call that cannot be made
	computes bool             // the executor serves it itself, so the compute clock runs on
	abort    context.CancelFunc
}

func (c *call) name() string {
	if c.entry.Kind == journal.KindFetch {
		return "fetch"
	}
	return names.Shorten(c.entry.Provider) + "." + names.Shorten(c.entry.Name)
}

// awaited reports whether a guest that has taken that many replies is waiting only for the caller.
func (c *calls) awaited(replies int) bool {
	for _, made := range c.inFlight {
		if made.computes {
			return false
		}
	}
	return replies == c.replied && len(c.inFlight) > 0
}

// cancelCalls ends the tools' context, and warns of the calls that are left.
func (r *run) cancelCalls() {
	c := &r.calls
	if c.stop != nil {
		c.stop()
	}
	var sent, unsent []string
	for _, id := range slices.Sorted(maps.Keys(c.inFlight)) {
		left := c.inFlight[id]
		if left.ticket != nil && left.ticket.IsQueued() {
			unsent = append(unsent, left.name())
			continue
		}
		sent = append(sent, left.name())
		c.records.ended(id, r.clock.elapsed(), codemode.OutcomeUnknown, nil)
	}
	if len(c.inFlight)+c.backlog == 0 {
		return
	}
	warning := "The run ended with calls unfinished."
	if len(sent) > 0 {
		warning += " Cancelled, with unknown outcome: " + countNames(sent) + "."
	}
	if len(unsent) > 0 {
		warning += " Not sent, because calls of tools that are not marked read-only queue, and go one at a time: " + countNames(unsent) + "."
	}
	if c.backlog > 0 {
		warning += fmt.Sprintf(" Never started: %d more.", c.backlog)
	}
	r.log("warn", warning)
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

func (r *run) receiveCall(frame workerproto.Frame) error {
	var head workerproto.Call
	arguments, err := workerproto.DecodeHead(frame.Body, &head)
	if err != nil {
		return err
	}
	if int64(len(arguments)) > r.limits.Payload {
		return errors.New("a call over the payload limit")
	}
	args, unfit := jsonx.Split(arguments, r.limits.Nesting)
	made := &call{entry: journal.Entry{Kind: journal.KindCall, Provider: text(head.Provider), Tool: text(head.Tool), Line: head.Line, Body: arguments}}
	made.entry.Name = made.entry.Tool

	return r.whileRunning(func() error {
		if err := r.admit(int(frame.ID), made); err != nil {
			return err
		}
		if unfit != nil { // it has no index, so that those of the others leave no gap
			r.serve(made, func(context.Context) *reply { return refusal("The call cannot be made: " + unfit.Error()) })
			return nil
		}
		if r.runID == "" {
			r.runID = newID()
		}
		made.ticket = r.calls.pipeline.Admit(codemode.Call{
			Provider: made.entry.Provider, Tool: made.entry.Tool, Args: args,
			Index: r.calls.toolCalls, Place: r.places, Run: r.runID, Key: r.runID + "-" + strconv.Itoa(r.places),
		})
		made.entry.Place, made.entry.Name = r.places, made.ticket.Call.Tool
		r.calls.toolCalls++
		r.places++
		r.calls.records.made(&made.entry)
		r.serve(made, func(ctx context.Context) *reply {
			value, err := made.ticket.Serve(ctx)
			if errors.Is(err, codemode.ErrPause) {
				err = dispatch.Denied(made.name() + " needs approval, and was not called: this executor cannot pause a run, as one of package durable or a daemon can")
			}
			answer := toolReply(value, err, &r.limits)
			if err != nil && made.ticket.Done() {
				answer.Outcome = codemode.OutcomeUnknown
			}
			return answer
		})
		return nil
	})
}

func (r *run) receiveFetch(frame workerproto.Frame) error {
	var head workerproto.Head
	body, err := workerproto.DecodeHead(frame.Body, &head)
	if err != nil {
		return err
	}
	if !r.mayFetch() || int64(len(head.JSON)+len(body)) > r.limits.Payload {
		return errors.New("a fetch that is disabled, or over the payload limit")
	}
	made := &call{entry: journal.Entry{Kind: journal.KindFetch, Head: head.JSON, Body: body}, computes: r.outbound.Native}
	return r.whileRunning(func() (err error) {
		if r.gate == nil {
			r.gate, err = outbound.New(r.outbound, r.limits.Payload)
		}
		if err == nil {
			err = r.admit(int(frame.ID), made)
		}
		if err != nil {
			return err
		}
		r.serve(made, func(ctx context.Context) *reply {
			ctx, span := spans.StartFetch(ctx, r.pool.tracer)
			replyHead, replyBody, err := r.gate.Exchange(ctx, head.JSON, body)
			spans.EndCall(span, err != nil)
			return fetchReply(replyHead, replyBody, err, &r.limits)
		})
		return nil
	})
}

// admit counts a call in, unless the worker may not make it.
func (r *run) admit(id int, made *call) error {
	c := &r.calls
	if id != c.made+1 || c.made >= r.limits.Calls || len(c.inFlight) >= r.limits.CallsInFlight {
		return errors.New("a call out of turn, or past the limits")
	}
	if c.ctx == nil {
		c.ctx, c.stop = context.WithCancel(context.WithValue(r.ctx, depthKey{r.pool}, r.depth+1))
		c.pipeline = dispatch.Pipeline{Tools: r.tools, Tracer: r.pool.tracer, Warn: r.warn, Host: r.host}
		c.inFlight = map[int]*call{}
	}
	c.made++
	c.inFlight[id] = made
	made.entry.ID, made.entry.At = id, r.clock.elapsed()
	return nil
}

// serve has work done on a goroutine that nothing waits for, and its reply passed on.
func (r *run) serve(made *call, work func(context.Context) *reply) {
	ctx := r.calls.ctx
	if made.entry.Kind == journal.KindFetch {
		ctx, made.abort = context.WithCancel(ctx)
	}
	serveAndReply := func() {
		var answer *reply
		defer func() { // even if a tool calls runtime.Goexit
			if answer == nil {
				answer = refusal("The call ended without a reply")
			}
			r.reply(made, answer)
			if made.ticket != nil {
				made.ticket.Finish(false)
			}
		}()
		if ctx.Err() == nil {
			answer = work(ctx)
		}
	}
	r.worker.in.start(func() task {
		serveAndReply()
		return r.worker.in.visit(r, true)
	}, len(r.calls.inFlight) == 1)
}

func (r *run) reply(made *call, answer *reply) {
	if r.ctx.Err() != nil { // or the guest might hear of the cancellation first, and turn it into a result
		r.abort(r.ctx.Err())
		return
	}
	stillWanted := func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.ended {
			return false
		}
		if made.abort != nil {
			made.abort() // frees its context
		}
		answer.ID, answer.At = made.entry.ID, r.clock.elapsed()
		r.calls.records.replied(answer)
		delete(r.calls.inFlight, answer.ID)
		r.calls.replied++
		r.clock.resume()
		return true
	}
	r.worker.send(stillWanted, workerproto.TypeReply, uint32(made.entry.ID), replyParts(answer)...)
}

// warn adds a tool's warning to the logs. Together they get as much room as the console has.
func (r *run) warn(warning string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.warned += int64(len(warning)) + 1
	if !r.ended && r.warned <= r.limits.Console {
		r.log("warn", text(warning))
	}
}
