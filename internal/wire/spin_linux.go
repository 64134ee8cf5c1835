package wire

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const canSpin = true

// Readable reports whether a read would return at once. Neither this nor yield blocks, so Go's scheduler is not told of them.
func Readable(pipe uintptr) bool {
	watched, never := unix.PollFd{Fd: int32(pipe), Events: unix.POLLIN}, unix.Timespec{}
	n, _, errno := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&watched)), 1, uintptr(unsafe.Pointer(&never)), 0, 0, 0)
	return errno == 0 && n > 0
}

// yield is in case the peer is waiting for this core.
func yield() { unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }
