package pool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/outbound"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/workerproto"
)

// calls are a run's calls to the caller. The run's lock guards them.
type calls struct {
	ctx       context.Context
	stop      context.CancelFunc
	made      int // tool calls and fetches
	toolCalls int
	replied   int
	backlog   int              // the calls that wait in the isolate, by the worker's word
	inFlight  map[uint32]*call // until it is the reply's turn to be written
	started   chan struct{}    // closed once the latest call has started
}

// A call is a tool call or a fetch that is in flight.
type call struct {
	name      string
	computes  bool // the executor serves it itself, so the compute clock runs on
	abortable bool
	abort     context.CancelFunc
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

// cancel ends the tools' context, and returns the warning that names the calls left, if any are.
func (c *calls) cancel() string {
	if c.stop != nil {
		c.stop()
	}
	if len(c.inFlight)+c.backlog == 0 {
		return ""
	}
	const shown = 20
	var order []string
	counts := map[string]int{}
	for _, id := range slices.Sorted(maps.Keys(c.inFlight)) {
		name := c.inFlight[id].name
		if counts[name]++; counts[name] == 1 {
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
	warning := "The run ended with calls unfinished."
	if len(order) > 0 {
		warning += " Cancelled, with unknown outcome: " + strings.Join(order, ", ") + "."
	}
	if c.backlog > 0 {
		warning += fmt.Sprintf(" Never started: %d more.", c.backlog)
	}
	return warning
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
	made := codemode.Call{Provider: text(head.Provider), Tool: text(head.Tool)}
	var unfit error
	made.Args, unfit = jsonx.Split(arguments, r.limits.Nesting)

	return r.whileRunning(func() error {
		made.Index = r.calls.toolCalls
		err := r.dispatch(frame.ID, &call{name: names.Shorten(made.Provider) + "." + names.Shorten(made.Tool)}, func(ctx context.Context) reply {
			if unfit != nil {
				return refusal("The call cannot be made: " + unfit.Error())
			}
			return r.toolReply(r.tools.Dispatch(ctx, made))
		})
		if err == nil && unfit == nil { // one that is refused here leaves no gap in the indexes
			r.calls.toolCalls++
		}
		return err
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
	return r.whileRunning(func() (err error) {
		if r.gate == nil {
			if r.gate, err = outbound.New(r.outbound, r.limits.Payload); err != nil {
				return err
			}
		}
		return r.dispatch(frame.ID, &call{name: "fetch", abortable: true, computes: r.outbound.Native}, func(ctx context.Context) reply {
			replyHead, replyBody, err := r.gate.Exchange(ctx, head.JSON, body)
			if err != nil {
				return refusal(fmt.Sprint(err))
			}
			return reply{workerproto.ReplyResponse, workerproto.Encode(&workerproto.Head{JSON: replyHead}), replyBody}
		})
	})
}

var noReply = []byte("The call ended without a reply")

// dispatch has a call served on a goroutine that nothing waits for, once the call before it has started.
func (r *run) dispatch(id uint32, made *call, serve func(context.Context) reply) error {
	c := &r.calls
	if int(id) != c.made+1 || c.made >= r.limits.Calls || len(c.inFlight) >= r.limits.CallsInFlight {
		return errors.New("a call out of turn, or past the limits")
	}
	if c.made++; c.made == 1 {
		c.ctx, c.stop = context.WithCancel(context.WithValue(r.ctx, depthKey{r.pool}, r.depth+1))
		c.inFlight = map[uint32]*call{}
	}
	ctx, turn, started := c.ctx, c.started, make(chan struct{})
	if made.abortable {
		ctx, made.abort = context.WithCancel(ctx)
	}
	c.inFlight[id], c.started = made, started
	serveAndReply := func() {
		answer := reply{status: workerproto.ReplyError, body: noReply}
		defer func() { r.reply(id, answer) }() // even if a tool calls runtime.Goexit
		if turn != nil {
			<-turn
		}
		close(started)
		if ctx.Err() == nil {
			answer = serve(ctx)
		}
	}
	r.worker.in.start(func() task {
		serveAndReply()
		return r.worker.in.visit(r, true)
	}, len(c.inFlight) == 1)
	return nil
}

// A reply is the body of a reply frame.
type reply struct {
	status     workerproto.Status
	head, body []byte
}

func refusal(message string) reply {
	return reply{status: workerproto.ReplyError, body: []byte(text(message))}
}

func (r *run) reply(id uint32, answer reply) {
	if r.ctx.Err() != nil { // or the guest might hear of the cancellation first, and turn it into a result
		r.abort(r.ctx.Err())
		return
	}
	if int64(len(answer.head)+len(answer.body)) > r.limits.Payload {
		answer = refusal("The reply is over the payload limit of " + size.Format(r.limits.Payload))
	}
	stillWanted := func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.ended {
			return false
		}
		if abort := r.calls.inFlight[id].abort; abort != nil {
			abort() // frees its context
		}
		delete(r.calls.inFlight, id)
		r.calls.replied++
		r.clock.resume()
		return true
	}
	r.worker.send(stillWanted, workerproto.TypeReply, id, []byte{byte(answer.status)}, answer.head, answer.body)
}

func (r *run) toolReply(text json.RawMessage, err error) reply {
	switch {
	case err != nil:
		return refusal(fmt.Sprint(err)) // Sprint survives an Error method that panics
	case len(text) == 0:
		return reply{status: workerproto.ReplyUndefined}
	case int64(len(text)) > r.limits.Payload:
		return reply{body: text} // not worth a scan: it will be refused
	}
	checked, err := jsonx.Check(text, r.limits.Nesting)
	switch {
	case err != nil:
		return refusal("The reply cannot be passed on: " + err.Error())
	case checked.Rich:
		return reply{status: workerproto.ReplyRich, body: checked.Text}
	}
	return reply{status: workerproto.ReplyPlain, body: checked.Text}
}
