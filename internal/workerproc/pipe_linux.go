package workerproc

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A ReadPipe is the pipe from a worker. Go's own poller would wake a thread for each write to it, even while a visitor
// is reading. So Go watches only an epoll descriptor of ours, which reports the pipe once each time that it is armed.
type ReadPipe struct {
	FD       uintptr
	poller   *os.File
	pollerFD int
	raw      syscall.RawConn
}

// newReadPipe also returns the worker's end.
func newReadPipe() (*ReadPipe, *os.File, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, os.NewSyscallError("pipe2", err)
	}
	p, theirs := &ReadPipe{FD: uintptr(ends[0])}, os.NewFile(uintptr(ends[1]), "to the pool")
	var err error
	p.pollerFD, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err == nil {
		err = errors.Join(unix.SetNonblock(ends[0], true), unix.SetNonblock(p.pollerFD, true),
			unix.EpollCtl(p.pollerFD, unix.EPOLL_CTL_ADD, ends[0], &unix.EpollEvent{Events: unix.EPOLLONESHOT}))
		p.poller = os.NewFile(uintptr(p.pollerFD), "poller")
		p.raw, _ = p.poller.SyscallConn()                         // only a nil file has none
		err = errors.Join(err, p.poller.SetDeadline(time.Time{})) // which fails if Go's poller has not taken it
	}
	if err != nil {
		p.close()
		closeAll(theirs)
		return nil, nil, os.NewSyscallError("epoll", err)
	}
	return p, theirs, nil
}

func (p *ReadPipe) Read(buffer []byte) (int, error) {
	for {
		n, err := unix.Read(int(p.FD), buffer)
		switch {
		case n > 0:
			return n, nil
		case err == nil:
			return 0, io.EOF
		case errors.Is(err, unix.EAGAIN):
			p.Arm(true)
			p.Sleep()
		case !errors.Is(err, unix.EINTR):
			return 0, err
		}
	}
}

// Arm says whether bytes in the pipe, now or later, end a sleep.
func (p *ReadPipe) Arm(on bool) {
	event := unix.EpollEvent{Events: unix.EPOLLONESHOT}
	if on {
		event.Events |= unix.EPOLLIN
	}
	_ = unix.EpollCtl(p.pollerFD, unix.EPOLL_CTL_MOD, int(p.FD), &event) // both are open, and this allocates nothing
}

// Sleep returns when the poller reports bytes, or once Wake has been called.
func (p *ReadPipe) Sleep() {
	_ = p.raw.Read(func(poller uintptr) bool {
		var events [1]unix.EpollEvent
		n, _ := unix.EpollWait(int(poller), events[:], 0)
		return n != 0
	})
}

// Wake ends this sleep and all later ones.
func (p *ReadPipe) Wake() { _ = p.poller.SetDeadline(time.Unix(1, 0)) }

func (p *ReadPipe) close() {
	closeAll(p.poller)
	_ = unix.Close(int(p.FD))
}
