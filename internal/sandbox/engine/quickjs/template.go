package quickjs

import lib "modernc.org/libquickjs"

// QuickJS compiles a template literal to a call of "".concat, so a program that replaced that method would change
// every template, the library's too. The compiler names the method by a predefined atom. Here that atom is made a
// private name, which no program can spell or list, and String.prototype gets the real method under it as well.

// hideTemplateAtom must come before the context is made, so that the builtins called concat get an atom of their own.
// The atom stays in its hash chain, where it no longer matches any text. Predefined atoms are never freed.
func (v *vm) hideTemplateAtom() {
	header := func(atom uintptr) *lib.TJSString {
		return at[lib.TJSString](*at[uintptr](at[lib.TJSRuntime](v.runtime).Fatom_array + atom*8))
	}
	header(lib.EJS_ATOM_concat).F__ccgo4 = header(lib.EJS_ATOM_Private_brand).F__ccgo4 // the hash and the atom's type
}

func (v *vm) defineTemplateMethod() {
	method := dup(v.lookUp("String.prototype.concat"))
	lib.XJS_DefinePropertyValue(v.tls, v.context, v.lookUp("String.prototype"), lib.EJS_ATOM_concat, method, 0)
}
