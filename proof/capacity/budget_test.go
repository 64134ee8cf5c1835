package capacity

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/client"
	"github.com/codemode/codemode/daemon"
	"github.com/codemode/codemode/internal/capacity"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// small has room for a few runs to compute, and for about 16 MB of large transfers each way.
var small = pool.Config{MemoryBudget: 256 << 20, Limits: codemode.Limits{Memory: 16 << 20, Payload: 2 << 20}}

func TestAGreedyGuestWaitsForRoomAndNoOtherDoes(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		config := small
		config.Engine = engine
		executor, g := testbed.New(t, config), newGate()
		var runs sync.WaitGroup
		greedy := g.request(`const text = "x".repeat(1e6), calls = [];
			for (let i = 0; i < 64; i++) calls.push(gate.wait(i, text));
			(await Promise.all(calls)).length`)
		expect(t, &runs, executor, greedy, "64")
		g.await(t, 2)
		for range 20 {
			testbed.WantValue(t, testbed.Run(t, executor, "tools.echo(1)"), "1")
		}
		if sent := len(g.entered) + 2; sent > 8 {
			t.Errorf("%d calls of 1 MB are in flight", sent)
		}
		close(g.opened)
		runs.Wait()
		wantEmpty(t, executor)
	})
}

func TestFetchedBodiesWaitForRoom(t *testing.T) {
	body := []byte(strings.Repeat("x", 1e6))
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/known" {
			w.Header().Set("Content-Length", fmt.Sprint(len(body)))
		}
		_, _ = w.Write(body)
	}))
	defer site.Close()
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		config := small
		config.Engine = engine
		executor := testbed.New(t, config)
		var runs sync.WaitGroup
		for _, path := range []string{"/known", "/unknown", "/known"} {
			expect(t, &runs, executor, codemode.Request{
				Code: `const sizes = Array.from({ length: 48 }, () => fetch("` + site.URL + path + `").then((r) => r.arrayBuffer()).then((b) => b.byteLength));
					for (const end = Date.now() + 300; Date.now() < end; );
					(await Promise.all(sizes)).reduce((a, b) => a + b)`,
				Outbound: codemode.Outbound{Native: true, AllowHosts: []string{site.Listener.Addr().String()}},
			}, "48000000")
		}
		ended := make(chan struct{})
		go func() { runs.Wait(); close(ended) }()
		for most := int64(0); ; time.Sleep(time.Millisecond) {
			most = max(most, executor.Runner().Budget().Held(capacity.Replies))
			select {
			case <-ended:
				if most == 0 || most > small.MemoryBudget/4 {
					t.Errorf("the bodies counted for %d bytes", most)
				}
				wantEmpty(t, executor)
				return
			default:
			}
		}
	})
}

func TestRepliesThatPileUpEndTheirRunAlone(t *testing.T) {
	executor := testbed.New(t, small)
	large := json.RawMessage(`"` + strings.Repeat("x", 2e6) + `"`)
	result := testbed.Execute(t, executor, codemode.Request{
		Code: "for (let i = 0; i < 64; i++) p.get(); for (;;);", Providers: []codemode.Provider{{Name: "p"}},
		Dispatch: func(context.Context, codemode.Call) (json.RawMessage, error) { return large, nil },
	})
	testbed.WantError(t, result, codemode.KindMemory, "memory budget of 256 MiB")
	testbed.WantValue(t, testbed.Run(t, executor, "1"), "1")
	wantEmpty(t, executor)
}

func TestLargeWaitingRunsTakeTurnsWithoutDeadlock(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		config := small
		config.Engine = engine
		executor := testbed.New(t, config)
		var most atomic.Int64
		nap := codemode.NewTool("nap", "", func(context.Context, struct{}) (int, error) {
			time.Sleep(20 * time.Millisecond)
			most.Store(max(most.Load(), executor.Stats().MemoryUsed))
			return 0, nil
		})
		var runs sync.WaitGroup
		for range 16 {
			expect(t, &runs, executor, codemode.Request{
				Code:      `await p.nap(); const data = new Uint8Array(12e6).fill(7); await p.nap(); await p.nap(); data[11e6]`,
				Providers: []codemode.Provider{{Name: "p", Tools: []codemode.Tool{nap}}},
			}, "7")
		}
		if runs.Wait(); most.Load() > small.MemoryBudget {
			t.Errorf("%d bytes counted", most.Load())
		}
		wantEmpty(t, executor)
	})
}

func TestAFullBudgetTurnsNewRunsAway(t *testing.T) {
	config := small
	config.QueueSize = -1
	config.QueueTimeout = 3 * time.Second // for a run that is let in before the last one's size is known
	executor, g := testbed.New(t, config), newGate()
	var runs sync.WaitGroup
	heavy := g.request(`const data = crypto.getRandomValues(new Uint8Array(65536)), kept = Array.from({ length: 150 }, () => data.slice()); await gate.wait(1)`)
	refused := make(chan error, 1)
	for admitted := 0; len(refused) == 0; admitted++ {
		if admitted > 30 {
			t.Fatalf("%d runs of 10 MB wait in 256 MiB", admitted)
		}
		runs.Go(func() {
			if result, err := executor.Execute(t.Context(), heavy); err != nil {
				refused <- err
			} else {
				testbed.WantValue(t, result, "1")
			}
		})
		testbed.Eventually(t, "the run to wait or be refused", func() bool { return len(g.entered) > admitted || len(refused) > 0 })
	}
	testbed.WantFault(t, <-refused, codemode.FaultQueueOverflow, "")
	close(g.opened)
	runs.Wait()
	wantEmpty(t, executor)
}

func TestRetainedExecutionsGiveWayToRuns(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		config := small
		config.Engine, config.MaxRetained = engine, 100
		executor := testbed.New(t, config)
		for range 20 {
			result := testbed.Execute(t, executor, codemode.Request{Code: `const data = new Uint8Array(12e6).fill(7); [() => data[0]]`, RetainHandles: true})
			if used := executor.Stats().MemoryUsed; result.Execution == "" || used > small.MemoryBudget {
				t.Fatalf("%d bytes count: %s", used, testbed.Show(result))
			}
		}
		if retained := executor.Stats().Retained; retained < 2 || retained == 20 {
			t.Errorf("%d are retained", retained)
		}
	})
}

func TestABudgetWithNoRoomForARunIsRefused(t *testing.T) {
	_, err := pool.New(pool.Config{MemoryBudget: 100 << 20})
	testbed.WantFault(t, err, codemode.FaultInvalidRequest, "must be at least 224 MiB")
}

func TestLargeCallsThroughAClientSlowOnlyTheirRun(t *testing.T) {
	d, err := daemon.New(daemon.Config{Pool: testbed.Config(t, small), MaxBacklog: 8 << 20})
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	address, _ := d.Listen("127.0.0.1:0")
	c, err := client.Dial(t.Context(), client.Config{URL: "ws://" + address.String()})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	var runs sync.WaitGroup
	g := newGate()
	expect(t, &runs, c, g.request("gate.wait(1)"), "1")
	testbed.WantValue(t, testbed.Run(t, c, `const text = "x".repeat(1e6); (await Promise.all(Array.from({ length: 64 }, (_, i) => __callTool("tools", "echo", i, text)))).length`), "64")
	close(g.opened)
	runs.Wait()
}
