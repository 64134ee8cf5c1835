package journal

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/display"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/workerproto"
)

// PreviewBytes bounds the arguments and the reply in a [codemode.CallRecord] and in a message.
const PreviewBytes = 256

// A Call is a tool call or a fetch, with all that is known of it so far.
type Call struct {
	// ID counts a run's calls and fetches together, from 1.
	ID      int
	IsFetch bool
	// Place is the [codemode.Call.Place]. A fetch has none, and neither has a call whose arguments cannot be read.
	Place int
	// Provider and Spelt are as the guest wrote them. Tool is the tool's own name, or the method of a fetch.
	Provider, Spelt, Tool string
	// Line is zero if it is not known.
	Line  int
	Start time.Duration
	// TraceBefore is how many bytes of [Run.Trace] had been recorded when it was made.
	TraceBefore int
	// Head is that of a fetch. Args is the JSON array of the arguments, or the body of a fetch.
	Head string
	Args []byte

	// Shown is nil unless the call has needed approval. It has the arguments that the decision is about, and with which
	// the call is sent.
	Shown    []byte
	Decision *Decision

	// Rule is the one that has it confirmed, and Charge what it adds to the run's totals.
	Rule   string
	Charge Amounts
	// Wrote says that it may write and was sent, or may have been.
	Wrote bool
	// Reply is nil until it has one.
	Reply *Entry

	// ArgsSize and ReplySize are whole, even if [Run.Keep] has cut the payloads.
	ArgsSize, ReplySize int
}

// Entry returns the event of the guest making the call.
func (c *Call) Entry() Entry {
	entry := Entry{Kind: KindCall, ID: c.ID, Place: c.Place, Provider: c.Provider, Tool: c.Spelt, Name: c.Tool, Line: c.Line, Head: c.Head, Body: c.Args}
	if c.IsFetch {
		entry.Kind = KindFetch
	}
	return entry
}

// CallOf returns the call that an entry records.
func CallOf(e *Entry) *Call {
	return &Call{
		ID: e.ID, IsFetch: e.Kind == KindFetch, Place: e.Place, Provider: e.Provider, Spelt: e.Tool, Tool: e.Name,
		Line: e.Line, Start: e.At, Head: e.Head, Args: e.Body, ArgsSize: len(e.Body),
	}
}

// HasPlace reports whether it is a tool call whose arguments could be read.
func (c *Call) HasPlace() bool { return !c.IsFetch && c.Tool != "" }

// Repeats reports whether the guest made two calls in just the same way.
func (c *Call) Repeats(other *Call) bool {
	return c.IsFetch == other.IsFetch && c.Provider == other.Provider && c.Spelt == other.Spelt && c.Head == other.Head &&
		bytes.Equal(c.Args, other.Args)
}

// AwaitsDecision reports whether the call needs approval, and nobody has decided.
func (c *Call) AwaitsDecision() bool { return c.Shown != nil && c.Decision == nil && c.Reply == nil }

// IsApproved reports whether a person has approved this very call, and not only its tool.
func (c *Call) IsApproved() bool {
	return c.Decision != nil && c.Decision.Approve && c.Decision.Under == nil
}

// SentArgs returns the arguments that a decision was about, or else the program's own.
func (c *Call) SentArgs() []byte {
	if c.Shown != nil {
		return c.Shown
	}
	return c.Args
}

// ToolName returns the tool's own name, or the guest's spelling if that is not known.
func (c *Call) ToolName() string { return cmp.Or(c.Tool, c.Spelt) }

// Name is how a message names the call's tool.
func (c *Call) Name() string {
	if c.IsFetch {
		return "fetch (" + names.Shorten(c.Tool) + ")"
	}
	return names.Shorten(c.Provider) + "." + names.Shorten(c.ToolName())
}

// String is the call as a program would write it, with the start of its arguments.
func (c *Call) String() string {
	if c.IsFetch {
		return "fetch(" + names.Shorten(c.Tool) + " " + display.Preview(c.URL(), PreviewBytes) + ")"
	}
	args := bytes.TrimSuffix(bytes.TrimPrefix(c.Args, []byte("[")), []byte("]"))
	return names.Spell(c.Provider, c.ToolName()) + "(" + display.Preview(args, PreviewBytes) + ")"
}

// httpHead is what is shown of a request's or a response's head. What cannot be read is left out, since a guest or a
// server wrote it.
type httpHead struct {
	URL    string
	Status int
}

func readHead(head string) (read httpHead) {
	_ = json.Unmarshal([]byte(head), &read)
	return read
}

// URL returns that of a fetch.
func (c *Call) URL() string { return readHead(c.Head).URL }

// Status returns that of a fetch's response, or zero if it has none.
func (c *Call) Status() int {
	if c.Reply == nil {
		return 0
	}
	return readHead(c.Reply.Head).Status
}

