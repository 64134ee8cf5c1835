package codemode

import (
	"encoding/json"
	"time"
)

// An Outcome is how a tool call ended.
type Outcome string

// The outcomes of calls.
const (
	OutcomeOK      Outcome = "ok"      // the tool replied
	OutcomeError   Outcome = "error"   // it did not act: it was never sent, or its receiver refused it
	OutcomeDenied  Outcome = "denied"  // a policy or a decision kept it from being sent
	OutcomeReused  Outcome = "reused"  // it was answered from the record of the run in [Request.RetryOf]
	OutcomeUnknown Outcome = "unknown" // it was sent, and nobody knows whether the tool acted
)

// A CallRecord describes one tool call of a run. A call that is still waiting to be sent when the run ends or pauses
// has none.
type CallRecord struct {
	// Index is the [Call.Place].
	Index    int    `json:"index"`
	Provider string `json:"provider"`
	Tool     string `json:"tool"`

	// Line is where the program made the call, from 1, or zero if that is not known.
	Line int `json:"line"`

	// Start is when the call was made, on the run's clock. The JSON has it and Duration in milliseconds.
	Start    time.Duration `json:"-"`
	Duration time.Duration `json:"-"`

	Outcome Outcome `json:"outcome"`

	// Args is the JSON array of the arguments, and Reply is the JSON of the reply or the message of the error. Each
	// is cut after 256 bytes, and then ends in "…".
	Args  string `json:"args"`
	Reply string `json:"reply,omitempty"`
}

// plainCallRecord has the fields without the methods, which would recurse.
type plainCallRecord CallRecord

type callRecordJSON struct {
	plainCallRecord
	StartMs    float64 `json:"startMs"`
	DurationMs float64 `json:"durationMs"`
}

// MarshalJSON writes the times in milliseconds.
func (c CallRecord) MarshalJSON() ([]byte, error) {
	return json.Marshal(callRecordJSON{plainCallRecord(c), toMillis(c.Start), toMillis(c.Duration)})
}

// UnmarshalJSON reads what MarshalJSON writes.
func (c *CallRecord) UnmarshalJSON(data []byte) error {
	var read callRecordJSON
	if err := json.Unmarshal(data, &read); err != nil {
		return err
	}
	*c = CallRecord(read.plainCallRecord)
	c.Start, c.Duration = fromMillis(read.StartMs), fromMillis(read.DurationMs)
	return nil
}

func toMillis(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func fromMillis(ms float64) time.Duration {
	return time.Duration(ms * float64(time.Millisecond)).Round(time.Microsecond)
}
