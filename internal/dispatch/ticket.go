package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/telemetry/spans"
)

// A Ticket is one call on its way through a pipeline.
type Ticket struct {
	// Call has the tool's own name, as far as that is known without the provider's Find. It is zero for a fetch.
	Call codemode.Call
	// Doubts is the JSON of the guest's [Doubts] about the arguments, or "".
	Doubts string

	// Shown are the arguments that a decision is about. Serve sets them, and an approved call is sent with exactly these.
	Shown []json.RawMessage

	// IsEdited says that a person wrote Shown, so that they have yet to be checked.
	IsEdited bool
	// Vet, if not nil, is asked about a write before anybody is asked to approve it. The call goes on only if it returns nil.
	Vet func(context.Context) error

	// Plan is nil unless the run has one that was decided. OnCharge, if not nil, is told what the call adds to the run's totals.
	Plan     Planned
	OnCharge func(journal.Amounts)

	// Rehearsal, if not nil, has the call rehearsed.
	Rehearsal Rehearsal

	// BeforeSend, if not nil, is the journal's step. The call is sent only if it returns nil.
	BeforeSend func(ctx context.Context, readOnly bool) error
	// OnRefused, if not nil, is told that the call has not acted, and waits to be sent again.
	OnRefused func()

	pipeline *Pipeline
	spelt    string // the tool's name as the guest gave it
	provider *codemode.Provider
	tool     *codemode.Tool // nil if the name is not declared
	readOnly atomic.Bool

	start, write position
	delivery     Delivery
	wasDeferred  atomic.Bool
	effect       effect
	room         room
	audience     atomic.Pointer[Audience]
}

// Finish lets the calls behind this one go on. It comes after the reply has been passed on, so that a provider's
// writes are also answered in order. paused says that the call awaits approval, and then so do the writes behind it.
func (t *Ticket) Finish(paused bool) {
	t.start.leave(false)
	t.write.leave(paused)
	t.room.release(t.pipeline.Replies)
}

// MayWrite reports whether the call is not known to be read-only.
func (t *Ticket) MayWrite() bool { return !t.readOnly.Load() }

// Withdraw keeps the call from being sent, unless that is too late. It reports whether the call surely was not sent.
func (t *Ticket) Withdraw() bool { return t.delivery.Withdraw() }

// IsQueued reports whether the call still waits for an earlier write of its provider.
func (t *Ticket) IsQueued() bool { return !t.write.isFirst() }

// Serve takes a tool call through each step, and returns its reply. The only error is a [codemode.ErrPause]: the tool has
// not acted, and will not until this call or one before it is approved.
func (t *Ticket) Serve(ctx context.Context) (*journal.Entry, error) {
	p, started := t.pipeline, time.Now()
	ctx, span := spans.StartToolCall(ctx, p.Tracer, t.Call.Provider, t.Call.Tool)
	value, err := t.resolveAndSend(ctx)
	if !t.delivery.Withdraw() && t.effect.get() == "" { // a stage has answered, and left the call to go on behind it
		t.effect.begin()
	}
	isPause := errors.Is(err, codemode.ErrPause)
	spans.EndCall(span, err != nil && !isPause)
	if p.OnCall != nil {
		p.OnCall(time.Since(started), err != nil && !isPause)
	}

	if isPause {
		refusal := t.refusePause(err)
		if refusal == nil {
			return nil, err
		}
		err = refusal
	}
	return t.toolReply(value, err), nil
}

// ServeFetch makes a fetch with exchange, and returns its reply.
func (t *Ticket) ServeFetch(ctx context.Context, exchange func(context.Context, Sender) (head string, body []byte, err error)) *journal.Entry {
	ctx, span := spans.StartFetch(ctx, t.pipeline.Tracer)
	var head string
	var body []byte
	err := t.vet(ctx)
	if err == nil {
		err = t.recordIntent(ctx)
	}
	if err == nil {
		body, err = t.deliver(ctx, func() (body json.RawMessage, err error) {
			head, body, err = exchange(&callContext{Context: ctx, ticket: t}, Sender{ticket: t, isOwn: true})
			return body, err
		})
	}
	spans.EndCall(span, err != nil)
	return t.fetchReply(head, body, err)
}

// refusePause returns the error that takes the place of a pause, or nil if the call can wait for approval.
func (t *Ticket) refusePause(pause error) error {
	name := names.Spell(t.Call.Provider, t.Call.Tool)
	switch {
	case t.effect.mayHaveActed():
		return errors.New(name + " was called, and only then was approval asked for")
	case !t.pipeline.CanPause:
		return Denied(name + " needs approval, and was not called: only a run of package durable or of a daemon can pause, and an invocation cannot")
	case t.Call.Approved && !errors.Is(pause, ErrBehindPause):
		return errors.New(name + " asked for approval again, although the call was approved")
	}
	return nil
}

// resolveAndSend turns a panic on the way into the call's error.
func (t *Ticket) resolveAndSend(ctx context.Context) (value json.RawMessage, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			value, err = nil, errors.New(fmt.Sprint(cause))
		}
	}()
	call := t.Call
	ctx = &callContext{Context: ctx, ticket: t, call: &call}
	if err := t.resolve(ctx, &call); err != nil {
		return nil, err
	}
	if t.Rehearsal != nil {
		return t.rehearse(ctx, call)
	}
	if len(t.pipeline.Tools.Stages) > 0 {
		t.start.leave(false) // a stage may take any time
	}
	return t.stage(ctx, call, 0)
}

