// Package stdlib is how Go functions stand behind the guest's standard library. Each standard has a package below
// this one, which registers functions that its JavaScript reaches with native.call(name, …).
//
// A helper is outside the memory meter and the interrupt. So each bounds its input, its output and its time, and
// keeps no state that a guest can pile up. No argument is longer than the payload limit: such a call is refused
// before it reaches the helper. A helper can open no file and no socket, and whatever it does at init is paid for
// by every cold start.
package stdlib

import (
	"crypto/rand"
	"fmt"
	"io"
	"math"

	"github.com/codemode/codemode/internal/sandbox/engine"
)

// A Func serves one call. Its error, or its panic, is thrown in the guest as an Error with that message.
type Func func(call *Call) (engine.Value, error)

var (
	registry = map[string]Func{}
	random   = map[string]bool{}
)

// Register gives a function a name such as "url.parse". It is called from an init.
func Register(name string, serve Func) {
	if registry[name] != nil {
		panic("stdlib: " + name + " is registered twice")
	}
	registry[name] = serve
}

// RegisterRandom is [Register] for a function whose result is random and does not follow from [Run.Random]. A run that
// is recorded stores the result, and its replay takes that instead of calling the function. So the function must
// neither read Run.Random nor change the run's state.
func RegisterRandom(name string, serve Func) {
	Register(name, serve)
	random[name] = true
}

// IsRandom reports whether the function of that name was given to [RegisterRandom].
func IsRandom(name []byte) bool { return random[string(name)] }

// Find returns the function of that name, or nil.
func Find(name []byte) Func { return registry[string(name)] }

// A Run is what helpers know of the run that they serve.
type Run struct {
	// These are the run's limits.
	Payload, Memory         int64
	CryptoKeys, RandomBytes int

	// Stopped reports whether the run has been told to stop. Long work asks often, and gives up if so.
	Stopped func() bool

	// Random is the source of the guest's random bytes. It must never fail. Nil means crypto/rand.
	Random io.Reader

	// Counters is all that a run must take along to another process, provided that [Run.HoldsState] is false.
	Counters Counters

	state map[any]any
}

// Counters is the part of the helpers' state that is plain data.
type Counters struct {
	// LastID is the last number given to the guest for an object on this side. None is given twice in a run.
	LastID int `json:"lastId,omitempty"`
}

// FillRandom fills data from the run's source. Stored runs replay through it, so what a helper reads, and what
// it makes of the bytes, must not change between releases.
func (r *Run) FillRandom(data []byte) {
	source := r.Random
	if source == nil {
		source = rand.Reader
	}
	if _, err := io.ReadFull(source, data); err != nil {
		panic(fmt.Errorf("reading random bytes: %w", err))
	}
}

// HoldsState reports whether the helpers have state that a move to another process would lose. A value of [State]
// counts unless it has an Idle method that returns true.
func (r *Run) HoldsState() bool {
	for _, value := range r.state {
		idler, ok := value.(interface{ Idle() bool })
		if !ok || !idler.Idle() {
			return true
		}
	}
	return false
}

// State returns the run's one value of type T, which starts as zero and is dropped when the run ends. If it has a
// Close method, that is called then.
func State[T any](run *Run) *T {
	key := (*T)(nil)
	if run.state[key] == nil {
		if run.state == nil {
			run.state = map[any]any{}
		}
		run.state[key] = new(T)
	}
	return run.state[key].(*T)
}

// End drops the run's state.
func (r *Run) End() {
	for _, value := range r.state {
		if closer, ok := value.(interface{ Close() }); ok {
			closer.Close()
		}
	}
	r.state = nil
}

// A Call is one call of a helper. An argument that is missing, or of another kind, reads as zero.
type Call struct {
	*Run
	Args []engine.Value
}

// Arg returns an argument, or undefined.
func (c *Call) Arg(i int) engine.Value {
	if i < len(c.Args) {
		return c.Args[i]
	}
	return engine.Value{}
}

// Bytes returns a Uint8Array, or a string's UTF-8. They are the guest's own: valid until the helper returns, and not
// to be changed.
func (c *Call) Bytes(i int) []byte { return c.Arg(i).Data }

// Text returns a copy of a string.
func (c *Call) Text(i int) string { return string(c.Arg(i).Data) }

// Number returns a number.
func (c *Call) Number(i int) float64 { return c.Arg(i).Number }

// Int returns a number's whole part, held to ±2^53. NaN is zero.
func (c *Call) Int(i int) int {
	if n := c.Number(i); !math.IsNaN(n) {
		return int(max(min(n, 1<<53), -1<<53))
	}
	return 0
}

// Bool returns a boolean.
func (c *Call) Bool(i int) bool { return c.Number(i) != 0 }

// Serve calls a helper, and turns its panic into an error.
func (c *Call) Serve(serve Func) (result engine.Value, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			result, err = engine.Value{}, fmt.Errorf("%v", cause)
		}
	}()
	return serve(c)
}
