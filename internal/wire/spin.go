package wire

import (
	"os"
	"time"
)

// spinTime is about what it costs to fall asleep on a pipe and be woken, twice over.
const spinTime = 120 * time.Microsecond

// A Spinner reads a pipe, and may watch it for a moment before it sleeps. Waking a core takes longer than a quick
// tool or a short turn of the guest, so that halves a round trip. It gives up on a peer that is seldom that quick.
type Spinner struct {
	Pipe *os.File

	// Wanted says whether a frame is expected, and a core is free to wait for it.
	Wanted func() bool

	// Yield, if not nil, is called first, to let the goroutines run that the last frame has started.
	Yield func()

	misses, skips int
}

func (s *Spinner) Read(buffer []byte) (int, error) {
	switch {
	case !s.Wanted():
	case s.skips > 0:
		s.skips--
	default:
		if s.Yield != nil {
			s.Yield()
		}
		if s.spin() {
			s.misses = 0
		} else if s.misses++; s.misses > 2 {
			s.skips = min(s.misses, 32)
		}
	}
	return s.Pipe.Read(buffer)
}
