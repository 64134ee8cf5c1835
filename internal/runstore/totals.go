package runstore

import (
	"context"
	"errors"
	"math/big"
	"slices"
	"time"
)

// partsOfWindow is into how many parts a rule's time is cut. A part counts whole until all of it has left the window, so a
// total errs on the safe side, and its record stays small.
const partsOfWindow = 120

// A Total is what one identity's calls have added up to for one rule, over the latest stretch of time. Retention leaves it alone.
type Total struct {
	Store         Store
	Identity, Key string
	Window        time.Duration
}

// A part is the sum of the amounts that were added before End.
type part struct {
	End time.Time `json:"end"`
	Sum *big.Rat  `json:"sum"`
}

func (t Total) read(ctx context.Context) (Record, []part, error) {
	key := Key{KindTotal, Owner(t.Identity), t.Key}
	record, err := t.Store.Get(ctx, key)
	if errors.Is(err, ErrNotFound) {
		return Record{Key: key, State: StateOpen, Pin: Pinned}, nil, nil
	}
	var parts []part
	if err == nil {
		err = decodeData(&record, &parts)
	}
	return record, slices.DeleteFunc(parts, func(p part) bool { return time.Since(p.End) > t.Window }), err
}

func sumOf(parts []part) *big.Rat {
	sum := new(big.Rat)
	for _, p := range parts {
		sum.Add(sum, p.Sum)
	}
	return sum
}

// Sum returns the total as it stands.
func (t Total) Sum(ctx context.Context) (*big.Rat, error) {
	_, parts, err := t.read(ctx)
	return sumOf(parts), err
}

// Add adds an amount at a time, if admit returns nil for the total before it. A negative one takes back what was added at
// that time.
func (t Total) Add(ctx context.Context, at time.Time, amount *big.Rat, admit func(before *big.Rat) error) error {
	length := t.Window / partsOfWindow
	end := at.Truncate(length).Add(length)
	for {
		record, parts, err := t.read(ctx)
		if err == nil {
			err = admit(sumOf(parts))
		}
		if err != nil {
			return err
		}
		i := slices.IndexFunc(parts, func(p part) bool { return p.End.Equal(end) })
		switch {
		case i >= 0:
			parts[i].Sum.Add(parts[i].Sum, amount)
		case amount.Sign() > 0:
			parts = append(parts, part{end, amount})
		}
		err = t.Store.Put(ctx, Change{Record: &record, Data: encodeData(record.Name, parts)})
		if !errors.Is(err, ErrConflict) {
			return err
		}
	}
}
