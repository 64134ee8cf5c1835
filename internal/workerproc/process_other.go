//go:build !linux

package workerproc

import (
	"os"
	"os/exec"
)

// CanFreeze is false, since here the size of a stopped process is not known.
const CanFreeze = false

func openStatm(int) *os.File { return nil }

// Freeze does nothing.
func (*Process) Freeze() (size int64, isFrozen bool) { return 0, false }

// Thaw does nothing.
func (*Process) Thaw() {}

func thawIfOrphaned(*exec.Cmd) {}
