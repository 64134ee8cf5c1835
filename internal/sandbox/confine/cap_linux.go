//go:build !race

package confine

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/codemode/codemode/internal/workerproto"
)

// probeCap returns why the cap is not enforced, or nil. It asks for more than the whole cap, and touches none of it.
func probeCap() error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_DATA, &limit); err != nil {
		return fmt.Errorf("getrlimit: %w", err)
	}
	if limit.Cur > math.MaxInt/2 {
		return errors.New("no limit is set")
	}
	const flags = unix.MAP_PRIVATE | unix.MAP_ANON | unix.MAP_NORESERVE
	pages, err := unix.Mmap(-1, 0, int(limit.Cur)+os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, flags)
	if err == nil {
		_ = unix.Munmap(pages)
		return errors.New(workerproto.CapIgnored)
	}
	var g gauge
	if err := g.open(); err != nil {
		return err
	}
	defer unix.Close(g.statm)
	if g.usage().mapped == 0 { // a kernel that does not count data has refused for some other reason
		return errors.New(workerproto.CapIgnored)
	}
	return nil
}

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
	const resident, shared, data = 1, 2, 5 // columns of statm, each a number of pages
	var sizes [data + 1]int64
	n, _ := unix.Pread(g.statm, g.buffer[:], 0)
	for i, field := range bytes.Fields(g.buffer[:max(n, 0)]) {
		if pages, err := strconv.ParseInt(string(field), 10, 64); err == nil && i < len(sizes) {
			sizes[i] = pages * int64(os.Getpagesize())
		}
	}
	return usage{mapped: sizes[data], resident: sizes[resident] - sizes[shared]}
}

// limit sets the soft limit, and with forGood the hard one, which a process without privileges cannot raise again.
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

// counted returns what the cap is held against: the data, or under gVisor what is resident, which the pool watches.
func (*gauge) counted(u usage) int64 { return cmp.Or(u.mapped, u.resident) }
