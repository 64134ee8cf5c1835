//go:build unix

package quickjs

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const anonymous = unix.MAP_PRIVATE | unix.MAP_ANON

// reserve takes address space that costs nothing, and that the kernel's cap does not count, until it is committed.
// The kernel uses the hint if that range is free.
func reserve(hint, size uintptr) ([]byte, error) {
	start, err := unix.MmapPtr(-1, 0, unsafe.Add(nil, hint), size, unix.PROT_NONE, anonymous)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(start), size), nil
}

func commit(pages []byte) error { return unix.Mprotect(pages, unix.PROT_READ|unix.PROT_WRITE) }

// decommit gives pages back. They are zero when next committed.
func decommit(pages []byte) error {
	_, err := unix.MmapPtr(-1, 0, unsafe.Pointer(&pages[0]), uintptr(len(pages)), unix.PROT_NONE, anonymous|unix.MAP_FIXED)
	return err
}
