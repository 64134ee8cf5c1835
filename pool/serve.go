package pool

import (
	"context"
	"errors"
	"fmt"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/display"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/outbound"
	"github.com/codemode/codemode/internal/runner"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/workerproto"
)

// start has a call answered: from the record, by a pause, or by its tool. reading is the worker whose frames the
// calling goroutine is reading, or nil.
func (r *run) start(made *call, reading *worker) {
	var reused *journal.Entry
	if r.recorder != nil {
		reused = r.recorder.Reuse(&made.Call)
	}
	if precedent := r.precedents.Of(&made.Call); precedent != nil && made.Decision == nil && reused == nil {
		made.Decision = precedent.Extend(&made.Call)
		r.record(new(made.Decision.Entry(made.ID)))
	}
	if reply := r.replyOnRecord(made, reused); reply != nil {
		made.finish(false)
		r.deliver(made, reply)
		go r.guest.flush()
		return
	}
	if made.AwaitsDecision() && r.rehearsal == nil {
		r.hold(made)
		return
	}

	ctx := r.prepare(made)
	serve := func() task {
		r.serve(ctx, made)
		r.guest.flush()
		if reading == nil {
			return nil
		}
		return reading.in.visit(r, true)
	}
	if reading == nil {
		go serve()
	} else {
		reading.in.start(serve, len(r.calls.inFlight) == 1)
	}
}

// replyOnRecord returns the reply to a call that must not be sent, or nil.
func (r *run) replyOnRecord(made *call, reused *journal.Entry) *journal.Entry {
	switch {
	case made.Wrote:
		return made.UnknownOutcome("was in flight when the run was interrupted")
	case reused != nil:
		return reused
	case made.Decision != nil && !made.Decision.Approve:
		return made.Denial()
	case made.unfit != nil:
		return journal.Failure{Message: "The call cannot be made: " + display.Valid(made.unfit.Error())}.Reply(codemode.OutcomeError)
	}
	return nil
}

// prepare gives a call all that it needs off the run's lock, and returns its context.
func (r *run) prepare(made *call) context.Context {
	ctx, ticket := r.calls.ctx, made.ticket
	if r.isOfFiles(made) {
		return ctx
	}
	ticket.OnRefused = func() { r.recordRefusal(made) }
	if made.Shown != nil {
		ticket.Shown, _ = jsonx.Split(made.Shown, r.limits.Nesting)
	}
	if made.Decision != nil {
		ticket.Call.Approved, ticket.IsEdited = true, made.Decision.Args != nil
	}
	ticket.Rehearsal = r.rehearsal
	if r.approval != nil {
		ticket.Plan = planned{r, made}
	}
	if r.meter != nil {
		ticket.OnCharge = func(amounts journal.Amounts) { r.recordCharge(made, amounts) }
	}
	if ticket.IsEdited {
		r.log("warn", fmt.Sprintf("The person changed the arguments of %s to %s.", &made.Call, display.Preview(made.Shown, journal.PreviewBytes)), 0)
	}
	if recorder := r.recorder; recorder != nil {
		ticket.BeforeSend = func(ctx context.Context, readOnly bool) error { return r.beforeSend(ctx, made, recorder, readOnly) }
		if !made.IsApproved() {
			asMade := made.Call
			ticket.Vet = func(ctx context.Context) error { return r.failOn(ctx, recorder.Vet(ctx, &asMade)) }
		}
	}
	if !made.IsFetch {
		return ctx
	}
	ctx, made.abort = context.WithCancel(ctx)
	if made.aborted {
		made.abort()
	}
	if r.gate == nil {
		mode := r.outbound
		if mode.Fetch != nil && r.host.Fetch != nil {
			mode.Fetch = r.host.Fetch
		}
		r.gate, _ = outbound.New(mode, r.limits.Payload) // it was checked with the request
	}
	return ctx
}

func (c *call) finish(paused bool) {
	if c.ticket != nil {
		c.ticket.Finish(paused)
	}
}

// beforeSend is the journal's step. Its failure ends the run, whatever a stage would make of the error.
func (r *run) beforeSend(ctx context.Context, made *call, recorder runner.Recorder, readOnly bool) error {
	if !readOnly && !r.recordIntent(made) {
		return dispatch.ErrWithdrawn
	}
	return r.failOn(ctx, recorder.BeforeSend(ctx, readOnly))
}

// failOn ends the run with an error of its recorder, and returns that.
func (r *run) failOn(ctx context.Context, err error) error {
	if err != nil && ctx.Err() == nil {
		r.guest.mu.Lock()
		defer r.guest.mu.Unlock()
		r.fail(err)
	}
	return err
}

