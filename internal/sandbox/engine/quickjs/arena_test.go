package quickjs

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

// TestArena allocates, resizes and frees at random. No block may lose its bytes, everything must coalesce again, and
// a restore must leave nothing.
func TestArena(t *testing.T) {
	a, err := newArena(64 << 20)
	if err != nil {
		t.Fatal(err)
	}
	a.allocate(blockSize(100))
	start := a.capture()

	type held struct {
		pointer uintptr
		data    []byte
	}
	random := rand.New(rand.NewPCG(1, 2))
	blocks := make([]held, 300)
	for step := range 20000 {
		b := &blocks[random.IntN(len(blocks))]
		n := 1 + random.IntN(1<<random.IntN(17))
		if b.pointer != 0 && !bytes.Equal(bytesAt(b.pointer, len(b.data)), b.data) {
			t.Fatalf("step %d: a block was overwritten", step)
		}
		switch {
		case b.pointer == 0:
			b.pointer = a.allocate(blockSize(uintptr(n)))
		case random.IntN(2) == 0:
			b.pointer = a.resize(b.pointer, blockSize(uintptr(n)))
			if kept := min(n, len(b.data)); !bytes.Equal(bytesAt(b.pointer, kept), b.data[:kept]) {
				t.Fatalf("step %d: resizing lost bytes", step)
			}
		default:
			a.free(b.pointer)
			*b = held{}
			continue
		}
		b.data = bytes.Repeat([]byte{byte(step) | 1}, n)
		copy(bytesAt(b.pointer, n), b.data)
	}
	for _, b := range blocks {
		if b.pointer != 0 {
			a.free(b.pointer)
		}
	}
	if a.ledger != start.ledger {
		t.Errorf("after freeing all, %d bytes are live and top is %d above where it was", a.live, a.top-start.top)
	}
	if a.allocate(65<<20) != 0 {
		t.Error("it went past its reach")
	}

	big := a.allocate(blockSize(8 << 20))
	bytesAt(big, 8<<20)[7<<20] = 1
	if err := a.restore(start); err != nil {
		t.Fatal(err)
	}
	if again := bytesAt(a.allocate(blockSize(8<<20)), 8<<20); bytes.Count(again, []byte{0}) != len(again) {
		t.Error("a restore left bytes behind")
	}
}
