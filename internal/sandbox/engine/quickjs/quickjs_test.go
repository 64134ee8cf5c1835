package quickjs

import (
	"sync"
	"testing"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/engine/enginetest"
)

var newEngine = sync.OnceValues(func() (engine.Engine, error) {
	return New(engine.Config{Library: enginetest.Library, MaxMemory: enginetest.Memory, Arena: testArena})
})

// testArena is an address that is free in practice, on any system that has 64 bits.
const testArena = 3 << 36

func theEngine(tb testing.TB) engine.Engine {
	tb.Helper()
	if checksPointers {
		tb.Skip("the engine has one goroutine, and the race detector slows it twentyfold")
	}
	made, err := newEngine()
	if err != nil {
		tb.Fatal(err)
	}
	return made
}

func TestReplayable(t *testing.T) { enginetest.Replayable(t, theEngine(t)) }
