package pool

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/codemode/codemode/internal/workerproto"
)

// readyTimeout is how long a worker has to start, and to make a fresh isolate after a run.
const readyTimeout = 20 * time.Second

// A worker is the pool's end of one child process. Nothing that the process sends is trusted.
type worker struct {
	set       *workerSet
	maxMemory int64 // the highest memory limit that its kernel cap allows
	born      time.Time
	hello     workerproto.Hello // set before it is first ready
	standing

	offer      heapOffer
	cannotMove string // why it can neither save nor restore a run, or ""; set with hello

	in       *frameReader
	wasReady bool // the reader's lock guards this

	// run is set from when a caller starts one until the worker is ready again.
	run atomic.Pointer[run]

	// available says that it has been ready since its last run, so that saying so again is a violation.
	available atomic.Bool

	writeMu sync.Mutex
	out     *workerproto.Writer
	lastRun uint32

	mu       sync.Mutex
	process  *process
	exit     WorkerExit // the reason is set by whoever ends it first
	watchdog *time.Timer
	overdue  ExitReason // what it means if the watchdog fires; "" if nothing is awaited
	due      time.Time
}

func newWorker(s *workerSet, maxMemory int64) *worker {
	w := &worker{set: s, maxMemory: maxMemory, born: time.Now()}
	w.watchdog = time.AfterFunc(time.Hour, w.expire)
	return w
}

func (w *worker) age() time.Duration { return time.Since(w.born) }

func (w *worker) pid() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.exit.PID
}

// live is the worker's goroutine: it starts the process, reads it to its end, and reaps it.
func (w *worker) live() {
	process, err := startProcess(w.set.executable.current(), w.set.config)
	if err != nil {
		w.kill(ExitStartFailed, err.Error())
	} else {
		w.adopt(process)
		w.offer = w.set.heap.offer(w.set.config.Engine)
		setup := workerproto.Setup{Memory: w.maxMemory, Unconfined: w.set.config.Confinement == ConfineOff, Packages: w.set.config.bundles}
		_ = w.out.Send(workerproto.TypeSetup, workerproto.Version, workerproto.Encode(&setup), workerproto.Encode(&w.offer.heap)) // if it is dead, reading says so
		w.in.listen()
		w.offer.release()
		reason, detail := process.reap()
		if !w.wasReady {
			reason = ExitStartFailed
		}
		w.kill(reason, detail)
	}
	w.watchdog.Stop()

	w.mu.Lock()
	exit := w.exit
	w.mu.Unlock()
	w.set.exited(w, &exit)
	if r := w.run.Swap(gone); r != nil {
		r.workerExited(exit)
	}
	if tell := w.set.config.OnWorkerExit; tell != nil {
		tell(exit)
	}
}

// gone stands in the place of a run once the process has ended, so that none can start.
var gone = &run{ended: true}

func (w *worker) adopt(process *process) {
	w.out = workerproto.NewWriter(process.toWorker)
	w.in = &frameReader{worker: w, pipe: process.fromWorker, frames: workerproto.NewReader(process.fromWorker, w.frameLimit)}
	w.await(readyTimeout, ExitStartFailed)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.process, w.exit.PID = process, process.command.Process.Pid; w.exit.Reason != "" {
		process.kill()
	}
}

// receive takes one frame. An error costs the worker its life.
func (w *worker) receive(frame workerproto.Frame) error {
	switch r := w.run.Load(); {
	case w.hello.Engine == "":
		return w.greet(frame)
	case frame.Type == workerproto.TypeReady:
		return w.becomeReady(r, frame)
	case r == nil:
		return fmt.Errorf("%w: a frame of type %d outside a run", workerproto.ErrProtocol, frame.Type)
	default:
		return r.receive(frame)
	}
}

// frameLimit is asked before any room is made for a frame.
func (w *worker) frameLimit(kind workerproto.Type) int64 {
	const small = 4 << 10
	switch r := w.run.Load(); {
	case kind == workerproto.TypeHello && w.hello.Engine == "":
		return small + workerproto.MaxBase
	case r == nil:
	case kind == workerproto.TypeLog:
		return r.limits.Console
	case kind == workerproto.TypeAnswer:
		return r.limits.Payload
	case kind == workerproto.TypeCall || kind == workerproto.TypeFetch || kind == workerproto.TypeFailure:
		return r.limits.Payload + workerproto.Slack
	}
	return small
}

