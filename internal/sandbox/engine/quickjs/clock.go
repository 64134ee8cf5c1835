package quickjs

import (
	"modernc.org/libc"
	lib "modernc.org/libquickjs"

	"github.com/codemode/codemode/internal/sandbox/engine"
)

// These two builtins read the date, which is the host's to give.

func dateNow(*libc.TLS, uintptr, lib.TJSValue, int32, uintptr) lib.TJSValue {
	return current.toGuest(engine.NumberOf(current.host.Now()))
}

// constructDate is never called without new: the guest's library has the only reference, and handles that case.
func constructDate(tls *libc.TLS, context uintptr, newTarget lib.TJSValue, count int32, args uintptr) lib.TJSValue {
	v := current
	if count > 0 {
		return v.original.date(tls, context, newTarget, count, args)
	}
	now := v.toGuest(engine.NumberOf(v.host.Now()))
	return v.withValues([]lib.TJSValue{now}, func(count int32, args uintptr) lib.TJSValue {
		return v.original.date(tls, context, newTarget, count, args)
	})
}
