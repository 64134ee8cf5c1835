//go:build v8

package v8

/*
#cgo CXXFLAGS: -std=c++20 -fno-rtti -Wall -Wno-comment
#cgo LDFLAGS: -Wl,--wrap=pthread_create
#include "shim.h"
*/
import "C"

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"unicode/utf16"
	"unsafe"

	"github.com/codemode/codemode/internal/sandbox/engine"
)

// current is the process's engine, where the shim's callbacks find it.
var current *vm

// A vm is both the engine and its one isolate.
type vm struct {
	library engine.Library
	host    engine.Host
	args    []engine.Value
	pinner  runtime.Pinner // holds what the shim was last given
	isolate *C.cm_isolate
}

// New starts V8. It must be called, and the engine used, on the process's main thread.
func New(config engine.Config) (engine.Engine, error) {
	v, err := start(config.Library)
	if err != nil {
		return nil, err
	}
	if !useStoredSnapshot() {
		err = v.makeSnapshot()
	}
	return v, err
}

func start(library engine.Library) (*vm, error) {
	if current != nil {
		return nil, errors.New("v8: a process can have only one engine")
	}
	current = &vm{library: library}
	C.cm_start()
	return current, nil
}

func (v *vm) Name() string { return "v8" }

func (v *vm) Needs() engine.Needs { return engine.Needs{Compiles: true, Dormant: 24 << 20} }

func (v *vm) Version() string { return C.GoString(C.cm_version()) }

func (v *vm) Position(script string, line, column int) int {
	return engine.OffsetAt(script, line, column, utf16.RuneLen)
}

func (v *vm) NewIsolate(memory int64, host engine.Host) (engine.Isolate, error) {
	v.isolate, v.host = C.cm_new(C.size_t(memory)), host
	if _, err := v.Call("prepare"); err != nil {
		return nil, err
	}
	word := func() engine.Value { return engine.NumberOf(rand.Uint32()) }
	_, err := v.Call("seed", word(), word(), word(), word())
	return v, err
}

func (v *vm) Call(method string, args ...engine.Value) (float64, error) {
	values := make([]C.cm_value, len(args)+1)
	for i, arg := range args {
		values[i] = v.toShim(arg)
	}
	result := &values[len(args)].number
	name := (*C.char)(unsafe.Pointer(unsafe.StringData(method)))
	err := v.outcome(C.cm_call(v.isolate, name, C.size_t(len(method)), &values[0], C.int(len(args)), result))
	return float64(*result), err
}

func (v *vm) RunJobs() error { return v.outcome(C.cm_run_jobs(v.isolate)) }

func (v *vm) Interrupt() { C.cm_interrupt(v.isolate) }

func (v *vm) WithdrawInterrupt() { C.cm_withdraw_interrupt(v.isolate) }

func (v *vm) InterruptedAt() string { return C.GoString(C.cm_interrupted_at(v.isolate)) }

func (v *vm) Collect() { C.cm_collect(v.isolate) }

func (v *vm) Dispose() {
	C.cm_dispose(v.isolate)
	v.isolate, v.host = nil, nil
}

func (v *vm) outcome(status C.int) error {
	v.pinner.Unpin()
	switch status {
	case C.CM_INTERRUPTED:
		return engine.ErrInterrupted
	case C.CM_MEMORY:
		return engine.ErrMemory
	case C.CM_THREW:
		return errors.New(C.GoString(C.cm_error()))
	}
	return nil
}

// toShim lends a value's bytes until the next callback, or the end of the call. The shim has copied them by then.
func (v *vm) toShim(value engine.Value) C.cm_value {
	lent := C.cm_value{kind: C.int32_t(value.Kind), number: C.double(value.Number), size: C.size_t(len(value.Data))}
	if len(value.Data) > 0 {
		v.pinner.Pin(&value.Data[0])
		lent.data = (*C.char)(unsafe.Pointer(&value.Data[0]))
	}
	return lent
}

// bytesOf returns a view of the shim's bytes.
func bytesOf(value C.cm_value) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value.data)), value.size)
}

//export cmRoom
func cmRoom() C.int64_t { return C.int64_t(current.host.Room()) }

//export cmNow
func cmNow() C.double { return C.double(current.host.Now()) }

//export cmServe
func cmServe(args *C.cm_value, count C.int, result *C.cm_value) (throws C.int) {
	v := current
	v.pinner.Unpin()
	v.args = v.args[:0]
	for _, arg := range unsafe.Slice(args, count) {
		v.args = append(v.args, engine.Value{Kind: engine.Kind(arg.kind), Number: float64(arg.number), Data: bytesOf(arg)})
	}
	value, err := v.host.Serve(v.args)
	clear(v.args) // the shim is about to free what they point to
	if err != nil {
		value, throws = engine.StringOf(err.Error()), 1
	}
	*result = v.toShim(value)
	return throws
}

//export cmLibrary
func cmLibrary(name *C.char, size C.size_t, source *C.cm_value) (found C.int) {
	text, ok := current.library(C.GoStringN(name, C.int(size)))
	if !ok {
		return 0
	}
	*source = current.toShim(engine.StringOf(text))
	return 1
}
