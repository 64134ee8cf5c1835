package quickjs

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// deepestJSON is how far the replacements for JSON.stringify and JSON.parse go before they leave it to the originals.
const deepestJSON = 128

// jsonStringify writes plain data itself. That has no effect but its result, so it can give up at any point.
func jsonStringify(tls *libc.TLS, context uintptr, this lib.TJSValue, count int32, args uintptr) lib.TJSValue {
	v := current
	value, replacer, space := argument(args, 0), argument(args, 1), argument(args, 2)
	indent := 0
	if space.Ftag == lib.EJS_TAG_INT {
		indent = min(max(intOf(space), 0), 10)
	}
	if replacer.Ftag != lib.EJS_TAG_OBJECT && (space.Ftag == lib.EJS_TAG_UNDEFINED || space.Ftag == lib.EJS_TAG_INT) && !isOmitted(value) {
		text, needsWide := writeJSON[byte](v, value, indent)
		if needsWide {
			text, _ = writeJSON[uint16](v, value, indent)
		}
		if text != 0 {
			return text.value()
		}
	}
	return v.original.stringify(tls, context, this, count, args)
}

// writeJSON returns zero if the value is not plain, or has a character that U cannot hold.
func writeJSON[U unit](v *vm, value lib.TJSValue, indent int) (text jsString, needsWide bool) {
	w := jsonWriter[U]{v: v, indent: indent}
	w.resize(224)
	if !w.value(value) || len(w.out) > longestString {
		lib.Xjs_free_rt(v.tls, v.runtime, w.block)
		return 0, w.needsWide
	}
	w.resize(len(w.out))
	return initString[U](w.block, len(w.out)), false
}

// A jsonWriter builds its string in the arena, where the meter sees it.
type jsonWriter[U unit] struct {
	v         *vm
	indent    int
	block     uintptr
	out       []U // in block, after room for a string's header; reserve must come before each append
	needsWide bool

	depth     int
	ancestors [deepestJSON]uintptr
	harmless  [4]uintptr // prototypes that lead to no toJSON
}

func (w *jsonWriter[U]) resize(capacity int) {
	w.block = lib.Xjs_realloc_rt(w.v.tls, w.v.runtime, w.block, stringSize[U](capacity))
	w.out = unsafe.Slice(at[U](w.block+stringHeader), capacity)[:len(w.out)]
}

func (w *jsonWriter[U]) reserve(n int) {
	if cap(w.out)-len(w.out) < n {
		w.resize(max(len(w.out)+n, cap(w.out)+cap(w.out)/2))
	}
}

func (w *jsonWriter[U]) char(c byte) {
	w.reserve(1)
	n := len(w.out)
	w.out = w.out[:n+1]
	w.out[n] = U(c)
}

func writeUnits[U, From unit](w *jsonWriter[U], units []From) {
	w.reserve(len(units))
	n := len(w.out)
	w.out = w.out[:n+len(units)]
	copyUnits(w.out[n:], units)
}

func isOmitted(value lib.TJSValue) bool {
	return value.Ftag == lib.EJS_TAG_UNDEFINED || value.Ftag == lib.EJS_TAG_SYMBOL
}

// value writes null for what an object would omit.
func (w *jsonWriter[U]) value(value lib.TJSValue) bool {
	var digits [32]byte
	switch value.Ftag {
	case lib.EJS_TAG_STRING:
		return w.quote(stringOf(value))
	case lib.EJS_TAG_STRING_ROPE:
		flat := w.v.flat(value)
		ok := w.quote(stringOf(flat))
		w.v.free(flat)
		return ok
	case lib.EJS_TAG_OBJECT:
		return w.container(value)
	case lib.EJS_TAG_INT:
		writeUnits(w, strconv.AppendInt(digits[:0], int64(intOf(value)), 10))
	case lib.EJS_TAG_FLOAT64:
		writeUnits(w, appendJSONNumber(digits[:0], toNumber(value)))
	case lib.EJS_TAG_BOOL:
		writeUnits(w, strconv.AppendBool(digits[:0], intOf(value) != 0))
	case lib.EJS_TAG_NULL, lib.EJS_TAG_UNDEFINED, lib.EJS_TAG_SYMBOL:
		writeUnits(w, append(digits[:0], "null"...))
	default:
		return false
	}
	return true
}

