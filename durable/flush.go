package durable

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/runstore"
)

const (
	// replyDelay is how long a reply waits to be stored. The next call's intent usually follows within it, and one
	// sync then serves both.
	replyDelay = 2 * time.Millisecond

	// entryDelay is the same for any other entry, which a crash can lose without harm.
	entryDelay = 200 * time.Millisecond

	// maxBuffered is how far a run's reads may get ahead of the store.
	maxBuffered = 4 << 20

	// maxTags bounds the tools by which an attempt can be found. The guest chooses their names.
	maxTags = 512
)

// A flusher is the part of a recorder that writes to the store while the run goes on. One flush is in progress at a
// time, and takes all that has gathered, so calls that are made together share a sync. The recorder's mu guards it.
type flusher struct {
	flush         *flush
	timer         *time.Timer
	due           time.Time // when the timer fires, or zero
	stored        int       // how many of the appended entries are stored
	startIsStored bool
	tags          map[string]bool

	// lost is the fault that ends the run, once another process has taken it over.
	lost error
}

type flush struct {
	done chan struct{}
	err  error
}

// schedule sees to it that an entry of that kind is stored soon.
func (r *recorder) schedule(kind journal.Kind) {
	delay := entryDelay
	if kind == journal.KindReply || kind == journal.KindPending || kind == journal.KindUnsent {
		delay = replyDelay
	}
	due := time.Now().Add(delay)
	if !r.due.IsZero() && r.due.Before(due) {
		return
	}
	r.due = due
	if r.timer == nil {
		r.timer = time.AfterFunc(delay, r.flushInBackground)
	} else {
		r.timer.Reset(delay)
	}
}

func (r *recorder) flushInBackground() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.due = time.Time{}
	if r.isClosed || r.stored == r.appended {
		return
	}
	// A failure ends nothing here. The store may be back by the next write or the run's end, which do report one.
	if r.sync(context.Background(), r.appended) != nil && !r.isClosed && r.lost == nil {
		r.schedule(journal.KindLog)
	}
}

// sync returns once so many entries are stored and the lease is known to hold. It lets go of mu while it waits.
func (r *recorder) sync(ctx context.Context, entries int) error {
	for {
		switch {
		case r.isClosed:
			return errEnded
		case r.lost != nil:
			return r.lost
		case ctx.Err() != nil:
			return ctx.Err()
		case r.stored >= entries && r.attempt.lease.holds():
			return nil
		case r.flush == nil:
			r.beginFlush()
		}
		flush := r.flush
		r.mu.Unlock()
		select {
		case <-flush.done:
			r.mu.Lock()
			if flush.err != nil {
				return flush.err
			}
		case <-ctx.Done():
			r.mu.Lock()
		}
	}
}

func (r *recorder) beginFlush() {
	r.flush = &flush{done: make(chan struct{})}
	go r.runFlush(r.flush)
}

// runFlush stores the buffer. Until it is done, it alone uses the run's record.
func (r *recorder) runFlush(f *flush) {
	a := r.attempt
	r.mu.Lock()
	entries, bytes := r.buffer[:len(r.buffer):len(r.buffer)], r.buffered
	hasStarted := r.hasStarted
	a.run.State = runstore.StateRunning
	change := runstore.Change{Record: &a.run.Record}
	r.summarize(&change, entries)
	r.mu.Unlock()

	change.Append = runstore.EncodeChunks(&a.run.Record, entries)
	err := fenced(a.run.Name, a.executor.putLeased(context.Background(), &a.lease, change))

	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case err == nil:
		r.buffer = slices.Delete(r.buffer, 0, len(entries))
		r.setBuffered(r.buffered - bytes)
		r.stored += len(entries)
		r.startIsStored = hasStarted
	case fault.Is(err, codemode.FaultRunInProgress):
		r.lost = err
	default:
		r.tags = nil
	}
	f.err, r.flush = err, nil
	close(f.done)
}

// fill adds entries to a change of the run.
func (r *recorder) fill(change *runstore.Change, entries []journal.Entry) {
	r.summarize(change, entries)
	change.Append = runstore.EncodeChunks(change.Record, entries)
}

// summarize brings up to date what a list shows of the run, and the tags by which it finds the run.
func (r *recorder) summarize(change *runstore.Change, entries []journal.Entry) {
	summary := &change.Record.Summary
	summary.Calls, summary.Elapsed = r.calls, r.elapsed
	if summary.Digest == "" {
		summary.Digest = digest(r.attempt.request)
	}
	r.attempt.watch.summarize(change, change.Record.State == runstore.StatePaused)
	if r.tags == nil {
		r.tags = map[string]bool{}
	}
	for i := range entries {
		for _, name := range toolNames(&entries[i]) {
			tag := runstore.ToolTag(name)
			if !r.tags[tag] && len(r.tags) < maxTags {
				r.tags[tag] = true
				change.Tags = append(change.Tags, tag)
			}
		}
	}
}

// toolNames returns the names by which a list finds the run that made a call.
func toolNames(entry *journal.Entry) []string {
	switch entry.Kind {
	case journal.KindFetch:
		return []string{"fetch"}
	case journal.KindCall:
		name := cmp.Or(entry.Name, entry.Tool)
		form := names.Identifier(name) // people copy the form from a program
		return []string{name, entry.Provider + "." + name, form, entry.Provider + "." + form}
	}
	return nil
}
