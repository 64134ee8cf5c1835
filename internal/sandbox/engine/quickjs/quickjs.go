// Package quickjs is the embedded engine: QuickJS in pure Go, with a fresh isolate made by copying a heap image back.
//
// The whole runtime lives in one arena, so nothing of a run is ever freed piece by piece. That is also what makes
// stopping simple: a Go panic from the interrupt handler or the allocator unwinds the interpreter, past any catch or
// finally, and the state that it leaves behind is overwritten.
package quickjs

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"

	"github.com/codemode/codemode/internal/sandbox/engine"
)

// stackSlots bounds recursion, in frames of QuickJS's own functions: one for a plain call, up to nine for a call
// through a builtin. The frames are on the goroutine's stack, which is outside the arena and grows by doubling. These
// numbers keep it to 32, 16 and 8 MiB, so that it fits under the kernel's cap.
func stackSlots(memory int64) lib.Tsize_t {
	switch {
	case memory >= 32<<20:
		return 9000
	case memory >= 16<<20:
		return 4500
	}
	return 2200
}

// current is the process's engine. QuickJS calls back through plain function pointers, which find it here.
var current *vm

// A vm is both the engine and its one isolate.
type vm struct {
	library  engine.Library
	bytecode map[string][]byte // the library's scripts that have been compiled
	arena    *arena
	image    *image

	tls              *libc.TLS
	runtime, context uintptr
	entry            lib.TJSValue
	generator        uintptr   // of Math.random, in the arena
	constructDate    cFunction // the engine's own, which reads the system's clock

	host        engine.Host
	limit       uintptr
	threshold   lib.Tsize_t // what paceCollector last set
	interrupted atomic.Bool
	unwound     bool // a panic left tls in disorder
	rejections  rejections
	args        []engine.Value
	borrowed    []uintptr // the C strings behind args
}

// A stop is the value of the panic that unwinds the interpreter.
type stop struct{ reason error }

// New prepares the image. No isolate may have more than maxMemory bytes.
func New(library engine.Library, maxMemory int64) (engine.Engine, error) {
	if current != nil {
		return nil, errors.New("quickjs: a process can have only one engine")
	}
	arena, err := newArena(reachFor(uintptr(maxMemory)))
	if err != nil {
		return nil, fmt.Errorf("quickjs: reserving the heap: %w", err)
	}
	rewordMessages()
	v := &vm{library: library, bytecode: map[string][]byte{}, arena: arena, tls: libc.NewTLS(), limit: uintptr(maxMemory)}
	current = v
	if err := v.guard(v.prepare); err != nil {
		return nil, fmt.Errorf("quickjs: preparing the guest: %w", err)
	}
	v.image = arena.capture()
	return v, nil
}

// reachFor returns how far the arena may stretch under a limit. Free blocks that are too small to use take the rest.
func reachFor(limit uintptr) uintptr { return limit * 2 }

func (v *vm) prepare() error {
	functions := v.tls.Alloc(int(unsafe.Sizeof(lib.TJSMallocFunctions{})))
	defer v.tls.Free(int(unsafe.Sizeof(lib.TJSMallocFunctions{})))
	*at[lib.TJSMallocFunctions](functions) = lib.TJSMallocFunctions{
		Fjs_malloc:             pointerTo(meterMalloc),
		Fjs_free:               pointerTo(meterFree),
		Fjs_realloc:            pointerTo(meterRealloc),
		Fjs_malloc_usable_size: pointerTo(meterUsable),
	}
	v.runtime = lib.XJS_NewRuntime2(v.tls, functions, 0)
	v.hideTemplateAtom()
	v.context = lib.XJS_NewContext(v.tls, v.runtime)
	v.defineTemplateMethod()
	v.takeClock()
	v.takeRandom()
	lib.XJS_SetInterruptHandler(v.tls, v.runtime, pointerTo(pollInterrupt), 0)
	lib.XJS_SetHostPromiseRejectionTracker(v.tls, v.runtime, pointerTo(trackRejection), 0)

	// A full stack, an overlong string and a refused buffer are InternalErrors here, and RangeErrors everywhere else.
	prototypes := &at[lib.TJSContext](v.context).Fnative_error_proto
	prototypes[lib.EJS_INTERNAL_ERROR] = lib.XDupValue(v.tls, v.context, prototypes[lib.EJS_RANGE_ERROR])

	if v.entry = v.load(engine.Entry); !failed(v.entry) {
		v.entry = v.invoke(v.entry, v.natives())
	}
	if failed(v.entry) {
		return v.exception()
	}
	lib.XJS_RunGC(v.tls, v.runtime)
	return nil
}