func appendJSONNumber(out []byte, n float64) []byte {
	switch size := math.Abs(n); {
	case math.IsNaN(n) || math.IsInf(n, 0):
		return append(out, "null"...)
	case size == 0:
		return append(out, '0')
	case size >= 1e-6 && size < 1e21:
		return strconv.AppendFloat(out, n, 'f', -1, 64)
	}
	out = strconv.AppendFloat(out, n, 'e', -1, 64)
	if end := len(out); out[end-4] == 'e' && out[end-2] == '0' { // Go pads an exponent to two digits
		out = append(out[:end-2], out[end-1])
	}
	return out
}

func (w *jsonWriter[U]) quote(s jsString) bool {
	if !s.wide() {
		writeQuoted(w, unitsOf[byte](s))
		return true
	}
	units := unitsOf[uint16](s)
	if !isWide[U]() && !fitsLatin1(units) {
		w.needsWide = true
		return false
	}
	writeQuoted(w, units)
	return true
}

func writeQuoted[U, From unit](w *jsonWriter[U], text []From) {
	w.reserve(len(text) + 2)
	w.char('"')
	for {
		n := plainRun(text)
		writeUnits(w, text[:n])
		text = text[n:]
		if len(text) == 0 {
			break
		}
		if len(text) >= 2 && uint16(text[0])&0xfc00 == 0xd800 && uint16(text[1])&0xfc00 == 0xdc00 {
			writeUnits(w, text[:2])
			text = text[2:]
			continue
		}
		var escape [6]byte
		writeUnits(w, appendEscape(escape[:0], uint16(text[0])))
		text = text[1:]
	}
	w.char('"')
}

// plainRun returns how many units come before the first quote, backslash, control character or surrogate.
func plainRun[U unit](text []U) int {
	i := 0
	if !isWide[U]() {
		for narrow := *(*[]byte)(unsafe.Pointer(&text)); i+8 <= len(narrow); i += 8 {
			// Subtracting sets the top bit of the first byte that is too small, or that XOR has made zero.
			word := binary.LittleEndian.Uint64(narrow[i:])
			found := ((word - ' '*eachByte) | ((word ^ '"'*eachByte) - eachByte) | ((word ^ '\\'*eachByte) - eachByte)) &^ word & topBits
			if found != 0 {
				return i + bits.TrailingZeros64(found)/8
			}
		}
	}
	for ; i < len(text); i++ {
		if c := uint16(text[i]); c < ' ' || c == '"' || c == '\\' || c&0xf800 == 0xd800 {
			break
		}
	}
	return i
}

// Each of escapedChars is written as a backslash and the letter at the same index.
const (
	escapedChars  = "\"\\\b\f\n\r\t"
	escapeLetters = `"\bfnrt`
)

func appendEscape(out []byte, c uint16) []byte {
	for i := range len(escapedChars) {
		if uint16(escapedChars[i]) == c {
			return append(out, '\\', escapeLetters[i])
		}
	}
	const hex = "0123456789abcdef"
	return append(out, '\\', 'u', hex[c>>12], hex[c>>8&15], hex[c>>4&15], hex[c&15])
}

func (w *jsonWriter[U]) container(value lib.TJSValue) bool {
	w.v.stopIfInterrupted()
	object := addressOf(value)
	if w.depth == deepestJSON || slices.Contains(w.ancestors[:w.depth], object) || !w.isHarmless(shapeOf(object).Fproto) {
		return false
	}
	w.ancestors[w.depth] = object
	if hasClass(value, classObject) {
		return w.object(object)
	}
	items, ok := itemsOf(value)
	return ok && !hasOwn(object, lib.EJS_ATOM_toJSON) && w.array(items)
}

