package durable

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/size"
)

// freeJournal is how much of a journal does not count against the memory for all runs in progress, so that one large
// run cannot keep small ones from pausing.
const freeJournal = 16 << 10

// A recorder is the [journal.Recorder] of an attempt.
type recorder struct {
	attempt *attempt

	// isUnstored says that the journal stays here until the run ends, and is then stored only if it is needed.
	isUnstored bool

	// verdicts holds, by a call's ID, all that is not the zero Verdict. It and earlier are used under the run's lock.
	verdicts map[int]journal.Verdict
	earlier  *earlierWrites

	// mu guards the rest, until close has returned.
	mu       sync.Mutex
	buffer   []journal.Entry // what is not stored yet
	buffered int64           // its bytes
	charged  int64           // those of them that the pool's budget has been told of
	size     int64           // the bytes of the whole journal
	counted  int64           // the part of size that is in Executor.unstored
	elapsed  time.Duration

	appended   int // entries of this attempt
	calls      int // calls and fetches of the whole run
	sent       int // those that this attempt let through
	hasStarted bool
	wrote      bool
	isDropped  bool
	isClosed   bool

	// unsent are the calls whose intent is in the journal, but which BeforeSend has not let through.
	unsent map[int]bool

	flusher
}

// open readies the recorder to follow the journal that the attempt found.
func (r *recorder) open(a *attempt) {
	r.attempt = a
	r.isUnstored = a.executor.inMemory && a.run.Seq == 0
	if len(a.stored) == 0 {
		return
	}
	for i := range a.stored {
		entry := &a.stored[i]
		if entry.Kind != journal.KindEarlierWrite && entry.Kind != journal.KindEarlierClock {
			r.count(entry)
		}
	}
	r.startIsStored = r.hasStarted
	r.earlier = newEarlierWrites(a.stored)
	r.verdicts = map[int]journal.Verdict{}
	decisions := a.run.DecisionsByIndex()
	for _, call := range journal.Calls(a.stored) {
		earlier := r.earlier.match(call.Call) // even if it has its reply: the nth call gets the nth match
		decision := decisions[call.Call.Place]
		switch {
		case call.Reply != nil:
		case call.Wrote:
			r.verdicts[call.Call.ID] = journal.Verdict{Reply: unknownOutcome(call.Call, "was in flight when the run was interrupted")}
		case earlier != nil:
			r.verdicts[call.Call.ID] = journal.Verdict{Reply: earlier}
		case !call.Paused:
		case decision == nil:
			r.verdicts[call.Call.ID] = journal.Verdict{Pending: true}
		case decision.Approve:
			r.verdicts[call.Call.ID] = journal.Verdict{Approved: true}
		default:
			r.verdicts[call.Call.ID] = journal.Verdict{Reply: denial(call.Call, decision.Reason)}
		}
	}
}

func unknownOutcome(call *journal.Entry, when string) *journal.Entry {
	const format = "The call of %s %s, so its outcome is unknown. It was not sent again. Check whether it took effect before repeating it."
	return journal.Refusal(fmt.Sprintf(format, callName(call), when), codemode.OutcomeUnknown)
}

func denial(call *journal.Entry, reason string) *journal.Entry {
	message := "Approval was denied, so " + callName(call) + " was not called"
	if reason != "" {
		message += ": " + reason
	}
	return journal.Refusal(message, codemode.OutcomeDenied)
}

func (r *recorder) count(entry *journal.Entry) {
	r.size += entry.Size()
	r.elapsed = max(r.elapsed, entry.At)
	r.hasStarted = r.hasStarted || entry.Kind == journal.KindStart
	if entry.Kind.IsCall() {
		r.calls++
	}
}

// add puts an entry in the journal, whatever its size.
func (r *recorder) add(entry journal.Entry) {
	r.count(&entry)
	r.appended++
	if !r.isDropped {
		r.buffer = append(r.buffer, entry)
		r.setBuffered(r.buffered + entry.Size())
	}
}

