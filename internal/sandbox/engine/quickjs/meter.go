package quickjs

import (
	"runtime"
	"strings"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"

	"github.com/codemode/codemode/internal/sandbox/engine"
)

// The meter is the allocator that QuickJS is given. QuickJS would turn a refusal into an exception that the guest can
// catch, so only a buffer is ever refused. For anything else the meter panics, which unwinds the interpreter.

const (
	// bufferMargin is what buffers must leave of the limit, so that the guest has room to catch the refusal.
	bufferMargin = 256 << 10

	// firstCollection spares small runs the cycle collector.
	firstCollection = 4 << 20
)

// bufferMakers are the functions of QuickJS that ask for the bytes of an ArrayBuffer.
var bufferMakers = []string{"js_array_buffer_constructor3", "js_array_buffer_resize", "js_array_buffer_transfer"}

func meterMalloc(_ *libc.TLS, state uintptr, n lib.Tsize_t) uintptr {
	return current.grant(state, 0, n)
}

func meterRealloc(tls *libc.TLS, state, pointer uintptr, n lib.Tsize_t) uintptr {
	if n == 0 {
		meterFree(tls, state, pointer)
		return 0
	}
	if pointer != 0 && blockData(pointer) != pointer {
		size := int(meterUsable(tls, pointer))
		start := blockData(pointer)
		copy(bytesAt(start, size), bytesAt(pointer, size))
		pointer = start
	}
	return current.grant(state, pointer, n)
}

func meterFree(_ *libc.TLS, state, pointer uintptr) {
	if pointer != 0 {
		current.arena.free(blockData(pointer))
		at[lib.TJSMallocState](state).Fmalloc_size = lib.Tsize_t(current.arena.live)
	}
}

func meterUsable(_ *libc.TLS, pointer uintptr) lib.Tsize_t {
	start := blockData(pointer)
	return lib.Tsize_t(sizeOf(start) - headerSize - (pointer - start))
}

// grant gives a block of n bytes, which takes the place of the one at pointer unless that is zero.
func (v *vm) grant(state, pointer uintptr, n lib.Tsize_t) uintptr {
	v.pollFromMeter()
	size := blockSize(uintptr(min(n, lib.Tsize_t(v.limit))))
	v.granted += uint64(size)
	granted := v.within(v.limit-bufferMargin, pointer, size)
	switch {
	case granted != 0:
	case askedForBuffer():
		// Collecting is safe here: these functions have just made, or could have made, an object, which may collect.
		lib.XJS_RunGC(v.tls, v.runtime)
		granted = v.within(v.limit-bufferMargin, pointer, size)
	default:
		granted = v.within(v.limit, pointer, size)
		if granted == 0 {
			panic(stop{engine.ErrMemory})
		}
	}
	at[lib.TJSMallocState](state).Fmalloc_size = lib.Tsize_t(v.arena.live)
	v.paceCollector()
	return granted
}

func (v *vm) within(limit, pointer, size uintptr) uintptr {
	switch {
	case pointer == 0 && v.arena.live+size <= limit:
		return v.arena.allocate(size)
	case pointer != 0 && (size <= sizeOf(pointer) || v.arena.live-sizeOf(pointer)+size <= limit):
		return v.arena.resize(pointer, size)
	}
	return 0
}

// askedForBuffer looks at who called the allocator. It is slow, and only used near the limit.
func askedForBuffer() bool {
	var callers [12]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		name, ours := strings.CutPrefix(frame.Function, "modernc.org/libquickjs.")
		if !ours || strings.Contains(name, "js_malloc") && !strings.Contains(name, "arena") || strings.Contains(name, "js_realloc") {
			continue
		}
		for _, maker := range bufferMakers {
			if strings.HasSuffix(name, maker) {
				return true
			}
		}
		break
	}
	return false
}

// paceCollector replaces the threshold that QuickJS sets after each collection, which takes no account of the limit.
func (v *vm) paceCollector() {
	if v.runtime == 0 {
		return
	}
	threshold := &at[lib.TJSRuntime](v.runtime).Fmalloc_gc_threshold
	if uintptr(*threshold) == v.threshold {
		return
	}
	live := v.arena.live
	step := min(max(live, firstCollection), (v.limit-live)/2)
	v.threshold = live + max(step, v.limit/64)
	*threshold = lib.Tsize_t(v.threshold)
}
