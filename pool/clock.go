package pool

import (
	"fmt"
	"time"
)

// A clock is a run's two clocks and its drain, on one timer. The run's lock guards it.
type clock struct {
	timeout, compute time.Duration // compute is zero if it cannot run out first
	started          time.Time
	timer            *time.Timer

	// These count from started.
	pausedAt time.Duration // zero while the compute clock runs
	paused   time.Duration // how long it has stood, before pausedAt
	drainEnd time.Duration // zero before the drain
}

func (c *clock) start(timeout, compute time.Duration, ring func()) {
	*c = clock{timeout: timeout, compute: compute, started: time.Now()}
	c.timer = time.AfterFunc(c.end(), ring)
}

func (c *clock) elapsed() time.Duration { return max(time.Since(c.started), 1) }

// end returns when the run ends if nothing changes.
func (c *clock) end() time.Duration {
	end := c.timeout
	if c.compute > 0 && c.pausedAt == 0 && c.compute < end-c.paused {
		end = c.compute + c.paused
	}
	if c.drainEnd > 0 {
		end = min(end, c.drainEnd)
	}
	return end
}

func (c *clock) set() { c.timer.Reset(c.end() - c.elapsed()) }

// pause stops the compute clock, unless that has run out and its timer is only late.
func (c *clock) pause() {
	if now := c.elapsed(); c.compute > 0 && c.pausedAt == 0 && now < c.end() {
		c.pausedAt = now
		c.set()
	}
}

func (c *clock) resume() {
	if c.pausedAt != 0 {
		c.paused, c.pausedAt = c.paused+c.elapsed()-c.pausedAt, 0
		c.set()
	}
}

func (c *clock) drain(limit time.Duration) {
	now := c.elapsed()
	c.drainEnd = now + min(limit, c.timeout-now)
	c.set()
}

func (c *clock) draining() bool { return c.drainEnd > 0 }

func (c *clock) expired() bool { return c.elapsed() >= c.end() }

// timedOut returns the message for a clock that has expired.
func (c *clock) timedOut() string {
	if c.end() < c.timeout {
		return fmt.Sprintf("Execution timed out after %v of computing", c.compute)
	}
	return fmt.Sprintf("Execution timed out after %v", c.timeout)
}
