// Package capacity decides how much a pool takes on: which run begins next, and how much memory all of them may hold.
package capacity

import "github.com/KimMachineGun/automemlimit/memlimit"

// DefaultBudget returns three quarters of the machine's or the container's memory.
func DefaultBudget() int64 {
	available, err := memlimit.FromSystem()
	if err != nil {
		available = 4 << 30
	}
	if limit, err := memlimit.FromCgroup(); err == nil {
		available = min(available, limit)
	}
	return int64(available / 4 * 3)
}
