//go:build v8

package v8

/*
#include <stdlib.h>
#include "shim.h"
*/
import "C"

import (
	"encoding/binary"
	"hash/fnv"
	"io"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/codemode/codemode/internal/sandbox/engine"
)

// A trailer ends a worker's executable that holds a snapshot. Being part of that file, the snapshot cannot be of
// another release. But libnode can be replaced under it, and V8 dies of a snapshot from another build.
type trailer struct {
	Start, Size uint64
	Build       uint64
}

// largestPage aligns the snapshot in the file, so that all workers map the same pages.
const largestPage = 64 << 10

// build identifies the V8 that is loaded.
func build() uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(C.GoString(C.cm_version())))
	hash.Write(bytesOf(C.cm_layout()))
	return hash.Sum64()
}

func (v *vm) makeSnapshot() error {
	entry := C.CString(engine.Entry)
	defer C.free(unsafe.Pointer(entry))
	return v.outcome(C.cm_make_snapshot(entry))
}

// AddSnapshot returns a worker's executable with a snapshot at its end. It starts V8, as [New] does.
func AddSnapshot(executable []byte, library engine.Library) ([]byte, error) {
	v, err := start(library)
	if err != nil {
		return nil, err
	}
	if err := v.makeSnapshot(); err != nil {
		return nil, err
	}
	snapshot := bytesOf(C.cm_snapshot())
	executable = append(executable, make([]byte, largestPage-len(executable)%largestPage)...)
	end := trailer{Start: uint64(len(executable)), Size: uint64(len(snapshot)), Build: build()}
	return binary.Append(append(executable, snapshot...), binary.LittleEndian, end)
}

// useStoredSnapshot reports whether this executable has a snapshot that fits.
func useStoredSnapshot() bool {
	file, err := os.Open("/proc/self/exe")
	if err != nil {
		return false
	}
	defer file.Close()
	var end trailer
	offset, err := file.Seek(-int64(binary.Size(end)), io.SeekEnd)
	if err != nil || binary.Read(file, binary.LittleEndian, &end) != nil || end.Build != build() || end.Start+end.Size != uint64(offset) {
		return false
	}
	stored, err := unix.Mmap(int(file.Fd()), int64(end.Start), int(end.Size), unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return false
	}
	C.cm_use_snapshot(C.cm_value{kind: C.CM_BYTES, data: (*C.char)(unsafe.Pointer(&stored[0])), size: C.size_t(len(stored))})
	return true
}
