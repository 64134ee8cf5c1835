package quickjs

import (
	"strings"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// Some of QuickJS's builtins are replaced by Go, for the host's clock, for speed, or to mend them. Most replacements
// take only the plain case, in which none of the guest's code can run, and leave all else to the original.

// A cFunction is a builtin as QuickJS calls it. The arguments are padded with undefined to the builtin's length. For
// a constructor, this is new.target.
type cFunction = func(tls *libc.TLS, context uintptr, this lib.TJSValue, count int32, args uintptr) lib.TJSValue

// A magicFunction serves several builtins, which the last argument tells apart.
type magicFunction = func(tls *libc.TLS, context uintptr, this lib.TJSValue, count int32, args uintptr, magic int32) lib.TJSValue

// A classCall calls any function of one class.
type classCall = func(tls *libc.TLS, context uintptr, function, this lib.TJSValue, count int32, args uintptr, flags int32) lib.TJSValue

// originals are QuickJS's own code for what has been replaced.
type originals struct {
	callBuiltin   classCall
	compileRegExp func(tls *libc.TLS, context uintptr, pattern, flags lib.TJSValue) lib.TJSValue

	date, regExp, parse, stringify               cFunction
	concat, slice, substring, substr, charCodeAt cFunction
	functionToString                             cFunction
	indexOf, includes, charAt, shift             magicFunction
}

// replaceBuiltins must come before the guest's library runs.
func (v *vm) replaceBuiltins() {
	original := &v.original
	original.callBuiltin = swap(&v.class(lib.EJS_CLASS_C_FUNCTION).Fcall, callBuiltin)
	original.compileRegExp = swap(&at[lib.TJSContext](v.context).Fcompile_regexp, compileRegExp)

	swap(v.codeOf("Math.random"), mathRandom)
	swap(v.codeOf("Date.now"), dateNow)
	original.date = swap(v.codeOf("Date"), constructDate)
	original.regExp = swap(v.codeOf("RegExp"), constructRegExp)
	original.parse = swap(v.codeOf("JSON.parse"), jsonParse)
	original.stringify = swap(v.codeOf("JSON.stringify"), jsonStringify)
	original.functionToString = swap(v.codeOf("Function.prototype.toString"), functionToString)
	original.shift = swap(v.codeOf("Array.prototype.shift"), arrayShift)

	original.concat = swap(v.codeOf("String.prototype.concat"), stringConcat)
	original.slice = swap(v.codeOf("String.prototype.slice"), stringSlice)
	original.substring = swap(v.codeOf("String.prototype.substring"), stringSubstring)
	original.substr = swap(v.codeOf("String.prototype.substr"), stringSubstr)
	original.indexOf = swap(v.codeOf("String.prototype.indexOf"), stringIndexOf)
	original.includes = swap(v.codeOf("String.prototype.includes"), stringIncludes)
	swap(v.codeOf("String.prototype.startsWith"), stringIncludes)
	original.charAt = swap(v.codeOf("String.prototype.charAt"), stringCharAt)
	original.charCodeAt = swap(v.codeOf("String.prototype.charCodeAt"), stringCharCodeAt)
}

// A builtin is the union of a function that is written in C.
type builtin struct {
	realm, code  uintptr
	length, kind uint8
	magic        int16
}

// lookUp returns the global that a dotted path names, which the global object keeps alive.
func (v *vm) lookUp(path string) lib.TJSValue {
	value := at[lib.TJSContext](v.context).Fglobal_obj
	for name := range strings.SplitSeq(path, ".") {
		atom := v.atom(name)
		value = lib.XJS_GetPropertyInternal(v.tls, v.context, value, atom, value, 0)
		v.free(value)
		lib.XJS_FreeAtom(v.tls, v.context, atom)
	}
	return value
}

// codeOf returns where a builtin points to its code. If that is changed, the function object stays the same.
func (v *vm) codeOf(path string) *uintptr { return &union[builtin](v.lookUp(path)).code }

func (v *vm) class(id uintptr) *lib.TJSClass {
	return at[lib.TJSClass](at[lib.TJSRuntime](v.runtime).Fclass_array + id*unsafe.Sizeof(lib.TJSClass{}))
}

// swap sets a C function pointer, and returns the function that it had. The replacement must have the same
// signature, and be declared at the top level.
func swap[Function any](pointer *uintptr, replacement Function) Function {
	original := functionAt[Function](*pointer)
	*pointer = pointerTo(replacement)
	return original
}

// functionAt is the inverse of pointerTo.
func functionAt[Function any](pointer uintptr) Function {
	return *(*Function)(unsafe.Pointer(&pointer))
}

func argumentsOf(count int32, args uintptr) []lib.TJSValue {
	return unsafe.Slice(at[lib.TJSValue](args), count)
}

// argument returns one that the builtin's length covers.
func argument(args uintptr, i int) lib.TJSValue {
	return *at[lib.TJSValue](args + uintptr(i*valueSize))
}

// callBuiltin does what QuickJS does to call an ordinary builtin, less two defers and a malloc for missing arguments.
func callBuiltin(tls *libc.TLS, context uintptr, function, this lib.TJSValue, count int32, args uintptr, flags int32) lib.TJSValue {
	v := current
	b := union[builtin](function)
	runtime := at[lib.TJSRuntime](v.runtime)
	ordinary := b.kind == lib.EJS_CFUNC_generic || b.kind == lib.EJS_CFUNC_generic_magic
	if !ordinary || tls.StackSlots()+1 >= int(runtime.Fstack_size) {
		return v.original.callBuiltin(tls, context, function, this, count, args, flags)
	}

	const frameSize = int(unsafe.Sizeof(lib.TJSStackFrame{}))
	size := frameSize + int(b.length)*valueSize
	address := tls.Alloc(size)
	if count < int32(b.length) {
		padded := argumentsOf(int32(b.length), address+uintptr(frameSize))
		for i := copy(padded, argumentsOf(count, args)); i < len(padded); i++ {
			padded[i] = undefined
		}
		args = address + uintptr(frameSize)
	}
	frame := at[lib.TJSStackFrame](address)
	frame.Fprev_frame = runtime.Fcurrent_stack_frame
	frame.Fcur_func = function
	frame.Farg_buf = args
	frame.Farg_count = max(count, int32(b.length))
	frame.Fjs_mode = 0
	runtime.Fcurrent_stack_frame = address

	var result lib.TJSValue
	if b.kind == lib.EJS_CFUNC_generic {
		result = functionAt[cFunction](b.code)(tls, b.realm, this, count, args)
	} else {
		result = functionAt[magicFunction](b.code)(tls, b.realm, this, count, args, int32(b.magic))
	}
	runtime.Fcurrent_stack_frame = frame.Fprev_frame
	tls.Free(size)
	return result
}
