// Package inspector shows what runs did. It has the form in which `codemode runs` prints a run, and the page of
// `codemode ui`, where a person can also decide on pending calls.
//
// All that a run holds is untrusted text. This package passes it on unchanged: the terminal's printer and the page
// each make it harmless where they show it.
package inspector

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/runstore"
)

// A Summary is what a list shows of a run.
type Summary struct {
	RunID    string `json:"runId"`
	Identity string `json:"identity,omitempty"`

	// Seq numbers a store's runs in the order made. Unlike an id, it is never used again.
	Seq int64 `json:"seq"`

	// Outcome is "running", "interrupted", "paused", "ok" or "failed".
	Outcome string `json:"outcome"`

	// Title is the beginning of the program.
	Title   string `json:"title"`
	Session string `json:"session,omitempty"`
	RetryOf string `json:"retryOf,omitempty"`

	Created    time.Time `json:"created"`
	Updated    time.Time `json:"updated"`
	DurationMs float64   `json:"durationMs"`

	// CallCount counts tool calls and fetches, and Awaiting those that nobody has decided on.
	CallCount int `json:"callCount"`
	Awaiting  int `json:"awaiting"`

	// ErrorKind and the beginning of ErrorMessage say how the run failed.
	ErrorKind    codemode.Kind `json:"errorKind,omitempty"`
	ErrorMessage string        `json:"errorMessage,omitempty"`
}

// Summarize returns the summaries of runs. It never returns nil.
func Summarize(runs []runstore.RunInfo) []Summary {
	summaries := make([]Summary, len(runs))
	for i := range runs {
		summaries[i] = summaryOf(&runs[i])
	}
	return summaries
}

func summaryOf(info *runstore.RunInfo) Summary {
	return Summary{
		RunID: info.ID, Identity: info.Identity, Seq: info.Seq, Outcome: info.Outcome,
		Title: info.Title, Session: info.Session, RetryOf: info.RetryOf,
		Created: info.Created.UTC(), Updated: info.Updated.UTC(), DurationMs: millis(info.Elapsed),
		CallCount: info.Calls, Awaiting: info.Awaiting, ErrorKind: info.ErrorKind, ErrorMessage: info.Message,
	}
}

