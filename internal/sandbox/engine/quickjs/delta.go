package quickjs

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"
)

// A delta says how a heap differs from its base, which counts as zeros past its end. It works on pages of 64 words.
// For each page that differs it has the number of pages skipped as a varint, a mask of the words that differ, and
// those words. A word is a tag and up to eight bytes. The tag has their count, and says whether they are the word XOR
// the base's, or the distance of a pointer from where it is stored. Most of a heap is small numbers and near pointers.

const (
	pageWords  = 64
	pageBytes  = 8 * pageWords
	pointerTag = 0x10

	// longestPage leaves room to store eight bytes for a word that needs fewer.
	longestPage = binary.MaxVarintLen64 + 8 + 9*pageWords + 8
)

type page = [pageWords]uint64

var zeroPage [pageBytes]byte

func asPage(data []byte) *page { return (*page)(unsafe.Pointer((*[pageBytes]byte)(data))) }

// appendDelta takes a heap that lies at that address. Its length, and the base's, are whole pages.
func appendDelta(out, heap, base []byte, address uintptr) []byte {
	skipped := uint64(0)
	for offset := 0; offset < len(heap); offset += pageBytes {
		now := heap[offset : offset+pageBytes]
		before := zeroPage[:]
		if offset < len(base) {
			before = base[offset : offset+pageBytes]
		}
		if bytes.Equal(now, before) {
			skipped++
			continue
		}
		out = binary.AppendUvarint(slices.Grow(out, longestPage), skipped)
		out = appendPage(out, asPage(now), asPage(before), uint64(address)+uint64(offset))
		skipped = 0
	}
	return out
}

func appendPage(out []byte, now, before *page, address uint64) []byte {
	room := out[len(out):cap(out)]
	end := 8
	mask := uint64(0)
	for i, word := range now {
		stored := word ^ before[i]
		if stored == 0 {
			continue
		}
		mask |= 1 << i
		tag := 0
		distance := int64(word - address - 8*uint64(i))
		if near := uint64(distance<<1 ^ distance>>63); near < stored {
			stored = near
			tag = pointerTag
		}
		size := (bits.Len64(stored) + 7) / 8
		room[end] = byte(tag | size)
		binary.LittleEndian.PutUint64(room[end+1:], stored)
		end += 1 + size
	}
	binary.LittleEndian.PutUint64(room, mask)
	return out[:len(out)+end]
}

// applyDelta turns a copy of the base into the heap. It reports false for a delta that is malformed or does not fit.
func applyDelta(heap, delta []byte, address uintptr) bool {
	for offset := 0; len(delta) > 0; offset += pageBytes {
		skipped, n := binary.Uvarint(delta)
		if n <= 0 || skipped >= uint64((len(heap)-offset)/pageBytes) || len(delta) < n+8 {
			return false
		}
		offset += int(skipped) * pageBytes
		var ok bool
		delta, ok = applyPage(asPage(heap[offset:]), delta[n:], uint64(address)+uint64(offset))
		if !ok {
			return false
		}
	}
	return true
}

func applyPage(words *page, delta []byte, address uint64) (rest []byte, ok bool) {
	mask := binary.LittleEndian.Uint64(delta)
	delta = delta[8:]
	for ; mask != 0; mask &= mask - 1 {
		if len(delta) == 0 {
			return nil, false
		}
		tag := delta[0]
		size := int(tag &^ pointerTag)
		if size > 8 || size >= len(delta) {
			return nil, false
		}
		stored := readShort(delta[1:], size)
		delta = delta[1+size:]
		i := bits.TrailingZeros64(mask) % pageWords
		if tag&pointerTag == 0 {
			words[i] ^= stored
		} else {
			words[i] = address + 8*uint64(i) + (stored>>1 ^ -(stored & 1))
		}
	}
	return delta, true
}

// readShort reads a little-endian number of that many bytes.
func readShort(data []byte, size int) uint64 {
	if len(data) >= 8 {
		return binary.LittleEndian.Uint64(data) & (1<<(8*size) - 1)
	}
	var padded [8]byte
	copy(padded[:], data[:size])
	return binary.LittleEndian.Uint64(padded[:])
}
