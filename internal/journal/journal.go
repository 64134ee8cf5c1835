// Package journal is the record of a run, and the seam through which a pool writes and replays it.
//
// A run is its program, a random seed, and the ordered record of all that came in from outside. Replaying that in a
// fresh isolate gives the same state, with no tool called. The pool knows how to record and replay. Package durable
// knows where journals are kept and what may be sent again. Neither imports the other: a [Tape] travels between them
// in the context of Execute.
//
// Entries are stored, so the numbers and meanings in this file never change.
package journal

import (
	"encoding/json"
	"time"

	"github.com/codemode/codemode"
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

	// KindPending says that the call with that ID awaits a decision, and that its tool has not acted.
	KindPending Kind = 5

	// KindTrace has in Body what only the worker sees: which reply or timer began each turn, what the clocks read, and
	// what random helpers returned. It comes before any entry that depends on it. See [workerproto.Trace].
	KindTrace Kind = 6

	// KindLog is a line of the console, with its level in Name and its text in Body.
	KindLog Kind = 7
)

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

	// Line is where the program made the call, or zero. It is known only if [Tape.Lines] asked for it.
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

// Refusal returns a reply that the guest gets as an error with that message, and with that error.outcome.
func Refusal(message string, outcome codemode.Outcome) *Entry {
	body, _ := json.Marshal(Failure{Message: message, Outcome: outcome}) // strings cannot fail
	return &Entry{Kind: KindReply, Status: workerproto.ReplyFailure, Outcome: outcome, Body: body}
}
