package runstore

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/workerproto"
)

// OutcomeInterrupted is that of a run which has not finished, and which no process has.
const OutcomeInterrupted = "interrupted"

const defaultLimit = 50

// A Query chooses runs. Its zero fields match any.
type Query struct {
	// Identity is nil for the runs of all identities.
	Identity *string

	ID, Session string

	// Outcome is "running", "interrupted", "paused", "ok", "failed", or the kind of an error.
	Outcome string

	// Tool is a tool's own name, PROVIDER.NAME, or "fetch".
	Tool string

	// AwaitingFirst puts the paused runs before the others, those that await a decision first. They all come on the
	// first page, up to the limit, and the others follow up to the limit again.
	AwaitingFirst bool

	// Before is the Seq of the last run of the page before. Limit is 50 if it is zero.
	Before int64
	Limit  int
}

// A RunInfo is what a list shows of a run.
type RunInfo struct {
	ID, Identity     string
	Seq              int64
	Created, Updated time.Time
	Size             int64

	// Outcome is "running", "interrupted", "paused", "ok" or "failed".
	Outcome string

	Summary
}

func infoOf(record *Record) RunInfo {
	info := RunInfo{
		ID: record.Name, Identity: record.Identity, Seq: record.Seq, Created: record.Created, Updated: record.Updated,
		Size: record.Size, Outcome: string(record.State), Summary: record.Summary,
	}
	if record.State == StateRunning && !record.Leased {
		info.Outcome = OutcomeInterrupted
	}
	return info
}

func (q *Query) filter() Filter {
	filter := Filter{Kind: KindRun, Name: Excerpt(q.ID), Before: q.Before, Limit: q.Limit}
	if filter.Limit <= 0 {
		filter.Limit = defaultLimit
	}
	if q.Identity != nil {
		filter.Identity = new(Owner(*q.Identity))
	}
	if q.Session != "" {
		filter.Tags = append(filter.Tags, SessionTag(q.Session))
	}
	switch State(q.Outcome) {
	case "", StatePaused, StateOK, StateFailed:
		filter.State = State(q.Outcome)
	case StateRunning, OutcomeInterrupted:
		filter.State, filter.Leased = StateRunning, new(q.Outcome != OutcomeInterrupted)
	default:
		filter.Tags = append(filter.Tags, ErrorTag(codemode.Kind(q.Outcome)))
	}
	if q.Tool != "" {
		filter.Tags = append(filter.Tags, ToolTag(q.Tool))
	}
	return filter
}

// ListRuns returns runs, newest first. It reads no journal, and walks an index only as far as the limit.
func ListRuns(ctx context.Context, store Store, query Query) ([]RunInfo, error) {
	filter := query.filter()
	records, err := store.List(ctx, filter)
	if err != nil {
		return nil, err
	}
	if query.AwaitingFirst && query.Outcome == "" {
		records, err = pausedFirst(ctx, store, filter, records)
		if err != nil {
			return nil, err
		}
	}
	runs := make([]RunInfo, len(records))
	for i := range records {
		runs[i] = infoOf(&records[i])
	}
	return runs, nil
}

// pausedFirst moves the paused runs out of a page, and puts all that match the filter before the first page.
func pausedFirst(ctx context.Context, store Store, filter Filter, page []Record) ([]Record, error) {
	var others []Record
	for {
		isLast := len(page) < filter.Limit
		next := filter
		if !isLast {
			next.Before = page[len(page)-1].Seq
		}
		others = append(others, slices.DeleteFunc(page, func(record Record) bool { return record.State == StatePaused })...)
		if isLast || len(others) >= filter.Limit {
			break
		}
		var err error
		page, err = store.List(ctx, next)
		if err != nil {
			return nil, err
		}
	}
	others = others[:min(len(others), filter.Limit)]
	if filter.Before != 0 {
		return others, nil
	}
	filter.State = StatePaused
	paused, err := store.List(ctx, filter)
	slices.SortStableFunc(paused, func(a, b Record) int { return min(b.Summary.Awaiting, 1) - min(a.Summary.Awaiting, 1) })
	return append(paused, others...), err
}

