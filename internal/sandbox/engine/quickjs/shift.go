package quickjs

import (
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// arrayShift takes constant time, where the original moves every item. It leaves the items of a long array in place and
// moves their start, with the headers that come before that: QuickJS's own, and one that leads the meter to the block.
func arrayShift(tls *libc.TLS, context uintptr, this lib.TJSValue, count int32, args uintptr, magic int32) lib.TJSValue {
	// An array of this many has a block of the arena to itself.
	const fewest = lib.MJS_MALLOC_MAX_SMALL_SIZE / valueSize
	items, ok := itemsOf(this)
	if !ok || len(items) <= fewest || flagsOf(keysOf(shapeOf(addressOf(this)))[0])&lib.MJS_PROP_WRITABLE == 0 {
		return current.original.shift(tls, context, this, count, args, magic)
	}
	first := items[0]
	dense := union[denseArray](this)
	pointer := dense.data - unsafe.Sizeof(lib.TJSMallocBlockHeader{})
	header := *at[lib.TJSMallocBlockHeader](pointer)
	*at[lib.TJSMallocBlockHeader](advance(pointer, uintptr(valueSize))) = header
	dense.data += uintptr(valueSize)
	dense.capacity--
	dense.count--
	*lengthOf(this) = integer(int(dense.count))
	return first
}

// advance returns a pointer that is further into the same block, by a multiple of 16. Before it lies a header with no
// size, and with the distance from the block's own data in the place of the previous size.
func advance(pointer, step uintptr) uintptr {
	distance := pointer + step - blockData(pointer)
	header := at[block](pointer + step - headerSize)
	header.previousSize = distance
	header.size = 0
	return pointer + step
}

// blockData returns the start of the block's data, for a pointer that may have been advanced.
func blockData(pointer uintptr) uintptr {
	header := at[block](pointer - headerSize)
	if header.size == 0 {
		return pointer - header.previousSize
	}
	return pointer
}