func (w *worker) greet(frame workerproto.Frame) error {
	hello := &w.hello
	heap, err := workerproto.DecodeHead(frame.Body, hello)
	if frame.Type != workerproto.TypeHello || frame.ID != workerproto.Version || err != nil {
		return fmt.Errorf("%w: %s is not a worker of this release", workerproto.ErrProtocol, w.set.config.WorkerPath)
	}
	if wanted := w.set.config.Engine; hello.Engine != string(wanted) {
		return fmt.Errorf("%w: %s is a worker for %q, not for %q", workerproto.ErrProtocol, w.set.config.WorkerPath, hello.Engine, wanted)
	}
	w.watchMemoryIfUncapped()
	if refusal := checkConfinement(w.set.config.Confinement, hello.Missing); refusal != "" {
		w.kill(ExitStartFailed, refusal)
		return errors.New(refusal)
	}
	w.cannotMove = w.offer.accept(heap)
	return nil
}

func (w *worker) becomeReady(r *run, frame workerproto.Frame) error {
	var ready workerproto.Ready
	if err := workerproto.Decode(frame.Body, &ready); err != nil {
		return err
	}
	if w.available.Swap(true) || r != nil && !r.acknowledged() {
		return fmt.Errorf("%w: ready out of turn", workerproto.ErrProtocol)
	}
	w.wasReady = true
	w.run.Store(nil)
	// From here the watchdog cannot kill it. If it just has, the worker is about to be reaped.
	if w.await(0, ""); !w.isKilled() {
		w.set.ready(w, ready)
	}
	return nil
}

// send writes a frame, unless wanted says no once it is this frame's turn. It blocks while the pipe is full.
func (w *worker) send(wanted func() bool, kind workerproto.Type, id uint32, parts ...[]byte) {
	w.writeMu.Lock()
	defer w.writeMu.Unlock()
	if wanted() {
		_ = w.out.Send(kind, id, parts...) // if it is dead, reading says so
	}
}

// stop tells the worker to give up a run, whether its guest computes or waits, and kills it if it has not in time.
func (w *worker) stop(id uint32, grace time.Duration) {
	w.await(grace, ExitKilled)
	go func() { // this ends with the process, at the latest
		_, _ = w.process.control.Write(binary.LittleEndian.AppendUint32(nil, id))
		w.send(func() bool { return true }, workerproto.TypeStop, id)
	}()
}

// keep leaves the worker with its isolate. It has nothing to say until it is invoked or released.
func (w *worker) keep() {
	w.available.Store(true)
	w.run.Store(nil)
}

// release has a worker give up the isolate that it kept.
func (w *worker) release() {
	w.available.Store(false)
	w.set.resetting(w)
	w.await(readyTimeout, ExitProtocol)
	go w.send(func() bool { return true }, workerproto.TypeRelease, 0)
}

// await gives the worker that long to be heard from, in the place of whatever was awaited. "" awaits nothing.
func (w *worker) await(patience time.Duration, overdue ExitReason) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.overdue = overdue; overdue != "" && w.exit.Reason == "" {
		w.due = time.Now().Add(patience)
		w.watchdog.Reset(patience)
	}
}

func (w *worker) isKilled() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.exit.Reason != ""
}

func (w *worker) expire() {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.overdue == "" || time.Now().Before(w.due):
	case w.overdue == ExitKilled:
		w.killLocked(ExitKilled, "")
	default:
		w.killLocked(w.overdue, fmt.Sprintf("it was not ready within %v", readyTimeout))
	}
}

func (w *worker) kill(reason ExitReason, detail string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.killLocked(reason, detail)
}

func (w *worker) killLocked(reason ExitReason, detail string) {
	if w.exit.Reason == "" {
		w.exit.Reason, w.exit.Detail = reason, detail
	}
	if w.process != nil {
		w.process.kill()
	}
}
