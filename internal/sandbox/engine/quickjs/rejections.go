package quickjs

import (
	"container/list"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// rejections are the rejected promises that have no handler, oldest first. They are kept here and not by a guest
// function, which a full stack could keep from running. Each holds its promise alive, inside the meter.
type rejections struct {
	order *list.List
	index map[uint64]*list.Element // by the promise's address
}

func trackRejection(_ *libc.TLS, _ uintptr, promise, _ lib.TJSValue, handled lib.TBOOL, _ uintptr) {
	v, key := current, *payload(&promise)
	r := &v.rejections
	switch element := r.index[key]; {
	case handled == 0 && element == nil:
		if r.order == nil {
			r.order, r.index = list.New(), map[uint64]*list.Element{}
		}
		r.index[key] = r.order.PushBack(lib.XDupValue(v.tls, v.context, promise))
	case handled != 0 && element != nil:
		delete(r.index, key)
		r.order.Remove(element)
		v.free(promise)
	}
}

func (v *vm) unhandled([]lib.TJSValue) lib.TJSValue {
	if len(v.rejections.index) == 0 {
		return undefined
	}
	return lib.XDupValue(v.tls, v.context, v.rejections.order.Front().Value.(lib.TJSValue))
}
