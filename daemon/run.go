package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/daemonproto"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/identity"
	"github.com/codemode/codemode/internal/runner"
	"github.com/codemode/codemode/internal/runstore"
	"github.com/codemode/codemode/internal/size"
)

// A run is one request that takes time, such as an execute, from its arrival to its response.
type run struct {
	daemon   *Daemon
	caller   *caller
	method   string
	delivery daemonproto.Delivery
	bytes    int  // of the request
	nested   bool // its context is that of its parent call
	unsent   int  // bytes of its result that count as output until it is delivered

	// waitsForSession says that it may wait for a session's lock, where the queue does not count it.
	waitsForSession bool

	// runsNothing says that it runs no program, so there is nothing to measure.
	runsNothing bool

	// response, if its work sets one, is sent in place of the result, and of a fault too.
	response any

	// scope says whose each provider is. It is set before the run begins, and is nil until then.
	scope scope

	// These are for a toolkit's run. cancelled is what the model would have been told of a run that was cancelled.
	answersChecks bool
	turn          string
	cancelled     json.RawMessage

	// These are for a run on a connection. Its lock guards calls and ended, and that of its outbox guards logs.
	id     json.RawMessage
	cancel context.CancelFunc
	calls  map[int64]*call
	logs   *message // the latest log notification
	ended  bool

	// settle, if its work sets one, is to be told whether the response was written.
	settle func(delivered bool)
}

// An outcome is what a caller is told: a result, or a failure if that has a fault.
type outcome struct {
	result  codemode.Result
	failure daemonproto.Failure
}

// perform does a run's work and hands its outcome to deliver, which must not block.
func (r *run) perform(ctx context.Context, work func(context.Context) (codemode.Result, error), deliver func(outcome)) {
	d := r.daemon
	ctx, err := r.owned(ctx)
	if err != nil {
		deliver(outcome{failure: daemonproto.Failure{Fault: faultOf(err, 0)}})
		return
	}
	if r.runsNothing {
		var o outcome
		if _, err := work(ctx); err != nil {
			o.failure.Fault = faultOf(err, 0)
		}
		deliver(o)
		return
	}
	ctx, finish := d.observer.startRun(r.delivery.Trace.Continue(ctx), r)
	result, err := work(ctx)
	if r.delivery.StreamLogs {
		result.Logs = []codemode.Log{}
	}
	result.Files = r.shown(result.Files)
	o := outcome{result: r.fit(ctx, result)}
	if err != nil {
		o.failure = daemonproto.Failure{Fault: faultOf(err, result.Stats.ToolCalls), Logs: o.result.Logs, Stats: result.Stats}
		o.failure.Calls, o.failure.Fetches, o.failure.Output = o.result.Calls, o.result.Fetches, r.cancelled
		hasBegun := result.Stats.Duration > 0 || o.failure.Fault.CallsDispatched > 0
		o.failure.Resend = o.failure.Fault.Code == codemode.FaultUnavailable && !hasBegun && d.isRefusing()
		if result.RunID != "" {
			o.failure.Fault.RunID = result.RunID
		}
	}
	finish(o)
	deliver(o)
	d.backlog.refund(&r.caller.account, r.unsent)
}

// owned returns a context with the identity and the conversation that the request names. A nested run that names no identity
// has its parent's.
func (r *run) owned(ctx context.Context) (context.Context, error) {
	owner := r.delivery.Owner
	if owner.Identity != "" {
		if err := runstore.CheckName("an identity", owner.Identity); err != nil {
			return nil, err
		}
		ctx = codemode.WithIdentity(ctx, identity.Under(r.caller.identity, owner.Identity))
	}
	if owner.Conversation != "" {
		ctx = codemode.WithConversation(ctx, owner.Conversation)
	}
	return ctx, nil
}

// answer returns what the response to a request that met no fault holds.
func (r *run) answer(o outcome) any {
	switch {
	case r.response != nil:
		return r.response
	case r.method == daemonproto.MethodCloseSession, r.method == daemonproto.MethodUndone:
		return struct{}{}
	}
	return o.result
}

// executor returns the daemon's, with what it needs to know of the run's caller. The run's scope must be set.
func (r *run) executor() *durable.Executor {
	d, account := r.daemon, &r.caller.account
	host := runner.Host{
		Admission: runner.Admission{
			RequestBytes: int64(r.bytes),
			IsBehind:     account.isBehind,
			OnAdmitted:   d.observer.admitted,
			// The queue must see this output before it gives the run's slot to the same caller again.
			OnEnded: func(resultBytes int) {
				r.unsent += resultBytes
				d.backlog.charge(account, resultBytes)
			},
		},
		Remote:  &dispatch.Remote{Serves: r.scope, Call: r.callTool, OnQueued: d.backlog.expect},
		Fetch:   r.fetch,
		OnCall:  d.observer.toolCallEnded,
		HasSpan: true,
		Turn:    r.turn,
	}
	if r.answersChecks {
		host.Remote.Check = r.checkTool
	}
	if r.caller.connection != nil {
		host.OnAnswer = func(settle func(delivered bool)) { r.settle = settle }
	}
	return d.executor.For(host)
}

