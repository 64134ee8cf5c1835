package quickjs

import (
	"bytes"
	"math"
	"strconv"
	"time"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// These builtins are the commonest in programs that shape data. Each has a plain case that needs none of the steps for
// which translated C pays most: a frame in libc's memory, a defer, or printf.

// An iteratorNext is the next method of a built-in iterator, which stores whether it is done.
type iteratorNext = func(tls *libc.TLS, context uintptr, this lib.TJSValue, count int32, args, done uintptr, magic int32) lib.TJSValue

// shortcutOriginals are QuickJS's own code for the builtins of this file.
type shortcutOriginals struct {
	number, toString, split cFunction
	pad, toISOString        magicFunction
	next                    iteratorNext
}

func (v *vm) installShortcuts() {
	original := &v.shortcuts
	original.number = swap(v.codeOf("Number"), callNumber)
	original.toString = swap(v.codeOf("String"), callString)
	original.split = swap(v.codeOf("String.prototype.split"), stringSplit)
	original.pad = swap(v.codeOf("String.prototype.padStart"), stringPadStart)
	original.toISOString = swap(v.codeOf("Date.prototype.toISOString"), dateToISOString)

	next := v.eval([]byte("[].values().next"), "", 0)
	original.next = swap(&union[builtin](next).code, arrayIteratorNext)
	v.free(next)
}

// arrayIteratorNext serves for…of and array patterns.
func arrayIteratorNext(tls *libc.TLS, context uintptr, this lib.TJSValue, count int32, args, done uintptr, magic int32) lib.TJSValue {
	if hasClass(this, classArrayIterator) {
		iterator := at[lib.TJSArrayIteratorData](*union[uintptr](this))
		items, ok := itemsOf(iterator.Fobj)
		if ok && iterator.Fkind == lib.EJS_ITERATOR_KIND_VALUE && int64(iterator.Fidx) < int64(len(items)) {
			*at[int32](done) = 0
			iterator.Fidx++
			return dup(items[iterator.Fidx-1])
		}
	}
	return current.shortcuts.next(tls, context, this, count, args, done, magic)
}

// latin1Of returns the units of a flat string that is not wide.
func latin1Of(value lib.TJSValue) (units []byte, ok bool) {
	if value.Ftag != lib.EJS_TAG_STRING || stringOf(value).wide() {
		return nil, false
	}
	return unitsOf[byte](stringOf(value)), true
}

func callNumber(tls *libc.TLS, context uintptr, newTarget lib.TJSValue, count int32, args uintptr) lib.TJSValue {
	digits, ok := latin1Of(argument(args, 0))
	if !ok || newTarget.Ftag != lib.EJS_TAG_UNDEFINED || len(digits) > 9 || !isDigits(digits) {
		return current.shortcuts.number(tls, context, newTarget, count, args)
	}
	n := 0
	for _, digit := range digits {
		n = n*10 + int(digit-'0')
	}
	return integer(n)
}

func callString(tls *libc.TLS, context uintptr, newTarget lib.TJSValue, count int32, args uintptr) lib.TJSValue {
	if newTarget.Ftag != lib.EJS_TAG_UNDEFINED || argument(args, 0).Ftag != lib.EJS_TAG_INT {
		return current.shortcuts.toString(tls, context, newTarget, count, args)
	}
	var digits [16]byte
	return stringFrom(current, strconv.AppendInt(digits[:0], int64(intOf(argument(args, 0))), 10)).value()
}

func stringSplit(tls *libc.TLS, context uintptr, this lib.TJSValue, count int32, args uintptr) lib.TJSValue {
	v := current
	text, isNarrow := latin1Of(this)
	separator, _ := latin1Of(argument(args, 0))
	if !isNarrow || len(separator) == 0 || argument(args, 1).Ftag != lib.EJS_TAG_UNDEFINED {
		return v.shortcuts.split(tls, context, this, count, args)
	}
	parts := v.newArray()
	for part := range bytes.SplitSeq(text, separator) {
		v.push(parts, stringFrom(v, part).value())
	}
	return parts
}

func stringPadStart(tls *libc.TLS, context uintptr, this lib.TJSValue, count int32, args uintptr, magic int32) lib.TJSValue {
	const longest = 1 << 10
	text, isNarrow := latin1Of(this)
	length := argument(args, 0)
	var filler []byte
	if count > 1 {
		filler, _ = latin1Of(argument(args, 1))
	}
	if !isNarrow || len(filler) == 0 || length.Ftag != lib.EJS_TAG_INT || intOf(length) > longest {
		return current.shortcuts.pad(tls, context, this, count, args, magic)
	}
	if intOf(length) <= len(text) {
		return dup(this)
	}
	padded, units := newString[byte](current, intOf(length))
	start := len(units) - len(text)
	for filled := 0; filled < start; {
		filled += copy(units[filled:start], filler)
	}
	copy(units[start:], text)
	return padded.value()
}

// dateToISOString also serves toJSON.
func dateToISOString(tls *libc.TLS, context uintptr, this lib.TJSValue, count int32, args uintptr, magic int32) lib.TJSValue {
	const year10000 = 253402300800000
	milliseconds := math.NaN()
	if hasClass(this, classDate) {
		milliseconds = toNumber(*union[lib.TJSValue](this))
	}
	if math.IsNaN(milliseconds) || milliseconds < 0 || milliseconds >= year10000 {
		return current.shortcuts.toISOString(tls, context, this, count, args, magic)
	}
	moment := time.UnixMilli(int64(milliseconds)).UTC()
	var room [32]byte
	text := moment.AppendFormat(room[:0], time.RFC3339) // which has a fast path, and ends in Z
	fraction := moment.Nanosecond() / 1e6
	text = append(text[:len(text)-1], '.', byte('0'+fraction/100), byte('0'+fraction/10%10), byte('0'+fraction%10), 'Z')
	return stringFrom(current, text).value()
}