// setBuffered tells the pool's budget in steps, so that a small run costs it no work.
func (r *recorder) setBuffered(bytes int64) {
	r.buffered = bytes
	charge := bytes - bytes%freeJournal
	if charge != r.charged {
		r.attempt.executor.memory.Count(charge - r.charged)
		r.charged = charge
	}
}

// Append implements [journal.Recorder].
func (r *recorder) Append(entry journal.Entry) error {
	if entry.Kind.IsCall() {
		if reply := r.earlier.match(&entry); reply != nil {
			r.verdicts[entry.ID] = journal.Verdict{Reply: reply}
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.add(entry) // even past the limit: it may be the reply of a write, which a mended run needs
	if r.isUnstored {
		r.dropIfTooLarge()
		if r.isDropped && entry.Kind == journal.KindPending {
			return tooLarge("A call needs approval, but the run cannot pause: " + r.droppedReason() + ". The call was not sent.")
		}
		return nil
	}
	r.schedule(entry.Kind)
	if limit := r.attempt.executor.config.MaxJournal; r.size > limit {
		return tooLarge("The run's journal, which holds its calls and their replies, is over the limit of " + size.Format(limit))
	}
	return r.lost
}

func tooLarge(message string) error {
	return &codemode.Error{Kind: codemode.KindPayload, Name: "RangeError", Message: message}
}

// dropIfTooLarge counts an unstored journal against the memory for all of them, and drops it if it does not fit.
func (r *recorder) dropIfTooLarge() {
	e := r.attempt.executor
	if r.isDropped || r.size <= min(freeJournal, e.config.MaxJournal) {
		return
	}
	total := e.unstored.Add(r.size - r.counted)
	r.counted = r.size
	if total > e.config.MaxSize/2 || r.size > e.config.MaxJournal {
		r.isDropped = true
		r.freeMemory()
	}
}

func (r *recorder) freeMemory() {
	if r.counted > 0 {
		r.attempt.executor.unstored.Add(-r.counted)
	}
	r.buffer, r.counted = nil, 0
	r.setBuffered(0)
}

func (r *recorder) droppedReason() string {
	config := &r.attempt.executor.config
	return "its journal outgrew the " + size.Format(min(config.MaxSize/2, config.MaxJournal)) + " of memory that there is for it without a store"
}

// Review implements [journal.Recorder].
func (r *recorder) Review(call journal.Entry) journal.Verdict {
	verdict := r.verdicts[call.ID]
	delete(r.verdicts, call.ID)
	return verdict
}

var errEnded = errors.New("the run has ended")

// BeforeSend implements [journal.Recorder]. It lets a write through only once its intent is stored, and any call only
// while this process has the lease.
func (r *recorder) BeforeSend(ctx context.Context, call journal.Entry, readOnly bool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.isClosed {
		return errEnded
	}
	if !readOnly {
		r.add(journal.Entry{Kind: journal.KindIntent, At: r.elapsed, ID: call.ID})
	}
	if !r.isUnstored {
		if err := r.awaitStore(ctx, call.ID, readOnly); err != nil {
			return err
		}
	}
	r.wrote = r.wrote || !readOnly
	r.sent++
	return nil
}

// awaitStore waits until a call may be sent. It lets go of mu meanwhile.
func (r *recorder) awaitStore(ctx context.Context, id int, readOnly bool) error {
	if readOnly {
		// A read needs no entry stored but the first, which has its key. It also waits for a store that is far behind.
		if r.startIsStored && r.buffered < maxBuffered {
			return r.sync(ctx, 0)
		}
		return r.sync(ctx, r.appended)
	}
	if r.unsent == nil {
		r.unsent = map[int]bool{}
	}
	r.unsent[id] = true
	if err := r.sync(ctx, r.appended); err != nil {
		return err
	}
	delete(r.unsent, id)
	return nil
}

// close lets no further call through, and waits for the flush in progress.
func (r *recorder) close() {
	r.mu.Lock()
	r.isClosed = true
	for id := range r.unsent {
		r.add(journal.Entry{Kind: journal.KindUnsent, At: r.elapsed, ID: id})
	}
	if r.timer != nil {
		r.timer.Stop()
	}
	flush := r.flush
	r.mu.Unlock()
	if flush != nil {
		<-flush.done
	}
}
