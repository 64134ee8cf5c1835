package journal

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/workerproto"
)

// A Run is what a journal says. The zero Run is that of an empty one. It shares the memory of its entries.
type Run struct {
	// Keep, if not zero, cuts each payload after so many bytes and drops the trace, so that a run which moves gigabytes can
	// be followed. Such a Run cannot be replayed.
	Keep int

	// Program is nil if the run ended before it began.
	Program *Program
	// Calls are the tool calls and fetches, in the order made.
	Calls []*Call
	// Replies are in the order in which the guest gets them.
	Replies   []*Entry
	Decisions []*Decision
	Logs      []Log
	Trace     []byte

	// EarlierWrites and EarlierClock come from the runs that this one mends.
	EarlierWrites []Entry
	EarlierClock  []byte
	// IsUnlent says that the run did not take EarlierClock.
	IsUnlent bool

	// EarlierTotals are what those runs have added to the totals of rules.
	EarlierTotals Amounts

	// Plan is the latest [KindPlan], or nil. PlanDecision is nil until that is decided, and isPlanOpen says that the run
	// has not gone on since.
	Plan         *Entry
	PlanDecision *Decision
	isPlanOpen   bool

	// Policy is the body of the last [KindPolicy], or nil.
	Policy []byte

	// Elapsed is the time on the run's clock, and Size is about the bytes of the run's own entries.
	Elapsed time.Duration
	Size    int64

	// Waited is the part of Elapsed in which a call awaited a decision, while other calls were still in flight.
	Waited       time.Duration
	waitingSince *time.Duration

	// Precedents has the decisions that also cover later calls.
	Precedents Precedents
}

// Precedents are the approvals with ForRun, each for a tool, and the denials, each for a tool and its arguments.
type Precedents map[precedent]*Decision

type precedent struct {
	provider, tool string
	args           [sha256.Size]byte // zero for any
}

// Of returns the one that covers a call, or nil. A denial wins.
func (p Precedents) Of(call *Call) *Decision {
	if len(p) == 0 {
		return nil
	}
	return cmp.Or(p[precedent{call.Provider, call.Tool, sha256.Sum256(call.Args)}], p[precedent{provider: call.Provider, tool: call.Tool}])
}

// A Log is a line of the console.
type Log struct {
	codemode.Log
	At time.Duration
	// Number counts the guest's own lines from 1, and is zero for a warning of the executor's.
	Number int
}

// Fold returns what some entries say. Its error says how they contradict each other.
func Fold(entries []Entry) (*Run, error) {
	run := &Run{}
	for _, entry := range entries {
		if err := run.Apply(entry); err != nil {
			return nil, err
		}
	}
	return run, nil
}

// Apply takes the journal's next entry.
func (r *Run) Apply(entry Entry) error {
	switch entry.Kind {
	case KindEarlierWrite:
		r.EarlierWrites = append(r.EarlierWrites, entry)
		return nil
	case KindEarlierClock:
		r.EarlierClock, r.IsUnlent = entry.Body, entry.ID != 0
		return nil
	}
	if entry.Kind == KindCharge && entry.ID == 0 {
		return json.Unmarshal(entry.Body, &r.EarlierTotals)
	}
	r.Elapsed = max(r.Elapsed, entry.At)
	r.Size += entry.Size()
	r.isPlanOpen = r.isPlanOpen && (entry.Kind == KindDecision || entry.Kind == KindLog || entry.Kind == KindPolicy)

	switch entry.Kind {
	case KindStart:
		r.Program = entry.Program
	case KindPolicy:
		r.Policy = entry.Body
	case KindPlan:
		r.Plan, r.PlanDecision, r.isPlanOpen = new(entry), nil, true
	case KindPlanDecision:
		if err := json.Unmarshal(entry.Body, &r.PlanDecision); err != nil || r.Plan == nil {
			return errors.New("the decision on a plan cannot be read")
		}
	case KindLog:
		r.Logs = append(r.Logs, Log{codemode.Log{Level: entry.Name, Text: string(entry.Body)}, entry.At, entry.ID})
	case KindTrace:
		if r.Keep == 0 {
			r.Trace = append(r.Trace, entry.Body...)
		}
	case KindCall, KindFetch:
		if entry.ID != len(r.Calls)+1 {
			return fmt.Errorf("call %d is out of order", entry.ID)
		}
		call := r.cutCall(CallOf(&entry))
		call.TraceBefore = len(r.Trace)
		r.Calls = append(r.Calls, call)
	default:
		if entry.ID < 1 || entry.ID > len(r.Calls) {
			return fmt.Errorf("there is no call %d", entry.ID)
		}
		return r.applyToCall(r.Calls[entry.ID-1], entry)
	}
	return nil
}

