package workerproto

import "time"

// spinTime covers a trivial run on a slow machine, where falling asleep on a pipe and being woken costs most.
const spinTime = 400 * time.Microsecond

// A Spinner watches a pipe for a moment, for a reader that would otherwise sleep. Waking a core takes longer than a
// quick tool or a short turn of the guest. It gives up on a peer that is seldom that quick, and tries again now and then.
type Spinner struct{ misses, skips int }

// Due reports whether it is worth spinning this time.
func (s *Spinner) Due() bool {
	if s.skips > 0 {
		s.skips--
		return false
	}
	return canSpin
}

// Spin reports whether the pipe became readable in time.
func (s *Spinner) Spin(pipe uintptr) bool {
	for start := time.Now(); time.Since(start) < spinTime; yield() {
		if Readable(pipe) {
			s.misses = 0
			return true
		}
	}
	s.misses++
	if s.misses > 2 {
		s.skips = min(s.misses, 32)
	}
	return false
}
