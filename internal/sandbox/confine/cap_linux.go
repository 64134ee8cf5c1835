//go:build !race

package confine

import (
	"bytes"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// errNoCap says why the cap is not enforced: here it is.
var errNoCap error

// A gauge reads and limits the process's data: its private, writable mappings, touched or not. RLIMIT_DATA counts
// the same, so resident memory cannot grow past it.
type gauge struct {
	statm   int // kept open, since a confined worker can open nothing
	ceiling uint64
	buffer  [128]byte
}

func (g *gauge) open() (err error) {
	g.statm, err = unix.Open("/proc/self/statm", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("the memory cap needs /proc: %w", err)
	}
	return nil
}

func (g *gauge) usage() usage {
	const resident, shared, data = 1, 2, 5
	var sizes [data + 1]int64
	n, _ := unix.Pread(g.statm, g.buffer[:], 0)
	for i, field := range bytes.Fields(g.buffer[:max(n, 0)]) {
		if pages, err := strconv.ParseInt(string(field), 10, 64); err == nil && i < len(sizes) {
			sizes[i] = pages * int64(os.Getpagesize())
		}
	}
	return usage{mapped: sizes[data], resident: sizes[resident] - sizes[shared]}
}

func (g *gauge) limit(size int64, forGood bool) error {
	if forGood {
		var inherited unix.Rlimit
		if err := unix.Getrlimit(unix.RLIMIT_DATA, &inherited); err != nil {
			return err
		}
		g.ceiling = min(uint64(size), inherited.Max)
	}
	return unix.Setrlimit(unix.RLIMIT_DATA, &unix.Rlimit{Cur: min(uint64(size), g.ceiling), Max: g.ceiling})
}
