// Package journal is the record of a run: its events, and the one fold that makes a [Run] of them.
//
// A run is its program, a random seed, and the ordered record of all that came in from outside. Replaying that in a
// fresh isolate gives the same state, with no tool called. Resuming, mending, a result's calls and the inspector all read
// the fold, so they cannot disagree on what became of a call.
//
// Entries are stored, so the numbers and meanings in this file never change.
package journal

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/workerproto"
)

// A Kind says what an entry records, and so which of its fields are set. Every entry has At.
type Kind uint8

// The kinds of entries.
const (
	// KindStart is the first entry. It has Program.
	KindStart Kind = 1

	// KindCall is a tool call that the guest made. It has ID, Place, Provider, Tool, Name and Line, and in Body the
	// JSON array of the arguments.
	KindCall Kind = 2

	// KindFetch is a fetch that the guest made. It has ID, the request's Head and Body, and in Name its method.
	KindFetch Kind = 3

	// KindReply is the reply to the call or fetch with that ID. It has Status, Outcome, Head and Body. Replies are
	// recorded in the order in which the guest gets them.
	KindReply Kind = 4

	// KindPending says that the call with that ID awaits a decision on the arguments in Body, and that its tool has not
	// acted. Name is the rule that has it confirmed, if one does. An earlier decision on the call no longer holds.
	KindPending Kind = 5

	// KindTrace has in Body what only the worker sees: which reply or timer began each turn, what the clocks read, and
	// what random helpers returned. It comes before any entry that depends on it. See [workerproto.Trace].
	KindTrace Kind = 6

	// KindLog is a line of the console, with its level in Name and its text in Body. ID counts the guest's own lines
	// from 1, and is zero for a warning of the executor's.
	KindLog Kind = 7

	// KindIntent says that the call or fetch with that ID, which may write, is about to be sent. Until a KindReply,
	// KindPending or KindUnsent with the same ID follows, its outcome is unknown.
	KindIntent Kind = 32
	// KindUnsent withdraws the intent with that ID: the run ended before the call was sent.
	KindUnsent Kind = 33
	// KindEarlierWrite is a write made by a run that this one mends. It has a digest of the call in Tool, how a log
	// names the call in Name, and the reply's Status, Outcome, Head and Body. From version 2 of the format, Provider has
	// the JSON of what its arguments were like.
	KindEarlierWrite Kind = 34
	// KindEarlierClock has in Body the encoded entries from which a mended run takes its seed and its clock readings.
	// If ID is not zero, the run does not take them, and only hands them on.
	KindEarlierClock Kind = 35
	// KindDecision has in Body the JSON of the [Decision] on the call with that ID.
	KindDecision Kind = 36

	// KindPolicy has in Body all the restrictions that hold for the run from here on.
	KindPolicy Kind = 37

	// KindPlan has in Body the JSON of a [codemode.Plan]. Head, if not empty, is the rehearsal's trace, whose clock readings the
	// run is lent once the plan is approved.
	KindPlan Kind = 38

	// KindPlanDecision has in Body the JSON of the [Decision] on the latest plan. Each call that it covers gets one of its own.
	KindPlanDecision Kind = 39

	// KindCharge has in Body the [Amounts] that the call with that ID adds to the run's totals, unless it does not act. If ID is
	// zero, they are the totals of the runs that this one mends.
	KindCharge Kind = 40
)

// IsCall reports whether entries of this kind are calls of tools or fetches.
func (k Kind) IsCall() bool { return k == KindCall || k == KindFetch }

// IsDecision reports whether entries of this kind record what a person has decided.
func (k Kind) IsDecision() bool { return k == KindDecision || k == KindPlanDecision }

// An Entry is one event of a run. Nothing changes it, or its Body, once it is made.
type Entry struct {
	Kind Kind

	// At is the time on the run's clock, which stands while the run is paused or no process has it.
	At time.Duration

	// ID counts a run's calls and fetches together, from 1.
	ID int

	// Place is the [codemode.Call.Place].
	Place int

	// Provider and Tool are as the guest spelt them, and Name is the tool's own name.
	Provider, Tool, Name string

	// Line is where the program made the call, or zero.
	Line int

	Status  workerproto.Status
	Outcome codemode.Outcome

	// Head is all of an HTTP request or response but its body, as JSON.
	Head string
	Body []byte

	Program *Program
}

