package inspector

import (
	"bytes"
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/runstore"
	"github.com/codemode/codemode/internal/workerproto"
)

// tracedBytes is how much a trace keeps of each argument list and reply. It is more than is printed.
const tracedBytes = 1 << 10

// A Trace records one run that has no store. It keeps only the beginning of each payload, so that a run which moves
// gigabytes can be traced.
type Trace struct {
	mu      sync.Mutex
	entries []journal.Entry

	// The whole sizes, by a call's ID.
	argSizes, replySizes map[int]int
}

// NewTrace returns a trace, and the context under which a pool's Execute records into it.
func NewTrace(ctx context.Context) (*Trace, context.Context) {
	trace := &Trace{argSizes: map[int]int{}, replySizes: map[int]int{}}
	return trace, journal.With(ctx, &journal.Tape{Recorder: trace, Lines: true})
}

// Append implements [journal.Recorder].
func (t *Trace) Append(entry journal.Entry) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case entry.Kind == journal.KindTrace:
		return nil
	case entry.Kind.IsCall(), entry.Kind == journal.KindPending:
		t.argSizes[entry.ID] = len(entry.Body)
		entry.Body = beginning(entry.Body)
	case entry.Kind == journal.KindReply:
		t.replySizes[entry.ID] = len(entry.Body)
		if entry.Status == workerproto.ReplyFailure {
			entry.Body = shortFailure(entry.Body)
		} else {
			entry.Body = beginning(entry.Body)
		}
	}
	t.entries = append(t.entries, entry)
	return nil
}

// beginning copies, so that the rest can be freed.
func beginning(body []byte) []byte { return bytes.Clone(names.Cut(body, tracedBytes)) }

// shortFailure shortens the parts of a [journal.Failure], whose JSON would be unreadable if it were cut.
func shortFailure(body []byte) []byte {
	var failure journal.Failure
	_ = json.Unmarshal(body, &failure) // what cannot be read is left out
	failure.Message = names.Cut(failure.Message, tracedBytes)
	if len(failure.Data) > tracedBytes {
		failure.Data = jsonx.Marshal(string(beginning(failure.Data)))
	}
	return jsonx.Marshal(failure)
}

// Review implements [journal.Recorder].
func (t *Trace) Review(journal.Entry) journal.Verdict { return journal.Verdict{} }

// BeforeSend implements [journal.Recorder].
func (t *Trace) BeforeSend(_ context.Context, call journal.Entry, readOnly bool) error {
	if readOnly {
		return nil
	}
	return t.Append(journal.Entry{Kind: journal.KindIntent, ID: call.ID})
}

// Run returns the run, given what Execute returned. It returns nil if the run never began.
func (t *Trace) Run(request *codemode.Request, result codemode.Result, err error) *Run {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil && len(t.entries) == 0 {
		return nil
	}
	detail := runstore.RunDetail{Story: runstore.Describe(t.entries), Ending: runstore.Ending{Result: &result}}
	detail.Created = time.Now().Add(-result.Stats.Duration)
	detail.Title, detail.Elapsed, detail.RunInfo.Calls = request.Code, result.Stats.Duration, len(detail.Story.Calls)
	switch {
	case err != nil:
		detail.Outcome = runstore.OutcomeInterrupted
	case result.Error != nil:
		detail.Outcome, detail.ErrorKind = string(runstore.StateFailed), result.Error.Kind
	default:
		detail.Outcome = string(runstore.StateOK)
	}

	run := NewRun(&detail)
	run.ReplyBytes = 0
	for i, history := range journal.Calls(t.entries) {
		call, replySize := &run.Calls[i], t.replySizes[history.Call.ID]
		run.ReplyBytes += int64(replySize)
		call.Args.Size = t.argSizes[history.Call.ID]
		if !call.Reply.IsZero() {
			call.Reply.Size = replySize
		}
	}
	return run
}
