package worker

import (
	"time"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/workerproto"
)

// serveInvocations keeps the isolate of a run that has handed out handles, until the pool releases it or an
// invocation meets a bound. Each invocation is a run to the pool.
func (r *run) serveInvocations() error {
	for r.kept {
		frame, _, err := r.in.next(forever)
		if err != nil || frame.Type == workerproto.TypeRelease {
			return err
		}
		if frame.Type != workerproto.TypeInvoke { // a reply that came too late
			continue
		}
		var invoke workerproto.Invoke
		if err := workerproto.Decode(frame.Body, &invoke); err != nil {
			return err
		}
		r.progress = progress{id: frame.ID, invoked: true}
		r.setRunning(frame.ID)
		_, err = r.isolate.Call("invoke", engine.NumberOf(invoke.Handle), engine.StringOf(invoke.Args))
		if err := r.conclude(r.loop(err)); err != nil {
			return err
		}
	}
	return nil
}

// drainLeft returns how long the guest may still wait. A run that is to be retained ends its own drain, because the
// pool could only do that by an interrupt, which costs the isolate.
func (r *run) drainLeft() time.Duration {
	if !r.draining || !r.hasHandles {
		return forever
	}
	return max(r.Drain-time.Since(r.drainStart), 0)
}
