package runstore

import "context"

// SetDelivered records [Summary.Delivered] for a run that has finished. It does nothing to any other.
func SetDelivered(ctx context.Context, store Store, identity, id string, bytes int) error {
	record, err := store.Get(ctx, RunKey(identity, id))
	if err != nil {
		return err
	}
	if record.State != StateOK && record.State != StateFailed || record.Summary.Delivered == bytes {
		return nil
	}
	record.Summary.Delivered = bytes
	return store.Put(ctx, Change{Record: &record})
}
