package workerproto

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const canSpin = true

// Readable reports whether a read would return at once. Neither this nor yield blocks, so Go's scheduler is not told of them.
func Readable(pipe uintptr) bool { return poll(pipe, 0) }

// Linger waits a while for a pipe to become readable, as if the thread were computing. If Go's monitor found it in a
// system call, it would take its processor, and then wake fifty times in quick succession.
func Linger(pipe uintptr) {
	const longest = 30 * time.Millisecond
	for start, left := time.Now(), longest; left > 0 && !poll(pipe, left); { // the runtime's signals end a poll
		left = longest - time.Since(start)
	}
}

func poll(pipe uintptr, timeout time.Duration) bool {
	watched, left := unix.PollFd{Fd: int32(pipe), Events: unix.POLLIN}, unix.NsecToTimespec(int64(timeout))
	n, _, errno := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&watched)), 1, uintptr(unsafe.Pointer(&left)), 0, 0, 0)
	return errno == 0 && n > 0
}

// yield is in case the peer is waiting for this core.
func yield() { unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }
