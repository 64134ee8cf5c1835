package pool

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/codemode/codemode/internal/capacity"
	"github.com/codemode/codemode/internal/workerproto"
)

// A guest is one isolate, wherever that is. Frames for it wait in its outbox until it is in a worker that may run it.
type guest struct {
	pool   *Pool
	memory int64
	run    atomic.Pointer[run] // the latest, which has ended if the guest is merely kept

	mu     sync.Mutex
	state  guestState
	engine Engine
	born   time.Time // when its steady clock read zero
	worker *worker   // nil while it is parked outside of one
	outbox []outFrame

	// What its worker has been sent.
	inWorker  bool   // the guest itself
	running   bool   // a run, which it has not said is done
	lastRun   uint32 // the number of the latest run
	parkAsked bool   // a Park, which it has not answered
	mayDrop   bool   // and that allows it to drop the guest

	// Set while it has nothing to do until a reply or a timer comes.
	waitingSince time.Time
	hasTimer     bool
	waitsLong    bool // its last wait was long, so the next most likely is

	// Set while it is parked.
	image []byte // nil if it is in its worker, or is to be replayed
	size  int64  // what it counts for
	use   capacity.Use
	alarm *time.Timer
	want  *want // for a worker, once it has been woken
}

type guestState int

const (
	attached guestState = iota // its worker runs it, and has memory set aside for that
	parking                    // its worker has been asked to set it aside
	parked                     // it cannot compute, and counts at its real size
	gone
)

// An outFrame waits to be written.
type outFrame struct {
	kind  workerproto.Type
	id    uint32
	parts [][]byte

	// A reply has these: whose it is, and its bytes in that run's share of the budget.
	run     *run
	charged int
}

// post queues a frame, and wakes a guest that is parked. The caller must flush once it has let go of the lock.
func (g *guest) post(frame outFrame) {
	g.outbox = append(g.outbox, frame)
	g.stopWaiting()
	g.wake()
}

// flush writes what waits in the outbox, if the guest can take it. It blocks while the worker's pipe is full.
func (g *guest) flush() {
	g.mu.Lock()
	w := g.worker
	ready := g.state == attached && len(g.outbox) > 0
	g.mu.Unlock()
	if ready {
		w.writeMu.Lock()
		defer w.writeMu.Unlock()
		g.writeTo(w)
	}
}

// writeTo needs the worker's write lock. It takes the frames only now that it has that, since by now the guest may be
// gone, and the worker may have another.
func (g *guest) writeTo(w *worker) {
	g.mu.Lock()
	frames := g.takeFrames(w)
	g.mu.Unlock()
	for _, frame := range frames {
		w.out.Add(frame.kind, frame.id, frame.parts...)
		if frame.charged > 0 {
			frame.run.calls.replies.Release(frame.charged)
		}
	}
	_ = w.out.Flush() // if it is dead, reading says so
}

func (g *guest) takeFrames(w *worker) []outFrame {
	if g.state != attached || g.worker != w {
		return nil
	}
	r := g.run.Load()
	frames := g.outbox
	g.outbox = nil
	if r.movesAtEveryWait() {
		frames = g.parkAfterOneReply(frames)
	} else if g.isWorthParkingAfter(frames) {
		frames = append(frames, g.askToPark())
	}
	for _, frame := range frames {
		switch frame.kind {
		case workerproto.TypeReply:
			r.calls.written++
			r.clock.resume()
		case workerproto.TypeRun, workerproto.TypeContinue, workerproto.TypeInvoke:
			g.inWorker, g.running, g.lastRun = true, true, frame.id
		case workerproto.TypeRestore:
			g.inWorker = true
		}
	}
	return frames
}

// startWaiting notes that the guest has nothing to do. Its first timer is due after that long, or it has none.
func (g *guest) startWaiting(timer time.Duration) {
	g.hasTimer = timer != 0
	if g.isWaiting() {
		return
	}
	now := time.Now()
	g.waitingSince = now
	r := g.run.Load()
	r.countAsWaiting(true)
	if g.state != attached {
		return
	}
	// Moving costs more than most quick tools take. So a guest gets a moment first, unless it is known to wait long.
	movable := now.Add(shortWait)
	if g.waitsLong || r.isOver() {
		movable = now
	}
	if timer == 0 || timer > 2*shortWait {
		g.pool.workers.offer(g.worker, movable)
	}
}

const shortWait = 2 * time.Millisecond

func (g *guest) isWaiting() bool { return !g.waitingSince.IsZero() }

func (g *guest) stopWaiting() {
	if !g.isWaiting() {
		return
	}
	g.noteWait(time.Since(g.waitingSince) > 4*shortWait)
	g.waitingSince = time.Time{}
	g.run.Load().countAsWaiting(false)
	if g.worker != nil {
		g.worker.movableAt.Store(0)
	}
}

func (g *guest) noteWait(wasLong bool) {
	g.waitsLong = wasLong
	g.pool.workers.waitsAreLong.Store(wasLong)
}

// discard ends the guest, wherever it is. A worker that is running it has that long to stop.
func (g *guest) discard(grace time.Duration) {
	if g.state == gone {
		return
	}
	w := g.worker
	g.forget()
	switch {
	case w == nil:
	case !g.inWorker:
		w.guest.CompareAndSwap(g, nil)
		g.pool.workers.giveBack(w)
	case g.running:
		w.stop(g.lastRun, grace)
	default:
		w.release(g.lastRun)
	}
}

// forget is discard for a guest that its worker has let go of already.
func (g *guest) forget() {
	g.stopWaiting()
	g.state, g.outbox = gone, nil
	if g.want != nil {
		g.pool.workers.withdraw(g.want) // if that is too late, attach gives the worker back
	}
	g.unpark()
}

// workerExited is told that a worker which had this guest is gone.
func (g *guest) workerExited(w *worker, exit WorkerExit) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.worker != w || g.state == gone {
		return
	}
	g.forget()
	g.run.Load().workerExited(exit)
}
