package quickjs

import (
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// A cFunction is a builtin as QuickJS calls it. The arguments are padded with undefined to the builtin's length. For
// a constructor, this is new.target.
type cFunction = func(tls *libc.TLS, context uintptr, this lib.TJSValue, count int32, args uintptr) lib.TJSValue

// A builtin is the union of a function that is written in C.
type builtin struct {
	realm, function uintptr
	length, kind    uint8
	magic           int16
}

// replaceBuiltin has the builtin that an expression names run other code, and returns the code that it ran before.
// The function object stays the same, so a program cannot tell. Function must be the builtin's own signature, and
// replacement must be declared at the top level.
func replaceBuiltin[Function any](v *vm, expression string, replacement Function) (original Function) {
	function := v.eval([]byte(expression), "", 0)
	slot := &union[builtin](function).function
	*(*uintptr)(unsafe.Pointer(&original)) = *slot
	*slot = pointerTo(replacement)
	v.free(function)
	return original
}