func millis(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// A Run is all that is known of a run. Its JSON is what `codemode runs RUN --json` prints.
type Run struct {
	Summary

	Engine  string                     `json:"engine,omitempty"`
	Code    string                     `json:"code"`
	Modules map[string]string          `json:"modules,omitempty"`
	Inputs  map[string]json.RawMessage `json:"inputs,omitempty"`

	Calls []Call `json:"calls"`
	Logs  []Log  `json:"logs"`

	// Result and Error are as in a [codemode.Result]. A run that is in progress or interrupted has neither.
	Result json.RawMessage `json:"result,omitempty"`
	Error  *codemode.Error `json:"error,omitempty"`

	// Pending are the calls that await a decision.
	Pending   []codemode.PendingCall `json:"pending,omitempty"`
	Decisions []runstore.Decision    `json:"decisions,omitempty"`

	// ReplyBytes is the size of all that tools and fetches returned, and OutputBytes that of what went to the model:
	// the result or the error, and the logs, or what a toolkit made of them.
	ReplyBytes  int64 `json:"replyBytes"`
	OutputBytes int64 `json:"outputBytes"`
}

// A Log is the output of one console call, with its time on the run's clock.
type Log struct {
	codemode.Log
	AtMs float64 `json:"atMs"`
}

// The outcomes of calls that have no reply, besides [codemode.OutcomeUnknown] and [codemode.OutcomeDenied].
const (
	OutcomePending    codemode.Outcome = "pending"    // it awaits a decision
	OutcomeApproved   codemode.Outcome = "approved"   // it will be sent when the run is resumed
	OutcomeWaiting    codemode.Outcome = "waiting"    // it is in flight, or queued behind another call
	OutcomeUnanswered codemode.Outcome = "unanswered" // the run ended first, and the call wrote nothing
)

// A Call is a tool call or a fetch.
type Call struct {
	// Index, Provider and Tool are those of a tool call. A fetch has the other three.
	Index    *int   `json:"index,omitempty"`
	Provider string `json:"provider,omitempty"`
	Tool     string `json:"tool,omitempty"`
	Method   string `json:"method,omitempty"`
	URL      string `json:"url,omitempty"`
	Status   int    `json:"status,omitempty"`

	// Line is zero if it is not known.
	Line       int              `json:"line"`
	StartMs    float64          `json:"startMs"`
	DurationMs float64          `json:"durationMs"`
	Outcome    codemode.Outcome `json:"outcome"`

	// Args is the array of the arguments, or the body of a request.
	Args Payload `json:"args,omitzero"`

	// A call has a Reply, an Error with its message, or neither.
	Reply     Payload `json:"reply,omitzero"`
	Error     Payload `json:"error,omitzero"`
	ErrorData Payload `json:"errorData,omitzero"`
}

// Name returns PROVIDER.TOOL, or a fetch's method and URL.
func (c *Call) Name() string {
	if c.Index == nil {
		return "fetch " + c.Method + " " + c.URL
	}
	return c.Provider + "." + c.Tool
}

// NewRun returns a run as it is shown. It shares the memory of detail.
func NewRun(detail *runstore.RunDetail) *Run {
	run := &Run{
		Summary: summaryOf(&detail.RunInfo), Decisions: detail.Decisions, ReplyBytes: detail.ReplyBytes,
		Calls: make([]Call, len(detail.Story.Calls)), Logs: make([]Log, len(detail.Logs)),
	}
	run.Code = detail.Title
	if program := detail.Program; program != nil {
		run.Code, run.Modules, run.Inputs = program.Code, program.Modules, program.Inputs
	}
	if detail.Result != nil {
		run.Engine = detail.Result.Stats.Engine
	}
	// A run that was resumed keeps the result of its pause until it has another.
	if detail.Result != nil && run.Outcome != string(runstore.StateRunning) && run.Outcome != runstore.OutcomeInterrupted {
		run.Result, run.Error = detail.Result.Value, detail.Result.Error
	}
	run.Pending = detail.Undecided

	run.OutputBytes = int64(len(run.Result))
	if run.Error != nil {
		run.OutputBytes += int64(len(run.Error.Error()))
	}
	for i, log := range detail.Logs {
		run.Logs[i] = Log{log.Log, millis(log.At)}
		run.OutputBytes += int64(len(log.Text))
	}
	if detail.Delivered > 0 {
		run.OutputBytes = int64(detail.Delivered)
	}

	decisions := run.decisionsByIndex()
	for i := range detail.Story.Calls {
		recorded := &detail.Story.Calls[i]
		run.Calls[i] = newCall(recorded)
		if recorded.Outcome == "" {
			run.Calls[i].Outcome = run.outcomeWithoutReply(recorded, decisions[recorded.Index])
		}
	}
	return run
}

func (r *Run) decisionsByIndex() map[int]*runstore.Decision {
	byIndex := make(map[int]*runstore.Decision, len(r.Decisions))
	for i := range r.Decisions {
		byIndex[r.Decisions[i].Index] = &r.Decisions[i]
	}
	return byIndex
}

func newCall(recorded *runstore.CallDetail) Call {
	call := Call{
		Provider: recorded.Provider, Tool: recorded.Tool, Method: recorded.Method, URL: recorded.URL, Status: recorded.Status,
		Line: recorded.Line, StartMs: millis(recorded.Start), DurationMs: millis(recorded.Duration), Outcome: recorded.Outcome,
		Args: newPayload(recorded.Args, !recorded.IsFetch), ErrorData: newPayload(recorded.ErrorData, true),
	}
	if !recorded.IsFetch {
		call.Index = new(recorded.Index)
	}
	hasReply := recorded.Status != 0 || slices.Contains([]codemode.Outcome{codemode.OutcomeOK, codemode.OutcomeReused}, recorded.Outcome)
	if hasReply {
		call.Reply = newPayload(recorded.Reply, !recorded.IsFetch)
	} else {
		call.Error = newPayload(recorded.Reply, false)
	}
	return call
}

// outcomeWithoutReply says where a call stands. decision is that on its index, or nil.
func (r *Run) outcomeWithoutReply(call *runstore.CallDetail, decision *runstore.Decision) codemode.Outcome {
	isRunning := r.Outcome == string(runstore.StateRunning)
	isFinished := r.Outcome == string(runstore.StateOK) || r.Outcome == string(runstore.StateFailed)
	switch {
	case call.Wrote && !isRunning:
		return codemode.OutcomeUnknown
	case call.Paused && decision != nil && !decision.Approve:
		return codemode.OutcomeDenied
	case isFinished:
		return OutcomeUnanswered
	case call.Paused && decision == nil:
		return OutcomePending
	case call.Paused && !isRunning:
		return OutcomeApproved
	}
	return OutcomeWaiting
}
