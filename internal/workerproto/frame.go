// Package workerproto is the protocol between the pool and a worker.
//
// Three pipes join them: frames to the worker, frames from it, and a control pipe that the worker reads even while
// its guest computes. The control pipe carries the numbers of runs to interrupt, and its end tells the worker that
// its parent is gone.
//
// A frame is a type byte, an id and a length (32 bits each, little-endian), and that many bytes.
package workerproto

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
)

// Version changes whenever a pool and a worker from different builds would misunderstand each other.
const Version = 4

// A Type says what a frame means.
type Type byte

// Frames from the pool.
const (
	TypeSetup      Type = iota + 1 // a [Setup], once
	TypeRun                        // a [Run]; the id numbers it
	TypeReply                      // a [Status] byte and the text; the id is the call's
	TypeStop                       // empty; the id is the run's
	TypeInvoke                     // an [Invoke], which is a run in the isolate that was kept
	TypeRelease                    // empty: give up the isolate that was kept after the run with this id
	TypeContinue                   // a [Run], which is a session's next, in the isolate that was kept
	TypePark                       // a [Park]
	TypeWake                       // empty: the guest that is parked in place may go on
	TypeRestore                    // a [Run], and what followed the [Parked] of that run's guest; the id is the run's
	TypeEndDrain                   // empty: the run with this id is to end at its next wait, and keep its isolate
	TypeHoldTimers                 // empty: the run with this id awaits a decision, so its timers stand still from here on
	TypeFreeTimers                 // empty: that has been decided
)

// Frames from a worker.
const (
	TypeHello    Type = iota + 16 // a [Hello], once
	TypeReady                     // a [Ready]: a fresh isolate waits for a run
	TypeLog                       // the text; the id indexes [Levels]
	TypeCut                       // empty: the console's output was cut here
	TypeCall                      // a [Call]; the id counts the run's calls from 1
	TypeFetch                     // a [Head] and the body; it is numbered with the calls
	TypeAbort                     // empty: the guest no longer wants the fetch with this id, which is still to be replied to
	TypeIdle                      // an [Idle]: the guest waits; the id counts the replies that it has taken
	TypeBacklog                   // empty: the id counts the calls that are queued in the isolate
	TypeResume                    // empty: a timer woke the guest
	TypeAnswer                    // JSON, or nothing for undefined
	TypeFailure                   // a [Failure], which overrides the answer; or nothing, which withdraws one
	TypeDrain                     // empty: the answer is known, and calls are still in flight
	TypeDone                      // empty: the guest has stopped, and the last answer or failure stands; the id is 1 if the isolate is kept
	TypeTrace                     // events of a [Trace]
	TypeCaughtUp                  // empty: the replay has taken every recorded turn, and made every recorded call
	TypeParked                    // a [Parked], and the image if there is one
	TypeDoubts                    // the JSON of a dispatch.Doubts about the answer that follows
	TypeBusy                      // empty: the id counts the microseconds that a guest with [Run.MayMove] has computed, or is [MustMove]
)

// MustMove says that a guest needs V8 in order to go on.
const MustMove = math.MaxUint32

// A Status says how the guest is to read a reply.
type Status byte

// The forms of a reply. Journals hold these numbers.
const (
	ReplyUndefined Status = iota
	ReplyPlain            // JSON
	ReplyRich             // JSON that needs a reviver
	ReplyError            // a message
	ReplyResponse         // a [Head] and the body
	ReplyFailure          // the JSON of a journal.Failure
)

// Levels are the levels of logs.
var Levels = [...]string{"log", "info", "debug", "warn", "error"}

// Slack is what a frame may hold beyond the payload bound: names, numbers and a stack.
const Slack = 64 << 10

// ExitMemory is the exit status of a worker that ran out of memory where it could not recover.
const ExitMemory = 86

// WorkerEnv names the environment variable that makes a process a worker. Its value lists the three pipes.
const WorkerEnv = "CODEMODE_WORKER_PIPES"

const (
	headerSize = 9
	bufferSize = 32 << 10
)

