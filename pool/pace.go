package pool

import (
	"cmp"
	"strings"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/journal"
)

// maxPacers bounds the providers whose pace is remembered. One that is in use is among the latest.
const maxPacers = 4096

// A pacerKey has an identity if the provider is a daemon's caller's own, since then its name says nothing about what it reaches.
type pacerKey struct{ identity, provider string }

func (r *run) pacerOf(provider string, isRemote bool) *dispatch.Pacer {
	key := pacerKey{provider: provider}
	if isRemote {
		key.identity, _, _ = strings.Cut(codemode.Identity(r.ctx), ">") // all those under one token share its providers
	}
	if pacer, isKnown := r.pool.pacers.Get(key); isKnown {
		return pacer
	}
	pacer := &dispatch.Pacer{}
	earlier, _, _ := r.pool.pacers.PeekOrAdd(key, pacer)
	return cmp.Or(earlier, pacer)
}

func (r *run) timeLeft() time.Duration {
	r.guest.mu.Lock()
	defer r.guest.mu.Unlock()
	return r.clock.timeout - r.clock.used()
}

// recordRefusal withdraws a write's intent while it waits to be sent again, so that a crash does not leave its outcome unknown.
func (r *run) recordRefusal(made *call) {
	r.guest.mu.Lock()
	defer r.guest.mu.Unlock()
	if r.state == ended || made.state != served {
		return
	}
	if made.Wrote {
		made.Wrote = false
		r.record(&journal.Entry{Kind: journal.KindUnsent, ID: made.ID})
	}
	if r.state == settling {
		r.withdrawCalls()
	}
	if r.state == settling && !r.calls.hasWritesInFlight() {
		r.finish()
	}
}
