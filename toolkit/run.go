package toolkit

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/toolkit/catalog"
	"github.com/codemode/codemode/internal/toolkit/excerpt"
	"github.com/codemode/codemode/internal/toolkit/shape"
)

// A run is what the toolkit knows of one program, from its start across its pauses. In another process it starts
// empty: all that must hold is in the executor's journal.
type run struct {
	mu      sync.Mutex
	code    string // "" if it is not known
	session string // as the model named it
	unique  string // the name under which that is kept
	scope   string // the caller's own session, which that is under

	isDirect bool

	logs    []codemode.Log // those written before the latest pause
	pending []codemode.PendingCall

	marks sync.Map // those of cuts that its replies have had

	observed map[toolKey]int // how many replies of each tool have been looked at
	news     []toolKey       // the tools whose shape this run has learnt or changed
}

type runKey struct{ identity, id string }

type toolKey struct{ provider, tool string }

func newRun(code, session string) *run {
	return &run{code: code, session: session, observed: map[toolKey]int{}}
}

// An attempt is one call of execute or resume.
type attempt struct {
	*Toolkit
	run      *run
	snapshot *catalog.Snapshot
	known    *shape.Known
	options  []Option
	sent     codemode.Request // the latest
}

func (k *Toolkit) newAttempt(ctx context.Context, r *run, options []Option) *attempt {
	return &attempt{Toolkit: k, run: r, snapshot: k.catalog.Settle(ctx), known: k.knownShapes(ctx), options: options}
}

// A program is the input of execute.
type program struct {
	Code, Session, RetryOf, RepeatWrites string

	directInput json.RawMessage // nil unless it stands for the call of a direct tool
}

func (k *Toolkit) execute(ctx context.Context, arguments json.RawMessage, options []Option) (Output, error) {
	var input program
	err := catalog.Decode(ctx, k.executeSchema(), arguments, &input)
	if err == nil {
		err = checkCode(input.Code)
	}
	if err != nil {
		return invalidArgument(executeName, err), ctx.Err()
	}
	return k.start(ctx, input, options)
}

// start runs a program, or waits again for the job that the same call began.
func (k *Toolkit) start(ctx context.Context, input program, options []Option) (Output, error) {
	r := newRun(input.Code, input.Session)
	r.unique, r.isDirect = k.uniqueSession(ctx, input.Session), input.directInput != nil
	var call string
	if k.config.YieldAfter > 0 {
		asked := codemode.Request{Session: r.unique}
		for _, option := range options {
			option(&asked)
		}
		call = callOf(ctx, input, asked.Session, asked.RunID, asked.Inputs, asked.Files.Given)
		if j := k.jobs.resent(call); j != nil {
			return k.await(ctx, j, nil)
		}
	}
	return k.perform(ctx, "", call, func(ctx context.Context, view *Toolkit, option Option) (Output, error) {
		return view.newAttempt(ctx, r, append(slices.Clip(options), option)).execute(ctx, input)
	})
}

func (a *attempt) execute(ctx context.Context, input program) (Output, error) {
	request := a.request(codemode.Request{Code: input.Code, Session: a.run.unique, RetryOf: input.RetryOf, RepeatWrites: input.RepeatWrites})
	a.run.scope = strings.TrimSuffix(strings.TrimSuffix(request.Session, a.run.unique), "/")
	if err := a.checkOwnRuns(ctx, input.RetryOf, input.RepeatWrites); err != nil {
		return a.conclude(ctx, codemode.Result{}, err)
	}
	result, err := a.executor.Execute(ctx, request)
	return a.conclude(ctx, result, err)
}

// request completes a request with all that the toolkit grants.
func (a *attempt) request(request codemode.Request) codemode.Request {
	config := &a.config
	request.Limits, request.Outbound, request.Modules, request.Files = config.Limits, config.Outbound, config.Modules, config.Files
	request.Stages = slices.Concat([]codemode.Stage{a.observe, a.refuseCutText}, config.Stages)
	request.RecordCalls, request.StopRepeats = true, a.resumer != nil
	request.Plan = a.resumer != nil && !config.NoPlans && (config.Approve == nil || config.ApprovePlan != nil)
	a.catalog.Grant(&request, a.snapshot, a.known)
	for _, option := range a.options {
		option(&request)
	}
	a.sent = request
	return request
}

// observe is the stage that learns the shapes of replies. It is the outermost, so it sees what the program gets.
func (a *attempt) observe(ctx context.Context, call codemode.Call, next codemode.Handler) (json.RawMessage, error) {
	reply, err := next(ctx, call)
	if err != nil || call.Raw {
		return reply, err
	}
	key := toolKey{call.Provider, call.Tool}
	entry := a.entry(key)
	if entry == nil || !entry.IsObserved() || !a.run.takesSample(key, len(reply)) {
		return reply, nil
	}
	if a.known.Learn(entry.ShapeKey(), shape.Of(reply, call.Args)) {
		a.run.noteNews(key)
	}
	return reply, nil
}

// entry returns a tool, also one that has appeared since the attempt began, or nil.
func (a *attempt) entry(key toolKey) *catalog.Entry {
	entry := a.snapshot.Entry(key.provider, key.tool)
	if entry == nil && a.snapshot.Group(key.provider) != nil {
		return a.catalog.Current().Entry(key.provider, key.tool)
	}
	return entry
}

