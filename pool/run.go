package pool

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/outbound"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/workerproto"
)

// pipeRoom is what any system's empty pipe takes without blocking.
const pipeRoom = 4000

// A run is one call of Execute or Invoke. The worker's reader, the tools' goroutines, the clock's timer and the caller
// all act on it, under its guest's lock.
type run struct {
	*settings
	pool    *Pool
	guest   *guest
	id      uint32
	ctx     context.Context
	host    *dispatch.Host // nil unless a daemon asks
	depth   int
	invoked bool
	news    chan struct{}   // tells the caller of a log, or of the end
	revoked <-chan struct{} // in a guest that was kept, closed if that is ended
	charged atomic.Int64    // against the budget, until it leaves its slot

	clock clock
	calls calls
	gate  *outbound.Gate // made for the first fetch
	recording
	replay *replay // nil unless the guest is catching up with its journal

	said    workerSaid
	warned  int64 // the bytes of its tools' warnings
	waiting bool  // it counts in Stats.Waiting

	// A timeout sets these, if a worker is to say where the program was.
	stoppedAt  chan workerproto.Failure
	stoppedPID int

	ended  bool
	result codemode.Result // once it has ended, nothing changes this
	err    error
}

// workerSaid is what a worker has said of a run so far. A replay starts it anew.
type workerSaid struct {
	answered bool
	failure  *codemode.Error
	logs     int
	logged   int64
	cut      bool
	kept     bool // it keeps the isolate, for later runs
}

// message returns what a worker needs in order to take the run now.
func (r *run) message() *workerproto.Run {
	message := r.runMessage()
	message.Memory = r.guest.memory
	message.Spin = r.pool.workers.hasSpareCores()
	message.Clock = time.Since(r.guest.born)
	message.Lines = message.Lines || r.lines
	message.Record, message.Borrowed = r.isRecorded(), string(r.borrowed)
	if r.replay != nil {
		message.Replaying, message.ReplayOnly = true, r.replayOnly
		message.Trace, message.RecordedCalls = string(r.replay.trace), len(r.replay.calls)
	}
	return message
}

// startIn gives a new guest's run to a worker. It returns false if the worker had died, in which case nothing has run.
func (r *run) startIn(w *worker) bool {
	g := r.guest
	g.mu.Lock()
	defer g.mu.Unlock()
	g.run.Store(r)
	if !w.guest.CompareAndSwap(nil, g) {
		return false
	}
	g.worker, g.born = w, time.Now().Add(-r.spent)
	g.waitsLong = r.pool.workers.waitsAreLong.Load()
	r.begin(workerproto.TypeRun, nil)
	return true
}

// startInKept starts a later run of a guest. It returns false if that is gone, in which case nothing has run.
func (r *run) startInKept(kind workerproto.Type, body []byte) bool {
	g := r.guest
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.state == gone {
		return false
	}
	g.stopWaiting()
	g.run.Store(r)
	r.begin(kind, body)
	return true
}

// begin starts the clocks, and queues the frame that starts the run. A nil body is the run's own message.
func (r *run) begin(kind workerproto.Type, body []byte) {
	r.pool.workers.inProgress.Add(1)
	r.clock.start(r.limits.Timeout, r.limits.ComputeTimeout, r.ring)
	r.startJournal()
	if r.ended {
		return
	}
	if body == nil {
		body = workerproto.Encode(r.message())
	}
	r.guest.post(outFrame{kind: kind, id: r.id, parts: [][]byte{body}})
}

// wait sends the program, and returns when the run has ended.
func (r *run) wait(onLog func(codemode.Log)) (codemode.Result, error) {
	defer r.abort(context.Canceled) // in case onLog panics
	r.sendProgram()

	g, delivered := r.guest, 0
	for {
		r.watch(r.news)
		g.mu.Lock()
		logs, ended := r.result.Logs, r.ended
		g.mu.Unlock()
		if onLog != nil && delivered == 0 && len(logs) > 0 && !ended { // from here on the caller may be busy in onLog
			returned := make(chan struct{})
			defer close(returned)
			go r.watch(returned)
		}
		for ; onLog != nil && delivered < len(logs); delivered++ {
			onLog(logs[delivered])
		}
		if ended {
			return r.located(), r.err
		}
	}
}

// sendProgram never risks a write that can block, since the caller must be answered on time even if the worker does not
// read. After a small one, the caller reads the worker's first frames itself.
func (r *run) sendProgram() {
	g := r.guest
	g.mu.Lock()
	w := g.worker
	small := g.state == attached && len(g.outbox) == 1 && len(g.outbox[0].parts) == 1 && len(g.outbox[0].parts[0]) < pipeRoom
	g.mu.Unlock()
	if !small || !w.writeMu.TryLock() {
		go g.flush()
		return
	}
	g.writeTo(w)
	w.writeMu.Unlock()
	w.in.visit(r, false)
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
		r.abort(r.pool.kept.errEnded())
	}
}

