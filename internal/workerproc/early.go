package workerproc

import "sync/atomic"

// early is a worker that was started before any pool asked for one.
var early atomic.Pointer[Process]

// StartEarly starts this program as a QuickJS worker. The next call of [Start] returns that, if it asks for the same.
func StartEarly() {
	if path, err := OwnExecutable(); err == nil {
		started, _ := Start(path, "quickjs", nil) // the pool's own try will meet the same error, and report it
		early.Store(started)
	}
}

// takeEarly returns nil if there is no such worker, and ends one that is not what is asked for.
func takeEarly(path, engine string, env []string) *Process {
	p := early.Swap(nil)
	if p == nil || p.command.Path == path && p.command.Args[1] == engine && len(env) == 0 {
		return p
	}
	go p.Reap()
	return nil
}
