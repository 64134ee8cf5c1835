package dispatch

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/callctx"
	"github.com/codemode/codemode/internal/capacity"
	"github.com/codemode/codemode/internal/names"
)

// A callContext carries a call to its stages and its tool. The functions of this file are what those can ask of it. Each
// does nothing with any other context.
type callContext struct {
	context.Context
	ticket *Ticket
	call   *codemode.Call // nil for a fetch
}

type callContextKey struct{}

func (c *callContext) Value(key any) any {
	switch key.(type) {
	case callctx.Key:
		if c.call != nil {
			return c.call
		}
	case callContextKey:
		return c
	}
	return c.Context.Value(key)
}

func callOf(ctx context.Context) *callContext {
	c, _ := ctx.Value(callContextKey{}).(*callContext)
	return c
}

// CallTool calls the tool that a request's Dispatch was given the call for, as if the request had no Dispatch.
func CallTool(ctx context.Context) (json.RawMessage, error) {
	c := callOf(ctx)
	switch tool := c.ticket.tool; {
	case tool == nil:
		return nil, Failed(c.ticket.pipeline.Tools.NotFound(c.call.Provider, c.ticket.spelt), false)
	case tool.Call == nil:
		return nil, NotSent("%s has no function to call", names.Spell(c.call.Provider, c.call.Tool))
	default:
		return tool.Call(ctx, c.call.Args)
	}
}

// CallRemote sends a call to the [Remote] of the run that made it.
func CallRemote(ctx context.Context, call codemode.Call) (json.RawMessage, error) {
	t := callOf(ctx).ticket
	return t.pipeline.Remote.Call(ctx, call, func() { t.start.leave(false) })
}

// HoldClock stops the wall clock of the call's run until release is called, as while a person answers a question. The
// caller must bound that time. It does nothing where the clock is a daemon's, and the tool is its client's.
func HoldClock(ctx context.Context) (release func()) {
	if c := callOf(ctx); c != nil && c.ticket.pipeline.HoldClock != nil {
		return c.ticket.pipeline.HoldClock()
	}
	return func() {}
}

// Reserve waits until the memory budget has room for a large reply, which it keeps until the reply itself counts.
func Reserve(ctx context.Context, bytes int) error {
	if c := callOf(ctx); c != nil && c.ticket.pipeline.Replies != nil {
		return c.ticket.room.acquire(ctx, c.ticket.pipeline.Replies, bytes)
	}
	return nil
}

// A room is one call's part of the memory budget.
type room struct {
	mu       sync.Mutex
	asked    bool
	released bool
	reserved int
}

// acquire waits only the first time. A tool may read several bodies, and one that waited while it held room could wait
// for itself.
func (r *room) acquire(ctx context.Context, share *capacity.Share, bytes int) error {
	r.mu.Lock()
	again := r.asked || r.released
	r.asked = true
	r.mu.Unlock()
	if again {
		return nil
	}
	if err := share.Acquire(ctx, bytes); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.released { // the tool has returned, and left this read behind
		share.Release(bytes)
	} else {
		r.reserved = bytes
	}
	return nil
}

func (r *room) release(share *capacity.Share) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.reserved > 0 {
		share.Release(r.reserved)
	}
	r.released, r.reserved = true, 0
}
