package quickjs

import (
	"strconv"
	"strings"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"

	"github.com/codemode/codemode/internal/sandbox/engine"
)

// jsonParse reads valid JSON itself, when there is no reviver. The original words the errors.
func jsonParse(tls *libc.TLS, context uintptr, this lib.TJSValue, count int32, args uintptr) lib.TJSValue {
	v := current
	if isString(argument(args, 0)) && argument(args, 1).Ftag != lib.EJS_TAG_OBJECT {
		text := v.flat(argument(args, 0))
		var value lib.TJSValue
		if stringOf(text).wide() {
			value = readJSON(v, unitsOf[uint16](stringOf(text)))
		} else {
			value = readJSON(v, unitsOf[byte](stringOf(text)))
		}
		v.free(text)
		if !failed(value) {
			return value
		}
	}
	return v.original.parse(tls, context, this, count, args)
}

func readJSON[U unit](v *vm, text []U) lib.TJSValue {
	r := jsonReader[U]{v: v, text: text}
	value := r.value(0, 0)
	r.peek()
	if r.at < len(text) {
		value = r.abandon(value)
	}
	for _, shape := range r.shapes {
		if shape != 0 {
			jsFreeShape(v.tls, v.runtime, shape)
		}
	}
	return value
}

// A jsonReader's methods return exception, with nothing thrown, for what they cannot read.
//
// Objects in the same place of a document mostly have the same keys. So the reader makes each object with the shape of
// the last one there, and only has to compare the keys. A place is a hash of the keys that lead to it.
type jsonReader[U unit] struct {
	v      *vm
	text   []U
	at     int
	shapes [1 << placeBits]uintptr // a reference to each
}

const placeBits = 6

func placeBelow(parent uint32, key lib.TJSAtom) uint32 { return (parent + key + 1) * 0x9e3779b1 }

func (r *jsonReader[U]) abandon(value lib.TJSValue) lib.TJSValue {
	r.v.free(value)
	return exception
}

