package worker

import (
	"math/bits"

	"github.com/codemode/codemode/internal/sandbox/engine"
)

// habits are the modules of the guest's library that the last few runs touched, a bit for each, the latest first.
type habits [3]uint64

// touched takes the index of a module behind a global.
func (r *run) touched(args []engine.Value) (engine.Value, error) {
	r.habits[0] |= 1 << uint(args[0].Number)
	return nothing, nil
}

// preload has a fresh isolate load the modules that all of the last few runs touched, while no caller is waiting for
// them. It is the library's own code, so nothing of those runs comes with it.
func (w *worker) preload() error {
	usual := w.habits[0] & w.habits[1] & w.habits[2]
	w.habits = habits{0, w.habits[0], w.habits[1]}
	for ; usual != 0; usual &= usual - 1 {
		if _, err := w.isolate.Call("preload", engine.NumberOf(bits.TrailingZeros64(usual))); err != nil {
			return err
		}
	}
	return nil
}
