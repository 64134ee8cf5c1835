// Package enginetest drives an engine and the guest's library without a worker, and has the tests that both engines
// must pass. A process has one engine and one isolate, so none of this is safe for parallel tests.
package enginetest

import (
	"fmt"
	"testing"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/guest"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
	_ "github.com/codemode/codemode/internal/sandbox/stdlib/all" // registers the helpers
)

// Memory is the limit of the isolates that [Start] makes.
const Memory = 128 << 20

// Library is the guest's library, with methods that report a script's value and the first unhandled rejection as
// strings. Its scripts have native.call as the global hostCall.
func Library(name string) (string, bool) {
	source, ok := guest.Library(name)
	if name != engine.Entry {
		return source, ok
	}
	return `(function (native) {
		const entry = ` + source + `(native);
		const { String } = globalThis;
		globalThis.hostCall = native.call;
		entry.evaluate = async (script) => {
			try {
				native.call("result", String(await native.evaluate(script, "guest:program")));
			} catch (error) {
				native.call("result", "threw " + String(error));
			}
		};
		entry.unhandled = () => native.call("result", String(native.promiseState(native.unhandled())?.[1]));
		return entry;
	})`, true
}

// A Guest is an isolate and its host. Its clocks go up by one at each reading.
type Guest struct {
	engine.Isolate
	Helpers stdlib.Run

	// Readings counts the calls of Now.
	Readings int

	// OnSignal serves hostCall("signal").
	OnSignal func()

	ticks  int
	result string
}

// Start returns a fresh isolate, which the caller disposes of.
func Start(tb testing.TB, of engine.Engine) *Guest {
	tb.Helper()
	g := NewHost()
	var err error
	g.Isolate, err = of.NewIsolate(Memory, g)
	if err != nil {
		tb.Fatal(err)
	}
	return g
}

// NewHost returns a Guest that has no isolate yet.
func NewHost() *Guest {
	return &Guest{Helpers: stdlib.Run{Payload: 16 << 20, Memory: Memory, CryptoKeys: 256, RandomBytes: 65536, Stopped: func() bool { return false }}}
}

// Evaluate returns the value of a script, awaited, as a string. If it throws, that is "threw " and the error.
func (g *Guest) Evaluate(tb testing.TB, script string) string {
	tb.Helper()
	return g.Invoke(tb, "evaluate", engine.StringOf(script))
}

// Invoke calls a method of the entry, runs the microtasks, and returns what the guest reported.
func (g *Guest) Invoke(tb testing.TB, method string, args ...engine.Value) string {
	tb.Helper()
	g.result = ""
	if _, err := g.Call(method, args...); err != nil {
		tb.Fatal(err)
	}
	if err := g.RunJobs(); err != nil {
		tb.Fatal(err)
	}
	return g.result
}

// Epoch is what the date's readings count from.
const Epoch = 1_700_000_000_000

// Now implements [engine.Host].
func (g *Guest) Now() float64 {
	g.Readings++
	return float64(Epoch + int64(g.Readings))
}

// Room implements [engine.Host].
func (g *Guest) Room() int64 { return g.Helpers.Payload }

// Serve implements [engine.Host].
func (g *Guest) Serve(args []engine.Value) (engine.Value, error) {
	if serve := stdlib.Find(args[0].Data); serve != nil {
		return (&stdlib.Call{Run: &g.Helpers, Args: args[1:]}).Serve(serve)
	}
	switch name := string(args[0].Data); name {
	case "result":
		g.result = string(args[1].Data)
	case "now", "timerClock", "performanceNow":
		g.ticks++
		return engine.NumberOf(g.ticks), nil
	case "signal":
		g.OnSignal()
	case "touched":
	default:
		return engine.Value{}, fmt.Errorf("the test has no service %q", name)
	}
	return engine.Value{}, nil
}
