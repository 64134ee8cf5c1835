package quickjs

import (
	"math/bits"
	"unsafe"
)

// An arena is one stretch of address space that holds a whole QuickJS runtime, and the allocator over it.
//
// Blocks lie end to end from base to top. Each starts with a header that gives its own size and that of the block
// before it, so that a freed block joins its free neighbours. Two free blocks are never adjacent, and the block
// before top is never free. Free blocks are kept in doubly linked lists by size.
//
// The memory is not Go's, so addresses are plain integers. All that the allocator knows is in the arena's bytes and
// in its ledger: copying both back restores it.
type arena struct {
	memory    []byte // reserved in full, accessible up to committed
	base      uintptr
	committed uintptr // an offset, as are reach and dirty
	reach     uintptr // how far top may go
	dirty     uintptr // how far top has been since the last restore
	ledger
}

type ledger struct {
	top      uintptr // the address after the last block
	lastSize uintptr // the size of the block before top
	live     uintptr // the bytes of the blocks in use
	bins     [binCount]uintptr
	filled   [binCount / 64]uint64 // which bins are not empty
}

type block struct {
	previousSize uintptr // zero for the first block
	size         uintptr // with the header; the low bit says that it is free
	next, back   uintptr // only in a free block, where they lie over its data
}

const (
	headerSize = 16
	minBlock   = 32
	freeBit    = 1
	binCount   = 320 // eight for each power of two
	commitStep = 256 << 10

	// keptBytes of what a run dirtied stay resident, so that a small run takes no page faults.
	keptBytes = 2 << 20
)

func at[T any](address uintptr) *T { return (*T)(unsafe.Add(nil, address)) }

func bytesAt(address uintptr, size int) []byte { return unsafe.Slice(at[byte](address), size) }

func newArena(size uintptr) (*arena, error) { return newArenaAt(0, size) }

// newArenaAt takes that address if it is free, and any other if not.
func newArenaAt(address, size uintptr) (*arena, error) {
	memory, err := reserve(address, roundUp(size, commitStep))
	if err != nil {
		return nil, err
	}
	a := &arena{memory: memory, base: uintptr(unsafe.Pointer(&memory[0])), reach: uintptr(len(memory))}
	a.top = a.base
	return a, nil
}

func roundUp(n, step uintptr) uintptr { return (n + step - 1) &^ (step - 1) }

// blockSize returns the size of the block that holds n bytes.
func blockSize(n uintptr) uintptr { return max(roundUp(n+headerSize, 16), minBlock) }

func sizeOf(pointer uintptr) uintptr { return at[block](pointer - headerSize).size }

func binOf(size uintptr) int {
	power := bits.Len64(uint64(size)) - 1
	return (power-5)<<3 | int(size>>(power-3))&7
}

// allocate returns the data of a new block of the given size, or zero.
func (a *arena) allocate(size uintptr) uintptr {
	address := a.findFree(size)
	switch {
	case address != 0:
		a.unlink(address)
		a.live += at[block](address).size
		a.shrink(address, size)
	case a.extend(a.top + size):
		address = a.top - size
		at[block](address).previousSize, at[block](address).size = a.lastSize, size
		a.lastSize = size
		a.live += size
	default:
		return 0
	}
	return address + headerSize
}

// findFree tries a few blocks of the size's own bin, where some may be too small, and then the next bin with any.
func (a *arena) findFree(size uintptr) uintptr {
	bin := binOf(size)
	for address, tries := a.bins[bin], 8; address != 0 && tries > 0; address, tries = at[block](address).next, tries-1 {
		if at[block](address).size >= size {
			return address
		}
	}
	for bin++; bin < binCount; bin = bin | 63 + 1 {
		if above := a.filled[bin/64] >> (bin % 64); above != 0 {
			return a.bins[bin+bits.TrailingZeros64(above)]
		}
	}
	return 0
}

