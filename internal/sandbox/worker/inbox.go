package worker

import (
	"math"
	"os"
	"time"

	"github.com/codemode/codemode/internal/workerproto"
)

const forever = time.Duration(-1)

// An inbox reads the pool's frames. A wait without a timeout is a plain read on the calling thread, which is the
// common case and the fastest. Only a wait with one needs a goroutine, since not every system can time a pipe out.
type inbox struct {
	pipe    uintptr
	frames  *workerproto.Reader
	spinner workerproto.Spinner
	spins   bool // as the last run allowed
	reading bool // a goroutine has the reader, and will send on arrived
	arrived chan arrival
}

type arrival struct {
	frame workerproto.Frame
	err   error
}

func newInbox(pipe uintptr) *inbox {
	frames := workerproto.NewReader(os.NewFile(pipe, "from the pool"), func(workerproto.Type) int64 { return math.MaxUint32 })
	return &inbox{pipe: pipe, frames: frames, arrived: make(chan arrival, 1)}
}

// isQuick watches the pipe for a moment, and reports whether a frame has come.
func (in *inbox) isQuick(timeout time.Duration) bool {
	spins := in.spins && (timeout == forever || timeout >= time.Millisecond) // a shorter wait would be prolonged
	return in.frames.Buffered() || spins && in.spinner.Due() && in.spinner.Spin(in.pipe)
}

// next returns the next frame, or false if the timeout comes first. beforeSleep, if not nil, is called unless a frame
// comes at once.
func (in *inbox) next(timeout time.Duration, beforeSleep func() error) (workerproto.Frame, bool, error) {
	quick := !in.reading && in.isQuick(timeout)
	if !quick && beforeSleep != nil {
		if err := beforeSleep(); err != nil {
			return workerproto.Frame{}, false, err
		}
	}
	if quick || !in.reading && timeout == forever {
		if !quick {
			workerproto.Linger(in.pipe)
		}
		frame, err := in.frames.Read()
		return frame, true, err
	}
	if !in.reading {
		in.reading = true
		go func() {
			frame, err := in.frames.Read()
			in.arrived <- arrival{frame, err}
		}()
	}
	var expired <-chan time.Time
	if timeout != forever {
		expired = time.After(timeout)
	}
	select {
	case arrived := <-in.arrived:
		in.reading = false
		return arrived.frame, true, arrived.err
	case <-expired:
		return workerproto.Frame{}, false, nil
	}
}

func (in *inbox) wipe() {
	if !in.reading {
		in.frames.Wipe()
	}
}
