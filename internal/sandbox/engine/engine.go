// Package engine is the seam between the worker and a JavaScript engine. Nothing above it knows which engine runs.
//
// An engine starts every isolate from one prepared state, in which [Library]'s [Entry] has run. Entry is called with
// an object of natives, whose contract is in guest/js/native.d.ts, and returns the object whose methods
// [Isolate.Call] calls.
package engine

import (
	"errors"
	"unsafe"
)

// Entry is the name under which the [Library] has the script that prepares the guest.
const Entry = "entry"

// LibraryPrefix comes before the name of a [Library] script in stack traces.
const LibraryPrefix = "codemode:"

// A Library returns the source of one of the guest's own scripts. Each is ASCII, and evaluates to a function.
type Library func(name string) (source string, ok bool)

// A Config is what an engine is made with.
type Config struct {
	Library Library

	// MaxMemory is the highest memory limit that any isolate will have.
	MaxMemory int64

	// Arena is the address at which a [Mover] keeps its heap, a multiple of 64 KiB. Zero means that nothing will move.
	Arena int64

	// Base is another process's [Mover.Base]. Nil means that the engine prepares its own.
	Base []byte
}

// An Engine makes isolates, one at a time. A process has one Engine, and uses it from one goroutine.
type Engine interface {
	Name() string
	Version() string

	Needs() Needs

	// NewIsolate returns a fresh isolate whose heap and buffers together are held to memory bytes. The one before
	// it must have been disposed of.
	NewIsolate(memory int64, host Host) (Isolate, error)

	// Position turns a line and column of this engine's stack traces into an offset in the script's text.
	Position(script string, line, column int) int
}

// Needs are what confinement must know of an engine.
type Needs struct {
	// Compiles says that it needs executable memory.
	Compiles bool

	// Dormant is the bytes of its code and tables that a guest can bring into memory.
	Dormant int64
}

// An Isolate is one guest. Once a method has returned an error, only Dispose, Interrupt and InterruptedAt
// may be called.
type Isolate interface {
	// Call calls a method of the entry's object, and returns its result as a number.
	Call(method string, args ...Value) (float64, error)

	// RunJobs runs microtasks until none is left.
	RunJobs() error

	// Interrupt makes the running or the next Call or RunJobs return [ErrInterrupted], in a way that the guest
	// cannot catch. It may be called from any goroutine until Dispose. A long builtin delays it without bound.
	Interrupt()

	// WithdrawInterrupt undoes an Interrupt for which no method has returned yet. No other may be made meanwhile.
	WithdrawInterrupt()

	// InterruptedAt returns the frames that were running when a method returned [ErrInterrupted], as in an error's
	// stack. It returns "" if none was.
	InterruptedAt() string

	Dispose()
}

// A Collector is an [Isolate] whose garbage may stay in memory for long.
type Collector interface {
	// Collect gives that back to the system. It takes as long as a visit to all that the guest still holds.
	Collect()
}

// The ways in which a guest is stopped.
var (
	ErrInterrupted = errors.New("interrupted")
	ErrMemory      = errors.New("out of memory")
)

// A Host serves the guest's native.call.
type Host interface {
	// Serve answers one call. The data in args is only valid until it returns. An error is thrown in the guest.
	Serve(args []Value) (Value, error)

	// Room returns the most bytes that one argument may have. A longer one is not copied: it arrives as [Oversized].
	Room() int64

	// Now returns the guest's wall clock, in whole milliseconds since the epoch. The engine calls it once for each
	// time that the guest reads the date, and for nothing else, so that a host can record the readings and replay them.
	Now() float64
}

// A Ticker is a [Host] that wants to know of computing. An engine that interprets calls Tick every thousand or so calls and jumps.
type Ticker interface{ Tick() }

// A Kind is the type of a [Value].
type Kind int32

// The kinds of values. The V8 shim has the same numbers.
const (
	Undefined Kind = iota // also null, and whatever has no kind of its own
	Boolean
	Number
	String    // UTF-8; half a surrogate pair becomes U+FFFD
	Bytes     // a Uint8Array
	Oversized // a string or bytes longer than [Host.Room]
)

// A Value crosses between Go and the guest. The zero Value is undefined.
type Value struct {
	Kind   Kind
	Number float64 // for a Boolean, 0 or 1
	Data   []byte  // never changed by whoever receives it
}

// NumberOf returns a number.
func NumberOf[N ~int | ~int64 | ~uint32 | ~uint8 | ~float64](n N) Value {
	return Value{Kind: Number, Number: float64(n)}
}

// BooleanOf returns a boolean.
func BooleanOf(b bool) Value {
	if b {
		return Value{Kind: Boolean, Number: 1}
	}
	return Value{Kind: Boolean}
}

// StringOf returns a string, without copying it.
func StringOf(text string) Value {
	return Value{Kind: String, Data: unsafe.Slice(unsafe.StringData(text), len(text))}
}

// TextOf returns the string that these UTF-8 bytes spell.
func TextOf(text []byte) Value { return Value{Kind: String, Data: text} }

// BytesOf returns a Uint8Array.
func BytesOf(data []byte) Value { return Value{Kind: Bytes, Data: data} }
