package pool

import (
	"errors"
	"sync"

	"github.com/codemode/codemode/internal/workerproc"
	"github.com/codemode/codemode/internal/workerproto"
)

// A frameReader reads a worker's pipe.
//
// Who reads it? Usually the worker's own goroutine, which sleeps on a poller until there are bytes. But waking that
// goroutine takes longer than a short turn of the guest. So a goroutine that has just written to the worker, be it the
// caller's or a tool's, may visit: it disarms the poller, takes the lock, and reads the answer itself. If that answer
// is a single call, a tool's goroutine goes on to serve it. A chain of quick calls thus wakes no thread at all.
//
// Two rules keep a worker from going unheard. A visitor reads only frames that have arrived whole, so it never blocks.
// And it arms the poller again before it serves a call, so however long the tool takes, the worker's goroutine reads on.
type frameReader struct {
	worker *worker
	pipe   *workerproc.ReadPipe

	mu      sync.Mutex // held by whoever reads
	frames  *workerproto.Reader
	spinner workerproto.Spinner
	err     error // once there is one, nothing more is read
	willing bool  // the visitor would serve a call in the frame that it is reading
	taken   task  // the one that it has been given
}

// A task serves one call, and may return the next.
type task func() task

// listen is the part of the worker's goroutine. It serves frames until there is an error.
func (f *frameReader) listen() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.err == nil {
		if f.frames.Buffered() {
			f.serveFrame()
			continue
		}
		f.pipe.Arm(true)
		f.mu.Unlock()
		f.pipe.Sleep()
		f.mu.Lock()
		if f.err == nil && workerproto.Readable(f.pipe.FD) { // a visitor may have read what woke us
			f.serveFrame()
		}
	}
}

func (f *frameReader) serveFrame() {
	frame, err := f.frames.Read()
	if err == nil {
		f.willing = f.willing && !f.frames.Buffered()
		err = f.worker.receive(frame)
	}
	f.err = err
	if errors.Is(err, workerproto.ErrProtocol) {
		f.worker.kill(ExitProtocol, err.Error())
	}
}

// visit reads a run's frames for as long as they come quickly, if a core is free for that. It never blocks, and stops
// when the run's caller has news or a call needs the core. A visitor that can serve calls may be given one to serve.
func (f *frameReader) visit(r *run, canServe bool) (taken task) {
	const mostReads = 32 // or a worker could keep a caller from its context
	if !f.worker.set.hasSpareCores() || !f.mu.TryLock() {
		return nil
	}
	defer f.mu.Unlock()
	wanted := func() bool { return f.err == nil && !f.frames.Buffered() && r.isQuietIn(f.worker) }
	if !wanted() || !f.spinner.Due() {
		return nil
	}
	f.pipe.Arm(false)
	for reads := 0; reads < mostReads && wanted() && f.spinner.Spin(f.pipe.FD); reads++ {
		f.err = f.frames.Fill()
		for f.err == nil && f.frames.Arrived() {
			f.willing = canServe
			f.serveFrame()
		}
	}
	f.pipe.Arm(true)
	if f.err != nil {
		f.pipe.Wake()
	}
	taken = f.taken
	f.taken, f.willing = nil, false
	return taken
}

// start has a call served, for whoever is reading. A visitor takes only a call that is alone in flight.
func (f *frameReader) start(serve task, alone bool) {
	if f.willing && alone {
		f.taken = serve
		return
	}
	go func() {
		for serve != nil {
			serve = serve()
		}
	}()
}
