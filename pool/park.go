package pool

import (
	"errors"
	"slices"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/capacity"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/workerproto"
)

// A guest that waits gives up its worker when that is wanted, in one of three ways. QuickJS makes an image of it. V8
// drops it, to be replayed, for as long as that is cheap. Otherwise it stays in its process, and only gives up the
// memory that was set aside for it to grow into.

// park asks a worker to set its guest aside, unless that has had work since it was chosen.
func (g *guest) park(w *worker) {
	w.writeMu.Lock()
	defer w.writeMu.Unlock()
	g.mu.Lock()
	if g.state != attached || g.worker != w || !g.isWaiting() {
		g.mu.Unlock()
		g.pool.workers.stillBusy(w)
		return
	}
	if !g.run.Load().isOver() {
		g.pool.workers.waitsAreLong.Store(true) // before any of a burst of new runs has had its reply
	}
	frame := g.askToPark()
	g.mu.Unlock()
	_ = w.out.Send(frame.kind, frame.id, frame.parts...) // if it is dead, reading says so
}

func (g *guest) askToPark() outFrame {
	asked := workerproto.Park{DropWithin: g.run.Load().replayAllowance()}
	g.state, g.parkAsked, g.mayDrop = parking, true, asked.DropWithin > 0
	return outFrame{kind: workerproto.TypePark, parts: [][]byte{workerproto.Encode(&asked)}}
}

// isWorthParkingAfter reports whether the guest's worker will most likely be wanted once it has taken those frames. Asking
// for it along with them saves a trip to the worker and back.
func (g *guest) isWorthParkingAfter(frames []outFrame) bool {
	set := g.pool.workers
	if len(frames) == 0 || !g.waitsLong || set.wanting.Load() == 0 || g.run.Load().state == replaying {
		return false
	}
	last := frames[len(frames)-1].kind
	return last == workerproto.TypeReply || last == workerproto.TypeRun
}

// parkAfterOneReply is for [runner.Host.MoveAtEveryWait]. It leaves the other frames in the outbox.
func (g *guest) parkAfterOneReply(frames []outFrame) []outFrame {
	if g.run.Load().state == replaying {
		return frames
	}
	if i := slices.IndexFunc(frames, func(f outFrame) bool { return f.kind == workerproto.TypeReply }); i >= 0 {
		frames, g.outbox = frames[:i+1:i+1], frames[i+1:]
	}
	return append(frames, g.askToPark())
}

// receiveParked takes a worker's answer to Park.
func (g *guest) receiveParked(w *worker, body []byte) error {
	var told workerproto.Parked
	image, err := workerproto.DecodeHead(body, &told)
	if err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	r := g.run.Load()
	switch {
	case !g.parkAsked, told.How > workerproto.ParkedToReplay, (told.How == workerproto.ParkedAsImage) != (len(image) > 0):
		return errors.New("parked out of order")
	case told.How == workerproto.ParkedToReplay && (!g.mayDrop || r.state == draining):
		return errors.New("a guest dropped without leave")
	}
	g.parkAsked = false
	if g.state != gone {
		g.setParked(&told, image)
	}
	if told.How != workerproto.ParkedInPlace {
		g.worker, g.inWorker = nil, false
		w.guest.CompareAndSwap(g, nil)
		w.awaitReady()
		g.pool.moves.Add(1)
	} else if g.state != gone {
		g.pool.workers.parkedInPlace(w, g.size)
	}
	if g.state == gone {
		return nil
	}
	if told.How == workerproto.ParkedToReplay {
		r.dropped(told.Busy)
	}
	if len(g.outbox) > 0 {
		g.noteWait(false)
		g.wake()
		return nil
	}
	g.startWaiting(told.Timer)
	if told.Timer > 0 {
		g.alarm = time.AfterFunc(told.Timer, g.wakeForTimer)
	}
	r.idle(told.Timer)
	return nil
}

// setParked counts the guest at its real size. That comes before its reservation is given to another.
func (g *guest) setParked(told *workerproto.Parked, image []byte) {
	g.state, g.use = parked, capacity.Runs
	if g.run.Load().isOver() {
		g.use = capacity.Kept
	}
	switch told.How {
	case workerproto.ParkedAsImage:
		g.image, g.size = image, int64(len(image)+len(image)/2)
	case workerproto.ParkedInPlace:
		g.size = min(told.Resident, workerproto.Growth(g.memory))
	}
	g.pool.budget.Charge(g.use, g.size)
}

// unpark drops what a parked guest holds.
func (g *guest) unpark() {
	if g.alarm != nil {
		g.alarm.Stop()
	}
	size := g.size
	g.image, g.size, g.alarm, g.want = nil, 0, nil, nil
	g.pool.budget.Release(g.use, size)
}

func (g *guest) wakeForTimer() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.state == parked {
		g.stopWaiting()
		g.wake()
	}
}

// wake has a parked guest wait for a worker, ahead of all new runs.
func (g *guest) wake() {
	if g.state != parked || g.want != nil {
		return
	}
	g.run.Load().clock.pause() // waiting for a worker is not computing
	g.want = &want{engine: g.engine, memory: g.memory, guest: g, pinned: g.worker, hasImage: g.image != nil, credit: g.size}
	g.pool.workers.add(g.want)
}

// attach goes on with a woken guest in the worker that it was given, or fails its run if there is none to be had.
func (g *guest) attach(w *worker, err error) {
	g.mu.Lock()
	r := g.run.Load()
	inPlace := g.worker != nil
	switch {
	case g.state == gone:
		if w != nil && !inPlace {
			g.pool.workers.giveBack(w)
		}
	case errors.Is(err, errNoV8) && r.triesOtherEngine():
	case errors.Is(err, errNoV8):
		r.end(nil, fault.New(codemode.FaultUnavailable, "%v", err))
	case err != nil:
		r.end(nil, err)
	case !inPlace && !w.guest.CompareAndSwap(nil, g): // it has died since it was ready
		g.want = nil
		g.wake()
	default:
		first := g.firstFrame(inPlace)
		g.state, g.worker = attached, w
		g.outbox = slices.Insert(g.outbox, 0, first)
		g.unpark()
		r.clock.resume()
	}
	g.mu.Unlock()
	g.flush()
}

// firstFrame returns the frame that brings a woken guest back.
func (g *guest) firstFrame(inPlace bool) outFrame {
	r := g.run.Load()
	switch {
	case inPlace:
		return outFrame{kind: workerproto.TypeWake}
	case g.image != nil:
		message := r.message()
		message.Replaying, message.Trace = false, ""
		return outFrame{kind: workerproto.TypeRestore, id: g.lastRun, parts: [][]byte{workerproto.Encode(message), g.image}}
	}
	r.replayHistory()
	return outFrame{kind: workerproto.TypeRun, id: r.id, parts: [][]byte{workerproto.Encode(r.message())}}
}

func (g *guest) awaitsParked() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.parkAsked
}
