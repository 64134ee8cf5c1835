package daemonproto

import (
	"bytes"
	"encoding/json"
	"errors"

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
	Decisions []Decision   `json:"decisions,omitempty"`
	Plan      PlanDecision `json:"plan,omitzero"`
	Cancel    bool         `json:"cancel,omitempty"`
}

// A PlanDecision decides a plan. In its place, true only asks for a plan at the next pause.
type PlanDecision struct {
	ID      string `json:"id"`
	Approve *bool  `json:"approve"`
	Except  []int  `json:"except,omitempty"`
	Reason  string `json:"reason,omitempty"`

	// IsWanted is set for either form.
	IsWanted bool `json:"-"`
}

// UnmarshalJSON refuses a key that it does not know, since a misspelt except would approve its steps.
func (p *PlanDecision) UnmarshalJSON(data []byte) error {
	type plain PlanDecision
	if json.Unmarshal(data, &p.IsWanted) == nil {
		return nil
	}
	p.IsWanted = true
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode((*plain)(p)); err != nil {
		return err
	}
	if p.ID == "" || p.Approve == nil {
		return errors.New(`the decision on a plan needs "id" and "approve"`)
	}
	return nil
}

// MarshalJSON writes what UnmarshalJSON reads.
func (p PlanDecision) MarshalJSON() ([]byte, error) {
	type plain PlanDecision
	if p.ID == "" {
		return json.Marshal(p.IsWanted)
	}
	return json.Marshal(plain(p))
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
func DecisionsOf(decisions []codemode.Decision) (sent []Decision, plan PlanDecision) {
	for _, d := range decisions {
		if d.Plan != "" {
			plan = PlanDecision{ID: d.Plan, Approve: &d.Approve, Except: d.Except, Reason: d.Reason}
		} else {
			sent = append(sent, Decision{Index: &d.Index, Approve: &d.Approve, Reason: d.Reason, ForRun: d.ForRun, Args: d.Args})
		}
	}
	return sent, plan
}

// NativeDecisions returns the decisions that were sent, or an INVALID_REQUEST.
func NativeDecisions(sent []Decision, plan PlanDecision) (decisions []codemode.Decision, err error) {
	for _, d := range sent {
		if d.Index == nil || d.Approve == nil {
			return nil, fault.Invalid(`each decision needs "index" and "approve"`)
		}
		decisions = append(decisions, codemode.Decision{Index: *d.Index, Approve: *d.Approve, Reason: d.Reason, ForRun: d.ForRun, Args: d.Args})
	}
	if plan.ID != "" {
		decisions = append(decisions, codemode.Decision{Plan: plan.ID, Approve: *plan.Approve, Except: plan.Except, Reason: plan.Reason})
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
