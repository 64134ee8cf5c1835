package pool

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A line is the pipe from a worker. Go's poller would wake a thread for each write to it, even with no goroutine
// waiting. So the poller has only the bell, an epoll descriptor that rings once for the pipe each time that it is set.
type line struct {
	pipe   uintptr
	bell   *os.File
	bellFD int
	ring   syscall.RawConn
}

// newLine also returns the worker's end.
func newLine() (*line, *os.File, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, os.NewSyscallError("pipe2", err)
	}
	l, theirs := &line{pipe: uintptr(ends[0])}, os.NewFile(uintptr(ends[1]), "to the pool")
	var err error
	if l.bellFD, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err == nil {
		err = errors.Join(unix.SetNonblock(ends[0], true), unix.SetNonblock(l.bellFD, true),
			unix.EpollCtl(l.bellFD, unix.EPOLL_CTL_ADD, ends[0], &unix.EpollEvent{Events: unix.EPOLLONESHOT}))
		l.bell = os.NewFile(uintptr(l.bellFD), "bell")
		l.ring, _ = l.bell.SyscallConn()                        // only a nil file has none
		err = errors.Join(err, l.bell.SetDeadline(time.Time{})) // which fails if the poller has not taken it
	}
	if err != nil {
		l.close()
		closeAll(theirs)
		return nil, nil, os.NewSyscallError("epoll", err)
	}
	return l, theirs, nil
}

func (l *line) Read(buffer []byte) (int, error) {
	for {
		n, err := unix.Read(int(l.pipe), buffer)
		switch {
		case n > 0:
			return n, nil
		case err == nil:
			return 0, io.EOF
		case errors.Is(err, unix.EAGAIN):
			l.setBell(true)
			l.sleep()
		case !errors.Is(err, unix.EINTR):
			return 0, err
		}
	}
}

// setBell says whether bytes on the line, now or later, end a sleep.
func (l *line) setBell(on bool) {
	event := unix.EpollEvent{Events: unix.EPOLLONESHOT}
	if on {
		event.Events |= unix.EPOLLIN
	}
	_ = unix.EpollCtl(l.bellFD, unix.EPOLL_CTL_MOD, int(l.pipe), &event) // both are open, and this allocates nothing
}

// sleep returns when the bell has rung, or once wake has been called.
func (l *line) sleep() {
	_ = l.ring.Read(func(bell uintptr) bool {
		var events [1]unix.EpollEvent
		n, _ := unix.EpollWait(int(bell), events[:], 0)
		return n != 0
	})
}

// wake ends this sleep and all later ones.
func (l *line) wake() { _ = l.bell.SetDeadline(time.Unix(1, 0)) }

func (l *line) close() {
	closeAll(l.bell)
	_ = unix.Close(int(l.pipe))
}
