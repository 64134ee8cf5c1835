package quickjs

import (
	"slices"

	lib "modernc.org/libquickjs"

	"github.com/codemode/codemode/internal/sandbox/engine"
)

// A codeCache keeps the bytecode of modules across isolates. It is written before any of the code has run, and each
// isolate reads a copy of its own.
type codeCache struct {
	entries []cachedCode // the most recently used last
	size    int
}

type cachedCode struct {
	key      string
	bytecode []byte
}

func (c *codeCache) get(key string) []byte {
	i := slices.IndexFunc(c.entries, func(entry cachedCode) bool { return entry.key == key })
	if i < 0 {
		return nil
	}
	entry := c.entries[i]
	c.entries = append(slices.Delete(c.entries, i, i+1), entry)
	return entry.bytecode
}

// put copies the bytecode, unless it alone is more than the most bytes that the cache may hold.
func (c *codeCache) put(key string, bytecode []byte, most int) {
	if len(bytecode) > most {
		return
	}
	for c.size+len(bytecode) > most || len(c.entries) >= engine.CachedScripts {
		c.size -= len(c.entries[0].bytecode)
		c.entries = slices.Delete(c.entries, 0, 1)
	}
	c.entries = append(c.entries, cachedCode{key, slices.Clone(bytecode)})
	c.size += len(bytecode)
}

// compiled is the process's cache.
var compiled codeCache

// evaluateCached serves the native of that name.
func (v *vm) evaluateCached(args []lib.TJSValue) lib.TJSValue {
	key := v.text(args[2])
	var script lib.TJSValue
	if bytecode := compiled.get(key); bytecode != nil {
		script = v.readBytecode(bytecode)
	} else {
		script = v.compileAndKeep(args[0], v.text(args[1]), key)
	}
	if failed(script) {
		return script
	}
	return lib.XJS_EvalFunction(v.tls, v.context, script)
}

func (v *vm) compileAndKeep(source lib.TJSValue, filename, key string) lib.TJSValue {
	text := v.borrow(source)
	script := v.eval(text, filename, lib.MJS_EVAL_FLAG_COMPILE_ONLY)
	v.release()

	// Bytecode has each function's text, so it is several times the source. Writing it must not fill the heap.
	const roomToWrite = 16
	if failed(script) || uintptr(len(text))*roomToWrite > v.limit {
		return script
	}
	size := v.tls.Alloc(8)
	defer v.tls.Free(8)
	address := lib.XJS_WriteObject(v.tls, v.context, size, script, lib.MJS_WRITE_OBJ_BYTECODE)
	if address == 0 {
		v.free(lib.XJS_GetException(v.tls, v.context))
		return script
	}
	compiled.put(key, bytesAt(address, int(*at[lib.Tsize_t](size))), min(engine.CachedBytes, int(v.limit/4)))
	lib.Xjs_free(v.tls, v.context, address)
	return script
}
