package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/callctx"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/telemetry/spans"
	"github.com/codemode/codemode/internal/toolset"
)

// RawPrefix before a tool's name asks for [codemode.Call.Raw]. It is how codemode.raw takes the path of any other call.
const RawPrefix = "__codemode_raw_v1__:"

// A Pipeline serves the calls of one Execute or Invoke. Only Tools is needed.
type Pipeline struct {
	Tools *toolset.Set

	// Tracer, if not nil, makes a span for each call.
	Tracer trace.Tracer

	// Warn, if not nil, adds a log to the run: see [Warn].
	Warn func(text string)

	// HoldClock may be nil: see [HoldClock].
	HoldClock func() (release func())

	// Ordered says that the calls arrive in order already, since a daemon has held back the writes.
	Ordered bool

	// Host may be nil.
	Host *Host

	starts lane             // of all calls, each until it is on its way
	writes map[string]*lane // of each provider's writes, each until it has its reply
}

// A Ticket is one call on its way through a pipeline.
type Ticket struct {
	// Call has the tool's own name, as far as that is known without the provider's Find.
	Call codemode.Call

	// Shown are the arguments that a decision is about. Serve sets them, and an approved call is sent with exactly these.
	Shown []json.RawMessage

	// BeforeSend, if not nil, is the journal's step. The tool is called only if it returns nil.
	BeforeSend func(ctx context.Context, readOnly bool) error

	pipeline     *Pipeline
	spelt        string // the tool's name as the guest gave it
	provider     *codemode.Provider
	tool         *codemode.Tool // nil if the name is not declared, and then unknown says why
	unknown      error
	start, write turn
	sent, done   atomic.Bool
}

// Admit takes a call in. It does not block, and must be called for one call at a time, in the order made. The ticket
// must be finished.
func (p *Pipeline) Admit(call codemode.Call) *Ticket {
	call.Tool, call.Raw = cutRaw(call.Tool, call.Raw)
	t := &Ticket{Call: call, pipeline: p, spelt: call.Tool}
	t.provider, t.tool = p.Tools.Lookup(call.Provider, call.Tool)
	if t.tool != nil {
		t.Call.Tool, t.Call.ReadOnly = t.tool.Name, t.tool.ReadOnly
	}
	p.starts.join(&t.start)

	// What Find will say is not known yet, so each call of such a provider joins, and the reads leave again.
	ordered := t.provider != nil && t.provider.OrderWrites && !p.Ordered
	if ordered && (!t.Call.ReadOnly || t.provider.Find != nil) {
		if p.writes == nil {
			p.writes = map[string]*lane{}
		}
		if p.writes[call.Provider] == nil {
			p.writes[call.Provider] = &lane{}
		}
		p.writes[call.Provider].join(&t.write)
	}
	return t
}

func cutRaw(name string, raw bool) (string, bool) {
	name, prefixed := strings.CutPrefix(name, RawPrefix)
	return name, raw || prefixed
}

// Finish lets the calls behind this one go on. It comes after the reply has been passed on, so that a provider's
// writes are also answered in order. paused says that the call awaits approval, and then so do the writes behind it.
func (t *Ticket) Finish(paused bool) {
	t.start.leave(false)
	t.write.leave(paused)
}

// Sent reports whether the call has reached its tool.
func (t *Ticket) Sent() bool { return t.sent.Load() }

// Done reports whether the tool has returned without an error. A stage may have failed the call since.
func (t *Ticket) Done() bool { return t.done.Load() }

// IsQueued reports whether the call still waits for an earlier write of its provider.
func (t *Ticket) IsQueued() bool { return !t.Sent() && !t.write.isNext() }

// Serve takes the call through each step. A panic on the way becomes its error. The error is a [codemode.ErrPause] if
// the tool has not acted, and will not until the call or one before it is approved.
func (t *Ticket) Serve(ctx context.Context) (reply json.RawMessage, err error) {
	p, started := t.pipeline, time.Now()
	ctx, span := spans.StartToolCall(ctx, p.Tracer, t.Call.Provider, t.Call.Tool)
	call := t.Call
	defer func() {
		if cause := recover(); cause != nil {
			mayHaveWritten := t.Sent() && !t.Done() && !call.ReadOnly // unlike an error, a panic does not say that it failed
			reply, err = nil, &codemode.ToolError{Message: fmt.Sprint(cause), Unknown: mayHaveWritten}
		}
		failed := err != nil && !errors.Is(err, codemode.ErrPause)
		spans.EndCall(span, failed)
		if p.Host != nil && p.Host.OnCall != nil {
			p.Host.OnCall(time.Since(started), failed)
		}
	}()
	ctx = &callContext{Context: ctx, ticket: t, call: &call}
	if err := t.resolve(ctx, &call); err != nil {
		return nil, err
	}
	if len(p.Tools.Stages) > 0 {
		t.start.leave(false) // a stage may take any time
	}
	return t.stage(ctx, call, 0)
}

// resolve is where a call's authority is checked, unless the request has a Dispatch, which must do that itself.
func (t *Ticket) resolve(ctx context.Context, call *codemode.Call) error {
	tools := t.pipeline.Tools
	switch {
	case t.provider != nil && t.provider.Find != nil:
		t.start.leave(false) // Find may take any time
		found, err := t.provider.Find(ctx, t.spelt)
		if err != nil {
			return tools.Respell(call.Provider, t.spelt, err)
		}
		t.tool = &found
		call.Tool, call.ReadOnly = found.Name, found.ReadOnly
		if found.ReadOnly {
			t.write.leave(false)
		}
	case t.tool == nil:
		t.unknown = tools.NotFound(call.Provider, t.spelt)
		if tools.Dispatch == nil {
			return t.unknown
		}
	}
	return nil
}

