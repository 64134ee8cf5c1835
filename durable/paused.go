package durable

import (
	"context"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/runstore"
)

// A run that pauses for the second time will most likely do so again. So for a while this process keeps its guest and its journal,
// and the next resume neither reads nor replays anything.
const (
	maxPausedGuests  = 16
	maxPausedJournal = 4 << 20
)

type pausedRun struct {
	guest   string
	entries []journal.Entry
	chunks  int // of the record, while entries are all of it
	size    int64
}

// pausedRuns are a cache, by the Seq of each run.
type pausedRuns struct {
	pool  codemode.Executor
	bySeq *lru.Cache[int64, *pausedRun]
}

func newPausedRuns(pool codemode.Executor) *pausedRuns {
	p := &pausedRuns{pool: pool}
	p.bySeq, _ = lru.New[int64, *pausedRun](maxPausedGuests) // fails only for a size below 1
	return p
}

// keep is for an attempt that has been stored. Its guest may be "".
func (p *pausedRuns) keep(a *attempt, guest string, isPaused bool) {
	if !isPaused || a.start != nil {
		p.release(guest)
		return
	}
	if p.bySeq.Len() == maxPausedGuests {
		if _, oldest, isThere := p.bySeq.RemoveOldest(); isThere {
			p.release(oldest.guest)
		}
	}
	p.bySeq.Add(a.run.Seq, &pausedRun{guest, a.recorder.whole, a.run.Chunks, a.run.Size})
}

func (p *pausedRuns) release(guest string) {
	if guest != "" {
		_ = p.pool.Release(context.Background(), guest) // the pool may have freed it already
	}
}

// journal is [runstore.Run.Journal], and also returns the run's guest, or "".
func (p *pausedRuns) journal(ctx context.Context, run *runstore.Run, store runstore.Store) (_ []journal.Entry, _ *journal.Run, guest string, _ error) {
	kept, isKept := p.bySeq.Peek(run.Seq)
	if !isKept || !p.bySeq.Remove(run.Seq) {
		kept = &pausedRun{}
	}
	if kept.entries != nil && kept.chunks == run.Chunks && kept.size == run.Size {
		past, err := journal.Fold(kept.entries)
		return kept.entries, past, kept.guest, err
	}
	entries, past, err := run.Journal(ctx, store)
	return entries, past, kept.guest, err
}
