package quickjs

import (
	"reflect"
	"sync"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// scrubHeap zeroes the memory that is free, so that an image spends no bytes on it.
func (v *vm) scrubHeap() {
	a := v.arena
	for _, first := range a.bins {
		for address := first; address != 0; address = at[block](address).next {
			size := at[block](address).size &^ freeBit
			clear(bytesAt(address+minBlock, int(size-minBlock)))
		}
	}
	clear(v.heap()[a.top-a.base:])

	// QuickJS cuts small objects from chunks of its own. It lists those that have a free slot, by the slots' size.
	lists := &at[lib.TJSRuntime](v.runtime).Fmalloc_ctx.Ffree_arena_list
	for class := range lists {
		head := uintptr(unsafe.Pointer(&lists[class]))
		for chunk := lists[class].Fnext; chunk != head; chunk = at[lib.Tlist_head](chunk).Fnext {
			scrubChunk(chunk, uintptr(slotSizes[class]))
		}
	}
}

func scrubChunk(chunk, slotSize uintptr) {
	const slotHeader = unsafe.Sizeof(lib.TJSMallocBlockHeader{})
	slots := chunk + unsafe.Sizeof(lib.TJSMallocArena{})
	for next := at[lib.TJSMallocArena](chunk).Ffirst_free_block; next != lib.MFREE_NIL; {
		slot := slots + uintptr(next)*slotSize
		clear(bytesAt(slot+slotHeader, int(slotSize-slotHeader)))
		next = *at[uint16](slot)
	}
}

// scrubStack zeroes the frames that translated C keeps in libc's memory. C copies structures from there to the heap
// with whatever their padding holds, so one run's bytes could reach the next run's image. It reports whether there are
// so many frames that they are better dropped than zeroed again after each run.
func (v *vm) scrubStack() (deep bool) {
	if v.immobile != nil {
		return false
	}
	const usualFrames = 512
	frames := *(*[]stackFrame)(unsafe.Add(unsafe.Pointer(v.tls), stackOffset()))
	for _, frame := range frames {
		clear(bytesAt(frame.address, int(frame.size)))
	}
	return len(frames) > usualFrames
}

// A stackFrame is laid out as libc's tlsStackSlot is.
type stackFrame struct {
	address uintptr
	size    uint64
}

// stackOffset is where a TLS has its frames. Asking reflect for each frame would cost more than zeroing it.
var stackOffset = sync.OnceValue(func() uintptr {
	field, _ := reflect.TypeFor[libc.TLS]().FieldByName("stack")
	if slot := field.Type.Elem(); slot.Size() != unsafe.Sizeof(stackFrame{}) || slot.Field(0).Type.Kind() != reflect.Uintptr {
		panic("quickjs: libc's stack is not laid out as expected")
	}
	return field.Offset
})