func (r *Run) applyToCall(call *Call, entry Entry) error {
	switch entry.Kind {
	case KindIntent:
		call.Wrote = true
	case KindUnsent:
		call.Wrote = false
	case KindCharge:
		call.Charge = nil
		return json.Unmarshal(entry.Body, &call.Charge)
	case KindPending:
		call.Decision, call.Rule = nil, entry.Name
		call.Wrote, call.Shown, call.ArgsSize = false, r.cut(entry.Body), len(entry.Body)
		if r.waitingSince == nil {
			r.waitingSince = new(entry.At)
		}
	case KindDecision:
		if r.waitingSince != nil {
			r.Waited, r.waitingSince = r.Waited+r.Elapsed-*r.waitingSince, nil
		}
		return r.applyDecision(call, entry.Body)
	case KindReply:
		if call.Reply != nil {
			return fmt.Errorf("call %d has two replies", call.ID)
		}
		call.Reply, call.ReplySize = r.cutReply(entry), len(entry.Body)
		r.Replies = append(r.Replies, call.Reply)
	default:
		return fmt.Errorf("an entry has the unknown kind %d", entry.Kind)
	}
	return nil
}

func (r *Run) applyDecision(call *Call, body []byte) error {
	if err := json.Unmarshal(body, &call.Decision); err != nil || call.Decision == nil {
		return fmt.Errorf("the decision on call %d cannot be read", call.ID)
	}
	r.Decisions = append(r.Decisions, call.Decision)
	if edited := call.Decision.Args; edited != nil {
		call.Shown, call.ArgsSize = r.cut(edited), len(edited)
	}
	if r.Precedents == nil {
		r.Precedents = Precedents{}
	}
	switch {
	case call.Decision.Under != nil, call.Decision.Step != nil:
	case !call.Decision.Approve:
		r.Precedents[precedent{call.Provider, call.Tool, sha256.Sum256(call.Args)}] = call.Decision
	case call.Decision.ForRun:
		r.Precedents[precedent{provider: call.Provider, tool: call.Tool}] = call.Decision
	}
	return nil
}

// cut copies what it keeps of a long payload, so that the rest can be freed.
func (r *Run) cut(payload []byte) []byte {
	if r.Keep == 0 || len(payload) <= r.Keep {
		return payload
	}
	return bytes.Clone(names.Cut(payload, r.Keep))
}

// cutCall cuts all that the guest has chosen.
func (r *Run) cutCall(call *Call) *Call {
	if r.Keep == 0 {
		return call
	}
	call.Args = r.cut(call.Args)
	for _, name := range []*string{&call.Provider, &call.Spelt, &call.Tool} {
		if len(*name) > r.Keep {
			*name = strings.Clone(names.Cut(*name, r.Keep))
		}
	}
	if call.IsFetch {
		call.Head = string(jsonx.Marshal(httpHead{URL: names.Cut(call.URL(), r.Keep)}))
	}
	return call
}

func (r *Run) cutReply(reply Entry) *Entry {
	if r.Keep != 0 && reply.Head != "" {
		reply.Head = string(jsonx.Marshal(httpHead{Status: readHead(reply.Head).Status}))
	}
	if r.Keep == 0 || len(reply.Body) <= r.Keep {
		return &reply
	}
	switch reply.Status {
	case workerproto.ReplyFailure: // its JSON would be unreadable if it were cut
		failure := reply.Failure()
		failure.Message = names.Cut(failure.Message, r.Keep)
		if len(failure.Data) > r.Keep {
			failure.Data = jsonx.Marshal(string(r.cut(failure.Data)))
		}
		reply.Body = jsonx.Marshal(failure)
	case workerproto.ReplyPlain, workerproto.ReplyRich:
		reply.Body = r.cut(compactStart(reply.Body, r.Keep+utf8.UTFMax))
	default:
		reply.Body = r.cut(reply.Body)
	}
	return &reply
}

// Undecided returns the calls that await a decision, in the order made.
func (r *Run) Undecided() (calls []*Call) {
	for _, call := range r.Calls {
		if call.AwaitsDecision() {
			calls = append(calls, call)
		}
	}
	return calls
}

// LatestPlan returns nil if there is none.
func (r *Run) LatestPlan() (plan *codemode.Plan) {
	if r.Plan != nil {
		_ = json.Unmarshal(r.Plan.Body, &plan) // we wrote it
	}
	return plan
}

// OpenPlan returns the plan that awaits a decision, or nil. One that the run has gone on from is of no more use.
func (r *Run) OpenPlan() *codemode.Plan {
	if !r.isPlanOpen {
		return nil
	}
	return r.LatestPlan()
}

// Records returns the tool calls and the fetches that have replies, as a [codemode.Result] has them.
func (r *Run) Records() (calls, fetches []codemode.CallRecord) {
	calls = make([]codemode.CallRecord, 0, len(r.Calls))
	fetchesMade := 0
	for _, call := range r.Calls {
		switch {
		case call.Reply == nil:
		case call.IsFetch:
			record := call.record()
			record.Index = fetchesMade
			fetches = append(fetches, record)
		case call.HasPlace():
			calls = append(calls, call.record())
		}
		if call.IsFetch {
			fetchesMade++
		}
	}
	return calls, fetches
}

// ClockReadings counts the readings that a journal can lend to a run that mends it.
func (r *Run) ClockReadings() int64 {
	trace, _ := workerproto.ReadTrace(r.Trace) // a damaged one is refused when it is used
	var total int64
	for _, clock := range []workerproto.Clock{workerproto.ClockDate, workerproto.ClockPerformance} {
		for _, readings := range trace.Readings[clock] {
			total += readings.Count
		}
	}
	return total
}
