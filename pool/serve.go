package pool

import (
	"context"
	"errors"
	"net/http/httptrace"
	"sync/atomic"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/outbound"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/telemetry/spans"
	"github.com/codemode/codemode/internal/workerproto"
)

// start has a call answered: from the record, by a pause, or by its tool. reading is the worker whose frames the
// calling goroutine is reading, or nil.
func (r *run) start(made *call, reading *worker) {
	recorder := r.recorder
	var verdict journal.Verdict
	if recorder != nil {
		verdict = recorder.Review(made.entry)
	}
	switch {
	case verdict.Reply != nil:
		recorded := *verdict.Reply
		made.finish(false)
		r.deliver(made, &recorded)
		go r.guest.flush()
		return
	case verdict.Pending && made.shown != nil:
		made.finish(true)
		r.hold(made, true)
		return
	}
	if verdict.Approved && made.ticket != nil {
		made.ticket.Call.Approved = true
		made.ticket.Shown, _ = jsonx.Split(made.shown, r.limits.Nesting)
	}
	ctx := r.calls.ctx
	if made.isFetch() {
		ctx, made.abort = context.WithCancel(ctx)
		if made.aborted {
			made.abort()
		}
		if r.gate == nil {
			r.gate, _ = outbound.New(r.outbound, r.limits.Payload) // it was checked with the request
		}
	}
	serve := func() task {
		r.serve(ctx, made, recorder)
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

func (c *call) finish(paused bool) {
	if c.ticket != nil {
		c.ticket.Finish(paused)
	}
}

// serve runs on a goroutine that nothing waits for. The recorder may be nil.
func (r *run) serve(ctx context.Context, made *call, recorder journal.Recorder) {
	returned := false
	defer func() {
		if !returned { // a tool has called runtime.Goexit
			r.answer(made, refusal("The call ended without a reply"))
			r.guest.flush()
		}
	}()
	switch {
	case made.unfit != nil:
		r.answer(made, refusal("The call cannot be made: "+made.unfit.Error()))
	case ctx.Err() != nil:
		r.answer(made, refusal("The call ended without a reply"))
	case made.isFetch():
		r.serveFetch(ctx, made, recorder)
	default:
		r.serveTool(ctx, made, recorder)
	}
	returned = true
}

// beforeSend is the journal's step. Its failure ends the run, whatever a stage would make of the error.
func (r *run) beforeSend(ctx context.Context, made *call, recorder journal.Recorder, readOnly bool) error {
	err := recorder.BeforeSend(ctx, made.entry, readOnly)
	if err != nil && ctx.Err() == nil {
		r.abort(err)
	}
	return err
}

func (r *run) serveTool(ctx context.Context, made *call, recorder journal.Recorder) {
	ticket := made.ticket
	if recorder != nil {
		ticket.BeforeSend = func(ctx context.Context, readOnly bool) error { return r.beforeSend(ctx, made, recorder, readOnly) }
	}
	room := &replyRoom{share: &r.calls.replies}
	defer room.release()
	value, err := ticket.Serve(outbound.WithRoom(ctx, room.acquire))
	behind := errors.Is(err, dispatch.ErrBehindPause)
	switch {
	case !errors.Is(err, codemode.ErrPause):
	case ticket.Done():
		err = errors.New(made.name() + " was called, and only then was approval asked for")
	case recorder == nil:
		err = dispatch.Denied(made.name() + " needs approval, and was not called: only a run of package durable or of a daemon can pause, and an invocation cannot")
	case ticket.Call.Approved && !behind:
		err = errors.New(made.name() + " asked for approval again, although the call was approved")
	default:
		r.guest.mu.Lock()
		defer r.guest.mu.Unlock()
		made.finish(true)
		if r.ended {
			return
		}
		if behind {
			r.hold(made, false)
		} else {
			r.awaitDecision(made)
		}
		return
	}
	answer := toolReply(value, err, &r.limits)
	if err != nil && ticket.Done() {
		answer.Outcome = codemode.OutcomeUnknown
	}
	r.answer(made, answer)
}

func (r *run) serveFetch(ctx context.Context, made *call, recorder journal.Recorder) {
	if r.gate == nil { // it was resumed without
		r.answer(made, refusal("Network access is disabled for this execution"))
		return
	}
	readOnly := outbound.IsSafe(made.entry.Name)
	if recorder != nil {
		if err := r.beforeSend(ctx, made, recorder, readOnly); err != nil {
			r.answer(made, refusal("fetch failed: the request was cancelled"))
			return
		}
	}
	var sent atomic.Bool
	sent.Store(!r.outbound.Native)
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { sent.Store(true) }})

	room := &replyRoom{share: &r.calls.replies}
	defer room.release()
	traced, span := spans.StartFetch(ctx, r.pool.tracer)
	head, body, err := r.gate.Exchange(outbound.WithRoom(traced, room.acquire), made.entry.Head, made.entry.Body)
	spans.EndCall(span, err != nil)
	answer := fetchReply(head, body, err, &r.limits)
	if err != nil && !readOnly && sent.Load() {
		answer.Outcome = codemode.OutcomeUnknown
	}
	r.answer(made, answer)
}

// answer takes the reply to a call that was served. The caller must flush.
func (r *run) answer(made *call, answer *reply) {
	g := r.guest
	g.mu.Lock()
	defer g.mu.Unlock()
	defer made.finish(false)
	if err := r.ctx.Err(); err != nil { // or the guest might hear of the cancellation first, and turn it into a result
		r.end(nil, err)
	}
	if !r.ended {
		r.deliver(made, answer)
	}
}

// deliver records a reply, and queues it for the guest. The order of its calls is the order in which the guest gets them.
func (r *run) deliver(made *call, answer *reply) {
	c := &r.calls
	if made.abort != nil {
		made.abort() // frees its context
	}
	delete(c.inFlight, made.entry.ID)
	c.arguments.Release(made.bytes)
	answer.Kind, answer.ID = journal.KindReply, made.entry.ID
	r.record(answer)
	c.records.replied(answer)
	switch {
	case r.ended:
	case r.replay != nil:
		r.replay.replies = append(r.replay.replies, answer)
		r.feed()
	case !c.replies.Charge(len(answer.Body)):
		r.end(&codemode.Error{
			Kind: codemode.KindMemory, Name: "Error",
			Message: "The replies that wait for the program do not fit in the executor's memory budget of " + size.Format(r.pool.budget.Limit()),
		}, nil)
	default:
		frame := replyFrame(answer)
		frame.run, frame.charged = r, len(answer.Body)
		r.guest.post(frame)
	}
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