// isHarmless reports whether looking for toJSON on a prototype would find nothing and run nothing.
func (w *jsonWriter[U]) isHarmless(prototype uintptr) bool {
	if prototype == 0 || slices.Contains(w.harmless[:], prototype) {
		return true
	}
	for link := prototype; link != 0; link = shapeOf(link).Fproto {
		class := at[lib.TJSObject](link).Fclass_id
		if class != classObject && class != classArray || hasOwn(link, lib.EJS_ATOM_toJSON) {
			return false
		}
	}
	copy(w.harmless[1:], w.harmless[:])
	w.harmless[0] = prototype
	return true
}

// separate comes before the member at an index.
func (w *jsonWriter[U]) separate(index int) {
	if index > 0 {
		w.char(',')
	}
	if w.indent > 0 {
		w.newLine()
	}
}

func (w *jsonWriter[U]) newLine() {
	w.char('\n')
	for range w.indent * w.depth {
		w.char(' ')
	}
}

func (w *jsonWriter[U]) open(bracket byte) {
	w.char(bracket)
	w.depth++
}

func (w *jsonWriter[U]) close(bracket byte, members int) {
	w.depth--
	if members > 0 && w.indent > 0 {
		w.newLine()
	}
	w.char(bracket)
}

func (w *jsonWriter[U]) array(items []lib.TJSValue) bool {
	w.open('[')
	for i, item := range items {
		w.separate(i)
		if !w.value(item) {
			return false
		}
	}
	w.close(']', len(items))
	return true
}

func (w *jsonWriter[U]) object(object uintptr) bool {
	keys, slots := keysOf(shapeOf(object)), slotsOf(object)
	order, ok := orderOf(keys)
	if !ok {
		return false
	}
	w.open('{')
	members := 0
	for i := range keys {
		if order != nil {
			i = int(order[i])
		}
		key := keys[i]
		isIndex := key.Fatom&indexAtomBit != 0
		switch {
		case key.Fatom == 0 || flagsOf(key)&lib.MJS_PROP_ENUMERABLE == 0 || !isIndex && w.v.atomString(key.Fatom).isSymbol():
			continue
		case !isData(key):
			return false
		case isOmitted(slots[i]):
			continue
		}
		w.separate(members)
		members++
		if !w.key(key.Fatom) || !w.value(slots[i]) {
			return false
		}
	}
	w.close('}', members)
	return true
}

// orderOf puts integer keys first and in order. It returns nil if there are none, and false if there is a toJSON.
func orderOf(keys []lib.TJSShapeProperty) (order []int32, ok bool) {
	all := lib.TJSAtom(0)
	for _, key := range keys {
		if key.Fatom == lib.EJS_ATOM_toJSON {
			return nil, false
		}
		all |= key.Fatom
	}
	if all&indexAtomBit == 0 {
		return nil, true
	}
	rank := func(i int32) uint32 {
		if keys[i].Fatom&indexAtomBit != 0 {
			return keys[i].Fatom &^ indexAtomBit
		}
		return indexAtomBit + uint32(i)
	}
	order = make([]int32, len(keys))
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortFunc(order, func(a, b int32) int { return cmp.Compare(rank(a), rank(b)) })
	return order, true
}

func (w *jsonWriter[U]) key(atom lib.TJSAtom) bool {
	if atom&indexAtomBit != 0 {
		var digits [16]byte
		writeQuoted(w, strconv.AppendUint(digits[:0], uint64(atom&^indexAtomBit), 10))
	} else {
		// An integer from 2^31 is a string to an atom, but would have to be sorted.
		name := w.v.atomString(atom)
		mayBeIndex := name.length() == 10 && (name.wide() || isDigits(unitsOf[byte](name)))
		if mayBeIndex || !w.quote(name) {
			return false
		}
	}
	w.char(':')
	if w.indent > 0 {
		w.char(' ')
	}
	return true
}

func isDigits(text []byte) bool {
	for _, c := range text {
		if c < '0' || c > '9' {
			return false
		}
	}
	return true
}