// ErrProtocol marks the errors that say that the other side broke the protocol.
var ErrProtocol = errors.New("protocol violation")

// A Frame is one message.
type Frame struct {
	Type Type
	ID   uint32
	Body []byte
}

// A Reader reads frames.
type Reader struct {
	// BeforeBody, if not nil, is called before room is made for a body that is within its limit. It may block.
	BeforeBody func(kind Type, size int)

	source io.Reader
	in     *bufio.Reader
	limit  func(Type) int64
	header [headerSize]byte
}

// NewReader returns a Reader that asks limit for the longest body allowed, once it has a frame's header and before
// it makes room for the body.
func NewReader(in io.Reader, limit func(Type) int64) *Reader {
	return &Reader{source: in, in: bufio.NewReaderSize(in, bufferSize), limit: limit}
}

// Read returns the next frame. The body is the caller's to keep.
func (r *Reader) Read() (Frame, error) {
	if _, err := io.ReadFull(r.in, r.header[:]); err != nil {
		return Frame{}, err
	}
	frame := Frame{Type: Type(r.header[0]), ID: binary.LittleEndian.Uint32(r.header[1:])}
	size := int64(binary.LittleEndian.Uint32(r.header[5:]))
	if limit := r.limit(frame.Type); size > limit {
		return Frame{}, fmt.Errorf("%w: a frame of type %d has %d bytes, and may have %d", ErrProtocol, frame.Type, size, limit)
	}
	if size > 0 {
		if r.BeforeBody != nil {
			r.BeforeBody(frame.Type, int(size))
		}
		frame.Body = make([]byte, size)
	}
	_, err := io.ReadFull(r.in, frame.Body)
	return frame, err
}

// Buffered reports whether bytes have arrived that Read has not returned.
func (r *Reader) Buffered() bool { return r.in.Buffered() > 0 }

// Wipe overwrites what earlier frames have left in the buffer, unless it has bytes that are still to be read.
func (r *Reader) Wipe() {
	if !r.Buffered() {
		r.in.Reset(zeros{})
		_, _ = r.in.Peek(bufferSize) // zeros never fail
		r.in.Reset(r.source)
	}
}

type zeros struct{}

func (zeros) Read(buffer []byte) (int, error) {
	clear(buffer)
	return len(buffer), nil
}

// Fill reads once, unless bytes are buffered.
func (r *Reader) Fill() error {
	_, err := r.in.Peek(1)
	return err
}

// Arrived reports whether Read would return without reading more.
func (r *Reader) Arrived() bool {
	if r.in.Buffered() < headerSize {
		return false
	}
	header, _ := r.in.Peek(headerSize)
	size := int64(binary.LittleEndian.Uint32(header[5:]))
	return size <= int64(r.in.Buffered()-headerSize) || size > r.limit(Type(header[0]))
}

// A Writer gathers frames, so that several can leave in one write. It is not safe for concurrent use.
type Writer struct {
	out    *bufio.Writer
	header [headerSize]byte
}

// NewWriter returns a Writer on out.
func NewWriter(out io.Writer) *Writer { return &Writer{out: bufio.NewWriterSize(out, bufferSize)} }

// Add adds a frame whose body is the parts together. An error is kept for Flush.
func (w *Writer) Add(kind Type, id uint32, parts ...[]byte) {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	w.header[0] = byte(kind)
	binary.LittleEndian.PutUint32(w.header[1:], id)
	binary.LittleEndian.PutUint32(w.header[5:], uint32(size))
	_, _ = w.out.Write(w.header[:])
	for _, part := range parts {
		_, _ = w.out.Write(part)
	}
}

// Flush sends what was added.
func (w *Writer) Flush() error { return w.out.Flush() }

// Wipe overwrites what frames that have been sent have left in the buffer.
func (w *Writer) Wipe() { clear(w.out.AvailableBuffer()[:w.out.Available()]) }

// Send adds a frame and flushes.
func (w *Writer) Send(kind Type, id uint32, parts ...[]byte) error {
	w.Add(kind, id, parts...)
	return w.Flush()
}
