package quickjs

import (
	"bytes"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"

	"github.com/codemode/codemode/internal/sandbox/engine"
)

// functionToString leaves [engine.PatternMark] out of a function's text, which is then as it was written.
func functionToString(tls *libc.TLS, context uintptr, this lib.TJSValue, count int32, args uintptr) lib.TJSValue {
	v := current
	text := v.original.functionToString(tls, context, this, count, args)
	if failed(text) {
		return text
	}
	defer v.release()
	marked := v.borrow(text)
	if !bytes.Contains(marked, []byte(engine.PatternMark)) {
		return text
	}
	plain := v.toGuest(engine.TextOf(bytes.ReplaceAll(marked, []byte(engine.PatternMark), nil)))
	v.free(text)
	return plain
}