func (r *run) tell() {
	select {
	case r.news <- struct{}{}:
	default:
	}
}

// isQuietIn reports whether only the guest has work to do, in that worker: the run goes on, no call is being served, and
// there is no news.
func (r *run) isQuietIn(w *worker) bool {
	g := r.guest
	g.mu.Lock()
	defer g.mu.Unlock()
	return !r.ended && g.worker == w && len(g.outbox) == 0 && len(r.calls.inFlight) == 0 && len(r.news) == 0
}

// countAsWaiting keeps the pool's count of the runs that wait.
func (r *run) countAsWaiting(waiting bool) {
	if r.ended || r.waiting == waiting {
		return
	}
	r.waiting = waiting
	if waiting {
		r.pool.waiting.Add(1)
	} else {
		r.pool.waiting.Add(-1)
	}
}

func (r *run) movesAtEveryWait() bool { return r.host != nil && r.host.MoveAtEveryWait }

// log adds a line to the result. number counts the guest's own from 1, and is zero for one of ours.
func (r *run) log(level, text string, number int) {
	r.result.Logs = append(r.result.Logs, codemode.Log{Level: level, Text: text})
	r.tell()
	if r.isRecorded() {
		r.record(&journal.Entry{Kind: journal.KindLog, ID: number, Name: level, Body: []byte(text)})
	}
}

// ring is the clock's timer.
func (r *run) ring() {
	r.guest.mu.Lock()
	defer r.guest.mu.Unlock()
	switch {
	case r.ended:
	case !r.clock.expired():
		r.clock.set()
	case r.clock.draining():
		if r.retain && r.said.failure == nil {
			r.log("warn", "The program had to be stopped after its answer, so no handle in that answer can be invoked.", 0)
		}
		r.conclude()
	default:
		r.timeOut()
	}
}

// conclude ends the run as the worker has said. But an answer does not stand while a call awaits approval.
func (r *run) conclude() {
	if r.said.failure == nil && len(r.calls.pending) > 0 {
		r.pause()
		return
	}
	r.end(r.said.failure, nil)
}

func (r *run) abort(err error) {
	r.guest.mu.Lock()
	defer r.guest.mu.Unlock()
	r.endWith(err)
}

// endWith ends the run with an error that may be a program's failure.
func (r *run) endWith(err error) {
	if failure, ok := errors.AsType[*codemode.Error](err); ok {
		r.end(failure, nil)
	} else {
		r.end(nil, err)
	}
}

func (r *run) outOfMemory() *codemode.Error {
	const costOfCompiling = 64 // times the source, at the worst
	message := "Execution exceeded its memory limit of " + size.Format(r.limits.Memory)
	if source := int64(len(r.program.Code)); source*costOfCompiling > r.limits.Memory {
		message += fmt.Sprintf(". The source is %d bytes, and compiling it can take %d times that: pass data in a string for JSON.parse, in inputs or from a tool", source, costOfCompiling)
	}
	return &codemode.Error{Kind: codemode.KindMemory, Name: "Error", Message: message}
}

func (r *run) workerExited(exit WorkerExit) {
	switch exit.Reason {
	case ExitOutOfMemory:
		r.end(r.outOfMemory(), nil)
	case ExitClosed:
		r.end(nil, errClosed())
	default:
		r.end(nil, fault.New(codemode.FaultWorkerCrashed, "the run's worker died: %s", exit.Detail))
	}
}

func (r *run) isKept() bool {
	r.guest.mu.Lock()
	defer r.guest.mu.Unlock()
	return r.said.kept
}

// end settles the run, if nothing else has. With neither a failure nor an error, the worker's answer stands.
func (r *run) end(failure *codemode.Error, err error) {
	if r.ended {
		return
	}
	r.countAsWaiting(false)
	r.ended = true
	r.pool.workers.inProgress.Add(-1)
	r.clock.timer.Stop()

	g := r.guest
	g.outbox = nil
	if r.said.kept {
		g.stopWaiting()
		g.startWaiting(0)
	} else {
		g.discard(r.limits.Grace)
	}
	r.cancelCalls(failure != nil && failure.Kind == codemode.KindPaused)
	if r.gate != nil {
		r.gate.Close()
	}
	r.recorder, r.history, r.replay = nil, nil, nil

	if failure != nil || err != nil {
		r.result.Value = nil
	}
	if fault, ok := err.(*codemode.Fault); ok { //nolint:errorlint // only a fault that was made for this run
		counted := *fault
		counted.CallsDispatched = r.calls.made
		err = &counted
	}
	r.result.Error, r.err = failure, err
	r.result.Calls = r.calls.records.list()
	r.result.Stats.Duration, r.result.Stats.ToolCalls = r.clock.elapsed(), r.calls.toolCalls
	r.tell()
}