// peek skips white space, and returns the next unit or zero.
func (r *jsonReader[U]) peek() U {
	for ; r.at < len(r.text); r.at++ {
		if c := r.text[r.at]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

// take skips white space, and then c if that is next.
func (r *jsonReader[U]) take(c U) bool {
	if r.peek() != c {
		return false
	}
	r.at++
	return true
}

func (r *jsonReader[U]) value(depth int, place uint32) lib.TJSValue {
	switch c := r.peek(); {
	case c == '"':
		return r.string()
	case depth == deepestJSON:
		return exception
	case c == '{':
		return r.object(depth+1, place)
	case c == '[':
		return r.array(depth+1, place)
	case c == 't':
		return r.word("true", tagged(lib.EJS_TAG_BOOL, 1))
	case c == 'f':
		return r.word("false", tagged(lib.EJS_TAG_BOOL, 0))
	case c == 'n':
		return r.word("null", null)
	}
	return r.number()
}

func (r *jsonReader[U]) word(word string, value lib.TJSValue) lib.TJSValue {
	if !startsWith(r.text[r.at:], engine.StringOf(word).Data) {
		return exception
	}
	r.at += len(word)
	return value
}

func startsWith[U unit](text []U, prefix []byte) bool {
	if len(text) < len(prefix) {
		return false
	}
	for i, c := range prefix {
		if text[i] != U(c) {
			return false
		}
	}
	return true
}

// skip passes the next unit if it is one of two.
func (r *jsonReader[U]) skip(a, b U) bool {
	if r.at == len(r.text) || r.text[r.at] != a && r.text[r.at] != b {
		return false
	}
	r.at++
	return true
}

// digits returns the count of those that come next, and their value if they are few.
func (r *jsonReader[U]) digits() (count, value int) {
	for _, c := range r.text[r.at:] {
		if c < '0' || c > '9' {
			break
		}
		value = value*10 + int(c-'0')
		count++
	}
	r.at += count
	return count, value
}

func (r *jsonReader[U]) number() lib.TJSValue {
	start := r.at
	negative := r.skip('-', '-')
	count, whole := r.digits()
	if count == 0 || count > 1 && r.text[r.at-count] == '0' {
		return exception
	}
	isSmall := count <= 9 && !negative
	if r.skip('.', '.') {
		isSmall = false
		count, _ = r.digits()
	}
	if count > 0 && r.skip('e', 'E') {
		isSmall = false
		r.skip('+', '-')
		count, _ = r.digits()
	}
	var text [32]byte
	switch {
	case count == 0 || r.at-start > len(text):
		return exception
	case isSmall:
		return integer(whole)
	}
	length := copyUnits(text[:], r.text[start:r.at])
	n, _ := strconv.ParseFloat(string(text[:length]), 64) // out of range, it is an infinity, as in JavaScript
	return r.v.toGuest(engine.NumberOf(n))
}

func (r *jsonReader[U]) string() lib.TJSValue {
	rest := r.text[r.at+1:]
	end := plainRun(rest)
	if end < len(rest) && rest[end] == '"' {
		r.at += end + 2
		return stringFrom(r.v, rest[:end]).value()
	}

	length, wide := 0, false
	for end = 0; ; length++ {
		run := plainRun(rest[end:])
		wide = wide || !fitsLatin1(rest[end:end+run])
		end += run
		length += run
		if end < len(rest) && rest[end] == '"' {
			break
		}
		c, size := readSpecial(rest[end:])
		if size == 0 {
			return exception
		}
		wide = wide || c > 0xff
		end += size
	}
	r.at += end + 2
	if wide {
		return unescape[uint16](r.v, rest[:end], length)
	}
	return unescape[byte](r.v, rest[:end], length)
}

// readSpecial reads an escape or a surrogate. The size is zero if there is neither.
func readSpecial[U unit](text []U) (c uint16, size int) {
	switch {
	case len(text) < 2 || text[0] < ' ':
		return 0, 0
	case text[0] != '\\':
		return uint16(text[0]), 1
	case text[1] == '/':
		return '/', 2
	case text[1] == 'u' && len(text) >= 6:
		for _, digit := range text[2:6] {
			switch {
			case digit >= '0' && digit <= '9':
				c = c<<4 | uint16(digit-'0')
			case digit|0x20 >= 'a' && digit|0x20 <= 'f':
				c = c<<4 | uint16(digit|0x20-'a'+10)
			default:
				return 0, 0
			}
		}
		return c, 6
	}
	i := strings.IndexRune(escapeLetters, rune(text[1]))
	if i < 0 {
		return 0, 0
	}
	return uint16(escapedChars[i]), 2
}

// unescape takes the valid contents of a string, and the length of what they stand for.
func unescape[To, From unit](v *vm, text []From, length int) lib.TJSValue {
	s, to := newString[To](v, length)
	for {
		run := copyUnits(to, text[:plainRun(text)])
		if run == len(text) {
			return s.value()
		}
		c, size := uint16(text[run]), 1
		if c == '\\' {
			c, size = readSpecial(text[run:])
		}
		to[run] = To(c)
		to, text = to[run+1:], text[run+size:]
	}
}

func (r *jsonReader[U]) array(depth int, place uint32) lib.TJSValue {
	r.at++
	array := r.v.newArray()
	for more := !r.take(']'); more; more = !r.take(']') {
		if union[denseArray](array).count > 0 && !r.take(',') {
			return r.abandon(array)
		}
		item := r.value(depth, placeBelow(place, 0))
		if failed(item) {
			return r.abandon(array)
		}
		r.v.push(array, item)
	}
	return array
}

func (r *jsonReader[U]) object(depth int, place uint32) lib.TJSValue {
	r.at++
	v := r.v
	expected := &r.shapes[place>>(32-placeBits)]
	object, members := r.expectedMembers(*expected, depth, place)
	for ; !failed(object) && !r.take('}'); members++ {
		if members > 0 && !r.take(',') || r.peek() != '"' {
			return r.abandon(object)
		}
		key := r.string()
		if failed(key) {
			return r.abandon(object)
		}
		atom := jsNewAtom(v.tls, v.context, stringOf(key))
		value := exception
		if r.take(':') {
			value = r.value(depth, placeBelow(place, atom))
		}
		if failed(value) {
			object = r.abandon(object)
		} else {
			lib.XJS_DefinePropertyValue(v.tls, v.context, object, atom, value, lib.MJS_PROP_C_W_E)
		}
		lib.XJS_FreeAtom(v.tls, v.context, atom)
	}
	if !failed(object) && members > 0 {
		r.expect(expected, at[lib.TJSObject](addressOf(object)).Fshape)
	}
	return object
}

// expect keeps a shape for the next object of a place. QuickJS copies a shared shape before it changes it, but only
// if the shape is hashed.
func (r *jsonReader[U]) expect(expected *uintptr, shape uintptr) {
	const mostKeys = 256
	if *expected == shape || at[lib.TJSShape](shape).Fis_hashed == 0 || at[lib.TJSShape](shape).Fprop_count > mostKeys {
		return
	}
	*references(shape)++
	if *expected != 0 {
		jsFreeShape(r.v.tls, r.v.runtime, *expected)
	}
	*expected = shape
}

// expectedMembers returns an object with the members that come in the order of the shape, and their count.
func (r *jsonReader[U]) expectedMembers(shape uintptr, depth int, place uint32) (lib.TJSValue, int) {
	v := r.v
	if shape == 0 || !r.takeKey(keysOf(at[lib.TJSShape](shape))[0].Fatom, false) {
		return lib.XJS_NewObject(v.tls, v.context), 0
	}
	*references(shape)++
	object := jsNewObjectFromShape(v.tls, v.context, shape, classObject, 0)
	keys, slots := keysOf(at[lib.TJSShape](shape)), slotsOf(addressOf(object))
	for i := range slots {
		slots[i] = undefined // the collector may look before they are all read
	}
	for i, key := range keys {
		if i > 0 && !r.takeKey(key.Fatom, true) {
			return v.firstMembers(object, i), i
		}
		value := r.value(depth, placeBelow(place, key.Fatom))
		if failed(value) {
			return r.abandon(object), 0
		}
		slots[i] = value
	}
	return object, len(keys)
}

// takeKey passes a key and its colon, if that is what comes next, after a comma if one is due.
func (r *jsonReader[U]) takeKey(atom lib.TJSAtom, afterComma bool) bool {
	start := r.at
	if atom&indexAtomBit == 0 && (!afterComma || r.take(',')) && r.take('"') {
		name := r.v.atomString(atom)
		rest := r.text[r.at:]
		if !name.wide() && plainRun(rest) == name.length() && startsWith(rest, unitsOf[byte](name)) {
			r.at += name.length()
			if r.skip('"', '"') && r.take(':') {
				return true
			}
		}
	}
	r.at = start
	return false
}

// firstMembers takes over an object, and returns one that has only its first members.
func (v *vm) firstMembers(object lib.TJSValue, count int) lib.TJSValue {
	fewer := lib.XJS_NewObject(v.tls, v.context)
	slots := slotsOf(addressOf(object))
	for i, key := range keysOf(shapeOf(addressOf(object)))[:count] {
		lib.XJS_DefinePropertyValue(v.tls, v.context, fewer, key.Fatom, dup(slots[i]), lib.MJS_PROP_C_W_E)
	}
	v.free(object)
	return fewer
}
