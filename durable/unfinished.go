package durable

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/alike"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/runstore"
)

// An obstacle is an unfinished run that has written with a tool.
type obstacle struct{ id, state string }

// passTools takes the tools that an earlier attempt was let through with.
func (a *attempt) passTools(tools []string) {
	a.executor.watches.claimAll(a.watch, tools)
	a.vetted = map[string]bool{}
	for _, tool := range tools {
		a.vetted[tool] = a.start == nil
	}
}

// vetAgainstUnfinished stops a run before its first call of a tool with which an unfinished run of its conversation has
// written.
func (a *attempt) vetAgainstUnfinished(ctx context.Context, call *journal.Call) error {
	tool := alike.ToolOf(call)
	a.vetting.Lock() // so that no call passes while the first of its tool is looked into
	defer a.vetting.Unlock()
	if a.verdict != nil || a.vetted[tool] {
		return a.verdict
	}
	found, err := a.findObstacle(ctx, tool)
	if found != nil {
		a.recorder.mu.Lock()
		a.watch.stoppedBy = found.id
		a.recorder.mu.Unlock()
		err = stopped(found.id, "%s was not sent, since run %s has written with that tool, and %s", call, found.id, found.state)
	}
	a.vetted[tool], a.verdict = true, err
	return err
}

// findObstacle claims a tool for the run, and returns what is in its way, or nil.
func (a *attempt) findObstacle(ctx context.Context, tool string) (*obstacle, error) {
	e := a.executor
	twin, others := a.claimTool(tool)
	if twin != nil && a.supersedeIf(func() { a.start.twin = twin }) {
		return nil, errSuperseded
	}

	// What this process knows comes first, since the store hears of a write and of an answer a little later.
	known := map[string]bool{a.key.Name: true, a.request.RepeatWrites: true}
	for _, other := range others {
		if known[other.key.Name] || a.precedes(other.began) {
			continue
		}
		if !isClosed(other.ended) {
			return &obstacle{other.key.Name, "is still running"}, nil
		}
		isFinished, err := other.awaitFate(ctx, e)
		if err != nil {
			return nil, err
		}
		known[other.key.Name] = isFinished
	}
	return a.findStoredObstacle(ctx, tool, known)
}

// precedes reports whether this is a resumed run that began before another, and so is no repeat of it.
func (a *attempt) precedes(began time.Time) bool {
	return a.start == nil && a.created.Before(began)
}

// claimTool returns the run's twin, or else the other runs of its conversation that have claimed the tool.
func (a *attempt) claimTool(tool string) (twin *watched, others []*watched) {
	all, w := &a.executor.watches, a.watch
	all.mu.Lock()
	defer all.mu.Unlock()
	if a.start != nil && w.twin != nil && w.tools == nil {
		return w.twin, nil
	}
	others = slices.DeleteFunc(slices.Collect(maps.Keys(all.writers[w.conversation])), func(other *watched) bool { return !other.tools[tool] })
	isInTheWay := func(other *watched) bool {
		return other != w && other.key.Name != a.request.RepeatWrites && !isClosed(other.ended) && !a.precedes(other.began)
	}
	if !slices.ContainsFunc(others, isInTheWay) { // or each of the two would stop the other
		all.claim(w, tool)
	}
	return nil, others
}

func (a *attempt) supersedeIf(learn func()) bool {
	a.recorder.mu.Lock()
	defer a.recorder.mu.Unlock()
	mayBegin := a.recorder.supersede()
	if mayBegin {
		learn()
	}
	return mayBegin
}

func (a *attempt) findStoredObstacle(ctx context.Context, tool string, known map[string]bool) (*obstacle, error) {
	w := a.watch
	for began := time.Now(); ; {
		// One query serves both questions, since nearly always it finds nothing.
		records, err := a.executor.listTagged(ctx, a.key.Identity, unfinishedTag(w.conversation), callTag(w.call))
		if err != nil {
			return nil, err
		}
		isSameCall := func(record runstore.Record) bool { return !known[record.Name] && record.Summary.Call == w.call }
		maySeekTwin := w.call != "" && a.start != nil && !a.start.hasSoughtTwin
		if maySeekTwin && slices.ContainsFunc(records, isSameCall) && a.supersedeIf(func() { a.start.mayHaveTwin = true }) {
			return nil, errSuperseded
		}
		records = slices.DeleteFunc(records, func(record runstore.Record) bool { return record.Summary.Conversation != w.conversation })
		if a.start != nil && a.start.orphan != nil {
			records = append(records, *a.start.orphan)
		}
		at := slices.IndexFunc(records, func(record runstore.Record) bool {
			return !known[record.Name] && !a.precedes(record.Created) && slices.Contains(record.Summary.Writes, tool)
		})
		if at < 0 {
			return nil, nil
		}
		found := &records[at]
		if found.State != runstore.StateOK || found.Summary.Answer != "" || time.Since(began) > answerPatience {
			return &obstacle{found.Name, describeState(found)}, nil
		}
		if err := await(ctx, a.executor, time.After(pollInterval)); err != nil { // another process is about to say
			return nil, err
		}
	}
}

func describeState(run *runstore.Record) string {
	switch {
	case run.Leased:
		return "is still running"
	case run.State == runstore.StateRunning:
		return "was interrupted"
	case run.State == runstore.StatePaused:
		return "is paused"
	case run.State == runstore.StateOK:
		return "its answer was lost"
	case run.Summary.ErrorKind == codemode.KindAbandoned:
		return "was not finished"
	}
	return "failed"
}
