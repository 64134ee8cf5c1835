package pool

import (
	"fmt"
	"os"
	"runtime"
)

// An executable is the workers' program. On Linux the pool holds its file open, so that it can go on starting the
// same build after an upgrade has deleted or replaced that file.
type executable struct {
	path string
	held *os.File // nil if it cannot be started that way
}

func openExecutable(path string) executable {
	if runtime.GOOS != "linux" || path == "/proc/self/exe" {
		return executable{path: path}
	}
	file, err := os.Open(path)
	if err != nil {
		return executable{path: path} // it may be executable and not readable
	}
	// A script is left out: it may look beside itself for what it starts.
	var magic [4]byte
	if _, err := file.ReadAt(magic[:], 0); err != nil || string(magic[:]) != "\x7fELF" {
		_ = file.Close()
		return executable{path: path}
	}
	return executable{path: path, held: file}
}

// current returns the path by which to start a worker now.
func (e executable) current() string {
	if e.held == nil {
		return e.path
	}
	original, err := e.held.Stat()
	if err != nil {
		return e.path
	}
	if named, err := os.Stat(e.path); err == nil && os.SameFile(named, original) {
		return e.path
	}
	// Not /proc/self, which would be the child: its descriptors are rearranged before the exec.
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), e.held.Fd())
}

func (e executable) close() { _ = e.held.Close() } // it was only read, and nil is allowed
