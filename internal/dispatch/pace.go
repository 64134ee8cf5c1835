package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/limits"
)

// After a refusal that names no time, the delay doubles from firstDelay up to longestDelay.
const (
	firstDelay   = 250 * time.Millisecond
	longestDelay = time.Minute
)

// A Pacer spaces the calls of one provider, over all runs. The zero Pacer has seen none.
type Pacer struct {
	turn Lane

	mu       sync.Mutex
	sent     []time.Time // within the rate's time, oldest first
	refused  time.Time   // when the latest round of refusals began
	until    time.Time   // nothing is sent before this
	refusals int         // rounds of them since a call got through
}

// take counts a call as sent, or returns how long it must wait. isHeld says that a refusal is the cause.
func (p *Pacer) take(rate limits.Rate) (wait time.Duration, isHeld bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if now.Before(p.until) {
		return p.until.Sub(now), true
	}
	if rate.Calls == 0 {
		return 0, false
	}
	// The receiver counts arrivals, and one call may be longer on its way than a later one.
	window := rate.Per + min(rate.Per/20, time.Second)
	for len(p.sent) > 0 && now.Sub(p.sent[0]) >= window {
		p.sent = p.sent[1:]
	}
	if len(p.sent) >= rate.Calls {
		return window - now.Sub(p.sent[len(p.sent)-rate.Calls]), false
	}
	p.sent = append(p.sent, now)
	return 0, false
}

func (p *Pacer) isHeld() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Now().Before(p.until)
}

// hold has all calls wait after a refusal of one that was sent at that time. It returns false if the wait would be longer than most.
func (p *Pacer) hold(sentAt time.Time, asked, most time.Duration) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if sentAt.After(p.refused) { // calls that were in flight together are one round
		p.refused, p.refusals = now, p.refusals+1
	}
	delay := asked
	if asked <= 0 {
		delay = min(firstDelay<<min(max(p.refusals-1, 0), 10), longestDelay)
	}
	delay += rand.N(min(delay/4, time.Second) + 1)
	if delay >= most {
		p.refusals = 0 // or a quota that is used up would slow the provider for good
		return false
	}
	if until := now.Add(delay); until.After(p.until) {
		p.until = until
	}
	return true
}

func (p *Pacer) passed() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refusals = 0
}

// tooMany marks the refusal of a server or an API.
type tooMany struct{ error }

func (e tooMany) Unwrap() error { return e.error }

// OfServer marks an error whose data has a server's status. If that is 429, the call is sent again.
func OfServer(err error) error { return tooMany{err} }

// askedToWait reports whether an error refuses a call for coming too fast, and for how long. A tool of the caller's own may mean
// its 429 for the program, unless it names a time or has a rate limit.
func askedToWait(err error, rate limits.Rate) (time.Duration, bool) {
	refusal, _ := errors.AsType[*codemode.ToolError](err)
	if refusal == nil || refusal.Unknown {
		return 0, false
	}
	var data struct {
		Status     int
		RetryAfter *float64
	}
	_ = json.Unmarshal(refusal.Data, &data) // any other data says nothing
	_, isServers := errors.AsType[tooMany](err)
	if data.RetryAfter == nil {
		return 0, data.Status == http.StatusTooManyRequests && (isServers || rate.Calls > 0)
	}
	const longest = 1e6
	return time.Duration(max(min(*data.RetryAfter, longest), 0) * float64(time.Second)), data.Status == http.StatusTooManyRequests
}

// paced calls send when the provider's pace allows, and again for as long as that is refused for coming too fast.
func (t *Ticket) paced(ctx context.Context, send func() (json.RawMessage, error)) (json.RawMessage, error) {
	if t.pipeline.PacerOf == nil || t.provider == nil {
		return send()
	}
	pacer := t.pipeline.PacerOf(t.provider.Name, t.pipeline.isRemote(t.provider.Name))
	rate, err := limits.ParseRate(t.provider.RateLimit)
	if err != nil {
		return nil, err
	}
	for {
		if err := t.awaitPace(ctx, pacer, rate); err != nil {
			return nil, err
		}
		sentAt := time.Now()
		value, err := send()
		asked, isTooFast := askedToWait(err, rate)
		if !isTooFast {
			pacer.passed()
		}
		if !isTooFast || !pacer.hold(sentAt, asked, t.pipeline.TimeLeft()) {
			return value, err
		}
		t.wasDeferred.Store(false)
		if t.OnRefused != nil {
			t.OnRefused()
		}
	}
}

func (t *Ticket) awaitPace(ctx context.Context, pacer *Pacer, rate limits.Rate) error {
	if rate.Calls == 0 && !pacer.isHeld() {
		return nil
	}
	t.start.leave(false) // the calls of other providers go on
	leave, err := pacer.turn.Enter(ctx)
	if err != nil {
		return Failed(err, false)
	}
	defer leave()
	for {
		wait, isHeld := pacer.take(rate)
		switch {
		case wait <= 0:
			return nil
		case isHeld && wait >= t.pipeline.TimeLeft():
			data := fmt.Appendf(nil, `{"status":429,"retryAfter":%d}`, int(wait.Seconds())+1)
			return &codemode.ToolError{Message: fmt.Sprintf("%s was not called: it has answered 429, and wants %v more", t.provider.Name, wait.Round(time.Second)), Data: data}
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return Failed(ctx.Err(), false)
		}
	}
}
