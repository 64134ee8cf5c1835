package pool

import "maps"

// Stats are a pool's counts at one moment.
type Stats struct {
	// Running counts the callers that have been admitted, and Queued those that wait to be.
	Running, Queued int

	// Waiting counts those of the running that only wait for a tool or a timer.
	Waiting int

	// Retained counts the retained executions, and Sessions the sessions whose isolates are kept.
	Retained, Sessions int

	// MaxWorkers, MaxRuns and MemoryBudget are the settings in force.
	MaxWorkers, MaxRuns int
	MemoryBudget        int64

	// MemoryUsed is what counts against the budget, with each computing run at its worst case.
	MemoryUsed int64

	// Moves counts the times that a waiting guest has left its worker, since New.
	Moves uint64

	// Workers are the processes that are alive.
	Workers []WorkerStats

	// Runs counts the runs that workers have taken, and Started the workers, since New.
	Runs, Started uint64

	// Exits counts the workers that have ended, by reason.
	Exits map[ExitReason]uint64
}

// WorkerStats describe one worker.
type WorkerStats struct {
	// PID is zero until the process exists.
	PID int

	// Runs counts the runs that it has taken.
	Runs int

	// Idle says that it is ready for another.
	Idle bool
}

// An ExitReason says why a worker ended. Later releases may add reasons.
type ExitReason string

// The reasons for which workers end.
const (
	ExitIdle          ExitReason = "idle"           // it had no run for IdleTimeout
	ExitRetired       ExitReason = "retired"        // it had served RetireAfter runs
	ExitMemoryRetired ExitReason = "retired_memory" // it had grown by RetireMemory, or had too little room for a run
	ExitKilled        ExitReason = "killed"         // it did not stop within the grace
	ExitOutOfMemory   ExitReason = "out_of_memory"  // its run met a memory bound from which the engine cannot recover
	ExitProtocol      ExitReason = "protocol"       // it sent what a worker may not, or fell silent
	ExitCrashed       ExitReason = "crashed"        // it died of anything else
	ExitStartFailed   ExitReason = "start_failed"   // it never became ready
	ExitClosed        ExitReason = "closed"         // the pool was closed
)

// A WorkerExit is the end of one worker.
type WorkerExit struct {
	// PID is zero if the process could not be started.
	PID    int
	Runs   int
	Reason ExitReason

	// Detail has the exit status and the start of what the worker printed, where the reason leaves that open.
	Detail string
}

// Stats returns the pool's counts.
func (p *Pool) Stats() Stats {
	stats := Stats{
		MaxWorkers: p.config.MaxWorkers, MaxRuns: p.config.MaxRuns, MemoryBudget: p.budget.Limit(), MemoryUsed: p.budget.Used(),
		Waiting: int(p.waiting.Load()), Moves: p.moves.Load(),
	}
	stats.Retained, stats.Sessions = p.kept.counts()
	stats.Running, stats.Queued = p.queue.Counts()
	s := p.workers
	s.mu.Lock()
	defer s.mu.Unlock()
	stats.Runs, stats.Started, stats.Exits = s.runs, s.started, maps.Clone(s.exits)
	for _, w := range s.all {
		stats.Workers = append(stats.Workers, WorkerStats{PID: w.pid(), Runs: w.runs, Idle: w.phase == idle})
	}
	return stats
}
