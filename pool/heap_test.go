package pool

import (
	"testing"

	"github.com/codemode/codemode/internal/workerproto"
)

func TestOnlyTheFirstBaseIsShared(t *testing.T) {
	var shared sharedHeap
	answer := func(heap workerproto.Heap) []byte { return workerproto.Encode(&heap) }

	died := shared.offer(QuickJS)
	died.release()
	unlucky := shared.offer(QuickJS)
	if why := unlucky.accept(answer(workerproto.Heap{CannotMove: "taken"})); why != "taken" {
		t.Errorf("a worker's reason became %q", why)
	}

	early, late := shared.offer(QuickJS), shared.offer(QuickJS)
	if why := early.accept(answer(workerproto.Heap{Base: "one"})); why != "" {
		t.Errorf("the worker whose base was taken cannot move: %s", why)
	}
	if late.accept(answer(workerproto.Heap{Base: "two"})) == "" {
		t.Error("a worker with a base of its own can move")
	}

	next := shared.offer(QuickJS)
	if next.heap.Base != "one" || next.heap.Arena != died.heap.Arena || next.accept(answer(workerproto.Heap{Base: "three"})) != "" || shared.heap.Base != "one" {
		t.Errorf("a later worker was offered %+v, and the pool has %+v", next.heap, shared.heap)
	}
}