// A Program is all that a guest is given at its start.
type Program struct {
	Code       string                     `json:"code"`
	Modules    map[string]string          `json:"modules,omitempty"`
	Inputs     map[string]json.RawMessage `json:"inputs,omitempty"`
	RichValues bool                       `json:"richValues,omitempty"`

	// Providers is the JSON of [workerproto.Run.Providers]. Each of Preludes is a provider's name and its prelude.
	Providers string      `json:"providers,omitempty"`
	Preludes  [][2]string `json:"preludes,omitempty"`

	// Outbound says that the guest could fetch.
	Outbound bool `json:"outbound,omitempty"`

	// Limits are those that the guest can feel, by their names in the protocol.
	Limits map[string]int64 `json:"limits"`

	// Packages has a digest of each npm package that the program or its modules mention, by its name.
	Packages map[string]string `json:"packages,omitempty"`

	// Seed starts the guest's random numbers. A mended run has that of the run that it mends.
	Seed []byte `json:"seed"`

	// KeyPrefix begins the key of each call. It is the run's own, even if the seed is not.
	KeyPrefix string `json:"keyPrefix"`
}

// Size returns about how many bytes the entry holds.
func (e *Entry) Size() int64 {
	const overhead = 160
	n := overhead + len(e.Provider) + len(e.Tool) + len(e.Name) + len(e.Head) + len(e.Body)
	if p := e.Program; p != nil {
		n += len(p.Code) + len(p.Providers)
		for name, text := range p.Modules {
			n += len(name) + len(text)
		}
		for name, value := range p.Inputs {
			n += len(name) + len(value)
		}
		for _, prelude := range p.Preludes {
			n += len(prelude[0]) + len(prelude[1])
		}
	}
	return int64(n)
}

// A Failure is the Body of a reply with the status [workerproto.ReplyFailure]: an error with more than a message.
type Failure struct {
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
	Code    int             `json:"code,omitempty"`

	// Outcome is "denied", "unknown" or "".
	Outcome codemode.Outcome `json:"outcome,omitempty"`
}

// Reply returns the reply that throws a failure in the guest, for a call with that outcome.
func (f Failure) Reply(outcome codemode.Outcome) *Entry {
	if outcome != codemode.OutcomeError {
		f.Outcome = outcome
	}
	if f.Data == nil && f.Code == 0 && f.Outcome == "" {
		return &Entry{Kind: KindReply, Status: workerproto.ReplyError, Outcome: outcome, Body: []byte(f.Message)}
	}
	return &Entry{Kind: KindReply, Status: workerproto.ReplyFailure, Outcome: outcome, Body: jsonx.Marshal(f)}
}

// A Decision is one that has been recorded.
type Decision struct {
	codemode.Decision
	By string    `json:"by,omitempty"`
	At time.Time `json:"at"`
	// Under, if not nil, says that nobody was asked: the decision on the call with that index allowed the tool for the
	// run, or denied the very same call.
	Under *int `json:"under,omitempty"`

	// Step, if not nil, says that the call is that step of the plan which was decided.
	Step *int `json:"step,omitempty"`
}

// Entry returns the event of a decision on the call with that ID.
func (d *Decision) Entry(id int) Entry {
	return Entry{Kind: KindDecision, ID: id, Body: jsonx.Marshal(d)}
}

// Extend returns the same decision for a further call that it covers.
func (d *Decision) Extend(to *Call) *Decision {
	return &Decision{Decision: codemode.Decision{Index: to.Place, Approve: d.Approve, Reason: d.Reason}, By: d.By, At: d.At, Under: &d.Index}
}

// ForStep returns what a plan's decision makes of the call that is one of its steps.
func (d *Decision) ForStep(step int, call *Call) *Decision {
	approve := d.Approve && !slices.Contains(d.Except, step)
	return &Decision{Decision: codemode.Decision{Index: call.Place, Approve: approve, Reason: d.Reason, Plan: d.Plan}, By: d.By, At: d.At, Step: &step}
}

// String says what was decided, by whom and when.
func (d *Decision) String() string {
	text := "denied"
	if d.Approve {
		text = "approved"
	}
	if d.By != "" {
		text += fmt.Sprintf(" by %q", d.By)
	}
	text += " at " + d.At.Format(time.RFC3339)
	switch {
	case d.Under != nil:
		text += fmt.Sprintf(", along with call %d", *d.Under)
	case d.Step != nil:
		text += fmt.Sprintf(", as step %d of a plan", *d.Step)
	case d.ForRun:
		text += ", with all later calls of its tool"
	}
	return text
}
