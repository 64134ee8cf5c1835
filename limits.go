package codemode

import "time"

// Limits bound one run. A zero field means the default, and a negative one is an invalid request.
type Limits struct {
	// Timeout is the wall clock from when a ready worker takes the run, waits for tools included.
	Timeout time.Duration

	// ComputeTimeout is the same clock, stopped while the guest only waits for the caller. Its default is Timeout.
	ComputeTimeout time.Duration

	// Grace is how long a worker that was told to stop has before it is killed. The caller does not wait for it.
	Grace time.Duration

	// Drain is how long a program that has its value may keep running for calls still in flight, inside Timeout. It
	// counts from the reply to the last write, since a run does not succeed before its writes have.
	Drain time.Duration

	// Memory is the bytes of the isolate's heap and buffers together, at least 8 MiB. On Linux the worker as a whole
	// never grows by more than twice this plus 32 MiB.
	Memory int64

	// Payload is the bytes of the source with its modules, of the answer, of a thrown value, and of each call and
	// reply.
	Payload int64

	// Console is the bytes of all logs together, with one more for the end of each. Past it output is cut and the
	// run goes on.
	Console int64

	// Nesting is the depth of source and of values.
	Nesting int

	// Calls is the number of tool calls and fetches in the run. Further ones fail.
	Calls int

	// CallsInFlight is the number of those that run at once. Further ones wait in the isolate.
	CallsInFlight int

	// CryptoKeys is the number of keys that the run may make or import.
	CryptoKeys int

	// RandomBytes is the most random bytes that one call may ask for.
	RandomBytes int
}

// DefaultLimits returns the limits that hold where nothing else is set.
func DefaultLimits() Limits {
	return Limits{
		Timeout:       60 * time.Second,
		Grace:         100 * time.Millisecond,
		Drain:         2 * time.Second,
		Memory:        128 << 20,
		Payload:       16 << 20,
		Console:       1 << 20,
		Nesting:       1000,
		Calls:         10000,
		CallsInFlight: 64,
		CryptoKeys:    256,
		RandomBytes:   65536,
	}
}
