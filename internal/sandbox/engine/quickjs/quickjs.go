// Package quickjs is the embedded engine: QuickJS in pure Go, with a fresh isolate made by copying a prepared heap back.
//
// The whole runtime lives in one arena, so nothing of a run is ever freed piece by piece. That is also what makes
// stopping simple: a Go panic from the interrupt handler or the allocator unwinds the interpreter, past any catch or
// finally, and the state that it leaves behind is overwritten.
package quickjs

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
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
	base     *snapshot // what every isolate starts from
	*roots
	mobility

	tls *libc.TLS

	host        engine.Host
	unused      bool // the heap is exactly the base: nothing has been written since the last reset
	limit       uintptr
	threshold   uintptr // what paceCollector last set
	granted     uint64  // all the bytes that were asked of the meter, by which tests see copying
	interrupted atomic.Bool
	stopping    stopping
	unwound     bool // a panic left tls in disorder
	rejections  rejections
	args        []engine.Value
	borrowed    []uintptr // the C strings behind args
}

// roots are where Go finds things in the heap. They are the arena's first block, so a process that is handed the
// base has them too. The functions are all declared at the top level, and so are not in Go's heap.
type roots struct {
	runtime, context uintptr
	entry            lib.TJSValue
	generator        generator

	original         originals
	shortcuts        shortcutOriginals
	errorMethods     lib.TJSClassExoticMethods
	errorConstructor uintptr // the code behind Error and its subclasses
	longSlices       int     // see isBeingEaten
}

// New starts the engine. It implements [engine.Mover].
func New(config engine.Config) (engine.Engine, error) {
	if current != nil {
		return nil, errors.New("quickjs: a process can have only one engine")
	}
	arena, err := newArenaAt(uintptr(config.Arena), reachFor(uintptr(config.MaxMemory)))
	if err != nil {
		return nil, fmt.Errorf("quickjs: reserving the heap: %w", err)
	}
	v := &vm{library: config.Library, bytecode: map[string][]byte{}, arena: arena, tls: libc.NewTLS(), limit: uintptr(config.MaxMemory)}
	v.roots = at[roots](arena.base + headerSize)
	current = v

	v.checkMobility(uintptr(config.Arena))
	if !v.adoptBase(config.Base) {
		if err := v.guard(v.prepare); err != nil {
			return nil, fmt.Errorf("quickjs: preparing the guest: %w", err)
		}
		v.scrubHeap()
		v.arena.recount() // as a process that adopts the base does, which orders the free lists
	}
	v.setBase()
	return v, nil
}

// reachFor returns how far the arena may stretch under a limit. Free blocks that are too small to use take the rest.
func reachFor(limit uintptr) uintptr { return limit * 2 }

func (v *vm) prepare() error {
	if v.arena.allocate(blockSize(unsafe.Sizeof(roots{}))) == 0 {
		return engine.ErrMemory
	}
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
	v.replaceBuiltins()
	v.installShortcuts()
	v.watchErrors()
	lib.XJS_SetInterruptHandler(v.tls, v.runtime, pointerTo(pollInterrupt), 0)
	lib.XJS_SetHostPromiseRejectionTracker(v.tls, v.runtime, pointerTo(trackRejection), 0)

	// A full stack, an overlong string and a refused buffer are InternalErrors here, and RangeErrors everywhere else.
	prototypes := &at[lib.TJSContext](v.context).Fnative_error_proto
	prototypes[lib.EJS_INTERNAL_ERROR] = lib.XDupValue(v.tls, v.context, prototypes[lib.EJS_RANGE_ERROR])

	v.entry = v.load(engine.Entry)
	if !failed(v.entry) {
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
	if err := v.reset(memory); err != nil {
		return nil, err
	}
	v.host, v.unused = host, true
	return v, nil
}

// use makes a new isolate's first changes to the heap. They wait until now, since an image may yet replace the isolate,
// and can then be applied to the heap as it is.
func (v *vm) use() {
	if v.unused {
		v.generator.seed(rand.Uint32(), rand.Uint32(), rand.Uint32(), rand.Uint32())
		v.start()
	}
}

// reset puts the base back, and leaves nothing of the last isolate.
func (v *vm) reset(memory int64) error {
	v.interrupted.Store(false)
	v.stopping = stopping{}
	v.limit = uintptr(memory)
	v.threshold = 0
	v.arena.reach = min(reachFor(v.limit), uintptr(len(v.arena.memory)))
	if v.unused {
		return nil
	}
	deep := v.scrubStack()
	if v.unwound || deep {
		v.tls.Close()
		v.tls = libc.NewTLS()
		v.unwound = false
	}
	return v.arena.restore(v.base)
}

// start makes the heap an isolate.
func (v *vm) start() {
	v.unused = false
	at[lib.TJSContext](v.context).Finterrupt_counter = pollEvery // QuickJS's own first count is ten times that
	v.paceCollector()
	lib.XJS_SetMaxStackSize(v.tls, v.runtime, stackSlots(int64(v.limit)))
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

// Dispose has next to nothing to do: NewIsolate overwrites the heap.
func (v *vm) Dispose() {
	v.host, v.rejections, v.args, v.borrowed = nil, rejections{}, v.args[:0], v.borrowed[:0]
}

// guard runs work, and turns a stop into its error.
func (v *vm) guard(work func() error) (err error) {
	if v.interrupted.Load() {
		return engine.ErrInterrupted
	}
	v.use()
	defer func() {
		switch cause := recover().(type) {
		case nil:
			if v.stopping.thrown { // and QuickJS dropped the error before it had a stack
				err = engine.ErrInterrupted
			}
		case stop:
			v.unwound, err = true, cause.reason
		default:
			// libc panics when the kernel refuses it memory for a frame's variables, which are outside the arena.
			if !strings.Contains(fmt.Sprint(cause), "OOM") {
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
