package durable_test

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/runstore"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/store/sqlite"
)

// A world is a shop, and the executors that call it.
type world struct {
	*testing.T
	engine pool.Engine
	path   string

	mu    sync.Mutex
	calls []codemode.Call

	// entered gets a token when the tool hang or hang_read has begun. They reply once proceed is closed.
	entered, proceed chan struct{}
}

func newWorld(t *testing.T, engine pool.Engine) *world {
	return &world{T: t, engine: engine, path: filepath.Join(t.TempDir(), "runs.db"), entered: make(chan struct{}, 64), proceed: make(chan struct{})}
}

func eachEngine(t *testing.T, test func(w *world)) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) { test(newWorld(t, engine)) })
}

// eachPlace runs a test on each engine in memory, and on SQLite. There each call of executor returns a new one, as
// after a restart.
func eachPlace(t *testing.T, test func(w *world, executor func() *durable.Executor)) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		t.Run("memory", func(t *testing.T) {
			w := newWorld(t, engine)
			only := w.executor(durable.Config{})
			test(w, func() *durable.Executor { return only })
		})
		t.Run("sqlite", func(t *testing.T) {
			w := newWorld(t, engine)
			test(w, w.onDisk)
		})
	})
}

func (w *world) store() runstore.Store {
	store, err := sqlite.Open(w.Context(), w.path)
	w.must(err)
	w.Cleanup(func() { _ = store.Close() })
	return store.(runstore.Store)
}

func (w *world) executor(config durable.Config) *durable.Executor {
	executor, err := durable.New(testbed.New(w, pool.Config{Engine: w.engine}), config)
	w.must(err)
	w.Cleanup(func() { _ = executor.Close() })
	return executor
}

func (w *world) onDisk() *durable.Executor { return w.executor(durable.Config{Store: w.store()}) }

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// serve records a call. It replies with how many there have been, so that a repeated call shows in the answer too.
func (w *world) serve(ctx context.Context, _ []json.RawMessage) (json.RawMessage, error) {
	call, _ := codemode.CallFrom(ctx)
	if call.Tool == "ask" && !call.Approved {
		return nil, codemode.ErrPause
	}
	w.mu.Lock()
	w.calls = append(w.calls, call)
	count := len(w.calls)
	w.mu.Unlock()
	switch call.Tool {
	case "fail":
		return nil, &codemode.ToolError{Message: "it failed"}
	case "lose":
		return nil, &codemode.ToolError{Message: "the connection was lost", Unknown: true}
	case "crash":
		panic("after writing")
	case "page":
		return json.Marshal(strings.Repeat("x", 100<<10))
	case "hang", "hang-read":
		w.entered <- struct{}{}
		select {
		case <-w.proceed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return json.Marshal(count)
}

func (w *world) request(code string) codemode.Request {
	tools := []codemode.Tool{
		{Name: "get", ReadOnly: true}, {Name: "page", ReadOnly: true}, {Name: "hang-read", ReadOnly: true},
		{Name: "add-credit"}, {Name: "fail"}, {Name: "lose"}, {Name: "crash"}, {Name: "hang"}, {Name: "ask"}, {Name: "refund", NeedsApproval: true},
	}
	for i := range tools {
		tools[i].Call = w.serve
	}
	return codemode.Request{Code: code, Providers: []codemode.Provider{{Name: "shop", Tools: tools}}}
}

func (w *world) named(id, code string) codemode.Request {
	request := w.request(code)
	request.RunID = id
	return request
}

func (w *world) in(session, code string) codemode.Request {
	request := w.request(code)
	request.Session = session
	return request
}

func (w *world) mending(id, code string) codemode.Request {
	if id == "" {
		w.Fatal("the run to mend was not kept")
	}
	request := w.request(code)
	request.RetryOf = id
	return request
}

func (w *world) execute(executor codemode.Executor, request codemode.Request) codemode.Result {
	w.Helper()
	return testbed.Execute(w, executor, request)
}

func (w *world) resume(executor codemode.Resumer, id string, decisions ...codemode.Decision) codemode.Result {
	w.Helper()
	result, err := executor.Resume(w.Context(), w.named(id, ""), decisions...)
	w.must(err)
	return result
}

// interrupt cancels a run once so many of its calls hang.
func (w *world) interrupt(executor codemode.Executor, request codemode.Request, hanging int) codemode.Result {
	w.Helper()
	ctx, cancel := context.WithCancel(w.Context())
	defer cancel()
	go func() {
		for range hanging {
			<-w.entered
		}
		cancel()
	}()
	result, err := executor.Execute(ctx, request)
	if !errors.Is(err, context.Canceled) {
		w.Fatalf("got %+v, %v, want it cancelled", result, err)
	}
	return result
}

type ending struct {
	result codemode.Result
	err    error
}

// begin starts a run, and returns once one of its calls hangs.
func (w *world) begin(executor codemode.Executor, request codemode.Request) <-chan ending {
	ended := make(chan ending, 1)
	go func() {
		result, err := executor.Execute(w.Context(), request)
		ended <- ending{result, err}
	}()
	select {
	case <-w.entered:
	case early := <-ended:
		w.Fatalf("it ended with %+v", early)
	}
	return ended
}

// sent returns the calls that reached the shop.
func (w *world) sent() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	var sent []string
	for _, call := range w.calls {
		args, _ := json.Marshal(call.Args)
		sent = append(sent, call.Tool+strings.TrimSuffix(strings.TrimSuffix(string(args), "null"), "[]"))
	}
	return sent
}

// wantSent takes the calls in any order.
func (w *world) wantSent(want ...string) {
	w.Helper()
	if got := w.sent(); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		w.Fatalf("the shop got %q, want %q", got, want)
	}
}

func (w *world) wantValue(result codemode.Result, want string) {
	w.Helper()
	if result.Error != nil || string(result.Value) != want {
		w.Fatalf("got %s, %v, want %s", result.Value, result.Error, want)
	}
}

func (w *world) wantError(result codemode.Result, kind codemode.Kind, part string) {
	w.Helper()
	if result.Error == nil || result.Error.Kind != kind || !strings.Contains(result.Error.Message, part) {
		w.Fatalf("got %s, %+v, want an error of kind %s with %q", result.Value, result.Error, kind, part)
	}
}

func (w *world) wantPending(result codemode.Result, indexes ...int) {
	w.Helper()
	w.wantError(result, codemode.KindPaused, "")
	var got []int
	for _, call := range result.Pending {
		got = append(got, call.Index)
	}
	if !slices.Equal(got, indexes) || result.RunID == "" {
		w.Fatalf("run %q has %v pending, want %v", result.RunID, got, indexes)
	}
}

func (w *world) wantFault(code codemode.FaultCode, part string) func(codemode.Result, error) {
	return func(result codemode.Result, err error) {
		w.Helper()
		if !fault.Is(err, code) || !strings.Contains(err.Error(), part) {
			w.Fatalf("got %s, %v, %v, want %s with %q", result.Value, result.Error, err, code, part)
		}
	}
}

func warnings(result codemode.Result) string {
	var texts []string
	for _, log := range result.Logs {
		if log.Level == "warn" {
			texts = append(texts, log.Text)
		}
	}
	return strings.Join(texts, "\n")
}

func approve(index int) codemode.Decision { return codemode.Decision{Index: index, Approve: true} }
