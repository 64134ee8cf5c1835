//go:build !linux

package pool

import "time"

func cpuTime(int) (time.Duration, bool) { return 0, false }
