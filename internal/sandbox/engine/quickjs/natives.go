package quickjs

import (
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
		{"isPlain", 3, (*vm).isPlain},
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

// load evaluates a script of the library. It is compiled once for the process, and read as bytecode from then on.
func (v *vm) load(name string) lib.TJSValue {
	var script lib.TJSValue
	if bytecode, cached := v.bytecode[name]; cached {
		script = inPlace(bytecode, func(address uintptr, size lib.Tsize_t) lib.TJSValue {
			return lib.XJS_ReadObject(v.tls, v.context, address, size, lib.MJS_READ_OBJ_BYTECODE)
		})
	} else if script = v.compileLibrary(name); !failed(script) && v.base != nil {
		size := v.tls.Alloc(8)
		if address := lib.XJS_WriteObject(v.tls, v.context, size, script, lib.MJS_WRITE_OBJ_BYTECODE); address != 0 {
			v.bytecode[name] = append([]byte(nil), bytesAt(address, int(*at[lib.Tsize_t](size)))...)
			lib.Xjs_free(v.tls, v.context, address)
		}
		v.tls.Free(8)
	}
	if failed(script) {
		return script
	}
	return lib.XJS_EvalFunction(v.tls, v.context, script)
}

func (v *vm) compileLibrary(name string) lib.TJSValue {
	source, ok := v.library(name)
	if !ok {
		return v.throw("the library has no " + name)
	}
	lib.XJS_SetStripInfo(v.tls, v.runtime, lib.MJS_STRIP_SOURCE)
	defer lib.XJS_SetStripInfo(v.tls, v.runtime, 0)
	return v.eval(engine.StringOf(source).Data, engine.LibraryPrefix+name, lib.MJS_EVAL_FLAG_COMPILE_ONLY)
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
