package pool

import (
	"time"

	"github.com/codemode/codemode/internal/capacity"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/journal"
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

// recording is where a run's events go. It has two takers: the recorder of a tape, and on an engine that makes no
// images the pool itself, which can then drop a waiting guest and replay it.
type recording struct {
	recorder   journal.Recorder // nil if there is none
	replayOnly bool
	lines      bool
	borrowed   []byte          // the trace of the run that this one mends
	past       []journal.Entry // until the run starts
	spent      time.Duration   // on the run's clock before this attempt
	logsSeen   int             // of the guest's, which a replay does not write again

	history      []journal.Entry // nil if it is not kept
	historyBytes int64
	replayCost   time.Duration
}

func (r *run) isRecorded() bool { return r.recorder != nil || r.history != nil || r.replayOnly }

// loadJournal prepares the run for its tape, which may be nil.
func (r *run) loadJournal(tape *journal.Tape) error {
	if r.recordCalls {
		r.calls.records = &callRecords{}
	}
	if r.needsHistory(tape) {
		r.history = []journal.Entry{}
	}
	if tape == nil {
		if r.history != nil {
			r.seedProgram(nil)
		}
		return nil
	}
	r.recorder, r.replayOnly, r.lines = tape.Recorder, tape.Recorder == nil, tape.Lines
	r.borrowed = journal.Trace(tape.Mends)
	if _, err := workerproto.ReadTrace(r.borrowed); err != nil {
		return fault.Invalid("the run to mend cannot be read: %v", err)
	}
	if len(tape.Past) == 0 {
		r.seedProgram(tape.Mends)
		return nil
	}
	r.past, r.spent = tape.Past, tape.Past[len(tape.Past)-1].At
	return r.loadPast(tape.Past)
}

// needsHistory reports whether the pool must keep the run's journal in order to move it. That slows each call a little, so
// one run at a time goes without, and keeps its process if it waits. On an idle pool that is every run.
func (r *run) needsHistory(tape *journal.Tape) bool {
	p := r.pool
	switch {
	case p.config.Engine != V8 || r.session:
		return false
	case r.movesAtEveryWait():
		return true
	case p.sizing.workerForEachRun:
		return false
	case tape != nil || p.sizing.maxProcesses <= p.sizing.usualWorkers:
		return true
	}
	return !p.withoutHistory.CompareAndSwap(nil, r)
}

// startJournal records the program of a new run, or takes the past of a resumed one into its history.
func (r *run) startJournal() {
	if r.past == nil && r.isRecorded() {
		r.record(&journal.Entry{Kind: journal.KindStart, Program: &r.program})
	}
	for i := range r.past {
		r.remember(&r.past[i])
	}
	r.past = nil
}

// now returns the time on the run's clock, which goes on from its earlier attempts, and leaves out their replay.
func (r *run) now() time.Duration { return max(r.clock.used(), r.spent) }

// record adds an entry to the journal. If that fails, the run has ended.
func (r *run) record(entry *journal.Entry) {
	entry.At = r.now()
	r.remember(entry)
	if r.recorder == nil {
		return
	}
	if err := r.recorder.Append(*entry); err != nil {
		r.recorder = nil
		r.endWith(err)
	}
}

func (r *run) remember(entry *journal.Entry) {
	if r.history == nil || entry.Kind == journal.KindStart || entry.Kind == journal.KindLog {
		return
	}
	r.history = append(r.history, *entry)
	r.historyBytes += entry.Size()
	if !r.ended {
		r.charge(capacity.OnHeap(int(entry.Size())))
	}
	// A guest that may have been dropped needs all of it, however long it has become.
	g := r.guest
	if r.historyBytes > mostHistory && !g.parkAsked && g.worker != nil && r.replay == nil {
		r.charge(-capacity.OnHeap(int(r.historyBytes)))
		r.history = nil
	}
}

// replayAllowance returns how long the guest may have computed for a replay to be worth it, or zero if there can be none.
func (r *run) replayAllowance() time.Duration {
	credit := replayCredit
	if r.movesAtEveryWait() {
		credit = 5 * time.Second
	}
	if r.history == nil || r.ended || r.said.answered || r.historyBytes > mostHistory {
		return 0
	}
	return max(credit-r.replayCost-isolateCost, 0)
}

// dropped is told that the worker has dropped the guest, after it had computed that long.
func (r *run) dropped(busy time.Duration) { r.replayCost += min(busy, time.Hour) + isolateCost }

// replayHistory has a new isolate catch up with the one that was dropped. The calls in flight go on meanwhile.
func (r *run) replayHistory() {
	for _, frame := range r.guest.outbox { // these are in the history too
		if frame.charged > 0 {
			r.calls.replies.Release(frame.charged)
		}
	}
	r.guest.outbox = nil
	r.replay = newReplay(r.history)
	r.said, r.calls.written = workerSaid{}, 0
}
