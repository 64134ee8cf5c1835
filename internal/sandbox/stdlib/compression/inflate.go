package compression

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

const (
	maxInput  = 32 << 10
	maxOutput = 64 << 10
	readSize  = 16 << 10

	// An unfinished stream holds about 100 KiB outside the meter. A run may have one for each share of its memory limit.
	memoryShare = 256 << 10
	minStreams  = 16
)

// What the guest reads, as the messages of its errors.
var (
	errTruncated = errors.New("the compressed data ended too soon")
	errTrailing  = errors.New("there are bytes after the end of the compressed data")
	errNoStream  = errors.New("the decompression has ended")
)

// inflaters are a run's unfinished streams.
type inflaters struct {
	live map[int]*inflater
}

// Idle reports whether the run can do without this state.
func (s *inflaters) Idle() bool { return len(s.live) == 0 }

func (s *inflaters) Close() {
	for id := range s.live {
		s.drop(id)
	}
}

func (s *inflaters) drop(id int) {
	if stream := s.live[id]; stream != nil {
		delete(s.live, id)
		for stream.ended, stream.dropped = true, true; stream.outcome == nil; {
			stream.resume()
		}
	}
}

// An inflater turns Go's decompressors, which ask for input, into one that is given it. The decompressor has a
// goroutine, which runs only while a helper waits in resume. (iter.Pull would do, but for V8: it must be stopped
// under the same thread locks as it was made, and a callback from C holds one more.)
type inflater struct {
	turn    chan struct{}
	input   []byte
	output  []byte
	hungry  bool // it waits for input
	ended   bool // no more input will come
	dropped bool
	outcome error // io.EOF for a good end; once it is set, the goroutine is gone
}

// resume gives the turn to the other side, and waits to get it back.
func (f *inflater) resume() {
	f.turn <- struct{}{}
	<-f.turn
}

func (f *inflater) run(format string) {
	<-f.turn
	f.outcome = f.inflate(format)
	f.turn <- struct{}{}
}

func (f *inflater) inflate(format string) error {
	reader, err := newReader(format, f)
	for buffer := make([]byte, readSize); err == nil && !f.dropped; {
		var n int
		n, err = reader.Read(buffer)
		f.output = append(f.output, buffer[:n]...)
		if err == nil && len(f.output) > maxOutput-readSize {
			f.resume()
		}
	}
	switch {
	case f.dropped:
		return errNoStream
	case errors.Is(err, io.EOF) && len(f.input) > 0:
		return errTrailing
	case errors.Is(err, io.EOF), errors.Is(err, errTruncated):
		return err
	}
	return fmt.Errorf("the data is not valid %s (%w)", format, err)
}

// newReader is given a flate.Reader, so none of these reads past the end of its stream.
func newReader(format string, from flate.Reader) (io.Reader, error) {
	switch format {
	case formatGzip:
		reader, err := gzip.NewReader(from)
		if err == nil {
			reader.Multistream(false)
		}
		return reader, err
	case formatZlib:
		return zlib.NewReader(from)
	}
	return flate.NewReader(from), nil
}

func (f *inflater) awaitInput() error {
	for len(f.input) == 0 {
		if f.ended {
			return errTruncated
		}
		f.hungry = true
		f.resume()
	}
	return nil
}

func (f *inflater) Read(to []byte) (int, error) {
	if err := f.awaitInput(); err != nil {
		return 0, err
	}
	n := copy(to, f.input)
	f.input = f.input[n:]
	return n, nil
}

func (f *inflater) ReadByte() (byte, error) {
	if err := f.awaitInput(); err != nil {
		return 0, err
	}
	b := f.input[0]
	f.input = f.input[1:]
	return b, nil
}

// open takes a format, and returns the id of a new stream.
func open(call *stdlib.Call) (engine.Value, error) {
	format, err := formatOf(call)
	if err != nil {
		return engine.Value{}, err
	}
	streams := stdlib.State[inflaters](call.Run)
	if limit := max(call.Memory/memoryShare, minStreams); int64(len(streams.live)) >= limit {
		return engine.Value{}, fmt.Errorf("%d decompressions are unfinished, which is the limit: read some to their end, or cancel them", limit)
	}
	if streams.live == nil {
		streams.live = map[int]*inflater{}
	}
	stream := &inflater{turn: make(chan struct{}), hungry: true}
	go stream.run(format)
	call.Counters.LastID++
	streams.live[call.Counters.LastID] = stream
	return engine.NumberOf(call.Counters.LastID), nil
}

// feed takes the id of a stream that waits for input, and a piece, or undefined if there is no more.
func feed(call *stdlib.Call) (engine.Value, error) {
	stream := stdlib.State[inflaters](call.Run).live[call.Int(0)]
	data, err := piece(call, 1, maxInput)
	switch {
	case err != nil:
	case stream == nil:
		err = errNoStream
	case !stream.hungry:
		err = errors.New("the last piece has not been read to its end")
	default:
		stream.input, stream.ended, stream.hungry = bytes.Clone(data), call.Arg(1).Kind == engine.Undefined, false
	}
	return engine.Value{}, err
}

// read takes an id. It returns a piece of output, or false if the stream waits for input, or true at its end. After
// its end or an error, the stream is gone.
func read(call *stdlib.Call) (engine.Value, error) {
	streams := stdlib.State[inflaters](call.Run)
	stream := streams.live[call.Int(0)]
	if stream == nil {
		return engine.Value{}, errNoStream
	}
	if stream.outcome == nil && !stream.hungry {
		stream.resume()
	}
	if output := stream.output; len(output) > 0 {
		stream.output = nil
		return engine.BytesOf(output), nil
	}
	if stream.outcome == nil {
		return engine.BooleanOf(false), nil
	}
	streams.drop(call.Int(0))
	if errors.Is(stream.outcome, io.EOF) {
		return engine.BooleanOf(true), nil
	}
	return engine.Value{}, stream.outcome
}

// release takes an id, and drops the stream if it is still there.
func release(call *stdlib.Call) (engine.Value, error) {
	stdlib.State[inflaters](call.Run).drop(call.Int(0))
	return engine.Value{}, nil
}
