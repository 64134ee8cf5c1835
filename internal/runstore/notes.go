package runstore

import (
	"context"
	"errors"
	"maps"
	"slices"
)

// maxNotes bounds the keys and values of one identity's notes together.
const maxNotes = 256 << 10

// A note is a key and its value. An identity's notes are stored as one list, the oldest first.
type note [2]string

func (n note) size() int { return len(n[0]) + len(n[1]) + len(`["",""],`) }

func readNotes(ctx context.Context, store Store, identity string) (Record, []note, error) {
	key := Key{KindNotes, Owner(identity), "notes"}
	record, err := store.Get(ctx, key)
	if errors.Is(err, ErrNotFound) {
		return Record{Key: key, State: StateOpen}, nil, nil
	}
	if err != nil {
		return record, nil, err
	}
	var notes []note
	err = decodeData(&record, &notes)
	return record, notes, err
}

// Notes returns the small texts that an identity has stored, by key. They are a cache: any may be dropped.
func Notes(ctx context.Context, store Store, identity string) (map[string]string, error) {
	_, notes, err := readNotes(ctx, store, identity)
	byKey := make(map[string]string, len(notes))
	for _, n := range notes {
		byKey[n[0]] = n[1]
	}
	return byKey, err
}

// SetNotes adds or replaces notes of an identity. Past 256 KiB it drops those that were set longest ago.
func SetNotes(ctx context.Context, store Store, identity string, changed map[string]string) error {
	for {
		record, notes, err := readNotes(ctx, store, identity)
		if err != nil {
			return err
		}
		notes = slices.DeleteFunc(notes, func(n note) bool {
			_, replaced := changed[n[0]]
			return replaced
		})
		for _, key := range slices.Sorted(maps.Keys(changed)) {
			if n := (note{key, changed[key]}); n.size() <= maxNotes {
				notes = append(notes, n)
			}
		}
		total := 0
		for _, n := range notes {
			total += n.size()
		}
		for total > maxNotes {
			total -= notes[0].size()
			notes = notes[1:]
		}
		err = store.Put(ctx, Change{Record: &record, Data: encodeData(record.Name, notes)})
		if !errors.Is(err, ErrConflict) {
			return err
		}
	}
}
