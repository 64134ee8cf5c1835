package pool

import (
	"cmp"
	"time"
	"unicode/utf8"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/capacity"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/plan"
	"github.com/codemode/codemode/internal/runner"
	"github.com/codemode/codemode/internal/workerproto"
)

const (
	// mostHistory bounds the journal that a pool keeps for itself. A longer run is not replayed to free its worker.
	mostHistory = 1 << 20

	// replayCredit is about what starting a V8 worker costs. Once a run's replays have cost as much, it keeps its process.
	// So at worst it pays twice what it would have, had we known how often it would wait.
	replayCredit = 30 * time.Millisecond

	// isolateCost is what each replay costs besides the guest's own work.
	isolateCost = 2 * time.Millisecond
)

// recording is where a run's events go. It has three takers, any of which may be nil.
type recording struct {
	recorder runner.Recorder
	// records has the start of each call and reply, for Result.Calls.
	records *journal.Run
	// history is for an engine that makes no images. With it, the pool can drop a waiting guest and replay it.
	history      *journal.Run
	historyBytes int64
	replayCost   time.Duration

	replayOnly bool
	lines      bool
	borrowed   []byte             // the trace of the run that this one mends
	spent      time.Duration      // on the run's clock before this attempt
	waited     time.Duration      // the part of that in which a decision was awaited
	logsSeen   int                // of the guest's, which a replay does not write again
	precedents journal.Precedents // of the decisions before this attempt

	approval  *plan.Approval // nil unless a plan has been decided
	rehearsal dispatch.Rehearsal

	finishesWrites bool
}

// newRecords keeps a little more of each payload than a record shows, which can then tell that there is more.
func newRecords() *journal.Run { return &journal.Run{Keep: journal.PreviewBytes + utf8.UTFMax} }

// readPast folds the journal that a run goes on from. It returns nil if that has no program yet.
func readPast(spec *runner.Spec) (past *journal.Run, err error) {
	if len(spec.Past) == 0 {
		return nil, nil
	}
	if spec.Fold == nil {
		spec.Fold, err = journal.Fold(spec.Past)
	}
	past = spec.Fold
	if err == nil {
		_, err = workerproto.ReadTrace(past.Trace)
	}
	if err != nil {
		return nil, fault.Invalid("the run's journal is damaged: %v", err)
	}
	if past.Program == nil && len(past.Calls) > 0 {
		return nil, fault.Invalid("the run's journal does not begin with its program")
	}
	if past.Program == nil {
		return nil, nil
	}
	return past, nil
}

func (r *run) isRecorded() bool { return r.recorder != nil || r.history != nil || r.replayOnly }

// loadJournal readies the run to be recorded, and to go on from its past, which may be nil.
func (r *run) loadJournal(spec *runner.Spec, past *journal.Run) error {
	r.recorder, r.replayOnly, r.lines = spec.Recorder, spec.ReplayOnly, spec.Lines
	r.finishesWrites, r.rehearsal, r.keepsAtPause = spec.FinishWrites, spec.Rehearsal, spec.KeepAtPause
	if r.meter != nil {
		r.meter.Store, r.meter.Identity, r.meter.IsRehearsal = cmp.Or(spec.Totals, r.pool.totals), codemode.Identity(r.ctx), r.rehearsal != nil
	}
	if r.meter != nil && spec.Fold != nil {
		r.meter.GoOnFrom(spec.Fold.Totals())
	}
	if spec.Mends != nil {
		r.borrowed = spec.Mends.Trace
		if _, err := workerproto.ReadTrace(r.borrowed); err != nil {
			return fault.Invalid("the run to mend cannot be read: %v", err)
		}
	}
	if r.recordCalls {
		r.records = newRecords()
		for i := range spec.Past {
			r.noteForResult(&spec.Past[i])
		}
	}
	if r.needsHistory(spec) {
		r.history = cmp.Or(past, &journal.Run{})
	}
	if past != nil {
		r.resumeFrom(past)
	} else if r.isRecorded() {
		r.seedProgram(spec.Mends)
		r.program.Packages = r.pool.config.mentionedPackages(&r.program)
	}
	return nil
}

