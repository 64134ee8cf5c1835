package quickjs

import (
	"bytes"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// QuickJS copies each slice, so a loop that eats a long string with s = s.slice(i) is quadratic. Once a guest is seen to
// do that, the slice is made a rope of short leaves, which later slices share. The methods that such a loop uses to look
// at the front of the string leave the rope whole. Any other flattens it, at the cost of one copy.

const (
	longString = 16 << 10
	leafLength = 1 << 10

	// patience is how many slices that keep most of a long string are copied before one is made a rope. It bounds what a
	// guest loses if it flattens each of them.
	patience = 16
)

// bounds reads the arguments of a slicing method, if its receiver is a string and they are integers or missing.
func bounds(this lib.TJSValue, args uintptr) (length, first, second int, ok bool) {
	if !isString(this) || argument(args, 0).Ftag != lib.EJS_TAG_INT {
		return 0, 0, 0, false
	}
	length, _ = measure(this)
	first = intOf(argument(args, 0))
	end := argument(args, 1)
	if end.Ftag == lib.EJS_TAG_UNDEFINED {
		return length, first, length, true
	}
	return length, first, intOf(end), end.Ftag == lib.EJS_TAG_INT
}

func clamp(index, length int) int { return min(max(index, 0), length) }

// fromEnd is clamp for an index that counts from the end if it is negative.
func fromEnd(index, length int) int {
	if index < 0 {
		index += length
	}
	return clamp(index, length)
}

func stringSlice(tls *libc.TLS, context uintptr, this lib.TJSValue, count int32, args uintptr) lib.TJSValue {
	length, start, end, ok := bounds(this, args)
	if !ok {
		return current.original.slice(tls, context, this, count, args)
	}
	start = fromEnd(start, length)
	return current.substring(this, start, max(start, fromEnd(end, length)))
}

func stringSubstring(tls *libc.TLS, context uintptr, this lib.TJSValue, count int32, args uintptr) lib.TJSValue {
	length, start, end, ok := bounds(this, args)
	if !ok {
		return current.original.substring(tls, context, this, count, args)
	}
	return current.substring(this, clamp(min(start, end), length), clamp(max(start, end), length))
}

func stringSubstr(tls *libc.TLS, context uintptr, this lib.TJSValue, count int32, args uintptr) lib.TJSValue {
	length, start, size, ok := bounds(this, args)
	if !ok {
		return current.original.substr(tls, context, this, count, args)
	}
	start = fromEnd(start, length)
	return current.substring(this, start, start+clamp(size, length-start))
}

// substring returns a new reference to part of either kind of string.
func (v *vm) substring(text lib.TJSValue, start, end int) lib.TJSValue {
	length, wide := measure(text)
	switch {
	case end-start == length:
		return dup(text)
	case text.Ftag == lib.EJS_TAG_STRING && v.isBeingEaten(length, end-start):
		return v.ropeOf(stringOf(text), start, end)
	case text.Ftag == lib.EJS_TAG_STRING:
		return v.copyOf(stringOf(text), start, end)
	}

	rope := at[lib.TJSStringRope](addressOf(text))
	middle, _ := measure(rope.Fleft)
	switch {
	case end <= middle:
		return v.substring(rope.Fleft, start, end)
	case start >= middle:
		return v.substring(rope.Fright, start-middle, end-middle)
	case end-start > leafLength:
		return jsNewRope(v.tls, v.context, v.substring(rope.Fleft, start, middle), v.substring(rope.Fright, 0, end-middle))
	case wide:
		var units [leafLength]uint16
		gather(units[:end-start], text, start)
		return stringFrom(v, units[:end-start]).value()
	}
	s, units := newString[byte](v, end-start)
	gather(units, text, start)
	return s.value()
}

// gather fills units from an offset in either kind of string, and returns how many it had for them.
func gather[U unit](units []U, text lib.TJSValue, offset int) int {
	length, _ := measure(text)
	switch {
	case len(units) == 0 || offset >= length:
		return 0
	case text.Ftag == lib.EJS_TAG_STRING:
		return copyString(units, stringOf(text), offset)
	}
	rope := at[lib.TJSStringRope](addressOf(text))
	middle, _ := measure(rope.Fleft)
	n := gather(units, rope.Fleft, offset)
	return n + gather(units[n:], rope.Fright, max(offset-middle, 0))
}

// isBeingEaten counts a slice of a flat string, and reports whether to make it a rope.
func (v *vm) isBeingEaten(length, kept int) bool {
	if kept < longString || kept < length-length/8 {
		return false
	}
	v.longSlices++
	// Flattening the rope again would take as much once more, and a unit may be two bytes.
	return v.longSlices%patience == 0 && v.arena.live+5*uintptr(kept) < v.limit
}

func (v *vm) copyOf(s jsString, start, end int) lib.TJSValue {
	if s.wide() {
		return stringFrom(v, unitsOf[uint16](s)[start:end]).value()
	}
	return stringFrom(v, unitsOf[byte](s)[start:end]).value()
}

func (v *vm) ropeOf(s jsString, start, end int) lib.TJSValue {
	if end-start <= leafLength {
		return v.copyOf(s, start, end)
	}
	middle := (start + end) / 2
	return jsNewRope(v.tls, v.context, v.ropeOf(s, start, middle), v.ropeOf(s, middle, end))
}

// isLongRope reports whether flattening a value would be costly. A rope that has been flattened has an empty right side.
func isLongRope(value lib.TJSValue) bool {
	if value.Ftag != lib.EJS_TAG_STRING_ROPE {
		return false
	}
	rope := at[lib.TJSStringRope](addressOf(value))
	right, _ := measure(rope.Fright)
	return rope.Flen1 >= longString && right > 0
}

// onFront calls a method on the first n units of a long rope.
func (v *vm) onFront(rope lib.TJSValue, n int, method func(front lib.TJSValue) lib.TJSValue) lib.TJSValue {
	front := v.substring(rope, 0, n)
	result := method(front)
	v.free(front)
	return result
}

// searchArguments reads those of indexOf and the like, if they are a flat string and at most an offset.
func searchArguments(count int32, args uintptr) (needle jsString, offset int, ok bool) {
	if argument(args, 0).Ftag != lib.EJS_TAG_STRING || count > 1 && argument(args, 1).Ftag != lib.EJS_TAG_INT {
		return 0, 0, false
	}
	if count > 1 {
		offset = max(intOf(argument(args, 1)), 0)
	}
	return stringOf(argument(args, 0)), offset, true
}

// find returns what indexOf would, if there is a quicker way to it than the original's.
func (v *vm) find(text lib.TJSValue, count int32, args uintptr) (index int, ok bool) {
	needle, offset, ok := searchArguments(count, args)
	if ok && text.Ftag == lib.EJS_TAG_STRING && !stringOf(text).wide() && !needle.wide() {
		offset = min(offset, stringOf(text).length())
		index = bytes.Index(unitsOf[byte](stringOf(text))[offset:], unitsOf[byte](needle))
		if index < 0 {
			return -1, true
		}
		return offset + index, true
	}
	for n := 128; ok && n <= longString && isLongRope(text); n *= 2 {
		found := v.onFront(text, n, func(front lib.TJSValue) lib.TJSValue {
			return v.original.indexOf(v.tls, v.context, front, count, args, 0)
		})
		if offset <= n && intOf(found) >= 0 {
			return intOf(found), true
		}
	}
	return 0, false
}

func stringIndexOf(tls *libc.TLS, context uintptr, this lib.TJSValue, count int32, args uintptr, magic int32) lib.TJSValue {
	if index, ok := current.find(this, count, args); ok {
		return integer(index)
	}
	return current.original.indexOf(tls, context, this, count, args, magic)
}

// stringIncludes also serves startsWith.
func stringIncludes(tls *libc.TLS, context uintptr, this lib.TJSValue, count int32, args uintptr, magic int32) lib.TJSValue {
	const isIncludes = 0
	v := current
	if magic == isIncludes {
		if index, ok := v.find(this, count, args); ok {
			return boolean(index >= 0)
		}
	} else if needle, offset, ok := searchArguments(count, args); ok && isLongRope(this) && offset+needle.length() <= leafLength {
		return v.onFront(this, offset+needle.length(), func(front lib.TJSValue) lib.TJSValue {
			return v.original.includes(tls, context, front, count, args, magic)
		})
	}
	return v.original.includes(tls, context, this, count, args, magic)
}

// frontUnit returns the unit that an argument names, if it is near the front of a long rope.
func frontUnit(text, index lib.TJSValue) (c [1]uint16, ok bool) {
	if !isLongRope(text) || index.Ftag != lib.EJS_TAG_INT || intOf(index) < 0 || intOf(index) >= leafLength {
		return c, false
	}
	gather(c[:], text, intOf(index))
	return c, true
}

func stringCharAt(tls *libc.TLS, context uintptr, this lib.TJSValue, count int32, args uintptr, magic int32) lib.TJSValue {
	if c, ok := frontUnit(this, argument(args, 0)); ok {
		return stringFrom(current, c[:]).value()
	}
	return current.original.charAt(tls, context, this, count, args, magic)
}

func stringCharCodeAt(tls *libc.TLS, context uintptr, this lib.TJSValue, count int32, args uintptr) lib.TJSValue {
	if c, ok := frontUnit(this, argument(args, 0)); ok {
		return integer(int(c[0]))
	}
	return current.original.charCodeAt(tls, context, this, count, args)
}
