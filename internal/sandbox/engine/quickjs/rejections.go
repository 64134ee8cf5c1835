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

func (r *rejections) add(promise lib.TJSValue) {
	if r.order == nil {
		r.order = list.New()
		r.index = map[uint64]*list.Element{}
	}
	r.index[*payload(&promise)] = r.order.PushBack(promise)
}

// addresses lists the promises, oldest first.
func (r *rejections) addresses() (all []uint64) {
	if r.order == nil {
		return nil
	}
	for element := r.order.Front(); element != nil; element = element.Next() {
		promise := element.Value.(lib.TJSValue)
		all = append(all, *payload(&promise))
	}
	return all
}

func trackRejection(_ *libc.TLS, _ uintptr, promise, _ lib.TJSValue, handled lib.TBOOL, _ uintptr) {
	v, key := current, *payload(&promise)
	r := &v.rejections
	switch element := r.index[key]; {
	case handled == 0 && element == nil:
		r.add(lib.XDupValue(v.tls, v.context, promise))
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
