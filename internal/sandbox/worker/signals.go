package worker

import (
	"os"
	"os/signal"
	"syscall"
)

// A service manager stops a service by signalling all of its processes. What that means for the runs in progress is
// for the pool to say, so a worker ignores it. It still ends when the pool kills it, and when the pool is gone.
//
// This is at init, to leave the least time in which a signal can end a new worker. An ignored signal is dropped by the
// kernel: it interrupts no call, needs no handler on V8's threads, and asks nothing of the seccomp filter.
func init() {
	if Wanted() {
		signal.Ignore(os.Interrupt, syscall.SIGTERM)
	}
}
