package quickjs

import (
	_ "unsafe" // for linkname

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// What libquickjs has but does not export. The linker does not compare types, so check each against its source when
// that module is upgraded.

// slotSizes are the sizes, with their headers, of the small objects that QuickJS allocates itself.
//
//go:linkname slotSizes modernc.org/libquickjs._js_malloc_block_sizes
var slotSizes [31]uint16

// opcodes describes the instructions. The short ones come after those that only the compiler uses.
//
//go:linkname opcodes modernc.org/libquickjs._opcode_info
var opcodes [263]lib.TJSOpCode

//go:linkname jsFindLine modernc.org/libquickjs._find_line_num
func jsFindLine(tls *libc.TLS, context, bytecode uintptr, offset uint32, column uintptr) int32

// jsNewObjectFromShape takes over a reference to the shape. With no properties given, it leaves them unset.
//
//go:linkname jsNewObjectFromShape modernc.org/libquickjs._JS_NewObjectFromShape
func jsNewObjectFromShape(tls *libc.TLS, context, shape uintptr, class lib.TJSClassID, properties uintptr) lib.TJSValue

//go:linkname jsFreeShape modernc.org/libquickjs._js_free_shape
func jsFreeShape(tls *libc.TLS, runtime, shape uintptr)

//go:linkname jsExpandArray modernc.org/libquickjs._expand_fast_array
func jsExpandArray(tls *libc.TLS, context, array uintptr, capacity uint32) int32

// These four take over their strings.

//go:linkname jsNewAtom modernc.org/libquickjs._JS_NewAtomStr
func jsNewAtom(tls *libc.TLS, context uintptr, text jsString) lib.TJSAtom

//go:linkname jsConcat modernc.org/libquickjs._JS_ConcatString
func jsConcat(tls *libc.TLS, context uintptr, left, right lib.TJSValue) lib.TJSValue

//go:linkname jsNewRope modernc.org/libquickjs._js_new_string_rope
func jsNewRope(tls *libc.TLS, context uintptr, left, right lib.TJSValue) lib.TJSValue

//go:linkname jsFlatten modernc.org/libquickjs._js_linearize_string_rope
func jsFlatten(tls *libc.TLS, context uintptr, rope lib.TJSValue) lib.TJSValue

// jsBytecodeOf returns zero for all but a function that is written in JavaScript.
//
//go:linkname jsBytecodeOf modernc.org/libquickjs._JS_GetFunctionBytecode
func jsBytecodeOf(tls *libc.TLS, function lib.TJSValue) uintptr
