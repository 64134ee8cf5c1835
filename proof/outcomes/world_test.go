package outcomes

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/client"
	"github.com/codemode/codemode/daemon"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/inspector"
	"github.com/codemode/codemode/internal/runstore"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/store/sqlite"
)

// executors are a pool and a daemon on one store.
type executors struct {
	store         runstore.Store
	local, remote codemode.Resumer
	daemon        *daemon.Daemon
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newExecutors(t *testing.T, engine pool.Engine) *executors {
	e := &executors{store: must(sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "runs.db"))).(runstore.Store)}
	e.local = must(durable.New(testbed.New(t, pool.Config{Engine: engine}), durable.Config{Store: e.store}))
	e.daemon = must(daemon.New(daemon.Config{Pool: testbed.Config(t, pool.Config{Engine: engine}), Durable: durable.Config{Store: e.store}}))
	e.remote = must(client.Dial(t.Context(), client.Config{URL: "ws://" + must(e.daemon.Listen("127.0.0.1:0")).String()}))
	t.Cleanup(func() {
		_ = e.remote.Close()
		_ = e.daemon.Close()
		_ = e.local.Close()
		_ = e.store.Close()
	})
	return e
}

// A world is one receiver, which fails once, and the way to it.
type world struct {
	*testing.T
	*executors
	failure  failure
	executor codemode.Resumer
	granted  codemode.Request

	effects   atomic.Int32
	hasFailed atomic.Bool
	// isConnected is set once the route is ready. Until then nothing fails.
	isConnected atomic.Bool
	hanging     chan bool     // is told when the first write hangs
	recovered   chan struct{} // closed by recover
	stopFailing func()
	isUp        func() bool // if not nil, reports whether a server that went down has been started again
}

func newWorld(t *testing.T, e *executors, r *route, f failure) *world {
	w := &world{T: t, executors: e, executor: e.local, failure: f, hanging: make(chan bool, 1), recovered: make(chan struct{})}
	w.stopFailing = sync.OnceFunc(func() { close(w.recovered) })
	r.connect(w)
	w.isConnected.Store(true)
	t.Cleanup(w.stopFailing)
	ask := func(context.Context, []json.RawMessage) (json.RawMessage, error) { return nil, nil }
	person := codemode.Provider{Name: "person", Tools: []codemode.Tool{{Name: "ask", NeedsApproval: true, Call: ask}}}
	w.granted.Providers = append(w.granted.Providers, person)
	return w
}

// receive counts a write's effect, and returns how to answer it.
func (w *world) receive() (how string) {
	if w.hasFailed.Swap(true) {
		w.effects.Add(1)
		return "ok"
	}
	if w.failure.acts {
		w.effects.Add(1)
	}
	return w.failure.how
}

// isBroken reports whether the way to the receiver fails like that. It does until recover.
func (w *world) isBroken(how string) bool {
	select {
	case <-w.recovered:
		return false
	default:
	}
	if w.failure.how != how {
		return false
	}
	w.hasFailed.Store(true)
	return true
}

func (w *world) recover() {
	w.stopFailing()
	if w.isUp != nil {
		testbed.Eventually(w, "the server", w.isUp)
	}
}

func (w *world) hang() {
	select {
	case w.hanging <- true:
	default:
	}
	<-w.recovered
}

func (w *world) request(request codemode.Request) codemode.Request {
	request.Providers, request.Outbound, request.Inputs = w.granted.Providers, w.granted.Outbound, w.granted.Inputs
	return request
}

func (w *world) execute(request codemode.Request) codemode.Result {
	w.Helper()
	return testbed.Execute(w, w.executor, w.request(request))
}

func (w *world) resume(id string, decisions ...codemode.Decision) codemode.Result {
	w.Helper()
	result, err := w.executor.Resume(w.Context(), w.request(codemode.Request{RunID: id}), decisions...)
	if err != nil {
		w.Fatal(err)
	}
	return result
}

// interrupt cancels a program once its write hangs, and returns the run's id when no process has it.
func (w *world) interrupt(program string) string {
	w.Helper()
	id := rand.Text()
	ctx, cancel := context.WithCancel(w.Context())
	ended := make(chan error)
	go func() {
		_, err := w.executor.Execute(ctx, w.request(codemode.Request{Code: program, RunID: id}))
		ended <- err
	}()
	testbed.Await(w, "the write", w.hanging)
	cancel()
	if testbed.Await(w, "the run's end", ended) == nil {
		w.Fatal("the run was not interrupted")
	}
	for deadline := time.Now().Add(testbed.Patience); w.inspect(id).Outcome != "interrupted"; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatal("the run is still held")
		}
	}
	return id
}

func (w *world) inspect(id string) *inspector.Run {
	return inspector.NewRun(must(runstore.Inspect(w.Context(), w.store, "", id)))
}

// wantRecorded checks the outcome that `codemode runs` shows for the write.
func (w *world) wantRecorded(id string, want codemode.Outcome) {
	w.Helper()
	if got := writeOf(w.inspect(id)).Outcome; got != want {
		w.Errorf("the record says %q, want %q", got, want)
	}
}

func (w *world) wantEffects(when string, once bool) {
	w.Helper()
	if got := w.effects.Load(); got > 1 || (got == 1) != once {
		w.Errorf("%s the write had %d effects", when, got)
	}
}

func writeOf(run *inspector.Run) inspector.Call {
	return run.Calls[slices.IndexFunc(run.Calls, func(call inspector.Call) bool { return call.Tool == "write" || call.Method == http.MethodPost })]
}
