package quickjs

import (
	"unsafe"

	lib "modernc.org/libquickjs"
)

// Objects as QuickJS lays them out. Reading them directly is far quicker than its API, and runs none of the guest's code.

// Classes for which libquickjs does not export a constant on every system.
const (
	classObject        = 1
	classArray         = 2
	classError         = 3
	classDate          = 10
	classRegExp        = 18
	classArrayIterator = 45
)

// denseBit is in the first byte of flags of an array that keeps its items in a row.
const denseBit = 1 << 4

var (
	null      = lib.TJSValue{Ftag: lib.EJS_TAG_NULL}
	exception = lib.TJSValue{Ftag: lib.EJS_TAG_EXCEPTION}
)

func addressOf(value lib.TJSValue) uintptr { return uintptr(*payload(&value)) }

func integer(n int) lib.TJSValue { return tagged(lib.EJS_TAG_INT, uint64(uint32(n))) }

func intOf(value lib.TJSValue) int { return int(int32(*payload(&value))) }

// references returns the count that lies just before a string, an object or a shape.
func references(address uintptr) *int32 { return at[int32](address - 4) }

// dup returns one more reference to a value.
func dup(value lib.TJSValue) lib.TJSValue {
	if value.Ftag < 0 {
		*references(addressOf(value))++
	}
	return value
}

func hasClass(value lib.TJSValue, class uint16) bool {
	return value.Ftag == lib.EJS_TAG_OBJECT && at[lib.TJSObject](addressOf(value)).Fclass_id == class
}

func (v *vm) classPrototype(class int) uintptr {
	return addressOf(*at[lib.TJSValue](at[lib.TJSContext](v.context).Fclass_proto + uintptr(class*valueSize)))
}

func shapeOf(object uintptr) *lib.TJSShape { return at[lib.TJSShape](at[lib.TJSObject](object).Fshape) }

// keysOf returns a shape's keys and flags, which follow its hash table. A deleted key has no atom.
func keysOf(shape *lib.TJSShape) []lib.TJSShapeProperty {
	first := unsafe.Add(unsafe.Pointer(shape), unsafe.Sizeof(*shape)+4*uintptr(shape.Fprop_hash_mask+1))
	return unsafe.Slice((*lib.TJSShapeProperty)(first), shape.Fprop_count)
}

func flagsOf(key lib.TJSShapeProperty) uint32 { return key.F__ccgo0 >> 26 }

// isData reports whether a property's slot holds its value, as that of an accessor does not.
func isData(key lib.TJSShapeProperty) bool { return flagsOf(key)&lib.MJS_PROP_TMASK == 0 }

// slotsOf returns what an object has for each of its keys.
func slotsOf(object uintptr) []lib.TJSValue {
	return unsafe.Slice(at[lib.TJSValue](at[lib.TJSObject](object).Fprop), shapeOf(object).Fprop_count)
}

func hasOwn(object uintptr, atom lib.TJSAtom) bool {
	for _, key := range keysOf(shapeOf(object)) {
		if key.Fatom == atom {
			return true
		}
	}
	return false
}

// ownString returns the slot of an own data property that holds a flat string, or nil.
func ownString(object uintptr, atom lib.TJSAtom) *lib.TJSValue {
	slots := slotsOf(object)
	for i, key := range keysOf(shapeOf(object)) {
		if key.Fatom == atom && isData(key) && slots[i].Ftag == lib.EJS_TAG_STRING {
			return &slots[i]
		}
	}
	return nil
}

// union returns the part of an object that depends on its class.
func union[T any](object lib.TJSValue) *T {
	return (*T)(unsafe.Pointer(&at[lib.TJSObject](addressOf(object)).Fu))
}

// A denseArray is the union of an array or a typed array.
type denseArray struct {
	capacity uint32 // only of an array
	_        uint32
	data     uintptr
	count    uint32
}

// itemsOf returns the items of an array that has no holes. Its first property is its length.
func itemsOf(value lib.TJSValue) (items []lib.TJSValue, ok bool) {
	if !hasClass(value, classArray) || at[lib.TJSObject](addressOf(value)).F__ccgo16&denseBit == 0 {
		return nil, false
	}
	dense := union[denseArray](value)
	if length := *lengthOf(value); length.Ftag != lib.EJS_TAG_INT || intOf(length) != int(dense.count) {
		return nil, false
	}
	return unsafe.Slice(at[lib.TJSValue](dense.data), dense.count), true
}

func lengthOf(array lib.TJSValue) *lib.TJSValue {
	return at[lib.TJSValue](at[lib.TJSObject](addressOf(array)).Fprop)
}

// push adds to an array that no guest has seen yet, and takes over the item.
func (v *vm) push(array, item lib.TJSValue) {
	dense := union[denseArray](array)
	if dense.count == dense.capacity {
		jsExpandArray(v.tls, v.context, addressOf(array), max(dense.count+1, 2))
	}
	*at[lib.TJSValue](dense.data + uintptr(dense.count)*uintptr(valueSize)) = item
	dense.count++
	*lengthOf(array) = integer(int(dense.count))
}

func (v *vm) newArray() lib.TJSValue {
	shape := at[lib.TJSContext](v.context).Farray_shape
	*references(shape)++
	return jsNewObjectFromShape(v.tls, v.context, shape, classArray, 0)
}

func boolean(b bool) lib.TJSValue {
	if b {
		return tagged(lib.EJS_TAG_BOOL, 1)
	}
	return tagged(lib.EJS_TAG_BOOL, 0)
}
