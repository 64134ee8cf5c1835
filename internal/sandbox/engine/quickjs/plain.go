package quickjs

import (
	"unsafe"

	lib "modernc.org/libquickjs"

	"github.com/codemode/codemode/internal/sandbox/engine"
)

// isPlain reads objects as QuickJS lays them out, which is far quicker than asking in JavaScript. It
// allocates nothing and runs nothing.

// The first two classes, for which libquickjs exports no constants on every system.
const (
	classObject = 1
	classArray  = 2
)

type plainCheck struct {
	objectPrototype, arrayPrototype uintptr
	room                            int
}

func (v *vm) isPlain(args []lib.TJSValue) lib.TJSValue {
	prototypes := unsafe.Slice(at[lib.TJSValue](at[lib.TJSContext](v.context).Fclass_proto), classArray+1)
	c := plainCheck{uintptr(*payload(&prototypes[classObject])), uintptr(*payload(&prototypes[classArray])), int(toNumber(args[1]))}
	untouched := shapeOf(c.arrayPrototype).Fproto == c.objectPrototype && !hasToJSON(c.arrayPrototype) && !hasToJSON(c.objectPrototype)
	return v.toGuest(engine.BooleanOf(untouched && c.value(&args[0], int(toNumber(args[2])))))
}

func shapeOf(object uintptr) *lib.TJSShape { return at[lib.TJSShape](at[lib.TJSObject](object).Fshape) }

// propertiesOf returns an object's keys and flags, which follow its shape's hash table.
func propertiesOf(object uintptr) []lib.TJSShapeProperty {
	shape := shapeOf(object)
	first := unsafe.Add(unsafe.Pointer(shape), unsafe.Sizeof(*shape)+4*uintptr(shape.Fprop_hash_mask+1))
	return unsafe.Slice((*lib.TJSShapeProperty)(first), shape.Fprop_count)
}

func hasToJSON(object uintptr) bool {
	for _, property := range propertiesOf(object) {
		if property.Fatom == lib.EJS_ATOM_toJSON {
			return true
		}
	}
	return false
}

func (c *plainCheck) value(value *lib.TJSValue, depth int) bool {
	c.room--
	switch address := uintptr(*payload(value)); value.Ftag {
	case lib.EJS_TAG_STRING:
		c.room -= int(at[lib.TJSString](address).F__ccgo0 &^ (1 << 31)) // the top bit says that it is wide
	case lib.EJS_TAG_STRING_ROPE:
		c.room -= int(at[lib.TJSStringRope](address).Flen1)
	case lib.EJS_TAG_OBJECT:
		return depth > 0 && c.room >= 0 && c.object(value, depth-1)
	case lib.EJS_TAG_BIG_INT, lib.EJS_TAG_SHORT_BIG_INT:
		return false
	}
	return c.room >= 0
}

func (c *plainCheck) object(value *lib.TJSValue, depth int) bool {
	address := uintptr(*payload(value))
	object, prototype, properties := at[lib.TJSObject](address), shapeOf(address).Fproto, propertiesOf(address)
	values := unsafe.Slice(at[lib.TJSValue](object.Fprop), len(properties))
	switch {
	case object.Fclass_id == classArray && prototype == c.arrayPrototype && len(properties) == 1:
		// Its one property is its length. An array with holes has fewer items than that in its dense part.
		dense := union[denseArray](*value)
		if toNumber(values[0]) != float64(dense.count) {
			return false
		}
		values = unsafe.Slice(at[lib.TJSValue](dense.data), dense.count)
		properties = nil
	case object.Fclass_id != classObject || prototype != c.objectPrototype && prototype != 0:
		return false
	}
	for i := range values {
		if properties != nil {
			const flagsAt = 26
			if properties[i].Fatom == 0 { // deleted
				continue
			}
			if properties[i].Fatom == lib.EJS_ATOM_toJSON || properties[i].F__ccgo0>>flagsAt&lib.MJS_PROP_TMASK != 0 {
				return false
			}
			c.room -= len(`"":`)
		}
		if !c.value(&values[i], depth) {
			return false
		}
	}
	return true
}
