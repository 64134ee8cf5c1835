package pool

import (
	"context"
	"sync"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/outbound"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/workerproto"
)

// pipeRoom is what any system's empty pipe takes without blocking.
const pipeRoom = 4000

// A run is one call of Execute. The worker's goroutine, the tools', the clock's and the caller's all act on it.
type run struct {
	*settings
	pool    *Pool
	ctx     context.Context
	host    *dispatch.Host // nil unless a daemon asks
	depth   int
	kind    workerproto.Type // of the frame that starts it
	message []byte
	news    chan struct{}   // tells the caller of a log, or of the end
	revoked <-chan struct{} // for an invocation, closed if its execution is ended

	mu     sync.Mutex
	worker *worker
	id     uint32
	clock  clock
	calls  calls
	gate   *outbound.Gate // made for the first fetch

	// What the worker has said so far.
	answered bool
	failure  *codemode.Error
	logged   int64
	warned   int64 // by tools
	cut      bool
	done     bool
	kept     bool // it keeps the isolate, for invocations

	ended  bool
	result codemode.Result // once it has ended, nothing changes this
	err    error
}

// start hands the run to a worker. It returns false if the worker had died, in which case nothing has run.
func (r *run) start(w *worker) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !w.run.CompareAndSwap(nil, r) {
		return false
	}
	w.available.Store(false)
	w.lastRun = w.lastRun%(1<<31) + 1
	r.worker, r.id = w, w.lastRun
	if r.recordCalls {
		r.calls.records = &callRecords{}
	}
	r.clock.start(r.limits.Timeout, r.limits.ComputeTimeout, r.ring)
	return true
}

// wait sends the program, and returns when the run has ended.
func (r *run) wait(onLog func(codemode.Log)) (codemode.Result, error) {
	defer r.abort(context.Canceled) // in case onLog panics

	// The caller must be answered on time even if the worker does not read, so it never risks a write that can block.
	send := func() { r.worker.send(func() bool { return true }, r.kind, r.id, r.message) }
	if len(r.message) < pipeRoom && r.worker.writeMu.TryLock() {
		_ = r.worker.out.Send(r.kind, r.id, r.message) // if it is dead, reading says so
		r.worker.writeMu.Unlock()
		r.worker.in.visit(r, false)
	} else {
		go send()
	}

	for delivered := 0; ; {
		r.watch(r.news)
		r.mu.Lock()
		logs, ended := r.result.Logs, r.ended
		r.mu.Unlock()
		if onLog != nil && delivered == 0 && len(logs) > 0 && !ended { // from here on the caller may be busy in onLog
			returned := make(chan struct{})
			defer close(returned)
			go r.watch(returned)
		}
		for ; onLog != nil && delivered < len(logs); delivered++ {
			onLog(logs[delivered])
		}
		if ended {
			return r.result, r.err
		}
	}
}

// watch ends the run if its context, its pool or its execution ends before until is ready.
func (r *run) watch(until <-chan struct{}) {
	select {
	case <-until:
	case <-r.ctx.Done():
		r.abort(r.ctx.Err())
	case <-r.pool.closing:
		r.abort(errClosed())
	case <-r.revoked:
		r.abort(r.pool.retained.errEnded())
	}
}

func (r *run) tell() {
	select {
	case r.news <- struct{}{}:
	default:
	}
}

// isQuiet reports whether only the guest has work to do: the run goes on, no call is being served, and there is no news.
func (r *run) isQuiet() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return !r.ended && len(r.calls.inFlight) == 0 && len(r.news) == 0
}

func (r *run) log(level, text string) {
	r.result.Logs = append(r.result.Logs, codemode.Log{Level: level, Text: text})
	r.tell()
}

// ring is the clock's timer.
func (r *run) ring() {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.ended:
	case !r.clock.expired():
		r.clock.set()
	case r.clock.draining():
		if r.retain && r.failure == nil {
			r.log("warn", "The program had to be stopped after its answer, so no handle in that answer can be invoked.")
		}
		r.end(r.failure, nil)
	default:
		r.end(&codemode.Error{Kind: codemode.KindTimeout, Name: "Error", Message: r.clock.timedOut()}, nil)
	}
}

func (r *run) abort(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.end(nil, err)
}

func (r *run) outOfMemory() *codemode.Error {
	return &codemode.Error{Kind: codemode.KindMemory, Name: "Error", Message: "Execution exceeded its memory limit of " + size.Format(r.limits.Memory)}
}

func (r *run) workerExited(exit WorkerExit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.done = true // there is nobody to stop
	switch exit.Reason {
	case ExitOutOfMemory:
		r.end(r.outOfMemory(), nil)
	case ExitClosed:
		r.end(nil, errClosed())
	default:
		r.end(nil, dispatch.Fault(codemode.FaultWorkerCrashed, "the run's worker died: %s", exit.Detail))
	}
}

// acknowledged reports whether the worker has said that its guest has stopped.
func (r *run) acknowledged() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.done
}

func (r *run) isKept() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.kept
}

// end settles the run, if nothing else has. With neither a failure nor an error, the worker's answer stands.
func (r *run) end(failure *codemode.Error, err error) {
	if r.ended {
		return
	}
	r.ended = true
	r.clock.timer.Stop()
	if !r.kept {
		r.pool.workers.resetting(r.worker)
	}
	if !r.done {
		r.worker.stop(r.id, r.limits.Grace)
	}
	r.cancelCalls()
	r.result.Calls = r.calls.records.list()
	if r.gate != nil {
		r.gate.Close()
	}
	if failure != nil || err != nil {
		r.result.Value = nil
	}
	if fault, ok := err.(*codemode.Fault); ok { //nolint:errorlint // only the pool's own, which nothing wraps
		fault.CallsDispatched = r.calls.made
	}
	r.result.Error, r.err = failure, err
	r.result.Stats.Duration, r.result.Stats.ToolCalls = r.clock.elapsed(), r.calls.toolCalls
	r.tell()
}
