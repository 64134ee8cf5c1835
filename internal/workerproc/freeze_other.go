//go:build !linux

package workerproc

import "os/exec"

// CanFreeze is false, since here the size of a stopped process is not known.
const CanFreeze = false

// Freeze does nothing.
func Freeze(int) (size int64, isFrozen bool) { return 0, false }

// Thaw does nothing.
func Thaw(int) {}

func thawIfOrphaned(*exec.Cmd) {}
