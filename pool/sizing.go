package pool

import (
	"cmp"
	"runtime"

	"github.com/codemode/codemode/internal/capacity"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/workerproc"
	"github.com/codemode/codemode/internal/workerproto"
)

const (
	// runOverhead is what a run holds on this side besides its source and its guest: goroutines, timers and the like.
	runOverhead = 28 << 10

	// leastRun is about the least that a waiting run counts for, its parked guest included.
	leastRun = runOverhead + 8<<10

	// idleWorker is about the most that a worker has resident before its first run.
	idleWorker = 24 << 20
)

// sizing is what a pool derives from its settings and its machine.
type sizing struct {
	// usualWorkers is the number of workers past which a waiting guest is moved, rather than another worker started.
	usualWorkers int

	// maxProcesses is the number of workers that the system's limits on threads and files leave room for.
	maxProcesses int

	// freezes says that guests which compute take turns. Whoever sets MaxWorkers wants the others to queue.
	freezes bool
}

// size fills in the settings that depend on memory.
func (c *Config) size() (sizing, error) {
	sized := sizing{
		usualWorkers: max(2*runtime.GOMAXPROCS(0), 4, c.MinWorkers),
		maxProcesses: processesThatFit(c.Engine),
		freezes:      workerproc.CanFreeze && c.MaxWorkers == 0,
	}
	least := 2 * (c.Limits.Memory/2 + capacity.Baseline + capacity.WorkerSize)
	if c.MemoryBudget > 0 && c.MemoryBudget < least {
		return sized, fault.Invalid("the memory budget of %s has no room for a run with a memory limit of %s: it must be at least %s",
			size.Format(c.MemoryBudget), size.Format(c.Limits.Memory), size.Format(least))
	}
	if c.MemoryBudget == 0 {
		c.MemoryBudget = max(capacity.DefaultBudget(), least)
	}
	growth := workerproto.Growth(c.Limits.Memory)
	if c.MaxWorkers == 0 {
		c.MaxWorkers = max(int(min(c.MemoryBudget/(growth+idleWorker), 256)), c.MinWorkers, 1)
	}
	empty := capacity.NewBudget(c.MemoryBudget)
	c.MaxRuns = cmp.Or(c.MaxRuns, int(empty.RoomForRuns(empty.Reservation(growth))/leastRun))
	return sized, nil
}
