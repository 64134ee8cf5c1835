package daemon

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/codemode/codemode/internal/identity"
)

// ServeStream serves one caller, whose identity is "stdio", with a message on each line of in and of out.
//
// It returns nil after a drain, and after in has ended, at which the runs in progress have two seconds to finish. If
// ctx ends it cancels them at once. It cannot interrupt a Read or a Write, so one may outlast it.
func (d *Daemon) ServeStream(ctx context.Context, in io.Reader, out io.Writer) error {
	c := d.newConnection(ctx, identity.Stdio)
	defer c.account.drop(nil)
	if fault := d.join(&c.caller); fault != nil {
		return fault
	}
	defer d.leave(&c.caller)
	lines := &stream{in: bufio.NewReaderSize(in, 64<<10), out: out}
	return c.serve(lines, func() {
		if err := c.read(lines, 0); errors.Is(err, io.EOF) {
			c.windDown(2 * time.Second)
		} else {
			c.account.drop(err)
		}
	})
}

// A stream is a transport of lines. As a Reader it ends with the current line.
type stream struct {
	in     *bufio.Reader
	out    io.Writer
	inLine bool // the current line's end has not been read
}

func (s *stream) next() (io.Reader, error) {
	_, err := s.in.Peek(1)
	s.inLine = true
	return s, err
}

// Read passes on what is buffered of the current line, so that a long line is never held here.
func (s *stream) Read(into []byte) (int, error) {
	if !s.inLine {
		return 0, io.EOF
	}
	if _, err := s.in.Peek(1); err != nil {
		return 0, err
	}
	buffered, _ := s.in.Peek(min(len(into), s.in.Buffered()))
	line, _, ends := bytes.Cut(buffered, []byte("\n"))
	n := copy(into, line)
	_, err := s.in.Discard(min(n+1, len(buffered))) // with the newline, if that was there
	s.inLine = !ends
	return n, err
}

func (s *stream) write(data []byte, moved func()) error {
	for part := range slices.Chunk(append(data, '\n'), chunk) {
		if _, err := s.out.Write(part); err != nil {
			return err
		}
		moved()
	}
	return nil
}

func (s *stream) close(closeFrame) {}
