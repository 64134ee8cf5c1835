package worker

import (
	"math/bits"

	"github.com/codemode/codemode/internal/sandbox/engine"
)

// recentModules are the modules of the guest's library that the last few runs touched, a bit for each, the latest first.
type recentModules [3]uint64

// touched takes the index of a module behind a global.
func (r *run) touched(args []engine.Value) (engine.Value, error) {
	r.recentModules[0] |= 1 << uint(args[0].Number)
	return nothing, nil
}

// preload has a fresh isolate load the modules that all of the last few runs touched, while no caller is waiting for
// them. It is the library's own code, so nothing of those runs comes with it.
func (w *worker) preload() error {
	if w.wasLeft { // the next guest is most likely an image too, which replaces this isolate
		return nil
	}
	usual := w.recentModules[0] & w.recentModules[1] & w.recentModules[2]
	w.recentModules = recentModules{0, w.recentModules[0], w.recentModules[1]}
	for ; usual != 0; usual &= usual - 1 {
		if _, err := w.isolate.Call("preload", engine.NumberOf(bits.TrailingZeros64(usual))); err != nil {
			return err
		}
	}
	return nil
}
