package daemon

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"sync"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/daemonproto"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/limits"
	"github.com/codemode/codemode/internal/plan"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/toolkit/catalog"
	"github.com/codemode/codemode/internal/toolset"
	"github.com/codemode/codemode/toolkit"
)

// maxToolkits bounds those of one connection. Their declarations together may be as large as its backlog.
const maxToolkits = 1024

// toolkits are those that a connection has prepared.
type toolkits struct {
	mu    sync.Mutex
	byID  map[string]*preparedToolkit
	bytes int64
}

type preparedToolkit struct {
	*toolkit.Toolkit
	id            string
	bytes         int64
	callers       []string // the names of the caller's providers
	hasResumeTool bool
	answersChecks bool
}

func (t *toolkits) add(kit *preparedToolkit, room int64) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.byID) >= maxToolkits || len(t.byID) > 0 && t.bytes+kit.bytes > room {
		return fault.Invalid("a connection may have %d toolkits, of %s in all: use one again, or release one", maxToolkits, size.Format(room))
	}
	if t.byID == nil {
		t.byID = map[string]*preparedToolkit{}
	}
	t.byID[kit.id] = kit
	t.bytes += kit.bytes
	return nil
}

func (t *toolkits) find(id string) (*preparedToolkit, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	kit := t.byID[id]
	if kit == nil {
		return nil, fault.Invalid("this connection has no toolkit %.40q: call prepareToolkit", id)
	}
	return kit, nil
}

// release does nothing to a toolkit that is gone already. Its runs in progress go on.
func (t *toolkits) release(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	kit := t.byID[id]
	if kit != nil {
		t.bytes -= kit.bytes
		delete(t.byID, id)
	}
}

// decodeToolkitJob reads the parameters of one of the toolkit's methods. Each job leaves its response in the run.
func (r *run) decodeToolkitJob(data []byte) (job, error) {
	const overhead = 16 << 10
	r.bytes += overhead
	r.waitsForSession = true // or for the store, or it runs no program: none of these does the queue count
	switch r.method {
	case daemonproto.MethodPrepareToolkit:
		var params daemonproto.PrepareToolkit
		r.runsNothing = true
		return func(ctx context.Context) (codemode.Result, error) {
			return codemode.Result{}, r.prepareToolkit(ctx, &params)
		}, daemonproto.Decode("params", data, &params)
	case daemonproto.MethodCallToolkit:
		var params daemonproto.CallToolkit
		err := daemonproto.Decode("params", data, &params)
		r.delivery, r.runsNothing = params.Delivery, params.Name == "search"
		return func(ctx context.Context) (codemode.Result, error) { return r.callToolkit(ctx, &params) }, err
	case daemonproto.MethodResumeToolkit:
		var params daemonproto.ResumeToolkit
		err := daemonproto.Decode("params", data, &params)
		r.delivery = params.Delivery
		return func(ctx context.Context) (codemode.Result, error) { return r.resumeToolkit(ctx, &params) }, err
	}
	var params daemonproto.ToolkitID
	err := daemonproto.Decode("params", data, &params)
	r.delivery.Owner, r.runsNothing = params.Owner, true
	return func(ctx context.Context) (codemode.Result, error) {
		prepared := &r.caller.connection.toolkits
		if r.method == daemonproto.MethodReleaseToolkit {
			prepared.release(params.Toolkit)
			r.response = struct{}{}
			return codemode.Result{}, nil
		}
		kit, err := prepared.find(params.Toolkit)
		if err == nil {
			r.response = kit.describe(ctx)
		}
		return codemode.Result{}, err
	}, err
}

func (r *run) prepareToolkit(ctx context.Context, params *daemonproto.PrepareToolkit) error {
	d, c := r.daemon, r.caller.connection
	// What execute would refuse of these is refused now, and not at each call of the model.
	request, err := r.request(ctx, &daemonproto.Execute{Code: new(""), Providers: params.Providers, Outbound: params.Outbound, Limits: params.Limits})
	if err == nil {
		_, err = toolset.New(&request)
	}
	if err != nil {
		return err
	}

	kit := &preparedToolkit{id: rand.Text(), bytes: int64(r.bytes), hasResumeTool: isOn(params.ResumeTool), answersChecks: params.Checks}
	var callers catalog.Fixed
	for _, provider := range request.Providers[:len(params.Providers)] {
		callers = append(callers, catalog.Strict(provider, params.Parallel, nil))
		kit.callers = append(kit.callers, provider.Name)
	}
	config := toolkit.Config{
		Sources:      []toolkit.Source{callers},
		Policy:       toolkit.Policy(params.Policy),
		NoPlans:      !isOn(params.Plan),
		NoSessions:   !isOn(params.Sessions),
		Limits:       request.Limits,
		Outbound:     request.Outbound,
		Modules:      params.Modules,
		Files:        request.Files,
		Direct:       params.Direct,
		OutputTokens: params.OutputTokens,
		InlineTokens: params.InlineTokens,
	}
	config.Limits.Timeout = cmp.Or(config.Limits.Timeout, d.ceilings().Timeout) // so that the model is told
	if d.config.Grant != nil {
		config.Sources = append(config.Sources, grantedSource{connection: c})
	}
	kit.Toolkit, err = toolkit.New(d.executor, config)
	if err == nil && params.AllTools != nil {
		err = kit.CheckPatterns(params.AllTools)
	}
	if err != nil {
		return err
	}
	description := kit.describe(ctx)
	if ctx.Err() != nil { // the caller would never learn its id
		return ctx.Err()
	}
	if err := c.toolkits.add(kit, d.config.MaxBacklog); err != nil {
		return err
	}
	r.response = description
	return nil
}

func isOn(option *bool) bool { return option == nil || *option }

