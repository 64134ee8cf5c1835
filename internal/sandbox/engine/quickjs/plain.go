package quickjs

import (
	"math"

	lib "modernc.org/libquickjs"
)

// A plainCheck serves native.isPlain. It allocates nothing and runs nothing.
type plainCheck struct {
	objectPrototype, arrayPrototype uintptr
	room                            int
	isRich                          bool
}

func (v *vm) isPlain(args []lib.TJSValue) lib.TJSValue {
	c := plainCheck{v.classPrototype(classObject), v.classPrototype(classArray), int(toNumber(args[1])), toNumber(args[3]) != 0}
	untouched := shapeOf(c.arrayPrototype).Fproto == c.objectPrototype &&
		!hasOwn(c.arrayPrototype, lib.EJS_ATOM_toJSON) && !hasOwn(c.objectPrototype, lib.EJS_ATOM_toJSON)
	return boolean(untouched && c.value(args[0], int(toNumber(args[2]))))
}

func (c *plainCheck) value(value lib.TJSValue, depth int) bool {
	c.room--
	switch value.Ftag {
	case lib.EJS_TAG_STRING, lib.EJS_TAG_STRING_ROPE:
		length, _ := measure(value)
		c.room -= length
	case lib.EJS_TAG_OBJECT:
		if depth <= 0 || c.room < 0 {
			return false
		}
		if hasClass(value, classObject) {
			return c.object(addressOf(value), depth-1)
		}
		return c.array(value, depth-1)
	case lib.EJS_TAG_FLOAT64:
		number := toNumber(value)
		isExact := math.Abs(number) < 1<<53 // see guest/js/core/doubts.js
		if !isExact || c.isRich && number == 0 && math.Signbit(number) {
			return false
		}
	case lib.EJS_TAG_UNDEFINED:
		if c.isRich {
			return false
		}
	case lib.EJS_TAG_BIG_INT, lib.EJS_TAG_SHORT_BIG_INT:
		return false
	}
	return c.room >= 0
}

func (c *plainCheck) array(value lib.TJSValue, depth int) bool {
	items, ok := itemsOf(value)
	shape := shapeOf(addressOf(value))
	if !ok || shape.Fproto != c.arrayPrototype || shape.Fprop_count != 1 { // its length
		return false
	}
	for _, item := range items {
		if !c.value(item, depth) {
			return false
		}
	}
	return true
}

func (c *plainCheck) object(object uintptr, depth int) bool {
	shape := shapeOf(object)
	if shape.Fproto != c.objectPrototype && shape.Fproto != 0 {
		return false
	}
	slots := slotsOf(object)
	for i, key := range keysOf(shape) {
		if key.Fatom == 0 {
			continue
		}
		c.room -= len(`"":`)
		if key.Fatom == lib.EJS_ATOM_toJSON || !isData(key) || !c.value(slots[i], depth) {
			return false
		}
	}
	return true
}
