//go:build !linux

package pool

import "os"

// A readPipe is the pipe from a worker. Here only the worker's goroutine reads it, and waits in Read.
type readPipe struct {
	*os.File
	fd uintptr // never watched
}

// newReadPipe also returns the worker's end.
func newReadPipe() (*readPipe, *os.File, error) {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	return &readPipe{File: ours}, theirs, nil
}

func (*readPipe) arm(bool) {}

func (*readPipe) sleep() {}

func (*readPipe) wake() {}

func (p *readPipe) close() { closeAll(p.File) }