func (kit *preparedToolkit) describe(ctx context.Context) daemonproto.ToolkitDescription {
	description := daemonproto.ToolkitDescription{Toolkit: kit.id, Instructions: kit.Instructions()}
	for _, tool := range kit.Tools(ctx) {
		if tool.Name != "resume" || kit.hasResumeTool {
			description.Tools = append(description.Tools, daemonproto.ModelTool(tool))
		}
	}
	return description
}

// A grantedSource has the daemon's own providers. They are asked for anew at each use, since Config.Grant may change its
// mind at any time.
type grantedSource struct {
	catalog.Fixed
	connection *connection
}

func (s grantedSource) Providers() []codemode.Provider {
	granted := s.connection.daemon.grant(s.connection.ctx, nil).Providers
	// The toolkit has its own, which also searches the caller's providers.
	return slices.DeleteFunc(granted, func(p codemode.Provider) bool { return p.Name == catalog.Builtin })
}

func (grantedSource) Changed() <-chan struct{} {
	changed := make(chan struct{})
	close(changed)
	return changed
}

// useToolkit returns a prepared toolkit that runs programs for this run's caller, and the option that lowers their limits.
func (r *run) useToolkit(ctx context.Context, id, session string, lowered codemode.Limits, given map[string]codemode.GivenFile) (*toolkit.Toolkit, toolkit.Option, error) {
	d := r.daemon
	kit, err := r.caller.connection.toolkits.find(id)
	if err == nil {
		err = limits.CheckCeilings(lowered, d.ceilings())
	}
	if err != nil {
		return nil, nil, err
	}
	files, err := r.files(given)
	if err != nil {
		return nil, nil, err
	}
	r.scope = func(provider string) bool { return slices.Contains(kit.callers, provider) }
	granted := d.grant(ctx, nil)
	r.answersChecks = kit.answersChecks
	view := kit.On(r.executor())
	if !r.isLocal() {
		view = view.WithoutPaths()
	}
	if r.delivery.Identity == "" { // then a session or a conversation is all that tells one person from another
		view = view.Within(session, r.delivery.Conversation)
	}
	return view, func(request *codemode.Request) {
		for _, limit := range limits.All {
			if asked := limit.Get(&lowered); asked != 0 {
				limit.Set(&request.Limits, asked)
			}
		}
		request.OnLog, request.Files = r.onLog(), files
		request.Stages = append(request.Stages, granted.Stages...)
	}, nil
}

func (r *run) callToolkit(ctx context.Context, params *daemonproto.CallToolkit) (codemode.Result, error) {
	r.turn = params.Turn
	kit, ofRun, err := r.useToolkit(ctx, params.Toolkit, params.Session, codemode.Limits(params.Limits), params.Files)
	if err != nil {
		return codemode.Result{}, err
	}
	ofProgram := func(request *codemode.Request) { request.RunID, request.Inputs = params.RunID, params.Inputs }
	output, err := kit.Call(ctx, params.Name, params.Arguments, ofRun, ofProgram, toolkit.WithSession(params.Session))
	return r.respond(output, err)
}

func (r *run) resumeToolkit(ctx context.Context, params *daemonproto.ResumeToolkit) (codemode.Result, error) {
	kit, ofRun, err := r.useToolkit(ctx, params.Toolkit, params.Session, codemode.Limits(params.Limits), params.Files)
	if err != nil {
		return codemode.Result{}, err
	}
	decisions, err := daemonproto.NativeDecisions(params.Decisions, params.Plan)
	if err != nil {
		return codemode.Result{}, err
	}
	if params.Cancel {
		return r.respond(kit.Cancel(ctx, params.RunID))
	}
	output, err := kit.Resume(ctx, params.RunID, decisions, ofRun)
	if err == nil && output.Fault != nil && output.Fault.CallsDispatched == 0 {
		return output.Result, output.Fault // it is the caller's to handle, and not the model's
	}
	return r.respond(output, err)
}

// respond makes an output the run's response, and returns what is measured of the run.
func (r *run) respond(output toolkit.Output, cancelled error) (_ codemode.Result, err error) {
	measured := codemode.Result{Logs: []codemode.Log{}, Error: output.Result.Error, Stats: output.Result.Stats, RunID: output.RunID}
	response := daemonproto.ToolkitOutput{Text: output.Text, Images: []daemonproto.Image{}, IsError: output.IsError, RunID: output.RunID, Pending: output.Pending}
	response.Files = r.shown(output.Files)
	for _, image := range output.Images {
		response.Images = append(response.Images, daemonproto.Image(image))
	}
	if len(output.Pending) > 0 {
		response.Question = toolkit.Question(output.Pending)
	}
	if output.Plan != nil && int64(len(daemonproto.Marshal(output.Plan))) < r.daemon.config.MaxResponse/4 {
		response.Plan = show(output.Plan)
	}
	if output.Fault != nil {
		response.Fault = faultOf(output.Fault, 0)
		err = output.Fault
	}
	text := daemonproto.Marshal(response)
	if cancelled != nil {
		r.cancelled = text
		return output.Result, cancelled
	}
	if limit := r.daemon.config.MaxResponse; int64(len(text)) > limit {
		return measured, fault.Invalid("the output is over the daemon's response limit of %s", size.Format(limit))
	}
	r.response = json.RawMessage(text)
	return measured, err
}

func show(made *codemode.Plan) *daemonproto.ShownPlan {
	shown := &daemonproto.ShownPlan{Plan: made, Question: toolkit.PlanQuestion(made), Shown: map[int][]json.RawMessage{}}
	for i := range made.Steps {
		if made.Steps[i].Needs != nil {
			shown.Shown[i] = plan.Shown(&made.Steps[i])
		}
	}
	return shown
}
