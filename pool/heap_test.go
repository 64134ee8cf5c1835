package pool

import (
	"context"
	"runtime"
	"testing"

	"github.com/codemode/codemode"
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

func TestWorkersShareOneBase(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("runs move only on Linux")
	}
	p, err := New(Config{MaxWorkers: 2, Confinement: ConfineOff})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	run := func(tool func(context.Context, struct{}) (int, error)) (int, error) {
		provider := codemode.Provider{Name: "p", Tools: []codemode.Tool{codemode.NewTool("f", "", tool)}}
		result, err := p.Execute(t.Context(), codemode.Request{Code: "p.f()", Providers: []codemode.Provider{provider}})
		if err != nil || result.Error != nil {
			t.Errorf("%v, %+v", err, result.Error)
		}
		return 0, nil
	}
	movers := 0
	count := func(context.Context, struct{}) (int, error) {
		p.workers.mu.Lock()
		defer p.workers.mu.Unlock()
		for _, w := range p.workers.all {
			if w.guest.Load() != nil && w.cannotMove == "" {
				movers++
			}
		}
		return 0, nil
	}
	_, _ = run(func(context.Context, struct{}) (int, error) { return run(count) })
	if movers != 2 {
		t.Errorf("%d of two busy workers can move runs", movers)
	}
}
