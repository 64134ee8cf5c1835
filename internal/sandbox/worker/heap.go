package worker

import (
	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/workerproto"
)

// describeHeap answers the heap that the pool offered.
func (w *worker) describeHeap(offered workerproto.Heap) *workerproto.Heap {
	mover, ok := w.engine.(engine.Mover)
	switch {
	case !ok:
		return &workerproto.Heap{CannotMove: "the " + w.engine.Name() + " engine cannot save an isolate"}
	case mover.CannotMove() != nil:
		return &workerproto.Heap{CannotMove: mover.CannotMove().Error()}
	case offered.Base != "":
		return &workerproto.Heap{}
	}
	return &workerproto.Heap{Base: string(mover.Base())}
}
