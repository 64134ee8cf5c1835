package daemonproto

import (
	"encoding/json"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
)

// The methods for runs that are kept, and the paths that take them as a POST.
const (
	MethodResume       = "resume"
	MethodCloseSession = "closeSession"

	PathResume       = "/v1/resume"
	PathCloseSession = "/v1/closeSession"
)

// Resume are the parameters of resume: those of execute that are not the program, and the decisions.
type Resume struct {
	Execute
	Decisions []Decision `json:"decisions,omitempty"`
}

// A Decision is a [codemode.Decision] in which a missing field shows. None may be taken for call 0, or for a denial.
type Decision struct {
	Index   *int            `json:"index"`
	Approve *bool           `json:"approve"`
	Reason  string          `json:"reason,omitempty"`
	ForRun  bool            `json:"forRun,omitempty"`
	Args    json.RawMessage `json:"args,omitempty"`
}

// DecisionsOf returns decisions as they are sent.
func DecisionsOf(decisions []codemode.Decision) []Decision {
	sent := make([]Decision, len(decisions))
	for i, decision := range decisions {
		sent[i] = Decision{Index: &decision.Index, Approve: &decision.Approve, Reason: decision.Reason, ForRun: decision.ForRun, Args: decision.Args}
	}
	return sent
}

// NativeDecisions returns the decisions that were sent, or an INVALID_REQUEST.
func NativeDecisions(sent []Decision) (decisions []codemode.Decision, err error) {
	for _, d := range sent {
		if d.Index == nil || d.Approve == nil {
			return nil, fault.Invalid(`each decision needs "index" and "approve"`)
		}
		decisions = append(decisions, codemode.Decision{Index: *d.Index, Approve: *d.Approve, Reason: d.Reason, ForRun: d.ForRun, Args: d.Args})
	}
	return decisions, nil
}

// CloseSession are the parameters of closeSession.
type CloseSession struct {
	Session string `json:"session"`
	Owner
}

// MethodUndone says that a run's writes were rolled back.
const MethodUndone = "undone"

// Undone are its parameters.
type Undone struct {
	RunID string `json:"runId"`
	// Index, if not nil, is that of a call which was pending. What the run did before it paused there still stands.
	Index *int `json:"index,omitempty"`
	Owner
}
