package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/daemonproto"
)

// A call is a request of the daemon's that a caller has yet to answer.
type call struct {
	run    *run
	ctx    context.Context // for runs nested in it
	answer chan daemonproto.Message
}

// turns put a run's tool calls, which the pool serves side by side, back in the order made.
type turns struct {
	mu      sync.Mutex
	next    int
	waiting map[int]chan struct{} // each is closed when its turn comes
}

// take returns once every earlier call has passed its turn on.
func (t *turns) take(ctx context.Context, index int) error {
	t.mu.Lock()
	if index == t.next {
		t.mu.Unlock()
		return nil
	}
	if t.waiting == nil {
		t.waiting = map[int]chan struct{}{}
	}
	mine := make(chan struct{})
	t.waiting[index] = mine
	t.mu.Unlock()
	select {
	case <-mine:
		return nil
	case <-ctx.Done(): // the run has ended, for the calls behind this one too
		return ctx.Err()
	}
}

func (t *turns) pass(index int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if delete(t.waiting, index); index == t.next {
		if t.next++; t.waiting[t.next] != nil {
			close(t.waiting[t.next])
		}
	}
}

type turnKey struct{}

// passTurn lets the tool call after ctx's go ahead.
func passTurn(ctx context.Context) { ctx.Value(turnKey{}).(func())() }

// dispatch serves a tool call in its turn. Until it is on its way, its arguments are output that waits.
func (r *run) dispatch(ctx context.Context, made codemode.Call, serve func(context.Context) (json.RawMessage, error)) (reply json.RawMessage, err error) {
	bytes, index := 0, made.Index
	for _, arg := range made.Args {
		bytes += len(arg)
	}
	backlog, account := r.daemon.backlog, &r.caller.account
	backlog.charge(account, bytes)
	pass := sync.OnceFunc(func() {
		backlog.refund(account, bytes)
		r.turns.pass(index)
	})
	defer pass()
	ctx, finish := r.daemon.observer.startToolCall(ctx, made.Provider, made.Tool)
	defer func() { finish(err) }()
	if err := r.turns.take(ctx, index); err != nil {
		return nil, err
	}
	return serve(context.WithValue(ctx, turnKey{}, pass))
}

func (r *run) callTool(ctx context.Context, provider, tool string, args []json.RawMessage) (json.RawMessage, error) {
	params := daemonproto.CallTool{Run: r.id, Provider: provider, Tool: tool, Args: args, Trace: daemonproto.TraceOf(ctx)}
	if args == nil {
		params.Args = []json.RawMessage{}
	}
	var reply daemonproto.Reply
	err := r.ask(ctx, daemonproto.MethodCallTool, params, func() { passTurn(ctx) }, &reply)
	return reply.Value, err
}

func (r *run) fetch(ctx context.Context, req codemode.FetchRequest) (response codemode.FetchResponse, err error) {
	ctx, finish := r.daemon.observer.startFetch(ctx)
	defer func() { finish(err) }()
	if req.Headers == nil {
		req.Headers = [][2]string{}
	}
	err = r.ask(ctx, daemonproto.MethodFetch, daemonproto.Fetch{Run: r.id, Request: req, Trace: daemonproto.TraceOf(ctx)}, nil, &response)
	return response, err
}

// ask sends the run's caller a request, and decodes its result. onSent, if not nil, is called once it is written.
func (r *run) ask(ctx context.Context, method string, params any, onSent func(), result any) error {
	c := r.caller.connection
	id, pending := c.lastCall.Add(1), &call{r, ctx, make(chan daemonproto.Message, 1)}
	request := daemonproto.Request(id, method, params)
	c.mu.Lock()
	if r.ended {
		c.mu.Unlock()
		return context.Canceled
	}
	c.calls[id], r.calls[id] = pending, pending
	c.outbox.post(&message{data: request, onSent: onSent})
	c.mu.Unlock()

	select {
	case <-ctx.Done():
		c.mu.Lock()
		defer c.mu.Unlock()
		c.withdrawLocked(id)
		return ctx.Err()
	case answer := <-pending.answer:
		if answer.Error != nil {
			return errors.New(answer.Error.Message)
		}
		if err := daemonproto.Decode("the result of "+method, answer.Result, result); err != nil {
			return errUnusable(faultOf(err, 0).Message)
		}
		return nil
	}
}

func errUnusable(reason string) error {
	return fmt.Errorf("The caller's reply cannot be used: %s", reason)
}

// takeLocked returns a call and forgets it, or returns nil if it is not in flight.
func (c *connection) takeLocked(id int64) *call {
	pending := c.calls[id]
	if pending != nil {
		delete(c.calls, id)
		delete(pending.run.calls, id)
	}
	return pending
}

// withdrawLocked tells the caller that a call is no longer wanted.
func (c *connection) withdrawLocked(id int64) {
	if c.takeLocked(id) != nil {
		c.send(daemonproto.Notification(daemonproto.MethodCancel, daemonproto.Cancel{ID: strconv.AppendInt(nil, id, 10)}))
	}
}

// answer hands a response to its call. One that comes too late, or was never asked for, is ignored.
func (c *connection) answer(response daemonproto.Message) {
	id, _ := strconv.ParseInt(string(response.ID), 10, 64) // no call has the id 0
	c.mu.Lock()
	defer c.mu.Unlock()
	if pending := c.takeLocked(id); pending != nil {
		pending.answer <- response
	}
}
