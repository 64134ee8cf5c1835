// Package inspector shows what runs did. It has the form in which `codemode runs` prints a run, and the page of
// `codemode ui`, where a person can also decide on pending calls.
//
// All that a run holds is untrusted text. This package passes it on unchanged: the terminal's printer and the page
// each make it harmless where they show it.
package inspector

import (
	"encoding/json"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/journal"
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
	Title    string `json:"title"`
	Session  string `json:"session,omitempty"`
	RetryOf  string `json:"retryOf,omitempty"`
	MendedBy string `json:"mendedBy,omitempty"`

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
		Title: info.Title, Session: info.Session, RetryOf: info.RetryOf, MendedBy: info.MendedBy,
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
	Plan      *codemode.Plan         `json:"plan,omitempty"`
	Decisions []*journal.Decision    `json:"decisions,omitempty"`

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
	past := detail.Journal
	run := &Run{
		Summary: summaryOf(&detail.RunInfo), Code: detail.Title, Pending: detail.Undecided(), Plan: detail.OpenPlan(), Decisions: past.Decisions,
		Calls: make([]Call, len(past.Calls)), Logs: make([]Log, len(past.Logs)),
	}
	if program := past.Program; program != nil {
		run.Code, run.Modules, run.Inputs = program.Code, program.Modules, program.Inputs
	}
	if detail.Result != nil {
		run.Engine = detail.Result.Stats.Engine
	}
	// A run that was resumed keeps the result of its pause until it has another.
	if detail.Result != nil && run.Outcome != string(runstore.StateRunning) && run.Outcome != runstore.OutcomeInterrupted {
		run.Result, run.Error = detail.Result.Value, detail.Result.Error
	}

	run.OutputBytes = int64(len(run.Result))
	if run.Error != nil {
		run.OutputBytes += int64(len(run.Error.Error()))
	}
	for i, log := range past.Logs {
		run.Logs[i] = Log{log.Log, millis(log.At)}
		run.OutputBytes += int64(len(log.Text))
	}
	if detail.Delivered > 0 {
		run.OutputBytes = int64(detail.Delivered)
	}
	for i, call := range past.Calls {
		run.Calls[i] = newCall(call, detail.Liveness())
		run.ReplyBytes += int64(call.ReplySize)
	}
	return run
}

func newCall(made *journal.Call, run journal.Liveness) Call {
	call := Call{
		Line: made.Line, StartMs: millis(made.Start), DurationMs: millis(made.Duration()), Outcome: made.Outcome(run),
		Args: Payload{Bytes: made.SentArgs(), Size: made.ArgsSize, isJSON: !made.IsFetch},
	}
	if made.IsFetch {
		call.Method, call.URL, call.Status = made.Tool, made.URL(), made.Status()
	} else {
		call.Index, call.Provider, call.Tool = &made.Place, made.Provider, made.ToolName()
	}
	if made.Reply == nil {
		return call
	}
	if failure := made.Reply.Failure(); failure != nil {
		call.Error, call.ErrorData = newPayload([]byte(failure.Message), false), newPayload(failure.Data, true)
	} else {
		call.Reply = Payload{Bytes: made.Reply.Body, Size: made.ReplySize, isJSON: !made.IsFetch}
	}
	return call
}
