// Package confine is what a worker does to itself, so that the kernel holds it where the engine might not.
package confine

import (
	"runtime/debug"

	"github.com/codemode/codemode/internal/workerproto"
)

// A Cap bounds the growth of this process. Only Linux enforces it; elsewhere it only measures, and only Go's share.
type Cap struct {
	gauge
	baseline usage
	dormant  int64
}

// NewCap takes the process's present size as its baseline, and holds it for good to the growth that maxMemory allows.
//
// The kernel counts what is mapped for writing. dormant is the most that may become resident besides: pages of code,
// of constant data and of mappings that exist already. It comes out of the growth.
func NewCap(maxMemory, dormant int64) (*Cap, error) {
	c := &Cap{dormant: dormant}
	if err := c.open(); err != nil {
		return nil, err
	}
	c.baseline = c.usage()
	if err := c.limit(c.baseline.mapped+workerproto.Growth(maxMemory)-dormant, true); err != nil {
		return nil, err
	}
	return c, c.Set(maxMemory)
}

// Set holds the process to the growth that a memory limit allows, which may be no more than NewCap's.
func (c *Cap) Set(memory int64) error {
	debug.SetMemoryLimit(workerproto.Growth(memory) / 2) // so that Go's garbage does not take the guest's room
	return c.limit(c.baseline.mapped+workerproto.Growth(memory)-c.dormant, false)
}

// Residue returns the resident bytes that the process has gained since it was new, once it has given back what it
// can. It also returns the least memory limit under which the cap would still leave an engine one and a half times
// that limit: Go never unmaps what it has given back, and the cap counts that.
func (c *Cap) Residue() (resident, minMemory int64) {
	const worthFreeing = 16 << 20
	now := c.usage()
	if now.resident-c.baseline.resident > worthFreeing {
		debug.FreeOSMemory()
		now = c.usage()
	}
	resident = max(now.resident-c.baseline.resident, 0)
	counted := c.counted(now) - c.counted(c.baseline)
	// The cap is twice the limit and a constant, so half the limit is left for what has been used already.
	return resident, max(2*(counted+c.dormant-workerproto.Growth(0)), 0)
}

// A usage is a process's private memory, in bytes.
type usage struct{ mapped, resident int64 }