// needsHistory reports whether the pool must keep the run's journal in order to move it. That slows each call a little, so
// one run at a time goes without, and keeps its process if it waits. On an idle pool that is every run.
func (r *run) needsHistory(spec *runner.Spec) bool {
	p := r.pool
	switch {
	case p.config.Engine == Auto: // a session's later runs build on what no history has
		return spec.Execution == "" && !spec.ReplayOnly
	case p.config.Engine != V8 || r.session:
		return false
	case r.movesAtEveryWait():
		return true
	case r.recorder != nil || p.sizing.maxProcesses <= p.sizing.usualWorkers:
		return true
	}
	return !p.withoutHistory.CompareAndSwap(nil, r)
}

// startJournal records the program of a new run, or counts the past of a resumed one against the budget.
func (r *run) startJournal() {
	if r.state == running && r.recorder != nil {
		r.record(&journal.Entry{Kind: journal.KindStart, Program: &r.program})
	}
	if r.policy != nil {
		r.record(&journal.Entry{Kind: journal.KindPolicy, Body: r.policy})
	}
	if r.history != nil {
		r.growHistory(r.history.Size)
	}
}

// now returns the time on the run's clock, which goes on from its earlier attempts, and leaves out their replay.
func (r *run) now() time.Duration { return max(r.clock.used(), r.spent) }

// record adds an entry to the journal. If that fails, the run is over.
func (r *run) record(entry *journal.Entry) {
	entry.At = r.now()
	r.noteForResult(entry)
	if r.history != nil && entry.Kind != journal.KindStart && entry.Kind != journal.KindLog {
		_ = r.history.Apply(*entry) // the run has checked the order of its events
		r.growHistory(entry.Size())
	}
	if r.recorder == nil {
		return
	}
	if err := r.recorder.Append(*entry); err != nil {
		r.fail(err)
	}
}

func (r *run) noteForResult(entry *journal.Entry) {
	if r.records != nil && (entry.Kind.IsCall() || entry.Kind == journal.KindReply) {
		_ = r.records.Apply(*entry) // the run has checked the order of its events
	}
}

func (r *run) growHistory(bytes int64) {
	r.historyBytes += bytes
	r.charge(capacity.OnHeap(int(bytes)))
	// A guest that may have been dropped needs all of it, however long it has become.
	g := r.guest
	if r.historyBytes > mostHistory && !r.keepsLongHistory() && !g.parkAsked && g.worker != nil && r.state != replaying {
		r.charge(-capacity.OnHeap(int(r.historyBytes)))
		r.history = nil
	}
}

func (r *run) keepsLongHistory() bool {
	budget := r.pool.budget
	return r.mayMove() && r.historyBytes <= mostAutoHistory && budget.Held(capacity.Runs) < budget.Limit()/8
}

// replayAllowance returns how long the guest may have computed for a replay to be worth it, or zero if there can be none.
func (r *run) replayAllowance() time.Duration {
	credit := replayCredit
	if r.movesAtEveryWait() {
		credit = 5 * time.Second
	}
	if r.history == nil || r.engine != V8 || r.isOver() || r.said.answered || r.historyBytes > mostHistory {
		return 0
	}
	return max(credit-r.replayCost-isolateCost, 0)
}

// dropped is told that the worker has dropped the guest, after it had computed that long.
func (r *run) dropped(busy time.Duration) { r.replayCost += min(busy, time.Hour) + isolateCost }

// replayHistory has a new isolate catch up with the one that was dropped. The calls in flight go on meanwhile.
func (r *run) replayHistory() {
	unsent := r.guest.outbox
	if r.replay != nil {
		unsent = append(unsent, r.replay.replies...)
	}
	for _, frame := range unsent { // these are in the history too
		if frame.charged > 0 {
			r.calls.replies.Release(frame.charged)
		}
	}
	r.guest.outbox = nil
	resumes := r.replay != nil && r.replay.resumes
	r.replay = newReplay(r.history)
	r.replay.resumes = resumes
	r.moveTo(replaying)
	r.said, r.calls.written = workerSaid{}, 0
}
