package cli

import (
	"cmp"
	"os"
	"runtime/debug"

	"github.com/spf13/pflag"

	"github.com/codemode/codemode/internal/capacity"
	"github.com/codemode/codemode/internal/workerproto"
	"github.com/codemode/codemode/pool"
)

// addCapacityFlags is for the commands that serve many runs.
func addCapacityFlags(flags *pflag.FlagSet, config *pool.Config) {
	flags.Var(bytesFlag(&config.MemoryBudget), "memory-budget", "this process and all its workers together (default: three quarters of the machine or container)")
	flags.Var(count(&config.MaxRuns), "max-runs", "runs in progress, waiting ones included (default: as many as fit in the budget)")
}

// keepGarbageInBudget has Go collect sooner as the heap nears what the budget leaves it. That is a setting of the whole
// process, so the library leaves it to its user.
func keepGarbageInBudget(config *pool.Config) {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	budget := capacity.NewBudget(cmp.Or(config.MemoryBudget, capacity.DefaultBudget()))
	oneGuest := budget.Reservation(workerproto.Growth(config.Limits.Memory)) + capacity.WorkerSize
	debug.SetMemoryLimit(max(budget.Limit()-oneGuest, 2*capacity.Baseline))
}
