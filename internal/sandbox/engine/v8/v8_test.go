//go:build v8

package v8

import (
	"runtime"
	"testing"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/engine/enginetest"
)

// This is one test, because V8 must stay on the thread that started it.
func TestEngine(t *testing.T) {
	runtime.LockOSThread()
	made, err := New(engine.Config{Library: enginetest.Library, MaxMemory: enginetest.Memory})
	if err != nil {
		t.Fatal(err)
	}
	enginetest.Replayable(t, made)
	enginetest.Interruptible(t, made)
}
