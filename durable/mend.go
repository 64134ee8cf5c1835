package durable

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/journal"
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
	_, past, err := run.Journal(ctx, e.store)
	if err != nil {
		return nil, nil, err
	}
	clock, err := latestClock(past)
	if err != nil {
		return nil, nil, runstore.Damaged("the journal of run %q cannot be read: %v", run.Name, err)
	}
	inherited := []journal.Entry{{Kind: journal.KindEarlierClock, Body: clock}}
	return run, append(inherited, writesOf(past)...), nil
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

// earlierClock returns the fold from which a mended run has its seed and its clock readings, or nil.
func earlierClock(past *journal.Run) (*journal.Run, error) {
	if past.EarlierClock == nil {
		return nil, nil
	}
	entries, err := runstore.DecodeEntries(nil, past.EarlierClock)
	if err != nil {
		return nil, err
	}
	return journal.Fold(entries)
}

// latestClock returns what a run hands on of its seed and its clock, encoded. A mended run repeats the readings of the one
// before it, but may fail sooner, so the longer of the two lists has them all.
func latestClock(past *journal.Run) ([]byte, error) {
	earlier, err := earlierClock(past)
	if err != nil || past.Program == nil || earlier != nil && earlier.ClockReadings() >= past.ClockReadings() {
		return past.EarlierClock, err
	}
	return runstore.AppendEntries(nil, []journal.Entry{
		{Kind: journal.KindStart, Program: &journal.Program{Seed: past.Program.Seed}},
		{Kind: journal.KindTrace, Body: past.Trace},
	}), nil
}

// writesOf returns the writes that a run and those before it completed or left unknown, in the order made.
func writesOf(past *journal.Run) []journal.Entry {
	writes := slices.Clip(past.EarlierWrites)
	for _, call := range past.Calls {
		reply := call.Reply
		switch outcome := call.Outcome(journal.Finished); {
		case !call.Wrote:
			continue
		case outcome == codemode.OutcomeUnknown:
			reply = call.UnknownOutcome("was sent by the run that this one mends, and got no clear answer")
		case outcome != codemode.OutcomeOK:
			continue // it did not act, so it may be tried again
		}
		writes = append(writes, journal.Entry{
			Kind: journal.KindEarlierWrite, Tool: callDigest(call), Name: call.String(),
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

func newEarlierWrites(writes []journal.Entry) *earlierWrites {
	if len(writes) == 0 {
		return nil
	}
	w := &earlierWrites{all: writes, matched: make([]bool, len(writes)), byDigest: map[string][]int{}}
	for i, write := range writes {
		w.byDigest[write.Tool] = append(w.byDigest[write.Tool], i)
	}
	return w
}

// match uses up the first earlier write that is the same as a call, and returns its reply, or nil.
func (w *earlierWrites) match(call *journal.Call) *journal.Entry {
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
