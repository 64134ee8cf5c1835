package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"
)

var errUnread = errors.New("standard error is not read")

// A deadlineWriter keeps a pipe that nobody reads from holding the command past its timeout. Until the deadline it
// waits as any writer does. After it, or after a signal, it gives up for good on a reader that takes nothing for a second.
type deadlineWriter struct {
	out  io.Writer
	late context.Context // ends at the deadline

	mu     sync.Mutex
	gaveUp bool
}

func (w *deadlineWriter) Write(data []byte) (int, error) {
	const pieceSize = 4 << 10 // each that goes out shows that the reader is still there
	w.mu.Lock()
	defer w.mu.Unlock()
	written := 0
	for piece := range slices.Chunk(data, pieceSize) {
		if err := w.writePiece(piece); err != nil {
			return written, err
		}
		written += len(piece)
	}
	return written, nil
}

func (w *deadlineWriter) writePiece(piece []byte) error {
	if w.gaveUp {
		return errUnread
	}
	// A write to an inherited pipe cannot be interrupted, so it gets a goroutine and bytes that can be left behind.
	piece = bytes.Clone(piece)
	done := make(chan error, 1)
	go func() {
		_, err := w.out.Write(piece)
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-w.late.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(time.Second):
		w.gaveUp = true
		return errUnread
	}
}
