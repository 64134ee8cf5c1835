package pool

import (
	"context"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/runner"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/toolset"
	"github.com/codemode/codemode/internal/workerproto"
)

// invokingKey marks the context of the tools that a kept guest calls.
type invokingKey struct{ guest *keptGuest }

func (p poolRunner) Invoke(ctx context.Context, invocation codemode.Invocation, host runner.Host) (result codemode.Result, err error) {
	r, err := p.newRun(ctx, host)
	if err != nil {
		return r.result, err
	}
	defer r.trace("invoke")(&result, &err)
	e, err := p.kept.find(invocation.Execution)
	if err != nil {
		return r.result, err
	}
	if e.settings.session {
		return r.result, p.kept.errEnded()
	}
	r.settings, r.invoked = e.settings, true
	if r.recordCalls {
		r.records = newRecords()
	}
	message, err := invocationMessage(&invocation, &e.settings.limits)
	if err != nil {
		return r.result, err
	}
	return r.runInKept(e, workerproto.TypeInvoke, message, invocation.OnLog)
}

// continueSession runs the next program of a session in the isolate that the last one left.
func (r *run) continueSession(id string, onLog func(codemode.Log)) (codemode.Result, error) {
	e, err := r.pool.kept.find(id)
	if err != nil {
		return r.result, err
	}
	if !e.settings.session || !r.session {
		return r.result, r.pool.kept.errEnded()
	}
	r.limits.Memory = e.guest.memory // the isolate's limit was set when it was made
	return r.runInKept(e, workerproto.TypeContinue, nil, onLog)
}

func (r *run) runInKept(e *keptGuest, kind workerproto.Type, message []byte, onLog func(codemode.Log)) (codemode.Result, error) {
	kept := r.pool.kept
	if r.ctx.Value(invokingKey{e}) != nil {
		return r.result, fault.Invalid("an execution cannot be invoked from inside its own tool call")
	}
	r.ctx, r.guest, r.revoked = context.WithValue(r.ctx, invokingKey{e}, true), e.guest, e.ended
	if err := kept.begin(r.ctx, e); err != nil {
		return r.result, err
	}
	defer func() { kept.finish(e, r.isKept()) }()
	if !r.startInKept(kind, message) {
		return r.result, kept.errEnded()
	}
	result, err := r.wait(onLog)
	if r.isKept() {
		result.Execution = e.id
	}
	return result, err
}

func invocationMessage(invocation *codemode.Invocation, limits *codemode.Limits) ([]byte, error) {
	if invocation.Handle.ID < 1 {
		return nil, fault.Invalid("there is no handle %d", invocation.Handle.ID)
	}
	checked, err := toolset.Arguments(invocation.Args, limits.Nesting)
	if err != nil {
		return nil, err
	}
	args := jsonx.Join(checked)
	if int64(len(args)) > limits.Payload {
		return nil, fault.Invalid("the arguments are over the payload limit of %s", size.Format(limits.Payload))
	}
	return workerproto.Encode(&workerproto.Invoke{Handle: invocation.Handle.ID, Args: string(args)}), nil
}

// Release ends a retained execution. See [codemode.Executor].
func (p *Pool) Release(_ context.Context, id string) error {
	e, err := p.kept.find(id)
	if err == nil {
		p.kept.mu.Lock()
		defer p.kept.mu.Unlock()
		p.kept.endLocked(e)
	}
	return err
}
