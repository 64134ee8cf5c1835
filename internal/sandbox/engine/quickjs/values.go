package quickjs

import (
	"bytes"
	"errors"
	"math"
	"unicode/utf8"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"

	"github.com/codemode/codemode/internal/sandbox/engine"
)

// QuickJS takes addresses as integers, so whatever it is given must not be on a goroutine's stack, which moves.
// Scratch space comes from tls.Alloc. Go's own bytes are copied there or into the arena first.

const valueSize = int(unsafe.Sizeof(lib.TJSValue{}))

var undefined = lib.TJSValue{Ftag: lib.EJS_TAG_UNDEFINED}

func payload(value *lib.TJSValue) *uint64 { return (*uint64)(unsafe.Pointer(&value.Fu)) }

func tagged(tag int64, bits uint64) lib.TJSValue {
	value := lib.TJSValue{Ftag: tag}
	*payload(&value) = bits
	return value
}

func failed(value lib.TJSValue) bool { return value.Ftag == lib.EJS_TAG_EXCEPTION }

func toNumber(value lib.TJSValue) float64 {
	switch value.Ftag {
	case lib.EJS_TAG_INT, lib.EJS_TAG_BOOL:
		return float64(int32(*payload(&value)))
	case lib.EJS_TAG_FLOAT64:
		return math.Float64frombits(*payload(&value))
	}
	return 0
}

func (v *vm) free(values ...lib.TJSValue) {
	for _, value := range values {
		switch {
		case value.Ftag >= 0: // it has no count of references
		case *references(addressOf(value)) > 1:
			*references(addressOf(value))--
		default:
			lib.XFreeValue(v.tls, v.context, value)
		}
	}
}

// withBytes gives use a copy of data in the arena, with a zero after it.
func withBytes[T any](v *vm, data []byte, use func(address uintptr) T) T {
	address := lib.Xjs_malloc(v.tls, v.context, lib.Tsize_t(len(data)+1))
	room := bytesAt(address, len(data)+1)
	room[copy(room, data)] = 0
	result := use(address)
	lib.Xjs_free(v.tls, v.context, address)
	return result
}

// outsideGo returns a copy of data in libc's memory, with a zero after it.
func outsideGo(data []byte) uintptr {
	address, err := libc.CString(string(data))
	if err != nil {
		panic(stop{engine.ErrMemory})
	}
	return address
}

// escaped holds the bytes that QuickJS is reading in place. Storing them here keeps them alive and off any stack.
var escaped []byte

// inPlace is withBytes without the copy, for functions that need no zero at the end and run no JavaScript.
func inPlace[T any](data []byte, use func(address uintptr, size lib.Tsize_t) T) T {
	if len(data) == 0 {
		return use(current.arena.base, 0)
	}
	if checksPointers {
		address := outsideGo(data)
		defer libc.Xfree(current.tls, address)
		return use(address, lib.Tsize_t(len(data)))
	}
	escaped = data
	result := use(uintptr(unsafe.Pointer(&escaped[0])), lib.Tsize_t(len(data)))
	escaped = nil
	return result
}

func (v *vm) atom(name string) lib.TJSAtom {
	return inPlace(engine.StringOf(name).Data, func(address uintptr, size lib.Tsize_t) lib.TJSAtom {
		return lib.XJS_NewAtomLen(v.tls, v.context, address, size)
	})
}

// define gives an object a property, and takes over the value.
func (v *vm) define(object lib.TJSValue, name string, value lib.TJSValue) {
	atom := v.atom(name)
	lib.XJS_DefinePropertyValue(v.tls, v.context, object, atom, value, lib.MJS_PROP_WRITABLE|lib.MJS_PROP_CONFIGURABLE)
	lib.XJS_FreeAtom(v.tls, v.context, atom)
}

// array makes an array, and takes over its items.
func (v *vm) array(items ...lib.TJSValue) lib.TJSValue {
	array := lib.XJS_NewArray(v.tls, v.context)
	for i, item := range items {
		lib.XJS_DefinePropertyValueUint32(v.tls, v.context, array, uint32(i), item, lib.MJS_PROP_C_W_E)
	}
	return array
}

// withValues gives use the address of a C array of values.
func (v *vm) withValues(values []lib.TJSValue, use func(count int32, address uintptr) lib.TJSValue) lib.TJSValue {
	size := max(len(values), 1) * valueSize
	address := v.tls.Alloc(size)
	copy(unsafe.Slice(at[lib.TJSValue](address), len(values)), values)
	result := use(int32(len(values)), address)
	v.tls.Free(size)
	return result
}

func (v *vm) invoke(function lib.TJSValue, args ...lib.TJSValue) lib.TJSValue {
	return v.withValues(args, func(count int32, address uintptr) lib.TJSValue {
		return lib.XJS_Call(v.tls, v.context, function, undefined, count, address)
	})
}

