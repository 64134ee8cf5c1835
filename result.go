package codemode

import (
	"encoding/json"
	"fmt"
	"time"
)

// A Result says how a run ended. Its JSON form is what `codemode run --json` prints.
type Result struct {
	// Value is the program's answer. It is nil if that was undefined, or if the program failed.
	Value json.RawMessage `json:"result,omitempty"`

	// Lost names the first few values of the answer that JSON cannot hold, and that are null in Value, as in
	// "result.total is NaN".
	Lost []string `json:"lost,omitempty"`

	// Logs is the console's output, in order, however the run ended.
	Logs []Log `json:"logs"`

	// Error is nil if the program succeeded.
	Error *Error `json:"error,omitempty"`

	Stats Stats `json:"stats"`

	// Execution is the id of the retained execution that the answer's handles belong to, or "" if none is retained.
	// It is unguessable, and whoever has it can invoke them.
	Execution string `json:"execution,omitempty"`

	// Calls are the run's tool calls in the order made, if [Request.RecordCalls] asked for them.
	Calls []CallRecord `json:"calls,omitzero"`

	// Fetches are the same for the run's fetches. Each has its method as Tool, its URL and body as Args, and the status
	// before the body of its Reply. Index counts the fetches from zero.
	Fetches []CallRecord `json:"fetches,omitempty"`

	// Files are those that the run has saved, however it ended.
	Files []File `json:"files,omitempty"`

	// RunID is the id under which a [Resumer] keeps the run, or "" if it is not kept.
	RunID string `json:"runId,omitempty"`

	// Pending are the calls that await a decision, if the run has paused.
	Pending []PendingCall `json:"pending,omitempty"`

	// Plan comes with Pending, if [Request.Plan] asked for it and the rehearsal did not fail.
	Plan *Plan `json:"plan,omitempty"`
}

// Decode stores the answer in the value that target points to, as [json.Unmarshal] does. If the program failed, it
// returns that *Error. An answer of undefined decodes as null.
func (r Result) Decode(target any) error {
	switch {
	case r.Error != nil:
		return r.Error
	case r.Value == nil:
		return json.Unmarshal([]byte("null"), target)
	}
	return json.Unmarshal(r.Value, target)
}

// A Log is the output of one console call.
type Log struct {
	// Level is "log", "info", "debug", "warn" or "error".
	Level string `json:"level"`
	Text  string `json:"text"`
}

// Stats are a run's measurements, taken outside the worker.
type Stats struct {
	// Engine is "quickjs" or "v8".
	Engine string

	// Duration runs from when a ready worker took the run. It leaves out the time in the queue.
	Duration time.Duration

	// ToolCalls counts the tool calls that were dispatched.
	ToolCalls int
}

type statsJSON struct {
	Engine     string  `json:"engine"`
	DurationMs float64 `json:"durationMs"`
	ToolCalls  int     `json:"toolCalls"`
}

// MarshalJSON writes the duration in milliseconds.
func (s Stats) MarshalJSON() ([]byte, error) {
	return json.Marshal(statsJSON{s.Engine, toMillis(s.Duration), s.ToolCalls})
}

// UnmarshalJSON reads what MarshalJSON writes.
func (s *Stats) UnmarshalJSON(data []byte) error {
	var read statsJSON
	if err := json.Unmarshal(data, &read); err != nil {
		return err
	}
	*s = Stats{Engine: read.Engine, Duration: fromMillis(read.DurationMs), ToolCalls: read.ToolCalls}
	return nil
}

// A Kind is a way in which a program fails. Later releases may add kinds.
type Kind string

// The kinds of failure.
const (
	KindSyntax  Kind = "syntax"  // it does not parse, or nests too deep
	KindThrow   Kind = "throw"   // it threw, or left a rejection unhandled
	KindTimeout Kind = "timeout" // one of the two clocks ran out
	KindMemory  Kind = "memory"  // it filled its memory
	KindPayload Kind = "payload" // its source, its answer or what it threw is over the bound
	KindValue   Kind = "value"   // its answer cannot be written as JSON
	KindStalled Kind = "stalled" // it awaits something that nothing can settle

	KindPaused    Kind = "paused"    // it awaits a decision on [Result.Pending], and can be resumed
	KindMismatch  Kind = "mismatch"  // on replay it did not do what its journal says
	KindAbandoned Kind = "abandoned" // it had not finished when it was mended, or when its session went on or ended
	KindRepeat    Kind = "repeat"    // it was stopped before a write that might have repeated one of [Error.EarlierRun]
)

// An Error is a program's own failure, written for the model that has to mend it.
type Error struct {
	Kind Kind `json:"kind"`

	// Name is that of the thrown error, such as "TypeError", and "Error" where there is no better one.
	Name string `json:"name"`

	// Message is never empty.
	Message string `json:"message"`

	// Line and Column place the failure in the text as submitted. They count from 1, columns in UTF-16 units, and
	// are zero if the failure has no place there.
	Line   int `json:"line,omitempty"`
	Column int `json:"column,omitempty"`

	// Stack has the frames of the program and its modules, if there are any.
	Stack string `json:"stack,omitempty"`

	// EarlierRun is set with [KindRepeat]. It is the id to give as [Request.RetryOf] or [Request.RepeatWrites].
	EarlierRun string `json:"earlierRun,omitempty"`
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Name + ": " + e.Message
	}
	return fmt.Sprintf("%s: %s (line %d, column %d)", e.Name, e.Message, e.Line, e.Column)
}