// Duration is zero without a reply.
func (c *Call) Duration() time.Duration {
	if c.Reply == nil {
		return 0
	}
	return max(c.Reply.At-c.Start, 0)
}

// Failure returns the error that a reply throws in the guest, or nil if it gives a value. A value does not say that the
// call acted: a response may well have the status 422.
func (e *Entry) Failure() *Failure {
	switch e.Status {
	case workerproto.ReplyError:
		return &Failure{Message: string(e.Body)}
	case workerproto.ReplyFailure:
		var failure Failure
		_ = json.Unmarshal(e.Body, &failure) // we wrote it
		return &failure
	}
	return nil
}

// UnknownOutcome returns the reply to a write that is not sent again. how says what became of it.
func (c *Call) UnknownOutcome(how string) *Entry {
	const format = "The call of %s %s, so its outcome is unknown. It was not sent again. Check whether it took effect before repeating it."
	return Failure{Message: fmt.Sprintf(format, c.Name(), how)}.Reply(codemode.OutcomeUnknown)
}

// Denial returns the reply to a call whose Decision denies it.
func (c *Call) Denial() *Entry {
	message := "Approval was denied, so " + c.Name() + " was not called"
	if c.Decision.Reason != "" {
		message += ": " + c.Decision.Reason
	}
	return Failure{Message: message}.Reply(codemode.OutcomeDenied)
}

// The outcomes of calls that have no reply, besides [codemode.OutcomeUnknown] and [codemode.OutcomeDenied].
const (
	OutcomePending    codemode.Outcome = "pending"    // it awaits a decision
	OutcomeApproved   codemode.Outcome = "approved"   // it will be sent when the run is resumed
	OutcomeWaiting    codemode.Outcome = "waiting"    // it is in flight, or queued behind another call
	OutcomeUnanswered codemode.Outcome = "unanswered" // the run ended first, and the call wrote nothing
)

// A Liveness says whether a call that has no reply can still get one.
type Liveness int

// The degrees of a run's liveness.
const (
	Running   Liveness = iota // a process has the run
	Suspended                 // it is paused or was interrupted, and can be resumed
	Finished                  // it has ended for good
)

// Outcome says what has become of the call.
func (c *Call) Outcome(run Liveness) codemode.Outcome {
	switch {
	case c.Reply != nil:
		return c.Reply.Outcome
	case c.Wrote && run != Running:
		return codemode.OutcomeUnknown
	case c.Decision != nil && !c.Decision.Approve:
		return codemode.OutcomeDenied
	case run == Finished:
		return OutcomeUnanswered
	case c.AwaitsDecision():
		return OutcomePending
	case c.Decision != nil && run == Suspended:
		return OutcomeApproved
	}
	return OutcomeWaiting
}

// Pending returns the call as it is put to whoever decides.
func (c *Call) Pending() codemode.PendingCall {
	args, _ := jsonx.Split(c.Shown, jsonx.ValueDepth) // if a stage has left them unreadable, none are shown or sent
	return codemode.PendingCall{Index: c.Place, Provider: c.Provider, Tool: c.Tool, Args: append([]json.RawMessage{}, args...), Rule: c.Rule}
}

// record returns a call that has a reply as a result has it.
func (c *Call) record() codemode.CallRecord {
	record := codemode.CallRecord{
		Index: c.Place, Provider: display.Preview(c.Provider, PreviewBytes), Tool: display.Preview(c.Tool, PreviewBytes),
		Line: c.Line, Start: c.Start, Duration: c.Duration(), Outcome: c.Reply.Outcome, Args: display.Preview(c.Args, PreviewBytes),
	}
	reply := compactStart(c.Reply.Body, PreviewBytes+1)
	if c.IsFetch {
		record.Args = display.Preview(jsonx.Marshal([]string{c.URL(), string(c.Args)}), PreviewBytes)
	}
	if failure := c.Reply.Failure(); failure != nil {
		reply = []byte(failure.Message)
	} else if status := c.Status(); status != 0 {
		reply = fmt.Appendf(nil, "%d %s", status, reply)
	}
	record.Reply = display.Preview(reply, PreviewBytes)
	return record
}

// compactStart returns the first bytes of some JSON, without the white space between its tokens. Many tools indent their
// replies, which would leave a preview room for little else.
func compactStart(value []byte, bytes int) []byte {
	var start []byte
	inString, isEscaped := false, false
	for _, c := range value {
		if len(start) == bytes {
			break
		}
		if inString || c > ' ' {
			start = append(start, c)
		}
		inString = inString != (c == '"' && !isEscaped)
		isEscaped = c == '\\' && !isEscaped
	}
	return start
}
