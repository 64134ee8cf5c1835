//go:build !linux

package workerproc

import "os"

// A ReadPipe is the pipe from a worker. Here only the worker's goroutine reads it, and waits in Read.
type ReadPipe struct {
	*os.File
	FD uintptr // never watched
}

// newReadPipe also returns the worker's end.
func newReadPipe() (*ReadPipe, *os.File, error) {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	return &ReadPipe{File: ours}, theirs, nil
}

// Arm does nothing.
func (*ReadPipe) Arm(bool) {}

// Sleep does nothing.
func (*ReadPipe) Sleep() {}

// Wake does nothing.
func (*ReadPipe) Wake() {}

func (p *ReadPipe) close() { closeAll(p.File) }
