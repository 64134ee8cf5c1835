package runstore

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/journal"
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

	// InPart lets Session and Tool be any part of a name.
	InPart bool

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
	addTag := func(tagOf func(string) string, name string) {
		if name != "" && q.InPart {
			filter.TagParts = append(filter.TagParts, [2]string{tagOf(""), Excerpt(name)})
		} else if name != "" {
			filter.Tags = append(filter.Tags, tagOf(name))
		}
	}
	addTag(SessionTag, q.Session)
	switch State(q.Outcome) {
	case "", StatePaused, StateOK, StateFailed:
		filter.State = State(q.Outcome)
	case StateRunning, OutcomeInterrupted:
		filter.State, filter.Leased = StateRunning, new(q.Outcome != OutcomeInterrupted)
	default:
		filter.Tags = append(filter.Tags, ErrorTag(codemode.Kind(q.Outcome)))
	}
	addTag(ToolTag, q.Tool)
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
	const mostScanned = 2000 // so that runs which only await their resume hide none that awaits a decision
	limit := filter.Limit
	filter.State, filter.Limit = StatePaused, max(limit, mostScanned)
	paused, err := store.List(ctx, filter)
	slices.SortStableFunc(paused, func(a, b Record) int { return min(b.Summary.Awaiting, 1) - min(a.Summary.Awaiting, 1) })
	return append(paused[:min(len(paused), limit)], others...), err
}

// A RunDetail is all that is kept of a run.
type RunDetail struct {
	RunInfo
	Journal *journal.Run
	// Result is how the run last ended or paused, and nil before then.
	Result *codemode.Result
}

// Liveness says whether the run's calls can still get replies.
func (r *RunInfo) Liveness() journal.Liveness {
	switch State(r.Outcome) {
	case StateRunning:
		return journal.Running
	case StateOK, StateFailed:
		return journal.Finished
	}
	return journal.Suspended
}

// Undecided returns the calls on which a decision can be made now, with the arguments that an approval holds for.
func (d *RunDetail) Undecided() (pending []codemode.PendingCall) {
	if d.Liveness() != journal.Suspended {
		return nil
	}
	for _, call := range d.Journal.Undecided() {
		pending = append(pending, call.Pending())
	}
	return pending
}

// OpenPlan returns the plan on which a decision can be made now, or nil.
func (d *RunDetail) OpenPlan() *codemode.Plan {
	if d.Undecided() == nil {
		return nil
	}
	return d.Journal.OpenPlan()
}

// Inspect reads a run, which may be in progress. If there is none, the error is an UNKNOWN_RUN.
func Inspect(ctx context.Context, store Store, identity, id string) (*RunDetail, error) {
	run, err := GetRun(ctx, store, RunKey(identity, id))
	if err != nil {
		return nil, err
	}
	_, folded, err := run.readJournal(ctx, store, true)
	if errors.Is(err, ErrConflict) {
		return nil, UnknownRun(id) // it has just been dropped
	}
	if err != nil {
		return nil, err
	}
	return &RunDetail{RunInfo: infoOf(&run.Record), Journal: folded, Result: run.Result}, nil
}
