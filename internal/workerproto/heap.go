package workerproto

import (
	"math/rand/v2"
	"runtime"
)

// MaxBase bounds [Heap.Base].
const MaxBase = 2 << 20

// Heap is what workers must share for a waiting run to move between them. It follows the [Setup] and the [Hello] in
// their frames. The first worker prepares a base and sends it, before any guest has run there. The pool hands that to
// the others, which then need not prepare one.
type Heap struct {
	// Arena is the address of the heap in each of the pool's workers, or zero if nothing is to move.
	Arena int64

	// Base is the heap that isolates start from. A worker sends it only if it was given none.
	Base string

	// CannotMove is a worker's reason, or "" if it can.
	CannotMove string
}

func (m *Heap) fields(c *codec) {
	number(c, &m.Arena)
	c.text(&m.Base)
	c.text(&m.CannotMove)
}

// RandomArena returns a [Heap.Arena] in a range that the kernel leaves free.
func RandomArena() int64 {
	const alignment = 64 << 10
	lowest := int64(1) << 37 // some arm64 kernels have only 39 bits
	if runtime.GOARCH == "amd64" {
		lowest = 1 << 45
	}
	return (lowest + rand.Int64N(lowest)) &^ (alignment - 1)
}
