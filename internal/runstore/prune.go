package runstore

import (
	"context"
	"errors"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/files"
)

// pruneBatch is how many records are dropped in one transaction.
const pruneBatch = 200

// Retention says what a store keeps. A zero field sets no bound.
type Retention struct {
	// MaxAge counts from a run's last change, and from a session's last run.
	MaxAge time.Duration

	MaxSize int64
}

type pruner struct {
	store  Store
	cutoff time.Time // what last changed before this is too old
	excess int64     // the bytes still to be freed
}

// Prune drops the runs and expires the sessions that are too old. Then, while the store is too large, it takes
// whichever run or session has been idle longest. It never touches a run that is paused or in progress, that run's
// session, or a run that an open session needs. So the store may stay over its size.
func Prune(ctx context.Context, store Store, retention Retention) error {
	p := &pruner{store: store}
	if retention.MaxAge > 0 {
		p.cutoff = time.Now().Add(-retention.MaxAge)
	}
	if retention.MaxSize > 0 {
		size, err := store.Size(ctx)
		if err != nil {
			return err
		}
		p.excess = size - retention.MaxSize
	}
	if err := p.expireSessions(ctx); err != nil {
		return err
	}
	if err := p.dropAll(ctx, KindRun, nil); err != nil {
		return err
	}
	return p.dropAll(ctx, KindNotes, nil)
}

func (p *pruner) isDue(record *Record) bool {
	return p.excess > 0 || record.Updated.Before(p.cutoff)
}

func (p *pruner) oldest(ctx context.Context, kind Kind, offset int) ([]Record, error) {
	leased := false
	return p.store.List(ctx, Filter{Kind: kind, Unpinned: true, Leased: &leased, Offset: offset, Limit: pruneBatch})
}

// dropAll deletes the records of a kind that are due. If until is not nil, it spares those that changed after that one.
func (p *pruner) dropAll(ctx context.Context, kind Kind, until *Record) error {
	for {
		records, err := p.oldest(ctx, kind, 0)
		if err != nil {
			return err
		}
		excess := p.excess
		var changes []Change
		for i := 0; i < len(records) && p.isDue(&records[i]); i++ {
			if until != nil && records[i].Updated.After(until.Updated) {
				break
			}
			changes = append(changes, Change{Record: &records[i], Delete: true})
			p.excess -= records[i].Size
		}
		if len(changes) == 0 {
			return nil
		}
		err = p.store.Put(ctx, changes...)
		for i := 0; i < len(changes) && err == nil; i++ {
			files.Drop(records[i].Summary.Folder)
		}
		if errors.Is(err, ErrConflict) && excess > 0 {
			return err // another may be pruning too, and the excess is no longer known
		}
		if err != nil && !errors.Is(err, ErrConflict) {
			return err
		}
	}
}

// expireSessions expires those that are due, each after the runs that have been idle longer.
func (p *pruner) expireSessions(ctx context.Context) error {
	for spared := 0; ; {
		sessions, err := p.oldest(ctx, KindSession, spared)
		if err != nil || len(sessions) == 0 {
			return err
		}
		for i := range sessions {
			lastUse := sessions[i] // expiring it is a change too
			if err := p.dropAll(ctx, KindRun, &lastUse); err != nil {
				return err
			}
			if !p.isDue(&sessions[i]) {
				return nil
			}
			expired, err := p.expire(ctx, &sessions[i])
			if err != nil {
				return err
			}
			if !expired {
				spared++
			} else if err := p.dropAll(ctx, KindRun, &lastUse); err != nil { // those that it had pinned
				return err
			}
		}
	}
}

// expire ends a session unless it is in use. Its record stays, so that it can say so.
func (p *pruner) expire(ctx context.Context, session *Record) (bool, error) {
	current, err := CurrentRun(ctx, p.store, session)
	if fault.Is(err, codemode.FaultStoreDamaged) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if current != nil && (current.Leased || current.Pin != 0) {
		return false, nil
	}
	p.excess -= session.Size
	session.State, session.Pin, session.Summary.Current = StateExpired, Pinned, ""
	changes := []Change{{Record: session, Clear: true}}
	if current != nil {
		changes = append(changes, current.Abandon("its session expired"))
	}
	err = p.store.Put(ctx, changes...)
	if errors.Is(err, ErrConflict) {
		return false, nil
	}
	return err == nil, err
}
