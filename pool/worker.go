package pool

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/codemode/codemode/internal/workerproc"
	"github.com/codemode/codemode/internal/workerproto"
)

// readyTimeout is how long a worker has to start, and to make a fresh isolate after a run.
const readyTimeout = 20 * time.Second

// A worker is the pool's end of one child process. Nothing that the process sends is trusted.
type worker struct {
	set       *workerSet
	engine    Engine
	maxMemory int64 // the highest memory limit that its kernel cap allows
	born      time.Time
	hello     workerproto.Hello // set before it is first ready
	workerStatus

	offer      heapOffer
	cannotMove string // why it can neither save nor restore a run, or ""; set with hello

	isWatched bool // the pool holds its memory, since the kernel does not; set with hello

	in       *frameReader
	wasReady bool // the reader's lock guards this

	// guest is set from when it is given one until that has moved, or the worker is ready again.
	guest atomic.Pointer[guest]

	// movableAt is when its waiting guest may be parked, counted from the set's creation, or zero if that has work.
	movableAt atomic.Int64

	// readyDue says that the worker may say that it is ready. At any other time that is a violation.
	readyDue atomic.Bool

	writeMu sync.Mutex
	out     *workerproto.Writer

	mu       sync.Mutex
	process  *workerproc.Process
	exit     WorkerExit // the reason is set by whoever ends it first
	watchdog *time.Timer
	overdue  ExitReason // what it means if the watchdog fires; "" if nothing is awaited
	due      time.Time
}

func newWorker(s *workerSet, engine Engine, maxMemory int64) *worker {
	w := &worker{set: s, engine: engine, maxMemory: maxMemory, born: time.Now()}
	w.readyDue.Store(true)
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
	process, err := workerproc.Start(w.set.executables[w.engine].current(), string(w.engine), w.set.config.WorkerEnv)
	if err != nil {
		w.kill(ExitStartFailed, err.Error())
	} else {
		w.adopt(process)
		w.offer = w.set.heap.offer(w.engine)
		setup := workerproto.Setup{Memory: w.maxMemory, Unconfined: w.set.config.Confinement == ConfineOff, Packages: w.set.config.bundles}
		_ = w.out.Send(workerproto.TypeSetup, workerproto.Version, workerproto.Encode(&setup), workerproto.Encode(&w.offer.heap)) // if it is dead, reading says so
		w.in.listen()
		w.offer.release()
		w.reap(process)
	}
	w.watchdog.Stop()

	w.mu.Lock()
	exit := w.exit
	w.mu.Unlock()
	w.set.exited(w, &exit)
	if g := w.guest.Swap(exited); g != nil {
		g.workerExited(w, exit)
	}
	if tell := w.set.config.OnWorkerExit; tell != nil {
		tell(exit)
	}
}

func (w *worker) reap(process *workerproc.Process) {
	switch detail, isOutOfMemory := process.Reap(); {
	case !w.wasReady:
		w.kill(ExitStartFailed, detail)
	case isOutOfMemory:
		w.kill(ExitOutOfMemory, detail)
	default:
		w.kill(ExitCrashed, detail)
	}
}

// exited stands in the place of a guest once the process has ended, so that none can be given to it.
var exited = &guest{}

// currentRun returns the latest run of the worker's guest, or nil if it has none.
func (w *worker) currentRun() *run {
	if g := w.guest.Load(); g != nil {
		return g.run.Load()
	}
	return nil
}

func (w *worker) adopt(process *workerproc.Process) {
	w.out = workerproto.NewWriter(process.ToWorker)
	w.in = &frameReader{worker: w, pipe: process.FromWorker, frames: workerproto.NewReader(process.FromWorker, w.frameLimit)}
	w.in.frames.BeforeBody = w.awaitRoom
	w.await(readyTimeout, ExitStartFailed)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.process, w.exit.PID = process, process.PID()
	if w.exit.Reason != "" {
		process.Kill()
	}
}

// receive takes one frame. An error costs the worker its life.
func (w *worker) receive(frame workerproto.Frame) error {
	switch r := w.currentRun(); {
	case w.hello.Engine == "":
		return w.greet(frame)
	case frame.Type == workerproto.TypeReady:
		return w.becomeReady(frame)
	case r == nil:
		return fmt.Errorf("%w: a frame of type %d outside a run", workerproto.ErrProtocol, frame.Type)
	default:
		return r.receive(w, frame)
	}
}

