package quickjs

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

func reserve(_, size uintptr) ([]byte, error) {
	address, err := windows.VirtualAlloc(0, size, windows.MEM_RESERVE, windows.PAGE_NOACCESS)
	if err != nil {
		return nil, err
	}
	return bytesAt(address, int(size)), nil
}

func commit(pages []byte) error {
	_, err := windows.VirtualAlloc(uintptr(unsafe.Pointer(&pages[0])), uintptr(len(pages)), windows.MEM_COMMIT, windows.PAGE_READWRITE)
	return err
}

func decommit(pages []byte) error {
	return windows.VirtualFree(uintptr(unsafe.Pointer(&pages[0])), uintptr(len(pages)), windows.MEM_DECOMMIT)
}
