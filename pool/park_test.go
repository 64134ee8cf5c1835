package pool

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/runner"
)

func TestADamagedImageCostsItsOwnRunAlone(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("runs move only on Linux")
	}
	p, err := New(Config{MaxWorkers: 1, MaxRuns: 4, Confinement: ConfineOff})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()

	// run parks a guest, and has meanwhile called while it is an image.
	run := func(meanwhile func(*guest)) (codemode.Result, error) {
		guests := make(chan *guest, 1)
		tool := codemode.NewTool("f", "", func(context.Context, struct{}) (int, error) {
			for g := <-guests; ; time.Sleep(time.Millisecond) {
				g.mu.Lock()
				parked := g.image != nil
				g.mu.Unlock()
				if parked {
					meanwhile(g)
					return 7, nil
				}
			}
		})
		request := codemode.Request{Code: "p.f()", Providers: []codemode.Provider{{Name: "p", Tools: []codemode.Tool{tool}}}}
		r, _ := p.newRun(t.Context(), runner.Host{MoveAtEveryWait: true})
		r.settings, _ = newSettings(&runner.Spec{Request: request}, nil, &p.config)
		r.guest = &guest{pool: p, engine: QuickJS, memory: r.limits.Memory}
		guests <- r.guest
		w, err := p.workers.take(t.Context(), &want{engine: QuickJS, memory: r.limits.Memory})
		if err != nil || !r.startIn(w) {
			t.Error("it did not start", err)
			return r.result, err
		}
		return r.wait(nil)
	}

	for _, damage := range []func([]byte) []byte{
		func(image []byte) []byte { image[len(image)/2] ^= 1; return image },
		func(image []byte) []byte { image[12] = '!'; return image },
		func(image []byte) []byte { return image[:len(image)-1] },
		func(image []byte) []byte { return image[:2] },
	} {
		var damaged error
		bystander, err := run(func(*guest) {
			_, damaged = run(func(g *guest) {
				g.mu.Lock()
				defer g.mu.Unlock()
				g.image = damage(g.image)
			})
		})
		if fault, ok := errors.AsType[*codemode.Fault](damaged); !ok || fault.Code != codemode.FaultWorkerCrashed || fault.CallsDispatched != 1 {
			t.Errorf("the damaged run got %v", damaged)
		}
		if string(bystander.Value) != "7" || err != nil {
			t.Errorf("the other got %+v, %v", bystander, err)
		}
	}
}
