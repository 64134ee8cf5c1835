package quickjs

import (
	"strconv"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// stringConcat also serves template literals. The original makes a string for each step, and flattens its receiver,
// which makes s = s.concat(x) quadratic.
func stringConcat(tls *libc.TLS, context uintptr, this lib.TJSValue, count int32, args uintptr) lib.TJSValue {
	v := current
	if !isString(this) {
		return v.original.concat(tls, context, this, count, args)
	}
	parts := argumentsOf(count, args)
	var short shortText
	fits := short.add(this)
	for i := 0; fits && i < len(parts); i++ {
		fits = short.add(parts[i])
	}
	if fits {
		return stringFrom(v, short.units[:short.length]).value()
	}

	result := dup(this)
	for i := 0; i < len(parts) && !failed(result); i++ {
		result = jsConcat(tls, context, result, dup(parts[i]))
	}
	return result
}

// A shortText gathers Latin-1 strings and integers.
type shortText struct {
	length int
	units  [256]byte
}

// add reports whether the value was such, and there was room.
func (t *shortText) add(value lib.TJSValue) bool {
	const longestInteger = 11
	room := t.units[t.length:]
	switch {
	case value.Ftag == lib.EJS_TAG_STRING && !stringOf(value).wide() && stringOf(value).length() <= len(room):
		t.length += copy(room, unitsOf[byte](stringOf(value)))
	case value.Ftag == lib.EJS_TAG_INT && longestInteger <= len(room):
		t.length += len(strconv.AppendInt(room[:0], int64(intOf(value)), 10))
	default:
		return false
	}
	return true
}