// takesSample bounds the replies that are looked at. Empty ones do not count, since they may all come first.
func (r *run) takesSample(key toolKey, replyBytes int) bool {
	const maxSamples, emptyBytes = 8, len("null")
	r.mu.Lock()
	defer r.mu.Unlock()
	if replyBytes > emptyBytes {
		r.observed[key]++
	}
	return r.observed[key] <= maxSamples
}

func (r *run) noteNews(key toolKey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.news, key) {
		r.news = append(r.news, key)
	}
}

// conclude takes a run through its approvals, and reports how it ended.
func (a *attempt) conclude(ctx context.Context, result codemode.Result, err error) (Output, error) {
	var approveErr error
	for err == nil && isPaused(result) {
		a.pause(ctx, &result)
		var decisions []Decision
		if a.config.ApprovePlan != nil && result.Plan != nil {
			decisions, approveErr = a.config.ApprovePlan(ctx, result.Plan)
		}
		if a.config.Approve != nil && len(decisions) == 0 && approveErr == nil {
			decisions, approveErr = a.config.Approve(ctx, result.Pending)
		}
		if approveErr != nil || len(decisions) == 0 {
			break
		}
		before := result.Pending
		result, err = a.resume(ctx, result.RunID, decisions)
		if err == nil && isPaused(result) && samePending(before, result.Pending) {
			a.pause(ctx, &result)
			break // the decisions were about other calls, and asking again might never end
		}
	}

	if err != nil || !isPaused(result) {
		result.Logs = slices.Concat(a.run.earlierLogs(), result.Logs)
	}
	if err == nil && !isPaused(result) {
		a.paused.Remove(runKey{codemode.Identity(ctx), result.RunID})
	}
	a.saveShapes(ctx)
	output := a.report(ctx, result, err)
	a.remember(ctx)
	a.recordDelivered(ctx, &result, &output)
	if ctx.Err() != nil {
		return output, ctx.Err()
	}
	return output, approveErr
}

func isPaused(result codemode.Result) bool {
	return result.Error != nil && result.Error.Kind == codemode.KindPaused
}

func samePending(a, b []codemode.PendingCall) bool {
	return slices.EqualFunc(a, b, func(x, y codemode.PendingCall) bool { return x.Index == y.Index })
}

// pause remembers a paused run, and gives its result all the logs so far: the executor returns only the latest.
func (a *attempt) pause(ctx context.Context, result *codemode.Result) {
	const maxCode, maxLogs, maxLogText = 256 << 10, 200, 2000
	r := a.run
	r.mu.Lock()
	defer r.mu.Unlock()
	if !samePending(r.pending, result.Pending) {
		for _, log := range result.Logs {
			r.logs = append(r.logs, codemode.Log{Level: log.Level, Text: excerpt.Text(log.Text, maxLogText)})
		}
	}
	if len(r.logs) > maxLogs {
		marker := codemode.Log{Level: "warn", Text: "…[cut: logs from before a pause]"}
		r.logs = slices.Concat(r.logs[:maxLogs/2], []codemode.Log{marker}, r.logs[len(r.logs)-maxLogs/2+1:])
	}
	if len(r.code) > maxCode {
		r.code = ""
	}
	r.pending = nil
	for _, call := range result.Pending {
		call.Args = nil // they may be large, and the journal has them
		r.pending = append(r.pending, call)
	}
	result.Logs = slices.Clone(r.logs)
	a.paused.Add(runKey{codemode.Identity(ctx), result.RunID}, r)
}

func (r *run) earlierLogs() []codemode.Log {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.logs)
}

// saveShapes does not keep the model waiting long for a slow store. What is not saved now is saved after a later run.
func (a *attempt) saveShapes(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	a.known.Save(a.shapesOwner(ctx))
}

// replyShapes returns a JSON object of about room bytes with the shapes that this run has learnt. After a failure, or an
// answer that may come of a wrong guess, it has those of all the tools that replied.
func (a *attempt) replyShapes(calls []codemode.CallRecord, all bool, room int) json.RawMessage {
	const maxShown, briefly = 12, 600
	a.run.mu.Lock()
	keys := slices.Clone(a.run.news)
	a.run.mu.Unlock()
	for _, call := range slices.Backward(calls) {
		key := toolKey{call.Provider, call.Tool}
		if all && hasReplied(call) && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}

	var entries []*catalog.Entry
	for _, key := range keys {
		entry := a.entry(key)
		if entry != nil && len(entries) < maxShown && entry.Observed(a.known) != nil {
			entries = append(entries, entry)
		}
	}
	if entries == nil {
		return nil
	}
	shapes := &jsonx.Object{}
	for i, entry := range entries {
		name := entry.String()
		share := min(room/(len(entries)-i)-len(name), briefly)
		text := entry.Observed(a.known).Fit(share).String()
		shapes.Set(name, text)
		room -= len(jsonx.Marshal(name)) + len(jsonx.Marshal(text)) + len(":,")
	}
	return json.RawMessage(jsonx.Format(shapes))
}

func hasReplied(call codemode.CallRecord) bool {
	return call.Outcome == codemode.OutcomeOK || call.Outcome == codemode.OutcomeReused
}