// frameLimit is asked before any room is made for a frame.
func (w *worker) frameLimit(kind workerproto.Type) int64 {
	const small = 4 << 10
	switch r := w.currentRun(); {
	case kind == workerproto.TypeHello && w.hello.Engine == "":
		return small + workerproto.MaxBase
	case r == nil:
	case kind == workerproto.TypeLog:
		return r.limits.Console
	case kind == workerproto.TypeDoubts:
		return workerproto.Slack
	case kind == workerproto.TypeAnswer:
		return r.limits.Payload
	case kind == workerproto.TypeCall || kind == workerproto.TypeFetch || kind == workerproto.TypeFailure:
		return r.limits.Payload + workerproto.Slack
	case kind == workerproto.TypeTrace: // a helper's result is within the payload limit, or is a key
		return r.limits.Payload + 2*workerproto.Slack
	case kind == workerproto.TypeParked && r.guest.awaitsParked():
		return workerproto.MaxImage + small
	}
	return small
}

func (w *worker) awaitRoom(kind workerproto.Type, bytes int) {
	if r := w.currentRun(); r != nil {
		r.awaitRoom(kind, bytes)
	}
}

func (w *worker) greet(frame workerproto.Frame) error {
	hello := &w.hello
	heap, err := workerproto.DecodeHead(frame.Body, hello)
	if frame.Type != workerproto.TypeHello || frame.ID != workerproto.Version || err != nil {
		return fmt.Errorf("%w: %s is not a worker of this release", workerproto.ErrProtocol, w.set.executables[w.engine].path)
	}
	if hello.Engine != string(w.engine) {
		return fmt.Errorf("%w: %s is a worker for %q, not for %q", workerproto.ErrProtocol, w.set.executables[w.engine].path, hello.Engine, w.engine)
	}
	w.watchMemoryIfUncapped()
	if refusal := checkConfinement(w.set.config.Confinement, hello.Missing); refusal != "" {
		w.kill(ExitStartFailed, refusal)
		return errors.New(refusal)
	}
	w.cannotMove = w.offer.accept(heap)
	return nil
}

func (w *worker) becomeReady(frame workerproto.Frame) error {
	var ready workerproto.Ready
	if err := workerproto.Decode(frame.Body, &ready); err != nil {
		return err
	}
	if !w.readyDue.Swap(false) {
		return fmt.Errorf("%w: ready out of order", workerproto.ErrProtocol)
	}
	w.wasReady = true
	w.guest.Store(nil)
	// From here the watchdog cannot kill it. If it just has, the worker is about to be reaped.
	w.await(0, "")
	if !w.isKilled() {
		w.set.ready(w, ready)
	}
	return nil
}

// send writes a frame without a body. It blocks while the pipe is full.
func (w *worker) send(kind workerproto.Type, id uint32) {
	w.writeMu.Lock()
	defer w.writeMu.Unlock()
	_ = w.out.Send(kind, id) // if it is dead, reading says so
}

// stop tells the worker to give up a run, whether its guest computes or waits, and kills it if it has not in time.
func (w *worker) stop(id uint32, grace time.Duration) {
	w.set.leaving(w, stopping)
	w.await(grace, ExitKilled)
	go func() { // this ends with the process, at the latest
		_, _ = w.process.Control.Write(binary.LittleEndian.AppendUint32(nil, id))
		w.send(workerproto.TypeStop, id)
	}()
}

// release has a worker give up the isolate that it kept after that run.
func (w *worker) release(id uint32) {
	w.awaitReady()
	go w.send(workerproto.TypeRelease, id)
}

// awaitReady is for a worker that no longer has a guest, and so must soon have a fresh isolate.
func (w *worker) awaitReady() {
	w.readyDue.Store(true)
	w.set.leaving(w, resetting)
	w.await(readyTimeout, ExitProtocol)
}

// await gives the worker that long to be heard from, in the place of whatever was awaited. "" awaits nothing.
func (w *worker) await(patience time.Duration, overdue ExitReason) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.overdue = overdue
	if overdue != "" && w.exit.Reason == "" {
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
		w.process.Kill()
	}
}