func (r *run) recordCharge(made *call, amounts journal.Amounts) {
	r.guest.mu.Lock()
	defer r.guest.mu.Unlock()
	if r.state != ended {
		r.record(&journal.Entry{Kind: journal.KindCharge, ID: made.ID, Body: jsonx.Marshal(amounts)})
	}
}

// recordIntent reports whether the write may go on.
func (r *run) recordIntent(made *call) bool {
	r.guest.mu.Lock()
	defer r.guest.mu.Unlock()
	mayGo := r.mayBeSent(made) && made.Reply == nil // a stage may have answered, and left the call to go on behind it
	if mayGo {
		made.Wrote = true
		r.record(&journal.Entry{Kind: journal.KindIntent, ID: made.ID})
	}
	return mayGo
}

// serve runs on a goroutine that nothing waits for. The caller must flush.
func (r *run) serve(ctx context.Context, made *call) {
	var reply *journal.Entry
	var pause error
	defer func() {
		if reply == nil && pause == nil { // a tool has called runtime.Goexit, so there is no caller
			r.answer(made, made.ticket.Fail(errors.New("The call ended without a reply")))
			r.guest.flush()
		}
	}()
	if made.IsFetch {
		reply = made.ticket.ServeFetch(ctx, func(ctx context.Context, sender dispatch.Sender) (string, []byte, error) {
			return r.gate.Exchange(ctx, sender, made.Head, made.Args)
		})
	} else {
		reply, pause = made.ticket.Serve(ctx)
	}
	if pause != nil {
		r.awaitApproval(made, pause)
	} else {
		r.answer(made, reply)
	}
}

// answer takes the reply to a call that was served. The caller must flush.
func (r *run) answer(made *call, reply *journal.Entry) {
	g := r.guest
	g.mu.Lock()
	defer g.mu.Unlock()
	defer made.finish(false)

	// The guest must not hear of a cancellation first, and turn it into a result. Nor may a resumed one get the error that
	// the cancellation has caused.
	cancelled := r.ctx.Err()
	if cancelled != nil && r.finishesWrites { // which has not reached the tool
		r.end(nil, cancelled)
		cancelled = nil
	} else if cancelled != nil {
		r.stopGuest(nil, cancelled)
	}
	if r.state != ended && made.state == served && (cancelled == nil || reply.Outcome == codemode.OutcomeOK) {
		r.deliver(made, reply)
	}
	if r.state == settling && (cancelled != nil || !r.calls.hasWritesInFlight()) {
		r.finish()
	}
}

// deliver records a reply, and queues it for the guest. The order of its calls is the order in which the guest gets them.
func (r *run) deliver(made *call, reply *journal.Entry) {
	c := &r.calls
	if made.abort != nil {
		made.abort() // frees its context
	}
	delete(c.inFlight, made.ID)
	c.arguments.Release(made.bytes)
	reply.ID, made.Reply, c.wroteLast = made.ID, reply, made.mayWrite()
	r.record(reply)
	if r.approval != nil {
		r.approval.Settle(&made.Call)
	}
	if r.state == draining && c.wroteLast && !r.drainEnded {
		r.clock.drain(r.limits.Drain)
	}

	frame := replyFrame(reply)
	frame.run, frame.charged = r, len(reply.Body)
	switch {
	case r.isOver():
	case !c.replies.Charge(len(reply.Body)):
		r.end(&codemode.Error{
			Kind: codemode.KindMemory, Name: "Error",
			Message: "The replies that wait for the program do not fit in the executor's memory budget of " + size.Format(r.pool.budget.Limit()),
		}, nil)
	case r.state == replaying:
		r.replay.replies = append(r.replay.replies, frame)
		r.feed()
	default:
		r.guest.post(frame)
	}
}

func replyFrame(reply *journal.Entry) outFrame {
	head := []byte{byte(reply.Status)}
	if reply.Status == workerproto.ReplyResponse {
		head = append(head, workerproto.Encode(&workerproto.Head{JSON: reply.Head})...)
	}
	return outFrame{kind: workerproto.TypeReply, id: uint32(reply.ID), parts: [][]byte{head, reply.Body}}
}

// awaitRoom comes before the body of a worker's frame is read. A guest whose calls hold too much waits here, since its
// worker cannot write on. The wait ends with the run at the latest.
func (r *run) awaitRoom(kind workerproto.Type, bytes int) {
	if kind != workerproto.TypeCall && kind != workerproto.TypeFetch {
		return
	}
	share := &r.calls.arguments
	if share.TryAcquire(bytes) {
		return
	}
	g := r.guest
	g.mu.Lock()
	r.clock.pause()
	g.mu.Unlock()
	_ = share.Acquire(context.Background(), bytes) // closing the share lets it through
	g.mu.Lock()
	r.clock.resume()
	g.mu.Unlock()
}
