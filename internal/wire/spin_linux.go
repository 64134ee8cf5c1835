package wire

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// spin reports whether the pipe became readable in time. Its calls never block, so Go's scheduler is not told of them.
func (s *Spinner) spin() (readable bool) {
	raw, err := s.Pipe.SyscallConn()
	if err != nil {
		return false
	}
	_ = raw.Control(func(fd uintptr) { // if the pipe is closed, reading says so
		watched, never := unix.PollFd{Fd: int32(fd), Events: unix.POLLIN}, unix.Timespec{}
		for start := time.Now(); !readable && time.Since(start) < spinTime; {
			n, _, errno := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&watched)), 1, uintptr(unsafe.Pointer(&never)), 0, 0, 0)
			if readable = errno == 0 && n > 0; !readable {
				unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) // in case the peer is waiting for this core
			}
		}
	})
	return readable
}
