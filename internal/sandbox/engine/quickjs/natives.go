package quickjs

import (
	"bytes"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"

	"github.com/codemode/codemode/internal/sandbox/engine"
)

// The natives are specified in guest/js/native.d.ts. Only the guest's own library can reach them.

type native struct {
	name  string
	arity int32 // QuickJS pads the arguments to this many
	serve func(v *vm, args []lib.TJSValue) lib.TJSValue
}

var natives []native

func init() {
	natives = []native{
		{"call", 0, (*vm).callHost},
		{"load", 1, func(v *vm, args []lib.TJSValue) lib.TJSValue { return v.load(v.text(args[0])) }},
		{"evaluate", 2, (*vm).evaluate},
		{"evaluateCached", 3, (*vm).evaluateCached},
		{"kindOf", 1, (*vm).kindOf},
		{"promiseState", 1, (*vm).promiseState},
		{"proxyTarget", 1, (*vm).proxyTarget},
		{"isPlain", 4, (*vm).isPlain},
		{"unhandled", 0, (*vm).unhandled},
		{"seed", 4, (*vm).seed},
	}
}

func (v *vm) natives() lib.TJSValue {
	object := lib.XJS_NewObject(v.tls, v.context)
	for i, native := range natives {
		function := lib.XJS_NewCFunction2(v.tls, v.context, pointerTo(serveNative), 0, native.arity, lib.EJS_CFUNC_generic_magic, int32(i))
		v.define(object, native.name, function)
	}
	v.define(object, "engine", v.toGuest(engine.StringOf(v.Name())))
	return object
}

func serveNative(_ *libc.TLS, _ uintptr, _ lib.TJSValue, count int32, args uintptr, which int32) lib.TJSValue {
	native := &natives[which]
	return native.serve(current, unsafe.Slice(at[lib.TJSValue](args), max(count, native.arity)))
}

func (v *vm) text(value lib.TJSValue) string {
	defer v.release()
	return string(v.borrow(value))
}

func (v *vm) throw(message string) lib.TJSValue {
	thrown := lib.XJS_NewError(v.tls, v.context)
	v.define(thrown, "message", v.toGuest(engine.StringOf(message)))
	return lib.XJS_Throw(v.tls, v.context, thrown)
}

func (v *vm) callHost(args []lib.TJSValue) lib.TJSValue {
	if v.host == nil {
		return v.throw("there is no host before a run starts")
	}
	v.args = v.args[:0]
	for _, arg := range args {
		v.args = append(v.args, v.fromGuest(arg, v.host.Room()))
	}
	result, err := v.host.Serve(v.args)
	v.stopIfInterrupted()
	var value lib.TJSValue
	if err != nil {
		value = v.throw(err.Error())
	} else {
		value = v.toGuest(result)
	}
	v.release() // only now: the result may be part of an argument
	return value
}

// load evaluates a script of the library. It is compiled at most once for the process, and read as bytecode from then on.
func (v *vm) load(name string) lib.TJSValue {
	script := v.libraryScript(name)
	if failed(script) {
		return script
	}
	return lib.XJS_EvalFunction(v.tls, v.context, script)
}

func (v *vm) libraryScript(name string) lib.TJSValue {
	if bytecode := v.bytecode[name]; bytecode != nil {
		return v.readBytecode(bytecode)
	}
	source, ok := v.library(name)
	if !ok {
		return v.throw("the library has no " + name)
	}
	if bytecode := findPrecompiled(name, source); bytecode != nil {
		return v.readBytecode(bytecode)
	}
	script := v.compileLibrary(name, source)
	if !failed(script) && v.base != nil { // the base's own scripts are never loaded again
		v.bytecode[name] = v.writeBytecode(script)
	}
	return script
}

func (v *vm) compileLibrary(name, source string) lib.TJSValue {
	lib.XJS_SetStripInfo(v.tls, v.runtime, lib.MJS_STRIP_SOURCE)
	defer lib.XJS_SetStripInfo(v.tls, v.runtime, 0)
	return v.eval(engine.StringOf(source).Data, engine.LibraryPrefix+name, lib.MJS_EVAL_FLAG_COMPILE_ONLY)
}

