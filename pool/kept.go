package pool

import (
	"context"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
)

// sessionTimeout is how long a session's isolate is kept without a run. The session itself lives on in its journal.
const sessionTimeout = 30 * time.Minute

// A keptGuest has outlived a run: it is a retained execution's, or a session's.
type keptGuest struct {
	id       string
	guest    *guest
	settings *settings
	isPaused bool
	inUse    chan struct{} // holds a token while it has a run
	ended    chan struct{}

	// The lock of keptGuests guards these.
	lastUsed time.Time
	idle     *time.Timer
	active   bool
}

// keptGuests are a pool's, by id.
type keptGuests struct {
	pool *Pool

	mu       sync.Mutex
	byID     map[string]*keptGuest
	sessions int
	paused   int
}

func newKeptGuests(p *Pool) *keptGuests { return &keptGuests{pool: p, byID: map[string]*keptGuest{}} }

func (k *keptGuests) timeout(e *keptGuest) time.Duration {
	switch {
	case e.settings.session:
		return sessionTimeout
	case e.isPaused:
		return pausedTimeout
	}
	return k.pool.config.RetainTimeout
}

// add keeps a guest. At the cap on retained executions it ends the one that has been unused for longest. Sessions have no
// cap, since the budget bounds them.
func (k *keptGuests) add(g *guest, s *settings, isPaused bool) string {
	e := &keptGuest{id: uuid.NewString(), guest: g, settings: s, isPaused: isPaused, inUse: make(chan struct{}, 1), ended: make(chan struct{}), lastUsed: time.Now()}
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case s.session:
		k.sessions++
	case isPaused:
		k.paused++
	case len(k.byID)-k.sessions-k.paused >= k.pool.config.MaxRetained:
		k.endLocked(k.leastUsed(func(other *keptGuest) bool { return !other.canBeRebuilt() }))
	}
	k.byID[e.id] = e
	e.idle = time.AfterFunc(k.timeout(e), func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		if !e.active && time.Since(e.lastUsed) >= k.timeout(e) {
			k.endLocked(e)
		}
	})
	return e.id
}

func (e *keptGuest) canBeRebuilt() bool { return e.settings.session || e.isPaused }

// take forgets the guest of a paused run, and returns it, or nil.
func (k *keptGuests) take(id string) *guest {
	if id == "" {
		return nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	e := k.byID[id]
	if e == nil || !e.isPaused {
		return nil
	}
	e.active = true // so that it is not discarded
	k.endLocked(e)
	return e.guest
}

// leastUsed returns the one that has been unused for longest among those that match, or nil.
func (k *keptGuests) leastUsed(matches func(*keptGuest) bool) (oldest *keptGuest) {
	for _, e := range k.byID {
		switch {
		case !matches(e):
		case oldest == nil, oldest.active && !e.active:
			oldest = e
		case oldest.active == e.active && e.lastUsed.Before(oldest.lastUsed):
			oldest = e
		}
	}
	return oldest
}

// makeRoom ends an idle guest, for a run that can get no memory or no process. A session goes first, since that can be
// rebuilt.
func (k *keptGuests) makeRoom(needsProcess bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, session := range []bool{true, false} {
		e := k.leastUsed(func(e *keptGuest) bool {
			e.guest.mu.Lock()
			defer e.guest.mu.Unlock()
			return !e.active && e.canBeRebuilt() == session && (!needsProcess || e.guest.worker != nil)
		})
		if e != nil {
			k.endLocked(e)
			return
		}
	}
}

// endLocked forgets a guest. It is discarded now, or by the run that has it.
func (k *keptGuests) endLocked(e *keptGuest) {
	if k.byID[e.id] != e {
		return
	}
	delete(k.byID, e.id)
	if e.settings.session {
		k.sessions--
	}
	if e.isPaused {
		k.paused--
	}
	e.idle.Stop()
	close(e.ended)
	if !e.active {
		e.discard()
	}
}

func (e *keptGuest) discard() {
	e.guest.mu.Lock()
	defer e.guest.mu.Unlock()
	e.guest.discard(e.settings.limits.Grace)
}

func (k *keptGuests) find(id string) (*keptGuest, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if e := k.byID[id]; e != nil {
		return e, nil
	}
	return nil, k.errEnded()
}

// errEnded is the fault for an execution that is not retained.
func (k *keptGuests) errEnded() error {
	if k.pool.isClosed() {
		return errClosed()
	}
	return fault.New(codemode.FaultUnknownExecution, "no such execution is retained: it was released, idled too long, made room for a newer one, or met a bound")
}

// begin waits until no other run has the guest.
func (k *keptGuests) begin(ctx context.Context, e *keptGuest) error {
	timeout := k.pool.config.QueueTimeout
	patience := time.NewTimer(timeout)
	defer patience.Stop()
	select {
	case e.inUse <- struct{}{}:
	case <-e.ended:
		return k.errEnded()
	case <-ctx.Done():
		return ctx.Err()
	case <-patience.C:
		return fault.New(codemode.FaultQueueOverflow, "the execution was still busy with other invocations after %v", timeout)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	e.active = k.byID[e.id] == e
	if !e.active {
		<-e.inUse
		return k.errEnded()
	}
	return nil
}

// finish lets the next run have the guest. kept says whether the guest has outlived that run too.
func (k *keptGuests) finish(e *keptGuest, kept bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	e.active = false
	switch {
	case k.byID[e.id] != e:
		e.discard()
	case !kept:
		k.endLocked(e)
	default:
		e.lastUsed = time.Now()
		e.idle.Reset(k.timeout(e))
	}
	<-e.inUse
}

func (k *keptGuests) close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, e := range k.byID {
		k.endLocked(e)
	}
}

func (k *keptGuests) counts() (retained, sessions int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return len(k.byID) - k.sessions - k.paused, k.sessions
}