// A RunDetail is all that is kept of a run.
type RunDetail struct {
	RunInfo
	Story

	// Ending has how the run last ended or paused, which is nil before then, and the decisions on its calls.
	Ending

	// Undecided are the calls that await a decision, with the arguments that an approval holds for.
	Undecided []codemode.PendingCall
}

// A Story is what a journal says.
type Story struct {
	// Program is nil if the run ended before it began.
	Program *journal.Program

	// Calls are the tool calls and fetches, in the order made.
	Calls []CallDetail

	Logs []LogDetail

	// ReplyBytes is the size of all the replies together.
	ReplyBytes int64
}

// A CallDetail is a tool call or a fetch.
type CallDetail struct {
	IsFetch bool

	// Index is a tool call's place, by which a decision names it.
	Index int

	// Provider and Tool are empty for a fetch, which has a method and a URL.
	Provider, Tool string
	Method, URL    string

	// Line is zero if it is not known.
	Line int

	// Args is the JSON array of the arguments, or the body of a request.
	Args []byte

	// Reply is the JSON of the reply, the message of an error, or the body of a response, which has a Status too.
	// ErrorData is the JSON of error.data.
	Reply, ErrorData []byte
	Status           int

	// Start and Duration are on the run's clock. Duration is zero without a reply.
	Start, Duration time.Duration

	// Outcome is empty without a reply. Then Wrote says that its outcome is unknown unless the run is in progress, and
	// otherwise Paused says that it was held for a decision.
	Outcome       codemode.Outcome
	Wrote, Paused bool
}

// A LogDetail is a log with its time on the run's clock.
type LogDetail struct {
	codemode.Log
	At time.Duration
}

// Inspect reads a run, which may be in progress. If there is none, the error is an UNKNOWN_RUN.
func Inspect(ctx context.Context, store Store, identity, id string) (*RunDetail, error) {
	run, err := GetRun(ctx, store, RunKey(identity, id))
	if err != nil {
		return nil, err
	}
	entries, err := run.readJournal(ctx, store, true)
	if errors.Is(err, ErrConflict) {
		return nil, UnknownRun(id) // it has just been dropped
	}
	if err != nil {
		return nil, err
	}
	return &RunDetail{RunInfo: infoOf(&run.Record), Story: Describe(entries), Ending: run.Ending, Undecided: run.Undecided()}, nil
}

// Describe returns what a journal says. The result shares its memory.
func Describe(entries []journal.Entry) Story {
	var story Story
	for _, entry := range entries {
		switch entry.Kind {
		case journal.KindStart:
			story.Program = entry.Program
		case journal.KindLog:
			story.Logs = append(story.Logs, LogDetail{codemode.Log{Level: entry.Name, Text: string(entry.Body)}, entry.At})
		case journal.KindReply:
			story.ReplyBytes += int64(len(entry.Body))
		}
	}
	for _, history := range journal.Calls(entries) {
		story.Calls = append(story.Calls, describeCall(history))
	}
	return story
}

// describeCall leaves out what it cannot read of a head or a failure, which a guest or a server wrote.
func describeCall(history journal.CallHistory) CallDetail {
	call, reply := history.Call, history.Reply
	detail := CallDetail{Line: call.Line, Args: call.Body, Start: call.At, Wrote: history.Wrote, Paused: history.Paused}
	if history.Shown != nil {
		detail.Args = history.Shown
	}
	var head struct {
		URL    string
		Status int
	}
	if call.Kind == journal.KindFetch {
		_ = json.Unmarshal([]byte(call.Head), &head)
		detail.IsFetch, detail.Method, detail.URL = true, call.Name, head.URL
	} else {
		detail.Index, detail.Provider, detail.Tool = call.Place, call.Provider, call.ToolName()
	}
	if reply == nil {
		return detail
	}
	detail.Outcome, detail.Reply, detail.Duration = reply.Outcome, reply.Body, max(0, reply.At-call.At)
	switch reply.Status {
	case workerproto.ReplyResponse:
		_ = json.Unmarshal([]byte(reply.Head), &head)
		detail.Status = head.Status
	case workerproto.ReplyFailure:
		var failure journal.Failure
		_ = json.Unmarshal(reply.Body, &failure)
		detail.Reply, detail.ErrorData = []byte(failure.Message), failure.Data
	}
	return detail
}