func faultOf(err error, calls int) *codemode.Fault {
	fault, ok := errors.AsType[*codemode.Fault](err)
	switch {
	case !ok:
		return &codemode.Fault{Code: daemonproto.FaultCancelled, Message: "the run was cancelled", CallsDispatched: calls}
	case fault.Code == codemode.FaultClosed: // to the caller it is only this daemon that is gone
		return &codemode.Fault{Code: codemode.FaultUnavailable, Message: "the daemon has stopped", Retryable: true, CallsDispatched: fault.CallsDispatched}
	case fault.Code == codemode.FaultUnknownExecution:
		unknown := errUnknownExecution()
		unknown.CallsDispatched = fault.CallsDispatched
		return unknown
	}
	return fault
}

func (r *run) onLog() func(codemode.Log) {
	if !r.delivery.StreamLogs {
		return nil
	}
	return func(log codemode.Log) { r.caller.connection.outbox.postLog(r, log) }
}

func (r *run) execute(ctx context.Context, params *daemonproto.Execute) (codemode.Result, error) {
	d := r.daemon
	req, err := r.request(ctx, params)
	if err != nil {
		return codemode.Result{}, err
	}
	req.OnLog = r.onLog()
	result, err := r.executor().Execute(ctx, req)
	if result.Execution != "" {
		d.owners.add(result.Execution, codemode.Identity(ctx), r.scope)
	}
	return result, err
}

func (r *run) invoke(ctx context.Context, params *daemonproto.Invoke) (result codemode.Result, err error) {
	invocation := codemode.Invocation{Execution: params.Execution, Handle: codemode.Handle{ID: params.Handle}, Args: params.Args, OnLog: r.onLog()}
	err = r.daemon.owners.use(params.Execution, codemode.Identity(ctx), func(began scope) (bool, error) {
		r.scope = began
		result, err = r.executor().Invoke(ctx, invocation)
		return err == nil && result.Execution == "", err
	})
	return result, err
}

func (d *Daemon) release(execution, identity string) error {
	return d.owners.use(execution, identity, func(scope) (bool, error) { return true, d.pool.Release(context.Background(), execution) })
}

// fit makes a result's JSON fit the response limit. The value or the error comes first, and logs get what is left.
func (r *run) fit(ctx context.Context, result codemode.Result) codemode.Result {
	limit := r.daemon.config.MaxResponse
	fits := func() bool { return atMost(result) <= limit || int64(len(daemonproto.Marshal(result))) <= limit }
	if fits() {
		return result
	}
	logs, limitText := result.Logs, size.Format(limit)
	marker := codemode.Log{Level: "warn", Text: "[console output truncated: the response limit is " + limitText + "]"}
	if len(logs) > 0 {
		result.Logs = []codemode.Log{marker}
	}
	if !fits() {
		result.Calls, result.Fetches = withoutPreviews(result.Calls), withoutPreviews(result.Fetches)
	}
	if !fits() {
		result.Plan = nil
	}
	for len(result.Pending) > 1 && !fits() { // the others come with the next pause
		result.Pending = result.Pending[:len(result.Pending)-max(len(result.Pending)/4, 1)]
	}
	if !fits() {
		what := "The answer"
		if result.Pending != nil {
			what = "The call that awaits approval"
		} else if result.Error != nil {
			what = "What the program threw"
		}
		result.Value, result.Calls, result.Fetches, result.Pending = nil, nil, nil, nil
		result.Error = &codemode.Error{Kind: codemode.KindPayload, Name: "RangeError", Message: what + " is over the daemon's response limit of " + limitText}
		if r.method != daemonproto.MethodInvoke && result.Execution != "" { // nobody will learn its handles
			_ = r.daemon.release(result.Execution, codemode.Identity(ctx)) // it may have ended already
			result.Execution = ""
		}
	}
	room := limit - int64(len(daemonproto.Marshal(result)))
	result.Logs = logs
	for i, log := range logs {
		room -= int64(len(daemonproto.Marshal(log))) + 1
		if room < 0 {
			result.Logs = append(slices.Clip(logs[:i]), marker)
			break
		}
	}
	return result
}

func withoutPreviews(calls []codemode.CallRecord) []codemode.CallRecord {
	calls = slices.Clone(calls)
	for i := range calls {
		calls[i].Args, calls[i].Reply = "…", ""
	}
	return calls
}

// atMost bounds the length of a result's JSON, without making it.
func atMost(result codemode.Result) int64 {
	const escaped = 6
	n := int64(len(result.Value)) + 512 + escaped*int64(len(result.RunID))
	if result.Plan != nil {
		return math.MaxInt64
	}
	if e := result.Error; e != nil {
		n += escaped * int64(len(e.Name)+len(e.Message)+len(e.Stack))
	}
	for _, file := range result.Files {
		n += 64 + escaped*int64(len(file.Name)+len(file.Path)+len(file.ID))
	}
	for _, log := range result.Logs {
		n += 32 + escaped*int64(len(log.Text))
	}
	for _, call := range slices.Concat(result.Calls, result.Fetches) {
		n += 256 + escaped*int64(len(call.Provider)+len(call.Tool)+len(call.Args)+len(call.Reply))
	}
	for _, call := range result.Pending {
		n += 128 + escaped*int64(len(call.Provider)+len(call.Tool)+len(call.Rule))
		for _, arg := range call.Args {
			n += int64(len(arg)) + 1
		}
	}
	return n
}

func invalid(format string, args ...any) daemonproto.Failure {
	return daemonproto.Failure{Fault: fault.Invalid(format, args...)}
}
