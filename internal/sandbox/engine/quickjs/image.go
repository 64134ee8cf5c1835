package quickjs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"unsafe"

	lib "modernc.org/libquickjs"

	"github.com/codemode/codemode/internal/sandbox/engine"
)

// An image is a header, the addresses of the unhandled rejections, a delta, and a CRC-32 of all that. The base travels
// in the same form, as a delta from nothing. Neither is ever stored, so the form may change in any release.
type imageHeader struct {
	Origin     uint64 // the process's for a base, and the base's for an isolate
	Size       uint64 // of the heap
	Limit      uint64
	Threshold  uint64
	Rejections uint64
}

// mobility is what a vm knows about moving.
type mobility struct {
	immobile error  // nil if it can move
	process  uint64 // tells processes apart whose addresses differ
	baseID   uint64

	smallImage []byte // see imageBuffer
}

// checkMobility takes the address that the arena was meant to have.
func (v *vm) checkMobility(wanted uintptr) {
	executable, err := identifyExecutable()
	switch {
	case wanted == 0:
		v.immobile = errors.New("the pool chose no address for the heap")
	case err != nil:
		v.immobile = err
	case uint64(pointerTo(meterMalloc)) >= 1<<32:
		v.immobile = errors.New("the executable is position-independent, so its code has other addresses in each process")
	case v.arena.base != wanted:
		v.immobile = fmt.Errorf("the address %#x, which the pool chose for the heap, is not available", wanted)
	}
	v.process = uint64(crc32.ChecksumIEEE(fmt.Appendf(nil, "%s %d %d", executable, pointerTo(meterMalloc), v.arena.base)))
}

// adoptBase reports whether it has filled the arena from another process's base.
func (v *vm) adoptBase(base []byte) bool {
	if len(base) == 0 || v.immobile != nil {
		return false
	}
	header, _, delta, err := v.openImage(base, v.process)
	if err == nil {
		err = v.fillHeap(header, delta)
	}
	if err != nil {
		v.immobile = fmt.Errorf("the pool's first worker ran another executable, or sent a damaged base: %w", err)
		clear(v.arena.memory[:v.arena.dirty])
		v.arena.ledger = ledger{top: v.arena.base}
	}
	return err == nil
}

// setBase makes the present heap what isolates start from.
func (v *vm) setBase() {
	v.base = &snapshot{append([]byte(nil), v.heap()...), v.arena.ledger}
	v.baseID = v.process<<32 | uint64(crc32.ChecksumIEEE(v.base.bytes))
}

// heap returns the arena up to its top, in whole pages of a delta.
func (v *vm) heap() []byte { return v.arena.memory[:roundUp(v.arena.top-v.arena.base, pageBytes)] }

func (v *vm) CannotMove() error { return v.immobile }

func (v *vm) Base() []byte {
	if v.immobile != nil {
		return nil
	}
	header := imageHeader{Origin: v.process, Size: uint64(v.base.top - v.arena.base)}
	out := appendHeader(make([]byte, 0, len(v.base.bytes)), header)
	return seal(appendDelta(out, v.base.bytes, nil, v.arena.base))
}

func (v *vm) Size() int64 { return max(int64(v.arena.live)-int64(v.base.live), 0) }

func (v *vm) Save() ([]byte, error) {
	switch {
	case v.immobile != nil:
		return nil, v.immobile
	case v.host == nil || v.unwound || v.tls.StackSlots() != 0:
		return nil, errors.New("quickjs: there is no waiting isolate to save")
	}
	v.use()
	v.scrubHeap()
	rejections := v.rejections.addresses()
	header := imageHeader{
		Origin:     v.baseID,
		Size:       uint64(v.arena.top - v.arena.base),
		Limit:      uint64(v.limit),
		Threshold:  uint64(v.threshold),
		Rejections: uint64(len(rejections)),
	}
	out := appendHeader(v.imageBuffer(), header)
	for _, address := range rejections {
		out = binary.LittleEndian.AppendUint64(out, address)
	}
	return seal(appendDelta(out, v.heap(), v.base.bytes, v.arena.base)), nil
}

