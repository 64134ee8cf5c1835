package daemon

import (
	"context"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/daemonproto"
	"github.com/codemode/codemode/internal/fault"
)

// A job is what a request has the daemon do, off the goroutine that read it.
type job = func(context.Context) (codemode.Result, error)

// decodeJob reads the parameters of the run's method, which is one that both a connection and a POST can carry. what
// is how errors call them. It also returns what the request grants, which is nothing for closeSession.
func (r *run) decodeJob(what string, data []byte) (job, *daemonproto.Execute, error) {
	switch r.method {
	case daemonproto.MethodResume:
		var params daemonproto.Resume
		err := daemonproto.Decode(what, data, &params)
		r.delivery, r.waitsForSession = params.Delivery, true // only the store knows
		return func(ctx context.Context) (codemode.Result, error) { return r.resume(ctx, &params) }, &params.Execute, err
	case daemonproto.MethodUndone:
		var params daemonproto.Undone
		err := daemonproto.Decode(what, data, &params)
		r.delivery.Owner, r.runsNothing = params.Owner, true
		return func(ctx context.Context) (codemode.Result, error) {
			return codemode.Result{}, r.daemon.executor.Undone(ctx, params.RunID, params.Index)
		}, &daemonproto.Execute{}, err
	case daemonproto.MethodReadFile:
		var params daemonproto.ReadFile
		err := daemonproto.Decode(what, data, &params)
		r.delivery.Owner, r.waitsForSession, r.runsNothing = params.Owner, true, true
		return func(ctx context.Context) (codemode.Result, error) { return codemode.Result{}, r.readFile(ctx, &params) }, &daemonproto.Execute{}, err
	case daemonproto.MethodCloseSession:
		var params daemonproto.CloseSession
		err := daemonproto.Decode(what, data, &params)
		r.delivery.Owner, r.waitsForSession, r.runsNothing = params.Owner, true, true
		return func(ctx context.Context) (codemode.Result, error) {
			return codemode.Result{}, r.daemon.executor.CloseSession(ctx, params.Session)
		}, &daemonproto.Execute{}, err
	}
	var params daemonproto.Execute
	err := daemonproto.Decode(what, data, &params)
	r.delivery, r.waitsForSession = params.Delivery, params.Session != ""
	return func(ctx context.Context) (codemode.Result, error) { return r.execute(ctx, &params) }, &params, err
}

func (r *run) resume(ctx context.Context, params *daemonproto.Resume) (codemode.Result, error) {
	switch {
	case params.RunID == "":
		return codemode.Result{}, fault.Invalid(`the request has no "runId"`)
	case params.Code != nil || len(params.Modules) > 0 || len(params.Inputs) > 0 || params.Session != "" || params.RetryOf != "" || params.RepeatWrites != "":
		return codemode.Result{}, fault.Invalid("resume takes no code, modules, inputs, session, retryOf or repeatWrites, since the run has its own; " +
			"to run mended code, use execute with retryOf")
	case params.Cancel:
		return r.daemon.executor.Cancel(ctx, params.RunID)
	}
	decisions, err := daemonproto.NativeDecisions(params.Decisions, params.Plan)
	if err != nil {
		return codemode.Result{}, err
	}
	params.Code, params.Execute.Plan = new(""), params.Plan.IsWanted
	req, err := r.request(ctx, &params.Execute)
	if err != nil {
		return codemode.Result{}, err
	}
	req.OnLog = r.onLog()
	result, err := r.executor().Resume(ctx, req, decisions...)
	if result.Execution != "" {
		r.daemon.owners.add(result.Execution, codemode.Identity(ctx), r.scope)
	}
	return result, err
}
