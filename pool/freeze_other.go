//go:build !linux

package pool

import "os/exec"

// Elsewhere the size of a stopped process is not known.
const canFreeze = false

func freezeProcess(int) (size int64, isFrozen bool) { return 0, false }
func thawProcess(int)                               {}
func thawIfOrphaned(*exec.Cmd)                      {}