// resolve is where a call's authority is checked, unless the request has a Dispatch, which must do that itself.
func (t *Ticket) resolve(ctx context.Context, call *codemode.Call) error {
	tools := t.pipeline.Tools
	if t.provider == nil || t.provider.Find == nil {
		if t.tool == nil && tools.Dispatch == nil {
			return tools.NotFound(call.Provider, t.spelt)
		}
		return nil
	}
	t.start.leave(false) // Find may take any time
	found, err := t.provider.Find(ctx, t.spelt)
	if err != nil {
		return tools.Respell(call.Provider, t.spelt, err)
	}
	t.tool = &found
	t.readOnly.Store(found.ReadOnly)
	call.Tool, call.ReadOnly = found.Name, found.ReadOnly
	if found.ReadOnly {
		t.write.leave(false)
	}
	return nil
}

// stage runs the request's stages from the i-th, and then the pipeline's own steps.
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

func (t *Ticket) send(ctx context.Context, call codemode.Call) (json.RawMessage, error) {
	if err := t.checkAndApprove(ctx, &call); err != nil {
		return nil, err
	}
	ctx = &callContext{Context: ctx, ticket: t, call: &call}
	release, err := t.awaitEarlierWrites(ctx, &call)
	if err != nil {
		return nil, err
	}
	defer release()
	settle, err := t.charge(ctx, &call)
	if err != nil {
		return nil, err
	}
	defer settle()
	return t.paced(ctx, func() (json.RawMessage, error) { return t.sendOnce(ctx, call) })
}

func (t *Ticket) sendOnce(ctx context.Context, call codemode.Call) (json.RawMessage, error) {
	if err := t.recordIntent(ctx); err != nil {
		return nil, err
	}
	if err := t.awaitStart(ctx, &call); err != nil {
		return nil, err
	}
	return t.deliver(ctx, func() (json.RawMessage, error) {
		if t.pipeline.Tools.Dispatch == nil {
			return CallTool(ctx)
		}
		asSpelt := call
		asSpelt.Tool = t.spelt
		return t.pipeline.Tools.Dispatch(ctx, asSpelt)
	})
}

// checkAndApprove leaves the call with the arguments to send.
func (t *Ticket) checkAndApprove(ctx context.Context, call *codemode.Call) (err error) {
	if t.IsEdited {
		call.Args, t.Doubts = t.Shown, ""
	}
	call.Args, err = t.checkArguments(ctx, call)
	if err != nil {
		return errInvalid(call, err)
	}
	if call.Approved && t.Shown != nil {
		call.Args = t.Shown // whatever the stages have made of the arguments this time
	}
	t.Shown = call.Args
	if err := t.vet(ctx); err != nil {
		return err
	}
	return t.approve(ctx, call)
}

func errInvalid(call *codemode.Call, cause error) error {
	return fmt.Errorf("Invalid argument for %s, which was not called: %w", names.Spell(call.Provider, call.Tool), cause)
}

func (t *Ticket) vet(ctx context.Context) error {
	if t.Vet == nil || !t.MayWrite() {
		return nil
	}
	return t.Vet(ctx)
}

// awaitEarlierWrites waits for those of this run, and then for whatever the tool shares with other runs.
func (t *Ticket) awaitEarlierWrites(ctx context.Context, call *codemode.Call) (release func(), err error) {
	acquires := t.tool != nil && t.tool.Acquire != nil
	if acquires || !t.write.isFirst() {
		t.start.leave(false) // either may take any time
	}
	err = t.reconsider(ctx, call, t.write.wait(ctx))
	if err != nil || !acquires {
		return func() {}, err
	}
	return t.tool.Acquire(ctx)
}

func (t *Ticket) recordIntent(ctx context.Context) error {
	if t.BeforeSend == nil {
		return nil
	}
	return t.BeforeSend(ctx, !t.MayWrite())
}

// awaitStart returns once all earlier calls are on their way, or have stepped aside.
func (t *Ticket) awaitStart(ctx context.Context, call *codemode.Call) error {
	if remote := t.pipeline.Remote; remote != nil && !t.start.isFirst() {
		bytes := 0
		for _, arg := range call.Args {
			bytes += len(arg)
		}
		remote.OnQueued(bytes)
		defer remote.OnQueued(-bytes)
	}
	err := t.start.wait(ctx)
	if !t.pipeline.isRemote(call.Provider) {
		t.start.leave(false)
	}
	return err
}

// deliver hands the call to its tool, unless the run has ended, and notes what the tool says of the effect.
func (t *Ticket) deliver(ctx context.Context, tool func() (json.RawMessage, error)) (json.RawMessage, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if !t.delivery.Begin() {
		return nil, ErrWithdrawn
	}
	t.effect.begin()
	value, err := tool()
	t.effect.end(err, t.MayWrite())
	if t.MayWrite() && !t.effect.mayHaveActed() {
		t.delivery.Undo() // should the run end before the reply is recorded, it is as if nothing had been sent
	}
	return value, err
}