// imageBuffer returns room for the worst case, which saves growing a large buffer step by step. Most images are small,
// and take turns in one.
func (v *vm) imageBuffer() []byte {
	const small = 256 << 10
	grown := int(v.Size())
	if worst := grown + grown/7 + 16<<10; worst > small {
		return make([]byte, 0, worst)
	}
	if v.smallImage == nil {
		v.smallImage = make([]byte, 0, small)
	}
	return v.smallImage
}

func (v *vm) Restore(image []byte, memory int64, host engine.Host) (engine.Isolate, error) {
	if v.immobile != nil {
		return nil, fmt.Errorf("%w: %w", engine.ErrImage, v.immobile)
	}
	header, rejections, delta, err := v.openImage(image, v.baseID)
	if err != nil {
		return nil, err
	}
	if err := v.reset(memory); err != nil {
		return nil, err
	}
	v.unused = false
	if err := v.fillHeap(header, delta); err != nil {
		return nil, err
	}
	if v.arena.live > v.limit {
		return nil, engine.ErrMemory
	}
	for ; len(rejections) > 0; rejections = rejections[8:] {
		v.rejections.add(tagged(lib.EJS_TAG_OBJECT, binary.LittleEndian.Uint64(rejections)))
	}
	// A new threshold at each move would put off the collector for ever.
	if header.Limit == uint64(v.limit) {
		v.threshold = uintptr(header.Threshold)
	}
	v.host = host
	v.start()
	return v, nil
}

func appendHeader(out []byte, h imageHeader) []byte {
	for _, field := range h.fields() {
		out = binary.LittleEndian.AppendUint64(out, *field)
	}
	return out
}

func (h *imageHeader) fields() [5]*uint64 {
	return [...]*uint64{&h.Origin, &h.Size, &h.Limit, &h.Threshold, &h.Rejections}
}

func seal(image []byte) []byte {
	return binary.LittleEndian.AppendUint32(image, crc32.ChecksumIEEE(image))
}

func unusable(why string) error { return fmt.Errorf("%w: %s", engine.ErrImage, why) }

// openImage checks all that it can without touching the arena.
func (v *vm) openImage(image []byte, origin uint64) (header imageHeader, rejections, delta []byte, err error) {
	end := len(image) - crc32.Size
	if end < int(unsafe.Sizeof(header)) || crc32.ChecksumIEEE(image[:end]) != binary.LittleEndian.Uint32(image[end:]) {
		return header, nil, nil, unusable("its checksum is wrong")
	}
	rest := image[:end]
	for _, field := range header.fields() {
		*field = binary.LittleEndian.Uint64(rest)
		rest = rest[8:]
	}
	switch {
	case header.Origin != origin:
		return header, nil, nil, unusable("it is from another pool or executable")
	case header.Rejections > uint64(len(rest)/8) || header.Size < minBlock:
		return header, nil, nil, unusable("its header is malformed")
	}
	rejections, delta = rest[:8*header.Rejections], rest[8*header.Rejections:]
	for i := 0; i < len(rejections); i += 8 {
		if binary.LittleEndian.Uint64(rejections[i:])-uint64(v.arena.base) >= header.Size {
			return header, nil, nil, unusable("it has a promise outside its heap")
		}
	}
	return header, rejections, delta, nil
}

// fillHeap applies a delta to an arena that holds its base, and zeros after that.
func (v *vm) fillHeap(header imageHeader, delta []byte) error {
	a := v.arena
	if header.Size > uint64(a.reach) || !a.extend(a.base+uintptr(header.Size)) {
		return engine.ErrMemory
	}
	heap := v.heap()
	a.dirty = max(a.dirty, uintptr(len(heap)))
	if !applyDelta(heap, delta, a.base) {
		return unusable("its contents are malformed")
	}
	if !a.recount() {
		return unusable("its blocks do not add up")
	}
	return nil
}

// recount rebuilds the ledger from the blocks below top. It reports whether they lie end to end, as they must.
func (a *arena) recount() bool {
	a.ledger = ledger{top: a.top}
	for address := a.base; address < a.top; address += a.lastSize {
		b := at[block](address)
		size := b.size &^ freeBit
		if size < minBlock || size%16 != 0 || size > a.top-address || b.previousSize != a.lastSize {
			return false
		}
		if b.size == size {
			a.live += size
		} else {
			b.size = size
			a.link(address)
		}
		a.lastSize = size
	}
	return true
}
