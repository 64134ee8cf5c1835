package sqlstore

import (
	"context"
	"errors"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/runstore"
)

// resolve finds out what became of a put whose COMMIT got no reply, and returns nil once it is stored.
//
// It makes the put again. That waits for the first transaction, should it still be open, and the compare-and-swap lets
// only one of the two through. After a conflict, the record shows whether the winner was ours.
func (w writer) resolve(ctx context.Context, p *put, doubt error) error {
	const retryEvery = 100 * time.Millisecond
	stored := p.next
	for deadline := time.Now().Add(baseTimeout); time.Now().Before(deadline); time.Sleep(retryEvery) {
		isInDoubt, err := w.try(ctx, []*put{p})
		if isInDoubt {
			stored = p.next
		}
		if errors.Is(err, runstore.ErrConflict) {
			p.next = stored
			err = w.readBack(ctx, p)
		}
		if !fault.Is(err, codemode.FaultStoreUnavailable) {
			return err
		}
	}
	return doubt
}

// readBack returns ErrConflict unless a put's first record is as the put leaves it. All its changes were made, or none.
func (w writer) readBack(ctx context.Context, p *put) error {
	change, next := &p.changes[0], &p.next[0]
	found, err := w.store.Get(ctx, next.Key)
	switch {
	case errors.Is(err, runstore.ErrNotFound) && change.Delete:
		return nil
	case errors.Is(err, runstore.ErrNotFound):
		return runstore.ErrConflict
	case err != nil:
		return err
	case change.Delete, found.Seq != next.Seq, found.Version != next.Version, found.Size != next.Size, !found.Updated.Equal(next.Updated):
		return runstore.ErrConflict
	}
	return nil
}
