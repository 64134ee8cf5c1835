//go:build !linux

package workerproto

const canSpin = false

// Readable cannot tell here, and leaves the waiting to the read.
func Readable(uintptr) bool { return true }

// Linger does the same.
func Linger(uintptr) {}

func yield() {}
