package quickjs

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// identifyExecutable returns a text that differs between processes that run different files.
func identifyExecutable() (string, error) {
	var file unix.Stat_t
	if err := unix.Stat("/proc/self/exe", &file); err != nil {
		return "", fmt.Errorf("the executable cannot be identified: %w", err)
	}
	return fmt.Sprint(file.Dev, file.Ino, file.Size, file.Mtim.Nano()), nil
}
