package daemon

import (
	"maps"
	"sync"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
)

// owners says whose each retained execution is. The pool decides whether one still lives, and does not say when it
// ends one, so an entry is kept until its execution must have idled out.
type owners struct {
	timeout time.Duration

	mu         sync.Mutex
	executions map[string]*owner
	sweepAt    int // the number of entries at which expired ones are next removed
}

type owner struct {
	identity string
	scope    scope
	users    int // calls of use in progress
	lastUsed time.Time
}

// errUnknownExecution is the same for another's execution as for none, so that it tells a stranger nothing.
func errUnknownExecution() *codemode.Fault {
	return fault.New(codemode.FaultUnknownExecution,
		"no such execution is retained for this identity: it was released, idled too long, made room for a newer one, or met a bound")
}

func (o *owners) add(execution, identity string, began scope) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.executions) >= o.sweepAt {
		// Twice the pool's timeout, so that an entry never goes before its execution. Doubling it could overflow.
		expired := func(_ string, e *owner) bool { return e.users == 0 && time.Since(e.lastUsed)/2 > o.timeout }
		maps.DeleteFunc(o.executions, expired)
		o.sweepAt = 2*len(o.executions) + 16
	}
	o.executions[execution] = &owner{identity: identity, scope: began, lastUsed: time.Now()}
}

// use does work on an execution, if it is that identity's. work reports whether the execution has ended.
func (o *owners) use(execution, identity string, work func(scope) (ended bool, err error)) error {
	o.mu.Lock()
	e := o.executions[execution]
	if e == nil || e.identity != identity {
		o.mu.Unlock()
		return errUnknownExecution()
	}
	e.users++
	o.mu.Unlock()

	ended, err := work(e.scope)
	o.mu.Lock()
	defer o.mu.Unlock()
	e.users--
	e.lastUsed = time.Now()
	if ended {
		delete(o.executions, execution)
	}
	return err
}