// extend moves top up, if there is room and the kernel agrees.
func (a *arena) extend(top uintptr) bool {
	used := top - a.base
	if used > a.reach {
		return false
	}
	if used > a.committed {
		end := roundUp(used, commitStep)
		if commit(a.memory[a.committed:end]) != nil {
			return false
		}
		a.committed = end
	}
	a.top, a.dirty = top, max(a.dirty, used)
	return true
}

func (a *arena) free(pointer uintptr) {
	address := pointer - headerSize
	size := at[block](address).size
	a.live -= size
	if before := at[block](address).previousSize; before != 0 && at[block](address-before).size&freeBit != 0 {
		address, size = address-before, size+before
		a.unlink(address)
	}
	if address+size == a.top {
		a.top, a.lastSize = address, at[block](address).previousSize
		return
	}
	if after := address + size; at[block](after).size&freeBit != 0 {
		a.unlink(after)
		size += at[block](after).size
	}
	a.setSize(address, size)
	a.link(address)
}

// resize changes a block's size, in place if it can. It returns where the data now is, or zero if it could not.
func (a *arena) resize(pointer, size uintptr) uintptr {
	address, old := pointer-headerSize, sizeOf(pointer)
	switch after := address + old; {
	case size <= old:
	case after == a.top && a.extend(address+size):
		a.live += size - old
		a.setSize(address, size)
	case after != a.top && at[block](after).size&freeBit != 0 && old+at[block](after).size > size:
		a.unlink(after)
		a.live += at[block](after).size
		a.setSize(address, old+at[block](after).size)
	default:
		moved := a.allocate(size)
		if moved != 0 {
			copy(bytesAt(moved, int(old-headerSize)), bytesAt(pointer, int(old-headerSize)))
			a.free(pointer)
		}
		return moved
	}
	a.shrink(address, size)
	return pointer
}

// shrink frees what a block in use has beyond size, if that can be a block.
func (a *arena) shrink(address, size uintptr) {
	if rest := at[block](address).size - size; rest >= minBlock {
		a.setSize(address, size)
		a.setSize(address+size, rest)
		a.free(address + size + headerSize)
	}
}

func (a *arena) setSize(address, size uintptr) {
	at[block](address).size = size
	if address+size == a.top {
		a.lastSize = size
	} else {
		at[block](address + size).previousSize = size
	}
}

func (a *arena) link(address uintptr) {
	b := at[block](address)
	bin := binOf(b.size)
	b.size |= freeBit
	b.next, b.back = a.bins[bin], 0
	if b.next != 0 {
		at[block](b.next).back = address
	}
	a.bins[bin] = address
	a.filled[bin/64] |= 1 << (bin % 64)
}

func (a *arena) unlink(address uintptr) {
	b := at[block](address)
	b.size &^= freeBit
	if b.next != 0 {
		at[block](b.next).back = b.back
	}
	if b.back != 0 {
		at[block](b.back).next = b.next
		return
	}
	bin := binOf(b.size)
	a.bins[bin] = b.next
	if b.next == 0 {
		a.filled[bin/64] &^= 1 << (bin % 64)
	}
}

// A snapshot is an arena as it once was. It holds addresses, so it fits only an arena at the same address.
type snapshot struct {
	bytes []byte
	ledger
}

func (a *arena) capture() *snapshot {
	return &snapshot{append([]byte(nil), a.memory[:a.top-a.base]...), a.ledger}
}

// restore puts a snapshot back, and leaves no byte that was written since.
func (a *arena) restore(from *snapshot) error {
	size := uintptr(copy(a.memory, from.bytes))
	if kept := roundUp(size+keptBytes, commitStep); a.committed > kept {
		if err := decommit(a.memory[kept:a.committed]); err != nil {
			return err
		}
		a.committed = kept
	}
	clear(a.memory[size:max(size, min(a.dirty, a.committed))])
	a.ledger, a.dirty = from.ledger, size
	return nil
}
