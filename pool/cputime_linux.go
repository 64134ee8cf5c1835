package pool

import (
	"time"

	"golang.org/x/sys/unix"
)

// cpuTime returns how long a process has computed, or false if that cannot be read.
func cpuTime(pid int) (time.Duration, bool) {
	const scheduled = 2 // with the pid, it makes the id that clock_getcpuclockid returns
	var used unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|scheduled), &used)
	return time.Duration(used.Nano()), err == nil
}
