package pool

import (
	"errors"
	"sync"

	"github.com/codemode/codemode/internal/workerproto"
)

// A frameReader reads a worker's frames. The worker's goroutine is always there to do it, but waking that takes longer
// than a short turn of the guest. So a goroutine that has just written to the worker may visit, and read what comes back.
type frameReader struct {
	worker *worker
	pipe   *readPipe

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
func (l *frameReader) listen() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.err == nil {
		if l.frames.Buffered() {
			l.serveFrame()
			continue
		}
		l.pipe.arm(true)
		l.mu.Unlock()
		l.pipe.sleep()
		if l.mu.Lock(); l.err == nil && workerproto.Readable(l.pipe.fd) {
			l.serveFrame()
		}
	}
}

func (l *frameReader) serveFrame() {
	frame, err := l.frames.Read()
	if err == nil {
		l.willing = l.willing && !l.frames.Buffered()
		err = l.worker.receive(frame)
	}
	if l.err = err; errors.Is(err, workerproto.ErrProtocol) {
		l.worker.kill(ExitProtocol, err.Error())
	}
}

// visit reads a run's frames for as long as they come quickly, if a core is free for that. It never blocks, and stops
// when the run's caller has news or a call needs the core. A visitor that can serve calls may be given one to serve.
func (l *frameReader) visit(r *run, canServe bool) (taken task) {
	const mostReads = 32 // or a worker could keep a caller from its context
	if !l.worker.set.hasSpareCores(0) || !l.mu.TryLock() {
		return nil
	}
	defer l.mu.Unlock()
	wanted := func() bool {
		return l.err == nil && !l.frames.Buffered() && l.worker.run.Load() == r && r.isQuiet()
	}
	if !wanted() || !l.spinner.Due() {
		return nil
	}
	l.pipe.arm(false)
	for reads := 0; reads < mostReads && wanted() && l.spinner.Spin(l.pipe.fd); reads++ {
		for l.err = l.frames.Fill(); l.err == nil && l.frames.Arrived(); {
			l.willing = canServe
			l.serveFrame()
		}
	}
	if l.pipe.arm(true); l.err != nil {
		l.pipe.wake()
	}
	taken, l.taken, l.willing = l.taken, nil, false
	return taken
}

// start has a call served, for whoever is reading. A visitor takes only a call that is alone in flight, and by then the
// bell is set again: however long the tool takes, the worker is heard.
func (l *frameReader) start(serve task, alone bool) {
	if l.willing && alone {
		l.taken = serve
		return
	}
	go func() {
		for serve != nil {
			serve = serve()
		}
	}()
}