func (v *vm) Name() string { return "quickjs" }

func (v *vm) Needs() engine.Needs { return engine.Needs{Dormant: 8 << 20} }

func (v *vm) Version() string { return lib.MCONFIG_VERSION }

func (v *vm) NewIsolate(memory int64, host engine.Host) (engine.Isolate, error) {
	v.interrupted.Store(false)
	if err := v.arena.restore(v.image); err != nil {
		return nil, err
	}
	if v.unwound {
		v.tls.Close()
		v.tls, v.unwound = libc.NewTLS(), false
	}
	v.host, v.limit, v.threshold = host, uintptr(memory), 0
	v.arena.reach = min(reachFor(v.limit), uintptr(len(v.arena.memory)))
	v.paceCollector()
	lib.XJS_SetMaxStackSize(v.tls, v.runtime, stackSlots(memory))
	at[generator](v.generator).seed(rand.Uint32(), rand.Uint32(), rand.Uint32(), rand.Uint32())
	return v, nil
}

func (v *vm) Call(method string, args ...engine.Value) (number float64, err error) {
	err = v.guard(func() error {
		var room [8]lib.TJSValue
		values := room[:0]
		for _, arg := range args {
			value := v.toGuest(arg)
			if failed(value) {
				return v.exception()
			}
			values = append(values, value)
		}
		atom := v.atom(method)
		function := lib.XJS_GetPropertyInternal(v.tls, v.context, v.entry, atom, v.entry, 0)
		result := v.invoke(function, values...)
		if failed(result) {
			return v.exception()
		}
		number = toNumber(result)
		v.free(append(values, function, result)...)
		lib.XJS_FreeAtom(v.tls, v.context, atom)
		return nil
	})
	return number, err
}

func (v *vm) RunJobs() error {
	return v.guard(func() error {
		for {
			// A job that throws is a FinalizationRegistry's callback. Promise jobs keep what they throw.
			switch outcome := lib.XJS_ExecutePendingJob(v.tls, v.runtime, 0); {
			case outcome == 0:
				return nil
			case outcome < 0:
				v.free(lib.XJS_GetException(v.tls, v.context))
			case v.interrupted.Load():
				return engine.ErrInterrupted
			}
		}
	})
}

func (v *vm) Interrupt() { v.interrupted.Store(true) }

// Dispose has next to nothing to do: NewIsolate overwrites the heap.
func (v *vm) Dispose() {
	v.host, v.rejections, v.args, v.borrowed = nil, rejections{}, v.args[:0], v.borrowed[:0]
}

func pollInterrupt(*libc.TLS, uintptr, uintptr) int32 {
	if current.interrupted.Load() {
		panic(stop{engine.ErrInterrupted})
	}
	return 0
}

// guard runs work, and turns a stop into its error.
func (v *vm) guard(work func() error) (err error) {
	if v.interrupted.Load() {
		return engine.ErrInterrupted
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case stop:
			v.unwound, err = true, cause.reason
		default:
			// libc panics when the kernel refuses it memory for a frame's variables, which are outside the arena.
			if !isLibcOutOfMemory(cause) {
				panic(cause)
			}
			v.unwound, err = true, engine.ErrMemory
		}
	}()
	return work()
}

// pointerTo returns a function as translated C takes it: the address of its closure. That never moves or dies, given
// a function declared at the top level.
func pointerTo[Function any](function Function) uintptr {
	return *(*uintptr)(unsafe.Pointer(&function))
}
