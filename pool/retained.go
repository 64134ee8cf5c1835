package pool

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/workerproto"
)

// An execution is a run that ended with handles, and so keeps its worker and its isolate.
type execution struct {
	id       string
	worker   *worker
	settings *settings
	turn     chan struct{} // holds a token while an invocation runs
	ended    chan struct{}

	// The lock of retained guards these.
	lastUsed time.Time
	idle     *time.Timer
	active   bool
}

// retained are a pool's executions, by id.
type retained struct {
	config   *Config
	isClosed func() bool

	mu         sync.Mutex
	executions map[string]*execution
}

func newID() string {
	var id [16]byte
	_, _ = rand.Read(id[:]) // it never fails
	id[6], id[8] = id[6]&0x0F|0x40, id[8]&0x3F|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

// keep retains a worker. At the cap it ends the execution that has been unused for longest.
func (k *retained) keep(w *worker, granted *settings) string {
	e := &execution{id: newID(), worker: w, settings: granted, turn: make(chan struct{}, 1), ended: make(chan struct{}), lastUsed: time.Now()}
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.executions) >= k.config.MaxRetained {
		var oldest *execution
		for _, other := range k.executions {
			if oldest == nil || oldest.active && !other.active || oldest.active == other.active && other.lastUsed.Before(oldest.lastUsed) {
				oldest = other
			}
		}
		k.endLocked(oldest)
	}
	k.executions[e.id] = e
	e.idle = time.AfterFunc(k.config.RetainTimeout, func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		if !e.active && time.Since(e.lastUsed) >= k.config.RetainTimeout {
			k.endLocked(e)
		}
	})
	return e.id
}

// endLocked forgets an execution. Its worker is let go now, or by the invocation that has it.
func (k *retained) endLocked(e *execution) {
	if k.executions[e.id] != e {
		return
	}
	delete(k.executions, e.id)
	e.idle.Stop()
	close(e.ended)
	if !e.active {
		e.worker.release()
	}
}

func (k *retained) find(id string) (*execution, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if e := k.executions[id]; e != nil {
		return e, nil
	}
	return nil, k.errEnded()
}

// errEnded is the fault for an execution that is not retained.
func (k *retained) errEnded() error {
	if k.isClosed() {
		return errClosed()
	}
	return dispatch.Fault(codemode.FaultUnknownExecution, "no such execution is retained: it was released, idled too long, made room for a newer one, or met a bound")
}

// begin waits for an execution's turn.
func (k *retained) begin(ctx context.Context, e *execution) error {
	patience := time.NewTimer(k.config.QueueTimeout)
	defer patience.Stop()
	select {
	case e.turn <- struct{}{}:
	case <-e.ended:
		return k.errEnded()
	case <-ctx.Done():
		return ctx.Err()
	case <-patience.C:
		return dispatch.Fault(codemode.FaultQueueOverflow, "the execution was still busy with other invocations after %v", k.config.QueueTimeout)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if e.active = k.executions[e.id] == e; !e.active {
		<-e.turn
		return k.errEnded()
	}
	return nil
}

// finish ends a turn. kept says whether the execution's worker still has the isolate.
func (k *retained) finish(e *execution, kept bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case !kept:
		k.endLocked(e)
	case k.executions[e.id] != e:
		e.worker.release()
	default:
		e.lastUsed = time.Now()
		e.idle.Reset(k.config.RetainTimeout)
	}
	e.active = false
	<-e.turn
}

func (k *retained) close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, e := range k.executions {
		k.endLocked(e)
	}
}

func (k *retained) count() int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return len(k.executions)
}

// invokingKey marks the context of the tools that an execution's invocation calls.
type invokingKey struct{ execution *execution }

// Invoke calls a retained function. See [codemode.Executor].
func (p *Pool) Invoke(ctx context.Context, invocation codemode.Invocation) (result codemode.Result, err error) {
	r, err := p.newRun(ctx)
	if err != nil {
		return r.result, err
	}
	defer r.trace("invoke")(&result, &err)
	e, err := p.retained.find(invocation.Execution)
	if err != nil {
		return r.result, err
	}
	if ctx.Value(invokingKey{e}) != nil {
		return r.result, dispatch.Invalid("an execution cannot be invoked from inside its own tool call")
	}
	r.ctx, r.settings, r.kind, r.revoked = context.WithValue(r.ctx, invokingKey{e}, true), e.settings, workerproto.TypeInvoke, e.ended
	if r.message, err = invocationMessage(&invocation, &e.settings.limits); err != nil {
		return r.result, err
	}
	if err := p.retained.begin(ctx, e); err != nil {
		return r.result, err
	}
	defer func() { p.retained.finish(e, r.isKept()) }()
	p.workers.running.Add(1)
	defer p.workers.running.Add(-1)
	if !r.start(e.worker) {
		return r.result, p.retained.errEnded()
	}
	if result, err = r.wait(invocation.OnLog); r.isKept() {
		result.Execution = e.id
	}
	return result, err
}

func invocationMessage(invocation *codemode.Invocation, limits *codemode.Limits) ([]byte, error) {
	if invocation.Handle.ID < 1 {
		return nil, dispatch.Invalid("there is no handle %d", invocation.Handle.ID)
	}
	checked, err := dispatch.Arguments(invocation.Args, limits.Nesting)
	if err != nil {
		return nil, err
	}
	args := []byte{'['}
	for i, arg := range checked {
		if i > 0 {
			args = append(args, ',')
		}
		args = append(args, arg...)
	}
	args = append(args, ']')
	if int64(len(args)) > limits.Payload {
		return nil, dispatch.Invalid("the arguments are over the payload limit of %s", size.Format(limits.Payload))
	}
	return workerproto.Encode(&workerproto.Invoke{Handle: invocation.Handle.ID, Args: string(args)}), nil
}

// Release ends a retained execution. See [codemode.Executor].
func (p *Pool) Release(_ context.Context, id string) error {
	e, err := p.retained.find(id)
	if err == nil {
		p.retained.mu.Lock()
		defer p.retained.mu.Unlock()
		p.retained.endLocked(e)
	}
	return err
}
