// Package framing cuts a stream into JSON-RPC messages of bounded size before the MCP SDK reads it. The SDK ends a
// connection at the first message that is too long or malformed. Here such a message is read past, and its id is
// kept, so that it can fail its own call and no other.
package framing

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/codemode/codemode/internal/jsonx"
)

// A Message is a line, an event's data or a body. It need not be JSON.
type Message struct {
	// Text is nil if the message was over the limit. It is valid until the filter returns.
	Text []byte
	Size int64

	envelope jsonx.Envelope
}

// A Filter returns what to pass on in a message's place, or nil to drop it.
type Filter func(*Message) []byte

// A collector gathers one message at a time.
type collector struct {
	message Message
	limit   int64
	filter  Filter
}

func (c *collector) Write(data []byte) (int, error) {
	m := &c.message
	m.Size += int64(len(data))
	if m.Size <= c.limit {
		m.Text = append(m.Text, data...)
	} else {
		m.envelope.Skim(m.Text)
		m.envelope.Skim(data)
		m.Text = nil
	}
	return len(data), nil
}

func (c *collector) flush() []byte {
	m := c.message
	c.message = Message{}
	m.Text = bytes.TrimSpace(bytes.TrimPrefix(m.Text, []byte("\uFEFF")))
	if len(m.Text) == 0 && m.Size <= c.limit {
		return nil
	}
	return c.filter(&m)
}

// A reader hands out what next makes of its source.
type reader struct {
	io.Closer
	next    func() ([]byte, error)
	pending []byte
	err     error
}

func (r *reader) Read(into []byte) (int, error) {
	for len(r.pending) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.pending, r.err = r.next()
	}
	n := copy(into, r.pending)
	r.pending = r.pending[n:]
	return n, nil
}

// Body filters a stream that is one message.
func Body(in io.ReadCloser, limit int64, filter Filter) io.ReadCloser {
	c := &collector{limit: limit, filter: filter}
	return &reader{Closer: in, next: func() ([]byte, error) {
		if _, err := io.Copy(c, in); err != nil {
			return nil, err
		}
		return c.flush(), io.EOF
	}}
}

// Lines filters a stream that has a message on each line.
func Lines(in io.ReadCloser, limit int64, filter Filter) io.ReadCloser {
	c, lines := &collector{limit: limit, filter: filter}, bufio.NewReaderSize(in, 64<<10)
	return &reader{Closer: in, next: func() ([]byte, error) {
		err := copyLine(c, lines)
		if passed := c.flush(); passed != nil {
			return append(passed, '\n'), err
		}
		return nil, err
	}}
}

// Events filters the data of server-sent events. Their other fields pass, if they are short.
func Events(in io.ReadCloser, limit int64, filter Filter) io.ReadCloser {
	c, lines := &collector{limit: limit, filter: filter}, bufio.NewReader(in)
	return &reader{Closer: in, next: func() ([]byte, error) {
		var field []byte
		var err error
		if startsWith(lines, "data:") {
			_, _ = lines.Discard(len("data:")) // they are buffered
			err = copyLine(c, lines)
		} else {
			other := &collector{limit: 4 << 10}
			err = copyLine(other, lines)
			field = other.message.Text
		}
		if ended := field != nil && len(bytes.TrimSpace(field)) == 0; !ended && !errors.Is(err, io.EOF) {
			return field, err
		}
		if passed := c.flush(); passed != nil {
			return append(append([]byte("data: "), bytes.ReplaceAll(passed, []byte("\n"), []byte("\ndata: "))...), "\n\n"...), err
		}
		return []byte("\n"), err
	}}
}

// startsWith waits for no more bytes than it needs: the blank line that ends an event may be the last for a while.
func startsWith(lines *bufio.Reader, prefix string) bool {
	for n := 1; n <= len(prefix); n++ {
		if start, _ := lines.Peek(n); string(start) != prefix[:n] {
			return false
		}
	}
	return true
}

func copyLine(c *collector, lines *bufio.Reader) error {
	for {
		part, err := lines.ReadSlice('\n')
		_, _ = c.Write(part) // it cannot fail
		if !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}
