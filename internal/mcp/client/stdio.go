package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/mcp/framing"
)

// stdio is the transport to a process. What it prints that is no message counts as if on standard error.
type stdio struct {
	process *process
	writing chan struct{} // held while a line is written
}

func startStdio(_ context.Context, c *connection) error {
	p, err := startProcess(c.server.Config, c.server.relay)
	if err != nil {
		return err
	}
	c.process = p
	c.transport = &stdio{process: p, writing: make(chan struct{}, 1)}
	lines := framing.Lines(p.stdout, c.server.options.MaxMessage, func(m *framing.Message) []byte {
		printed := c.receive(m, nil)
		if len(printed) > 0 {
			fmt.Fprintf(&p.output, "%.1000s\n", printed)
		}
		return nil
	})
	go func() {
		_, _ = io.Copy(io.Discard, lines) // however it ends, there is no more to read
		c.end(errors.New("it closed its output"))
	}()
	return nil
}

// send writes the line whole once it has begun, even if ctx ends. Closing the transport ends a write that is stuck.
func (s *stdio) send(ctx context.Context, out *outgoing) error {
	select {
	case s.writing <- struct{}{}:
		defer func() { <-s.writing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if !out.begin() {
		return dispatch.ErrWithdrawn
	}
	written, err := s.process.stdin.Write(append(out.text, '\n'))
	if err != nil && written < len(out.text) {
		out.undo()
	}
	return err
}

func (s *stdio) close() { s.process.stop() }
