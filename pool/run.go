package pool

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/outbound"
	"github.com/codemode/codemode/internal/runner"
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
	host    runner.Host
	depth   int
	invoked bool
	news    chan struct{}   // tells the caller of a log, or of the end
	revoked <-chan struct{} // in a guest that was kept, closed if that is ended
	charged atomic.Int64    // against the budget, until it leaves its slot

	state runState
	clock clock
	calls calls
	gate  *outbound.Gate // made for the first fetch
	recording
	replay *replay // what is left to catch up with, while it is replaying

	pausing
	moving

	said       workerSaid
	warned     int64 // the bytes of its tools' warnings
	waiting    bool  // the pool counts it among the runs that only wait for a tool or a timer
	drainEnded bool  // its worker has been told to end the drain

	// After a timeout, the worker with this process id is asked for the line that the program had reached.
	stoppedAt  chan workerproto.Failure
	stoppedPID int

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
	message.Clock, message.Waited = time.Since(r.guest.born), r.waited
	message.Hurries = r.rehearsal != nil
	message.MayMove, message.MoveAtStep = r.mayMove(), r.host.MoveAtStep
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
	r.engine = g.engine
	g.run.Store(r)
	r.begin(kind, body)
	return true
}

func (r *run) startClocks() {
	r.pool.workers.inProgress.Add(1)
	r.clock.start(r.limits.Timeout, r.limits.ComputeTimeout, r.ring)
	if r.replay != nil {
		r.moveTo(replaying)
	} else {
		r.moveTo(running)
	}
	r.startJournal()
}

// begin queues the frame that starts the run. A nil body is the run's own message.
func (r *run) begin(kind workerproto.Type, body []byte) {
	r.startClocks()
	if r.isOver() {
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
		logs, hasEnded := r.result.Logs, r.state == ended
		g.mu.Unlock()
		if onLog != nil && delivered == 0 && len(logs) > 0 && !hasEnded { // from here on the caller may be busy in onLog
			returned := make(chan struct{})
			defer close(returned)
			go r.watch(returned)
		}
		for ; onLog != nil && delivered < len(logs); delivered++ {
			onLog(logs[delivered])
		}
		if hasEnded {
			return r.withFiles(r.located()), r.err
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
	for cancelled := r.ctx.Done(); ; cancelled = nil {
		select {
		case <-until:
		case <-cancelled:
			if r.finishesWrites {
				r.interrupt()
				continue
			}
			r.abort(r.ctx.Err())
		case <-r.pool.closing:
			r.abort(errClosed())
		case <-r.revoked:
			r.abort(r.pool.kept.errEnded())
		}
		return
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
	return !r.isOver() && g.worker == w && len(g.outbox) == 0 && len(r.calls.inFlight) == 0 && len(r.news) == 0
}

// countAsWaiting keeps the pool's count of the runs that wait.
func (r *run) countAsWaiting(waiting bool) {
	if r.isOver() || r.waiting == waiting {
		return
	}
	r.waiting = waiting
	if waiting {
		r.pool.waiting.Add(1)
	} else {
		r.pool.waiting.Add(-1)
	}
}

func (r *run) movesAtEveryWait() bool { return r.host.MoveAtEveryWait }

// log adds a line to the result. number counts the guest's own from 1, and is zero for one of ours.
func (r *run) log(level, text string, number int) {
	r.result.Logs = append(r.result.Logs, codemode.Log{Level: level, Text: text})
	r.tell()
	if r.recorder != nil {
		r.record(&journal.Entry{Kind: journal.KindLog, ID: number, Name: level, Body: []byte(text)})
	}
}

func (r *run) isKept() bool {
	r.guest.mu.Lock()
	defer r.guest.mu.Unlock()
	return r.said.kept
}
