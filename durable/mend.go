package durable

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/runstore"
)

// readMended reads the run that a new one mends, and returns it with the entries that the new one inherits. Those are
// copied, so that the new run can be resumed or mended in its turn when the old one has expired.
func (e *Executor) readMended(ctx context.Context, key runstore.Key) (*runstore.Run, []journal.Entry, error) {
	run, err := e.latestMend(ctx, key)
	if err != nil {
		return nil, nil, err
	}
	if run.Leased {
		return nil, nil, runstore.InProgress(run.Name)
	}
	entries, err := run.Journal(ctx, e.store)
	if err != nil {
		return nil, nil, err
	}
	clock, err := latestClock(entries)
	if err != nil {
		return nil, nil, runstore.Damaged("the journal of run %q cannot be read: %v", run.Name, err)
	}
	inherited := []journal.Entry{{Kind: journal.KindEarlierClock, Body: runstore.AppendEntries(nil, clock)}}
	return run, append(inherited, writesOf(entries)...), nil
}

// latestMend returns the last in the chain of runs that have mended a run, or that run. Only the last has all their
// writes, and a caller whose mend failed, or whose answer was lost, may well name the first again.
func (e *Executor) latestMend(ctx context.Context, key runstore.Key) (*runstore.Run, error) {
	run, err := runstore.GetRun(ctx, e.store, key)
	if err != nil {
		return nil, err
	}
	for run.Summary.MendedBy != "" {
		key.Name = run.Summary.MendedBy
		next, err := runstore.GetRun(ctx, e.store, key)
		isUnrelated := err == nil && (next.Summary.RetryOf != run.Name || next.Seq < run.Seq) // it has taken the id since
		if isUnrelated || fault.Is(err, codemode.FaultUnknownRun) {
			return nil, fault.New(codemode.FaultUnknownRun,
				"run %q was mended by run %q, which has expired, so it is no longer known which writes were made", run.Name, key.Name)
		}
		if err != nil {
			return nil, err
		}
		run = next
	}
	return run, nil
}

// earlierClock returns the entries from which a mended run has its seed and its clock readings, or nil.
func earlierClock(entries []journal.Entry) ([]journal.Entry, error) {
	if len(entries) == 0 || entries[0].Kind != journal.KindEarlierClock {
		return nil, nil
	}
	return runstore.DecodeEntries(nil, entries[0].Body)
}

// latestClock returns what a run hands on of its seed and its clock. A mended run repeats the readings of the one
// before it, but may fail sooner, so the longer of the two lists has them all.
func latestClock(entries []journal.Entry) ([]journal.Entry, error) {
	earlier, err := earlierClock(entries)
	if err != nil {
		return nil, err
	}
	var own []journal.Entry
	for _, entry := range entries {
		switch {
		case entry.Kind == journal.KindStart && entry.Program != nil:
			own = append(own, journal.Entry{Kind: journal.KindStart, Program: &journal.Program{Seed: entry.Program.Seed}})
		case entry.Kind == journal.KindTrace:
			own = append(own, entry)
		}
	}
	if len(earlier) > 0 && journal.ClockReadings(earlier) >= journal.ClockReadings(own) {
		return earlier, nil
	}
	return own, nil
}

// writesOf returns the writes that a run and those before it completed or left unknown, in the order made.
func writesOf(entries []journal.Entry) []journal.Entry {
	var writes []journal.Entry
	for _, entry := range entries {
		if entry.Kind == journal.KindEarlierWrite {
			writes = append(writes, entry)
		}
	}
	for _, call := range journal.Calls(entries) {
		reply := call.Reply
		switch {
		case !call.Wrote:
			continue
		case reply == nil || reply.Outcome == codemode.OutcomeUnknown:
			reply = unknownOutcome(call.Call, "was sent by the run that this one mends, and got no clear answer")
		case reply.Outcome != codemode.OutcomeOK:
			continue // the tool said that it failed, so it may be tried again
		}
		writes = append(writes, journal.Entry{
			Kind: journal.KindEarlierWrite, Tool: callDigest(call.Call), Name: describeCall(call.Call),
			Status: reply.Status, Outcome: reply.Outcome, Head: reply.Head, Body: reply.Body,
		})
	}
	return writes
}

// earlierWrites are the writes that a mended run has inherited. It is nil for a run that has none.
type earlierWrites struct {
	all      []journal.Entry
	matched  []bool
	byDigest map[string][]int // the indexes of those that have not been matched
}

func newEarlierWrites(entries []journal.Entry) *earlierWrites {
	w := &earlierWrites{byDigest: map[string][]int{}}
	for _, entry := range entries {
		if entry.Kind == journal.KindEarlierWrite {
			w.byDigest[entry.Tool] = append(w.byDigest[entry.Tool], len(w.all))
			w.all = append(w.all, entry)
		}
	}
	if len(w.all) == 0 {
		return nil
	}
	w.matched = make([]bool, len(w.all))
	return w
}

// match uses up the first earlier write that is the same as a call, and returns its reply, or nil.
func (w *earlierWrites) match(call *journal.Entry) *journal.Entry {
	if w == nil {
		return nil
	}
	digest := callDigest(call)
	same := w.byDigest[digest]
	if len(same) == 0 {
		return nil
	}
	w.byDigest[digest], w.matched[same[0]] = same[1:], true
	write := w.all[same[0]]
	reply := &journal.Entry{Kind: journal.KindReply, Status: write.Status, Outcome: write.Outcome, Head: write.Head, Body: write.Body}
	if reply.Outcome == codemode.OutcomeOK {
		reply.Outcome = codemode.OutcomeReused
	}
	return reply
}

// unmatched returns the warning that names the completed writes which found no match, or "".
func (w *earlierWrites) unmatched(mended string) string {
	if w == nil {
		return ""
	}
	var left []string
	for i, write := range w.all {
		if !w.matched[i] && write.Outcome == codemode.OutcomeOK {
			left = append(left, write.Name)
		}
	}
	if len(left) == 0 {
		return ""
	}
	const shown = 20
	count := len(left)
	if count > shown {
		left = append(slices.Clip(left[:shown]), fmt.Sprintf("and %d more", count-shown))
	}
	return fmt.Sprintf("This run made no call that matches %d of the writes completed by run %s. They were not undone: %s.", count, mended, strings.Join(left, ", "))
}

// callName is how a message names the tool of a call.
func callName(call *journal.Entry) string {
	if call.Kind == journal.KindFetch {
		return "fetch (" + names.Shorten(call.Name) + ")"
	}
	return names.Shorten(call.Provider) + "." + names.Shorten(call.ToolName())
}

// describeCall is a call's name with the beginning of its arguments.
func describeCall(call *journal.Entry) string {
	if call.Kind == journal.KindFetch {
		var head struct{ URL string }
		_ = json.Unmarshal([]byte(call.Head), &head) // a request that was sent has a URL
		return "fetch(" + names.Shorten(call.Name) + " " + preview([]byte(head.URL)) + ")"
	}
	arguments := call.Body
	if len(arguments) >= len("[]") {
		arguments = arguments[1 : len(arguments)-1]
	}
	return callName(call) + "(" + preview(arguments) + ")"
}

func preview(text []byte) string {
	const shown = 120
	if len(text) <= shown {
		return string(text)
	}
	return string(names.Cut(text, shown)) + "…"
}
