package dispatch

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
)

func TestTurnsComeInOrderWhoeverLeavesEarly(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		var l Lane
		turns := make([]position, 30)
		for i := range turns {
			l.join(&turns[i])
		}
		var served []int
		var all sync.WaitGroup
		for _, i := range random.Perm(len(turns)) {
			stepsAside := random.IntN(3) == 0
			all.Go(func() {
				defer turns[i].leave(false)
				if !stepsAside && turns[i].wait(t.Context()) == nil {
					served = append(served, i)
				}
			})
		}
		if all.Wait(); len(served) == 0 || !slices.IsSorted(served) || l.first != nil {
			t.Fatalf("seed %d: %v", seed, served)
		}
	}
}

func TestOnlyTheCallsBehindAPauseAreHeld(t *testing.T) {
	var l Lane
	var before, paused, behind position
	for _, each := range []*position{&before, &paused, &behind} {
		l.join(each)
	}
	paused.leave(true)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if first, last := before.wait(t.Context()), behind.wait(ended); first != nil || !errors.Is(last, context.Canceled) {
		t.Errorf("%v, %v", first, last)
	}
	before.leave(false)
	if err := behind.wait(t.Context()); !errors.Is(err, ErrBehindPause) {
		t.Error(err)
	}
}
