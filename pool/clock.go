package pool

import (
	"cmp"
	"fmt"
	"math"
	"time"
)

// A clock is a run's wall clock, its compute clock and its drain, on one timer. The guest's lock guards it.
type clock struct {
	timeout, compute time.Duration // compute is zero if it cannot run out first
	started          time.Time
	timer            *time.Timer

	// ahead is what the wall clock has used beyond the time since started. Earlier attempts add to it, and holds take away.
	ahead time.Duration
	holds int

	// These count from started.
	heldAt   time.Duration
	pausedAt time.Duration // zero while the compute clock runs
	paused   time.Duration // how long it has stood, before pausedAt
	drainEnd time.Duration // zero before the drain
}

const never = time.Duration(math.MaxInt64)

func (c *clock) start(timeout, compute time.Duration, ring func()) {
	*c = clock{timeout: min(timeout, never/2), compute: compute, started: time.Now()}
	c.timer = time.AfterFunc(c.end(), ring)
}

func (c *clock) elapsed() time.Duration { return max(time.Since(c.started), 1) }

// used returns what the wall clock reads.
func (c *clock) used() time.Duration {
	if c.holds > 0 {
		return c.heldAt + c.ahead
	}
	return c.elapsed() + c.ahead
}

func (c *clock) wallEnd() time.Duration {
	if c.holds > 0 {
		return never
	}
	return c.timeout - c.ahead
}

// limit returns when the wall clock or the compute clock runs out, if nothing changes.
func (c *clock) limit() time.Duration {
	end := c.wallEnd()
	if c.compute > 0 && c.pausedAt == 0 && c.compute < end-c.paused {
		return c.compute + c.paused
	}
	return end
}

// end returns when the timer is due.
func (c *clock) end() time.Duration { return min(c.limit(), cmp.Or(c.drainEnd, never)) }

func (c *clock) set() { c.timer.Reset(c.end() - c.elapsed()) }

// goOnFrom sets the wall clock to where an earlier attempt left it, so that the replay does not count twice.
func (c *clock) goOnFrom(used time.Duration) {
	c.ahead = used - c.elapsed()
	c.set()
}

// hold stops the wall clock until there have been as many calls of release.
func (c *clock) hold() {
	if c.holds == 0 {
		c.heldAt = c.elapsed()
	}
	c.holds++
}

func (c *clock) release() {
	c.holds--
	if c.holds == 0 {
		c.ahead -= c.elapsed() - c.heldAt
		c.set()
	}
}

// pause stops the compute clock, unless that has run out and its timer is only late.
func (c *clock) pause() {
	if c.compute == 0 || c.pausedAt != 0 {
		return
	}
	if now := c.elapsed(); now < c.limit() {
		c.pausedAt = now
		c.set()
	}
}

func (c *clock) resume() {
	if c.pausedAt != 0 {
		c.paused += c.elapsed() - c.pausedAt
		c.pausedAt = 0
		c.set()
	}
}

// drain has the timer ring after that long, unless a clock runs out first.
func (c *clock) drain(wait time.Duration) {
	c.drainEnd = c.elapsed() + min(wait, c.timeout)
	c.set()
}

func (c *clock) ranOut() bool { return c.elapsed() >= c.limit() }

func (c *clock) expired() bool { return c.elapsed() >= c.end() }

// timedOut returns the message for a clock that has expired.
func (c *clock) timedOut() string {
	if c.limit() < c.wallEnd() {
		return fmt.Sprintf("Execution timed out after %v of computing", c.compute)
	}
	return fmt.Sprintf("Execution timed out after %v", c.timeout)
}
