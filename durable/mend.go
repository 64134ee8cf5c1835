package durable

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/alike"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/runstore"
)

// inherit reads the runs that a new one mends, and returns them with the entries that the new one inherits. Those are
// copied, so that the new run can be resumed or mended in its turn when the old ones have expired.
//
// The first run is the one that was named, or its latest mend. The others were stopped for its sake after they had written
// with other tools, and so are attempts at the same job.
func (a *attempt) inherit(ctx context.Context) (runs []*runstore.Run, inherited []journal.Entry, err error) {
	e := a.executor
	runs, err = e.attemptsAt(ctx, runstore.RunKey(a.run.Identity, a.request.RetryOf))
	if err != nil {
		return nil, nil, err
	}
	totals := journal.Amounts{}
	for i, run := range runs {
		if run.Leased {
			return nil, nil, runstore.InProgress(run.Name)
		}
		if run.Summary.LacksJournal {
			return nil, nil, fault.New(codemode.FaultUnknownRun, "there was no room for the journal of run %q, so it is not known which writes it made", run.Name)
		}
		_, past, err := run.Journal(ctx, e.store)
		if err != nil {
			return nil, nil, err
		}
		writes := writesOf(past)
		if i == 0 {
			clock, err := clockToLend(past, writes)
			if err != nil {
				return nil, nil, runstore.Damaged("the journal of run %q cannot be read: %v", run.Name, err)
			}
			inherited = []journal.Entry{{Kind: journal.KindEarlierClock, Body: clock}}
		}
		inherited = append(inherited, writes...)
		totals.Add(past.Totals())
	}
	if len(totals) > 0 {
		inherited = append(inherited, journal.Entry{Kind: journal.KindCharge, Body: jsonx.Marshal(totals)})
	}
	if a.start.isUnlent {
		inherited[0].ID = 1
	}
	return runs, inherited, nil
}

// attemptsAt returns the latest mend of a run, and then the unfinished runs that were stopped for its sake.
func (e *Executor) attemptsAt(ctx context.Context, key runstore.Key) ([]*runstore.Run, error) {
	latest, err := e.latestMend(ctx, key)
	if err != nil {
		return nil, err
	}
	runs := []*runstore.Run{latest}
	if latest.Summary.Conversation == "" {
		return runs, nil
	}
	stopped, err := e.listTagged(ctx, key.Identity, stoppedTag(latest.Name))
	for i := 0; i < len(stopped) && err == nil; i++ {
		var run *runstore.Run
		run, err = runstore.GetRun(ctx, e.store, stopped[i].Key)
		runs = append(runs, run)
	}
	return runs, err
}

// latestMend returns the last in the chain of runs that have mended a run, or that run. Only the last has all their
// writes, and a caller whose mend failed, or whose answer was lost, may well name the first again.
func (e *Executor) latestMend(ctx context.Context, key runstore.Key) (*runstore.Run, error) {
	run, err := runstore.GetRun(ctx, e.store, key)
	if err != nil {
		return nil, err
	}
	isItsMend := func(next *runstore.Run) bool {
		return next.Summary.RetryOf == run.Name || run.Summary.StoppedBy != "" && next.Summary.RetryOf == run.Summary.StoppedBy
	}
	for run.Summary.MendedBy != "" {
		key.Name = run.Summary.MendedBy
		next, err := runstore.GetRun(ctx, e.store, key)
		isUnrelated := err == nil && (!isItsMend(next) || next.Seq < run.Seq) // it has taken the id since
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

// earlierClock returns the fold with the seed and the clock readings that a mended run has inherited, or nil.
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

// clockToLend returns what a run hands on of its seed and its clock, encoded. They are lent only so that writes match. So
// the readings end with the last write, and there are none if no write can hold one.
func clockToLend(past *journal.Run, writes []journal.Entry) ([]byte, error) {
	earlier, err := earlierClock(past)
	if err != nil || past.Program == nil || len(writes) == 0 {
		return past.EarlierClock, err
	}
	own, wroteItself := &journal.Run{}, false
	for _, call := range past.Calls {
		outcome := call.Outcome(journal.Finished)
		if outcome == codemode.OutcomeReused || outcome == codemode.OutcomeUnknown || outcome == codemode.OutcomeOK && call.Wrote {
			own.Trace, wroteItself = past.Trace[:call.TraceBefore], wroteItself || call.Wrote
		}
	}
	// A mend repeats the readings that it was lent, but may fail sooner. One that was lent none has its own writes to match.
	if earlier != nil && (!wroteItself || !past.IsUnlent && earlier.ClockReadings() >= own.ClockReadings()) {
		return past.EarlierClock, nil
	}
	if !slices.ContainsFunc(writes, mayHoldATime) {
		own.Trace = nil
	}
	return runstore.AppendEntries(nil, []journal.Entry{
		{Kind: journal.KindStart, Program: &journal.Program{Seed: past.Program.Seed}},
		{Kind: journal.KindTrace, Body: own.Trace},
	}), nil
}

func mayHoldATime(write journal.Entry) bool {
	like := likenessOf(&write)
	return like == nil || like.MayHoldATime()
}

// likenessOf returns nil for an earlier write that was stored in version 1 of the format.
func likenessOf(write *journal.Entry) (like *alike.Write) {
	_ = json.Unmarshal([]byte(write.Provider), &like) // we wrote it
	return like
}

// writesOf returns the writes that a run and those before it completed or left unknown, in the order made.
func writesOf(past *journal.Run) []journal.Entry {
	writes := slices.Clip(past.EarlierWrites)
	given := sync.OnceValue(func() alike.Tokens { return alike.Given(past) })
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
			Kind: journal.KindEarlierWrite, Tool: callDigest(call), Name: call.String(), Provider: string(jsonx.Marshal(alike.Of(call, given()))),
			Status: reply.Status, Outcome: reply.Outcome, Head: reply.Head, Body: reply.Body,
		})
	}
	return writes
}
