package durable

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/capacity"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/size"
)

// freeJournal is how much of a journal does not count against the memory for all runs in progress, so that one large
// run cannot keep small ones from pausing.
const freeJournal = 16 << 10

// A recorder is the [runner.Recorder] of an attempt.
type recorder struct {
	attempt *attempt

	// isUnstored says that the journal stays here until the run ends, and is then stored only if it is needed.
	isUnstored bool

	// isUnlent says that a mend has a seed and a clock of its own.
	isUnlent bool

	// matches has, for each call of the earlier attempts, its match among the earlier writes.
	matches []*journal.Entry
	earlier *earlierWrites

	// mu guards the rest, until close has returned.
	mu       sync.Mutex
	buffer   []journal.Entry // what is not stored yet
	buffered int64           // its bytes
	charged  int64           // those of them that the pool's budget has been told of
	size     int64           // the bytes of the whole journal
	counted  int64           // the part of size that is in Executor.unstored
	elapsed  time.Duration

	appended int // entries of this attempt
	calls    int // calls and fetches of the whole run
	sent     int // those that this attempt let through
	// whole, if not nil, is all of a short journal, for the next resume.
	whole []journal.Entry

	hasStarted bool
	wrote      bool
	isDropped  bool
	isClosed   bool
	// isSuperseded says that the attempt is thrown away. See [start].
	isSuperseded bool

	flusher
}

// open readies the recorder to follow the journal that the attempt found.
func (r *recorder) open(a *attempt) {
	past := a.past
	r.attempt = a
	r.isUnstored = a.executor.inMemory && a.run.Seq == 0
	r.size, r.elapsed, r.calls = past.Size, past.Elapsed, len(past.Calls)
	r.hasStarted, r.startIsStored = past.Program != nil, past.Program != nil

	r.earlier, r.isUnlent = newEarlierWrites(past.EarlierWrites), past.IsUnlent
	a.watch.notePast(past, r.earlier)
	r.matches = r.earlier.matchAll(past.Calls)
}

// add puts an entry in the journal, whatever its size.
func (r *recorder) add(entry journal.Entry) {
	r.size += entry.Size()
	r.elapsed = max(r.elapsed, entry.At)
	r.hasStarted = r.hasStarted || entry.Kind == journal.KindStart
	if entry.Kind.IsCall() {
		r.calls++
	}
	r.appended++
	if r.whole != nil && r.size < maxPausedJournal {
		r.whole = append(r.whole, entry)
	} else {
		r.whole = nil
	}
	r.attempt.watch.note(&entry)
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
		r.attempt.executor.pool.Budget().Charge(capacity.Journals, charge-r.charged)
		r.charged = charge
	}
}

// Append implements [runner.Recorder].
func (r *recorder) Append(entry journal.Entry) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if replayed := r.attempt.onReplayed; replayed != nil && entry.Kind != journal.KindPolicy { // all else follows the replay
		replayed()
	}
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

// Reuse implements [runner.Recorder].
func (r *recorder) Reuse(call *journal.Call) *journal.Entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	if call.ID <= len(r.matches) {
		return r.matches[call.ID-1]
	}
	return r.earlier.match(call)
}

var errEnded = errors.New("the run has ended")

// BeforeSend implements [runner.Recorder]. It lets a write through only once its intent is stored, and any call only
// while this process has the lease.
func (r *recorder) BeforeSend(ctx context.Context, readOnly bool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.isClosed {
		return errEnded
	}
	if !r.isUnstored {
		needed := r.appended
		// A read needs no entry stored but the first, which has its key. It also waits for a store that is far behind.
		if readOnly && r.startIsStored && r.buffered < maxBuffered {
			needed = 0
		}
		if err := r.sync(ctx, needed); err != nil {
			return err
		}
	}
	if r.isSuperseded {
		return errSuperseded
	}
	r.wrote = r.wrote || !readOnly
	r.sent++
	return nil
}

// close lets no further call through, and waits for the flush in progress.
func (r *recorder) close() {
	r.mu.Lock()
	r.isClosed = true
	if r.timer != nil {
		r.timer.Stop()
	}
	flush := r.flush
	r.mu.Unlock()
	if flush != nil {
		<-flush.done
	}
}
