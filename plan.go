package codemode

import "encoding/json"

// A Plan is what a paused run would do if it went on, as a rehearsal found. See [Request.Plan].
type Plan struct {
	ID string `json:"id"`

	// Complete says that the rehearsal reached the program's end. If not, Stopped says why.
	Complete bool   `json:"complete"`
	Stopped  string `json:"stopped,omitempty"`

	// Assumes names the parts of replies on which the program may have branched. The rehearsal made them up.
	Assumes []string `json:"assumes,omitempty"`

	// Steps has the pending calls, and every later one that would need approval.
	Steps []Step `json:"steps"`
}

// A Step is one call of a [Plan].
type Step struct {
	// Step is its place in the plan, from zero.
	Step int `json:"step"`

	// Index is that of the [PendingCall], or nil if the program has yet to make the call.
	Index    *int   `json:"index,omitempty"`
	Provider string `json:"provider"`
	Tool     string `json:"tool"`

	// Args has null at each place that Needs marks.
	Args  []json.RawMessage `json:"args"`
	Needs []Need            `json:"needs,omitempty"`

	// Rule, if not empty, is the one that has the call confirmed.
	Rule string `json:"rule,omitempty"`
}

// A Need marks a place that will hold an identifier from an earlier step's reply. At and From are JSON Pointers, into the
// array of arguments and into that reply.
type Need struct {
	At   string `json:"at"`
	Step int    `json:"step"`
	From string `json:"from"`
}

// Approve returns the decision that approves each step once, with exactly its arguments. The steps in except are denied. Any
// other call pauses the run again, and so do the remaining steps once an approved one has failed.
func (p *Plan) Approve(except ...int) Decision {
	return Decision{Plan: p.ID, Approve: true, Except: except}
}

// Deny returns the decision that denies every step.
func (p *Plan) Deny(reason string) Decision { return Decision{Plan: p.ID, Reason: reason} }
