package quickjs

import (
	"encoding/binary"
	"strconv"
	"unicode/utf16"
	"unsafe"

	lib "modernc.org/libquickjs"
)

// A jsString is the address of a flat string. Its units follow its header: Latin-1 with a zero after it, or UTF-16.
// The other kind of string is a rope, a tree whose leaves are flat.
type jsString uintptr

// A unit is what a flat string is made of.
type unit interface{ byte | uint16 }

const (
	stringHeader  = unsafe.Sizeof(lib.TJSString{})
	wideBit       = 1 << 31
	longestString = 1<<30 - 1
)

func stringOf(value lib.TJSValue) jsString { return jsString(*payload(&value)) }

func (s jsString) value() lib.TJSValue { return tagged(lib.EJS_TAG_STRING, uint64(s)) }

func (s jsString) length() int { return int(at[lib.TJSString](uintptr(s)).F__ccgo0 &^ wideBit) }

func (s jsString) wide() bool { return at[lib.TJSString](uintptr(s)).F__ccgo0&wideBit != 0 }

func unitsOf[U unit](s jsString) []U { return unsafe.Slice(at[U](uintptr(s)+stringHeader), s.length()) }

func isWide[U unit]() bool { return unsafe.Sizeof(U(0)) == 2 }

// stringSize returns the bytes of a flat string of n units.
func stringSize[U unit](n int) lib.Tsize_t {
	if isWide[U]() {
		return lib.Tsize_t(stringHeader) + lib.Tsize_t(2*n)
	}
	return lib.Tsize_t(stringHeader) + lib.Tsize_t(n+1)
}

// newString returns a string of n units, for the caller to fill. It cannot fail: the meter stops the guest instead.
func newString[U unit](v *vm, n int) (jsString, []U) {
	s := initString[U](lib.Xjs_malloc_rt(v.tls, v.runtime, stringSize[U](n)), n)
	return s, unitsOf[U](s)
}

// initString makes a string of a block that has, or will have, n units in their place.
func initString[U unit](address uintptr, n int) jsString {
	*references(address) = 1
	header := lib.TJSString{F__ccgo0: uint32(n)}
	if isWide[U]() {
		header.F__ccgo0 |= wideBit
	} else {
		*at[byte](address + stringHeader + uintptr(n)) = 0
	}
	*at[lib.TJSString](address) = header
	return jsString(address)
}

// stringFrom returns a string of those units, in Latin-1 if they allow it.
func stringFrom[U unit](v *vm, units []U) jsString {
	if fitsLatin1(units) {
		s, to := newString[byte](v, len(units))
		copyUnits(to, units)
		return s
	}
	s, to := newString[U](v, len(units))
	copy(to, units)
	return s
}

func fitsLatin1[U unit](units []U) bool {
	if isWide[U]() {
		for _, c := range units {
			if uint16(c) > 0xff {
				return false
			}
		}
	}
	return true
}

// copyUnits is copy between the two widths. What it narrows must fit.
func copyUnits[To, From unit](to []To, from []From) int {
	if isWide[To]() == isWide[From]() {
		return copy(to, *(*[]To)(unsafe.Pointer(&from)))
	}
	n := min(len(to), len(from))
	for i, c := range from[:n] {
		to[i] = To(c)
	}
	return n
}

// copyString copies from an offset in a flat string, until either side ends.
func copyString[U unit](to []U, s jsString, offset int) int {
	if s.wide() {
		return copyUnits(to, unitsOf[uint16](s)[offset:])
	}
	return copyUnits(to, unitsOf[byte](s)[offset:])
}

func isString(value lib.TJSValue) bool {
	return value.Ftag == lib.EJS_TAG_STRING || value.Ftag == lib.EJS_TAG_STRING_ROPE
}

// measure returns the length and the width of either kind of string.
func measure(text lib.TJSValue) (length int, wide bool) {
	if text.Ftag == lib.EJS_TAG_STRING {
		return stringOf(text).length(), stringOf(text).wide()
	}
	rope := at[lib.TJSStringRope](addressOf(text))
	return int(rope.Flen1), rope.Fis_wide_char != 0
}

// flat returns a new reference to a flat form of either kind of string.
func (v *vm) flat(text lib.TJSValue) lib.TJSValue {
	if text.Ftag == lib.EJS_TAG_STRING {
		return dup(text)
	}
	return jsFlatten(v.tls, v.context, dup(text))
}

const (
	eachByte = 0x0101010101010101
	topBits  = 0x80 * eachByte
)

func isASCII(text []byte) bool {
	seen := uint64(0)
	for ; len(text) >= 8; text = text[8:] {
		seen |= binary.LittleEndian.Uint64(text)
	}
	for _, c := range text {
		seen |= uint64(c)
	}
	return seen&topBits == 0
}

// An atom is a property's key: a small integer with this bit, or the index of a string or a symbol's description.
const indexAtomBit = 1 << 31

func (v *vm) atomString(atom lib.TJSAtom) jsString {
	return *at[jsString](at[lib.TJSRuntime](v.runtime).Fatom_array + uintptr(atom)*8)
}

// isSymbol takes the string of an atom.
func (s jsString) isSymbol() bool {
	const stringAtom = 1
	return at[lib.TJSString](uintptr(s)).F__ccgo4>>30 != stringAtom
}

// atomText returns an atom for a message, cut short. It allocates nothing in the heap.
func (v *vm) atomText(atom lib.TJSAtom) string {
	if atom&indexAtomBit != 0 {
		return strconv.Itoa(int(atom &^ indexAtomBit))
	}
	return v.atomString(atom).start(300)
}

// start returns at most n units, in UTF-8.
func (s jsString) start(n int) string {
	units := make([]uint16, min(n, s.length()))
	copyString(units, s, 0)
	return string(utf16.Decode(units))
}
