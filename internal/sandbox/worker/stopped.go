package worker

import (
	"errors"
	"fmt"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/workerproto"
)

// errStoppedWaiting says that the pool stopped a guest between turns, so that its isolate is still whole.
var errStoppedWaiting = fmt.Errorf("%w while waiting", engine.ErrInterrupted)

// tellStop says where the guest was when the pool stopped it: in the code that ran, or at its oldest call in flight.
func (r *run) tellStop(cause error) {
	r.stoppedAt = r.isolate.InterruptedAt()
	if errors.Is(cause, errStoppedWaiting) {
		r.setRunning(0) // so that no interrupt follows the one that is withdrawn
		r.isolate.WithdrawInterrupt()
		r.Over = true                      // so that of all the guest says, only waitingAt is heard
		_, _ = r.isolate.Call("tellWhere") // if that fails, the place is not known
	}
	failure := &workerproto.Failure{Kind: workerproto.Stopped}
	r.place(failure, r.stoppedAt)
	r.out.Add(workerproto.TypeFailure, 0, workerproto.Encode(failure))
}