// stage runs the request's stages from the i-th, and then the pipeline's own.
func (t *Ticket) stage(ctx context.Context, call codemode.Call, i int) (json.RawMessage, error) {
	stages := t.pipeline.Tools.Stages
	if i == len(stages) {
		return t.send(ctx, call)
	}
	var used atomic.Bool
	return stages[i](ctx, call, func(ctx context.Context, changed codemode.Call) (json.RawMessage, error) {
		if used.Swap(true) { // the journal and the order hold for one sending
			return nil, errors.New("A stage passed the same call on twice")
		}
		call := call
		call.Args = changed.Args
		return t.stage(ctx, call, i+1)
	})
}

func (t *Ticket) send(ctx context.Context, call codemode.Call) (_ json.RawMessage, err error) {
	if t.tool != nil && t.tool.EnforceSchema {
		call.Args, err = checkArguments(ctx, t.tool, call.Args)
		if err != nil {
			return nil, fmt.Errorf("Invalid argument for %s, which was not called: %w", names.Spell(call.Provider, call.Tool), err)
		}
	}
	if call.Approved && t.Shown != nil {
		call.Args = t.Shown // whatever the stages have made of the arguments this time
	}
	t.Shown = call.Args
	if t.tool != nil && t.tool.NeedsApproval && !call.Approved {
		return nil, codemode.ErrPause
	}
	if !t.write.isNext() {
		t.start.leave(false) // the writes before it may take any time
	}
	if err := t.write.wait(ctx); err != nil {
		return nil, err
	}
	if t.BeforeSend != nil {
		if err := t.BeforeSend(ctx, call.ReadOnly); err != nil {
			return nil, err
		}
	}
	if err := t.awaitStart(ctx, call.Args); err != nil {
		return nil, err
	}
	if !t.pipeline.Host.passesTurn(call.Provider) {
		t.start.leave(false)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	t.sent.Store(true)
	reply, err := t.call(&callContext{Context: ctx, ticket: t, call: &call}, call)
	t.done.Store(err == nil)
	return reply, err
}

// awaitStart returns once all earlier calls are on their way, or have stepped aside.
func (t *Ticket) awaitStart(ctx context.Context, args []json.RawMessage) error {
	if t.start.isNext() {
		return nil
	}
	if host := t.pipeline.Host; host != nil && host.OnQueued != nil {
		bytes := 0
		for _, arg := range args {
			bytes += len(arg)
		}
		host.OnQueued(bytes)
		defer host.OnQueued(-bytes)
	}
	return t.start.wait(ctx)
}

func (t *Ticket) call(ctx context.Context, call codemode.Call) (json.RawMessage, error) {
	if dispatch := t.pipeline.Tools.Dispatch; dispatch != nil {
		call.Tool = t.spelt
		return dispatch(ctx, call)
	}
	return CallTool(ctx)
}

// checkArguments returns the arguments to send. The schema is held against the plain form of rich values.
func checkArguments(ctx context.Context, tool *codemode.Tool, args []json.RawMessage) ([]json.RawMessage, error) {
	schema := compiled(tool.InputSchema)
	if jsonx.HasRichTags(args) {
		_, err := schema.Check(ctx, jsonx.Plain(args))
		return args, err
	}
	argument, err := schema.Check(ctx, args)
	return []json.RawMessage{argument}, err
}

// A callContext carries a call to its stages and its tool. One value serves both keys, since each call makes two.
type callContext struct {
	context.Context
	ticket *Ticket
	call   *codemode.Call
}

type callContextKey struct{}

func (c *callContext) Value(key any) any {
	switch key.(type) {
	case callctx.Key:
		return c.call
	case callContextKey:
		return c
	case callctx.PlainKey:
		if c.ticket.pipeline.Host.grants(c.call.Provider) {
			return true
		}
		return nil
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
		return nil, c.ticket.unknown
	case tool.Call == nil:
		return nil, fmt.Errorf("%s has no function to call", names.Spell(c.call.Provider, c.call.Tool))
	default:
		return tool.Call(ctx, c.call.Args)
	}
}

// PassTurn lets the next call begin. See [Host.PassesTurn].
func PassTurn(ctx context.Context) {
	if c := callOf(ctx); c != nil {
		c.ticket.start.leave(false)
	}
}

// Warn adds a warn log to the run of a tool's or a stage's context, within the console's limit.
func Warn(ctx context.Context, text string) {
	if c := callOf(ctx); c != nil && c.ticket.pipeline.Warn != nil {
		c.ticket.pipeline.Warn(text)
	}
}

// HoldClock stops the wall clock of a tool's run until release is called, as while a person answers a question. The
// caller must bound that time. It does nothing where the clock is a daemon's, and the tool is its client's.
func HoldClock(ctx context.Context) (release func()) {
	if c := callOf(ctx); c != nil && c.ticket.pipeline.HoldClock != nil {
		return c.ticket.pipeline.HoldClock()
	}
	return func() {}
}
