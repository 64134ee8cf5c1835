package daemonproto

import (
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

// The features for runs that are kept.
const (
	FeatureResume   = "resume"
	FeatureRunID    = "runId"
	FeatureRetryOf  = "retryOf"
	FeatureSessions = "sessions"
)

// Resume are the parameters of resume: those of execute that are not the program, and the decisions.
type Resume struct {
	Execute
	Decisions []Decision `json:"decisions,omitempty"`
}

// A Decision is a [codemode.Decision] in which a missing field shows. None may be taken for call 0, or for a denial.
type Decision struct {
	Index   *int   `json:"index"`
	Approve *bool  `json:"approve"`
	Reason  string `json:"reason,omitempty"`
}

// DecisionsOf returns decisions as they are sent.
func DecisionsOf(decisions []codemode.Decision) []Decision {
	sent := make([]Decision, len(decisions))
	for i, decision := range decisions {
		sent[i] = Decision{Index: &decision.Index, Approve: &decision.Approve, Reason: decision.Reason}
	}
	return sent
}

// Native returns the decision that was sent, or an INVALID_REQUEST.
func (d Decision) Native() (codemode.Decision, error) {
	if d.Index == nil || d.Approve == nil {
		return codemode.Decision{}, fault.Invalid(`each decision needs "index" and "approve"`)
	}
	return codemode.Decision{Index: *d.Index, Approve: *d.Approve, Reason: d.Reason}, nil
}

// CloseSession are the parameters of closeSession.
type CloseSession struct {
	Session string `json:"session"`
}