func (v *vm) toGuest(value engine.Value) lib.TJSValue {
	switch value.Kind {
	case engine.Boolean:
		return tagged(lib.EJS_TAG_BOOL, uint64(value.Number))
	case engine.Number:
		if n := int32(value.Number); math.Float64bits(float64(n)) == math.Float64bits(value.Number) {
			return tagged(lib.EJS_TAG_INT, uint64(uint32(n)))
		}
		return tagged(lib.EJS_TAG_FLOAT64, math.Float64bits(value.Number))
	case engine.String:
		if len(value.Data) <= longestString && isASCII(value.Data) {
			return stringFrom(v, value.Data).value()
		}
		return inPlace(value.Data, func(address uintptr, size lib.Tsize_t) lib.TJSValue {
			return lib.XJS_NewStringLen(v.tls, v.context, address, size)
		})
	case engine.Bytes:
		buffer := inPlace(value.Data, func(address uintptr, size lib.Tsize_t) lib.TJSValue {
			return lib.XJS_NewArrayBufferCopy(v.tls, v.context, address, size)
		})
		if failed(buffer) {
			return buffer
		}
		view := v.withValues([]lib.TJSValue{buffer, undefined, undefined}, func(count int32, address uintptr) lib.TJSValue {
			return lib.XJS_NewTypedArray(v.tls, v.context, count, address, lib.EJS_TYPED_ARRAY_UINT8)
		})
		v.free(buffer)
		return view
	}
	return undefined
}

// fromGuest returns a view of a value, valid until the guest runs again or release is called.
func (v *vm) fromGuest(value lib.TJSValue, room int64) engine.Value {
	var read engine.Value
	switch value.Ftag {
	case lib.EJS_TAG_BOOL:
		return engine.BooleanOf(toNumber(value) != 0)
	case lib.EJS_TAG_INT, lib.EJS_TAG_FLOAT64:
		return engine.NumberOf(toNumber(value))
	case lib.EJS_TAG_STRING, lib.EJS_TAG_STRING_ROPE:
		if length, _ := measure(value); int64(length) > room {
			return engine.Value{Kind: engine.Oversized}
		}
		read = engine.TextOf(wellFormed(v.borrow(value)))
	case lib.EJS_TAG_OBJECT:
		if v.className(value) == lib.EJS_ATOM_Uint8Array {
			read = engine.BytesOf(contents(value))
		}
	}
	if int64(len(read.Data)) > room {
		return engine.Value{Kind: engine.Oversized}
	}
	return read
}

// borrow returns a value's text, with a zero after it. It is valid while the value lives, and until release is called.
func (v *vm) borrow(value lib.TJSValue) []byte {
	if value.Ftag == lib.EJS_TAG_STRING && !stringOf(value).wide() && isASCII(unitsOf[byte](stringOf(value))) {
		return unitsOf[byte](stringOf(value))
	}
	size := v.tls.Alloc(8)
	address := lib.XJS_ToCStringLen2(v.tls, v.context, size, value, 0)
	length := int(*at[lib.Tsize_t](size))
	v.tls.Free(8)
	if address == 0 {
		return nil
	}
	v.borrowed = append(v.borrowed, address)
	return bytesAt(address, length)
}

func (v *vm) release() {
	for _, address := range v.borrowed {
		lib.XJS_FreeCString(v.tls, v.context, address)
	}
	v.borrowed = v.borrowed[:0]
}

// wellFormed replaces halves of surrogate pairs, which QuickJS writes as three bytes, as many as U+FFFD has. Text
// that has any is not ASCII, so it is a copy that QuickJS made for us.
func wellFormed(text []byte) []byte {
	for rest := text; ; rest = rest[1:] {
		i := bytes.IndexByte(rest, 0xED)
		if i < 0 {
			return text
		}
		rest = rest[i:]
		if len(rest) >= 3 && rest[1] >= 0xA0 {
			utf8.EncodeRune(rest, utf8.RuneError)
		}
	}
}

// contents returns the bytes that a Uint8Array views: none, if it is detached or out of bounds. It reads the object
// itself, because JS_GetTypedArrayBuffer has a stale length for a view that tracks a resizable buffer.
func contents(view lib.TJSValue) []byte {
	array := union[denseArray](view)
	return bytesAt(array.data, int(array.count))
}

// exception takes the pending exception, which the guest's own code should never let out.
func (v *vm) exception() error {
	thrown := lib.XJS_GetException(v.tls, v.context)
	text := string(v.borrow(thrown))
	if thrown.Ftag == lib.EJS_TAG_OBJECT {
		text += "\n" + string(v.borrow(lib.XJS_GetPropertyInternal(v.tls, v.context, thrown, lib.EJS_ATOM_stack, thrown, 0)))
	}
	v.release()
	return errors.New(text)
}
