//go:build !linux

package pool

import "os"

// A line is the pipe from a worker. Here only the worker's goroutine reads it, and waits in Read.
type line struct {
	*os.File
	pipe uintptr // never watched
}

// newLine also returns the worker's end.
func newLine() (*line, *os.File, error) {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	return &line{File: ours}, theirs, nil
}

func (*line) setBell(bool) {}

func (*line) sleep() {}

func (*line) wake() {}

func (l *line) close() { closeAll(l.File) }