func (v *vm) readBytecode(bytecode []byte) lib.TJSValue {
	return inPlace(bytecode, func(address uintptr, size lib.Tsize_t) lib.TJSValue {
		return lib.XJS_ReadObject(v.tls, v.context, address, size, lib.MJS_READ_OBJ_BYTECODE)
	})
}

// writeBytecode returns a compiled script in Go's memory, or nil if the stack is too full to write it.
func (v *vm) writeBytecode(script lib.TJSValue) []byte {
	size := v.tls.Alloc(8)
	defer v.tls.Free(8)
	address := lib.XJS_WriteObject(v.tls, v.context, size, script, lib.MJS_WRITE_OBJ_BYTECODE)
	if address == 0 {
		v.free(lib.XJS_GetException(v.tls, v.context))
		return nil
	}
	bytecode := bytes.Clone(bytesAt(address, int(*at[lib.Tsize_t](size))))
	lib.Xjs_free(v.tls, v.context, address)
	return bytecode
}

func (v *vm) eval(source []byte, filename string, flags int32) lib.TJSValue {
	return withBytes(v, engine.StringOf(filename).Data, func(name uintptr) lib.TJSValue {
		return withBytes(v, source, func(text uintptr) lib.TJSValue {
			return lib.XJS_Eval(v.tls, v.context, text, lib.Tsize_t(len(source)), name, flags)
		})
	})
}

func (v *vm) evaluate(args []lib.TJSValue) lib.TJSValue {
	filename := v.text(args[1])
	script := v.eval(v.borrow(args[0]), filename, lib.MJS_EVAL_FLAG_COMPILE_ONLY)
	v.release()
	if failed(script) {
		return script
	}
	return lib.XJS_EvalFunction(v.tls, v.context, script)
}

func (v *vm) className(object lib.TJSValue) lib.TJSAtom {
	class := lib.XJS_GetClassID(v.tls, object)
	if class == lib.EJS_CLASS_PROXY {
		return lib.EJS_ATOM_Proxy
	}
	return v.class(uintptr(class)).Fclass_name
}

func (v *vm) kindOf(args []lib.TJSValue) lib.TJSValue {
	if args[0].Ftag != lib.EJS_TAG_OBJECT {
		return undefined
	}
	name := v.className(args[0])
	if !kinds[name] {
		name = lib.EJS_ATOM_Object
	}
	return lib.XJS_AtomToString(v.tls, v.context, name)
}

// kinds are the classes that kindOf names.
var kinds = map[lib.TJSAtom]bool{
	lib.EJS_ATOM_Proxy: true, lib.EJS_ATOM_Array: true, lib.EJS_ATOM_Error: true, lib.EJS_ATOM_Date: true,
	lib.EJS_ATOM_RegExp: true, lib.EJS_ATOM_Promise: true, lib.EJS_ATOM_Map: true, lib.EJS_ATOM_Set: true,
	lib.EJS_ATOM_WeakMap: true, lib.EJS_ATOM_WeakSet: true, lib.EJS_ATOM_WeakRef: true,
	lib.EJS_ATOM_ArrayBuffer: true, lib.EJS_ATOM_DataView: true, lib.EJS_ATOM_Arguments: true,
	lib.EJS_ATOM_Number: true, lib.EJS_ATOM_String: true, lib.EJS_ATOM_Boolean: true, lib.EJS_ATOM_Symbol: true,
	lib.EJS_ATOM_BigInt: true, lib.EJS_ATOM_Map_Iterator: true, lib.EJS_ATOM_Set_Iterator: true,
}

func (v *vm) promiseState(args []lib.TJSValue) lib.TJSValue {
	state := int32(lib.XJS_PromiseState(v.tls, v.context, args[0])) //nolint:unconvert // the enum's type depends on the system
	if state < 0 {
		return undefined
	}
	return v.array(v.toGuest(engine.NumberOf(int(state))), lib.XJS_PromiseResult(v.tls, v.context, args[0]))
}

func (v *vm) proxyTarget(args []lib.TJSValue) lib.TJSValue {
	address := lib.XJS_GetOpaque(v.tls, args[0], lib.EJS_CLASS_PROXY)
	switch {
	case address == 0:
		return undefined
	case at[lib.TJSProxyData](address).Fis_revoked != 0:
		return lib.TJSValue{Ftag: lib.EJS_TAG_NULL}
	}
	return lib.XDupValue(v.tls, v.context, at[lib.TJSProxyData](address).Ftarget)
}
