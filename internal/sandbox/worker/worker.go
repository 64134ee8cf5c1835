// Package worker is the child process's side of a run: it takes programs from the pool, one at a time, and drives
// each through a fresh isolate. It knows nothing of which engine it has, and keeps no clock.
package worker

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/codemode/codemode/internal/sandbox/confine"
	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/guest"
	"github.com/codemode/codemode/internal/workerproto"
)

// An EngineMaker starts an engine.
type EngineMaker func(config engine.Config) (engine.Engine, error)

// Wanted reports whether this process was started by a pool, to be a worker.
func Wanted() bool { return os.Getenv(workerproto.WorkerEnv) != "" }

// Main serves the pool that started this process, and exits when that is over.
func Main(newEngine EngineMaker) {
	err := serve(newEngine)
	if errors.Is(err, io.EOF) {
		os.Exit(0)
	}
	fmt.Fprintln(os.Stderr, "codemode worker:", err)
	if errors.Is(err, engine.ErrMemory) {
		os.Exit(workerproto.ExitMemory)
	}
	os.Exit(1)
}

type worker struct {
	in            *inbox
	out           *workerproto.Writer
	engine        engine.Engine
	cap           *confine.Cap
	recentModules recentModules
	packages      []workerproto.Source

	isolate   engine.Isolate // fresh between runs
	memory    int64          // its limit
	lastReset time.Duration  // how long it took to make
	wasLeft   bool           // the last guest has moved, so the buffers of the pipes may hold parts of its image
	run       *run           // nil between runs

	// The control pipe's goroutine shares these.
	mu      sync.Mutex
	running uint32 // the number of the run that the isolate serves, or zero
	stopped uint32 // the last run that the pool stopped
}

func serve(newEngine EngineMaker) error {
	var in, out, control uintptr
	if _, err := fmt.Sscan(os.Getenv(workerproto.WorkerEnv), &in, &out, &control); err != nil {
		return fmt.Errorf("reading %s: %w", workerproto.WorkerEnv, err)
	}
	time.Local = time.UTC
	w := &worker{out: workerproto.NewWriter(os.NewFile(out, "to the pool"))}
	w.in = newInbox(in)
	go w.obey(os.NewFile(control, "control"))
	if err := w.start(newEngine); err != nil {
		return err
	}
	for {
		var ready workerproto.Ready
		ready.Residue, ready.MinMemory = w.cap.Residue()
		if err := w.out.Send(workerproto.TypeReady, 0, workerproto.Encode(&ready)); err != nil {
			return err
		}
		if w.wasLeft {
			w.wasLeft = false
			w.out.Wipe()
			w.in.wipe()
		}
		if err := w.serveRun(); err != nil {
			return err
		}
		start := time.Now()
		w.isolate.Dispose()
		if err := w.newIsolate(w.memory); err != nil {
			return err
		}
		if err := w.preload(); err != nil {
			return err
		}
		w.lastReset = time.Since(start)
	}
}

func (w *worker) start(newEngine EngineMaker) error {
	var setup workerproto.Setup
	frame, _, err := w.in.next(forever, nil)
	if err != nil {
		return err
	}
	if frame.Type != workerproto.TypeSetup || frame.ID != workerproto.Version {
		return fmt.Errorf("the pool speaks protocol %d, and this worker %d: they must come from the same release", frame.ID, workerproto.Version)
	}
	rest, err := workerproto.DecodeHead(frame.Body, &setup)
	if err != nil {
		return err
	}
	var heap workerproto.Heap
	if err := workerproto.Decode(rest, &heap); err != nil {
		return err
	}
	w.engine, err = newEngine(engine.Config{Library: guest.Library, MaxMemory: setup.Memory, Arena: heap.Arena, Base: []byte(heap.Base)})
	if err != nil {
		return err
	}
	if err := w.newIsolate(setup.Memory); err != nil {
		return err
	}
	w.cap, err = confine.NewCap(setup.Memory, w.engine.Needs().Dormant)
	if err != nil {
		return err
	}
	w.packages = setup.Packages
	hello := workerproto.Hello{Engine: w.engine.Name(), EngineVersion: w.engine.Version()}
	missing := confine.Apply(confine.Options{Off: setup.Unconfined, Compiles: w.engine.Needs().Compiles})
	for _, layer := range workerproto.Layers {
		if reason := missing[layer]; reason != "" {
			hello.Missing = append(hello.Missing, workerproto.MissingLayer{Layer: layer, Reason: reason})
		}
	}
	w.out.Add(workerproto.TypeHello, workerproto.Version, workerproto.Encode(&hello), workerproto.Encode(w.describeHeap(heap)))
	return nil
}

func (w *worker) newIsolate(memory int64) (err error) {
	w.memory = memory
	w.isolate, err = w.engine.NewIsolate(memory, w)
	return err
}

// serveRun takes the next guest, and returns when that is over or has left.
func (w *worker) serveRun() error {
	frame, _, err := w.in.next(forever, nil)
	for err == nil && frame.Type != workerproto.TypeRun && frame.Type != workerproto.TypeRestore { // what came too late
		frame, _, err = w.in.next(forever, nil)
	}
	if err != nil {
		return err
	}
	r := &run{worker: w, started: time.Now()}
	saved, err := workerproto.DecodeHead(frame.Body, &r.Run)
	if err != nil {
		return err
	}
	w.run = r
	defer func() { w.run = nil }()
	r.ID, r.origin = frame.ID, r.started.Add(-r.Clock)
	r.Ahead[workerproto.ClockTimers] = -float64(r.Waited) / float64(time.Millisecond)
	r.applyLimits()
	defer r.helpers.End()

	resized := r.Memory != w.memory
	if frame.Type == workerproto.TypeRestore {
		if resized {
			err = w.cap.Set(r.Memory)
		}
		err = cmp.Or(err, r.restore(saved))
	} else if resized {
		w.isolate.Dispose()
		err = cmp.Or(w.newIsolate(r.Memory), w.cap.Set(r.Memory))
	}
	if err != nil {
		return err
	}
	w.setRunning(frame.ID)
	defer w.setRunning(0)
	return r.execute(frame.Type == workerproto.TypeRestore)
}

func (w *worker) setRunning(id uint32) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running = id
	if id != 0 && id == w.stopped {
		w.isolate.Interrupt()
	}
}

// obey reads the control pipe. It has a thread of its own, so it hears the pool whatever the guest is doing.
func (w *worker) obey(control io.Reader) {
	var id [4]byte
	for {
		if _, err := io.ReadFull(control, id[:]); err != nil {
			os.Exit(0) // the parent is gone
		}
		w.mu.Lock()
		w.stopped = binary.LittleEndian.Uint32(id[:])
		if w.stopped == w.running {
			w.isolate.Interrupt()
		}
		w.mu.Unlock()
	}
}
