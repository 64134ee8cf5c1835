package inspector

import (
	"bytes"
	"encoding/hex"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/runstore"
)

// The views are what the page gets: see page/types.d.ts. They have a run's JSON as text, since JSON.parse would round
// large numbers and drop repeated keys, and a person must see exactly what is sent.

const (
	// rowBytes bounds a name and a preview in the waterfall.
	rowBytes = 100

	// shownBytes is how much of a payload the page gets unless it asks for the whole.
	shownBytes = 128 << 10
)

type runView struct {
	Summary
	Version string `json:"version"`
	Engine  string `json:"engine,omitempty"`
	Code    string `json:"code"`

	// Attachments are the inputs and the modules.
	Attachments []attachment `json:"attachments"`

	Calls     []callRow       `json:"calls"`
	Logs      []Log           `json:"logs"`
	Result    string          `json:"result"`
	Error     *codemode.Error `json:"error,omitempty"`
	Approvals []approvalView  `json:"approvals"`
	Plan      *planView       `json:"plan,omitempty"`

	ReplyBytes  int64 `json:"replyBytes"`
	OutputBytes int64 `json:"outputBytes"`
}

type attachment struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	Text string `json:"text"`
}

type callRow struct {
	Index      *int              `json:"index,omitempty"`
	Name       string            `json:"name"`
	Preview    string            `json:"preview"`
	Line       int               `json:"line"`
	StartMs    float64           `json:"startMs"`
	DurationMs float64           `json:"durationMs"`
	Outcome    codemode.Outcome  `json:"outcome"`
	Status     int               `json:"status,omitempty"`
	Writes     bool              `json:"writes,omitempty"`
	Decision   *journal.Decision `json:"decision,omitempty"`
}

// An approvalView is a call that the run is paused on, with its whole arguments. Decision is nil until one is made.
type approvalView struct {
	Index int      `json:"index"`
	Name  string   `json:"name"`
	Args  []string `json:"args"`
	Rule  string   `json:"rule,omitempty"`

	// WaitsFor, if not nil, is the index of an undecided call that an approved one may have to follow.
	WaitsFor *int `json:"waitsFor,omitempty"`

	Decision *journal.Decision `json:"decision,omitempty"`
}

func newRunView(run *Run, detail *runstore.RunDetail) *runView {
	view := &runView{
		Summary: run.Summary, Version: versionOf(&detail.RunInfo), Engine: run.Engine, Code: run.Code,
		Attachments: []attachment{}, Calls: make([]callRow, len(run.Calls)), Logs: run.Logs,
		Result: Indent(run.Result), Error: run.Error, Approvals: []approvalView{},
		ReplyBytes: run.ReplyBytes, OutputBytes: run.OutputBytes,
	}
	for _, name := range slices.Sorted(maps.Keys(run.Inputs)) {
		view.Attachments = append(view.Attachments, attachment{"input", name, Indent(run.Inputs[name])})
	}
	for _, name := range slices.Sorted(maps.Keys(run.Modules)) {
		view.Attachments = append(view.Attachments, attachment{"module", name, run.Modules[name]})
	}

	view.Plan = newPlanView(run)
	undecided := map[string]*int{} // the first of each provider
	for i, made := range detail.Journal.Calls {
		call := &run.Calls[i]
		view.Calls[i] = callRow{
			Index: call.Index, Name: newPayload([]byte(call.Name()), false).Preview(rowBytes), Preview: rowPreview(call),
			Line: call.Line, StartMs: call.StartMs, DurationMs: call.DurationMs, Outcome: call.Outcome, Decision: made.Decision,
			Status: call.Status, Writes: made.Wrote || call.Outcome == codemode.OutcomeReused,
		}
		if made.Reply == nil && made.Shown == nil || made.Reply == nil && made.Wrote { // it took until the run's end, or takes until now
			view.Calls[i].DurationMs = max(run.DurationMs-call.StartMs, 0)
		}
		if made.AwaitsDecision() && undecided[made.Provider] == nil {
			undecided[made.Provider] = &made.Place
		}
		isPausedOn := made.Shown != nil && made.Reply == nil && run.Outcome == string(runstore.StatePaused)
		if isPausedOn || made.AwaitsDecision() && run.Pending != nil {
			view.Approvals = append(view.Approvals, newApprovalView(made, undecided[made.Provider]))
		}
	}
	return view
}

func newApprovalView(call *journal.Call, undecidedBefore *int) approvalView {
	approval := approvalView{Index: call.Place, Name: call.Provider + "." + call.Tool, Args: []string{}, Rule: call.Rule, Decision: call.Decision}
	if call.Decision != nil && call.Decision.Approve {
		approval.WaitsFor = undecidedBefore
	}
	for _, arg := range call.Pending().Args {
		approval.Args = append(approval.Args, Indent(arg))
	}
	return approval
}

// rowPreview returns the values of a call's argument without their keys, which are the same in each row of a loop.
func rowPreview(call *Call) string {
	const largest = 4 << 10
	if call.Index == nil || call.Args.Size > largest {
		return call.Arguments(rowBytes)
	}
	object, isSole := soleObject(call.Args)
	if !isSole {
		return call.Arguments(rowBytes)
	}
	var values [][]byte
	for _, value := range jsonx.Members(object.Bytes) {
		values = append(values, value)
	}
	return newPayload(bytes.Join(values, []byte(", ")), false).Preview(rowBytes)
}

type callView struct {
	Name   string `json:"name"`
	Status int    `json:"status,omitempty"`
	Parts  []part `json:"parts"`
}

// A part is a call's arguments, reply or error.
type part struct {
	Label string `json:"label"`
	Text  string `json:"text"`
	Bytes int    `json:"bytes"`
	IsCut bool   `json:"isCut,omitempty"`
}

func newCallView(call *Call, whole bool) *callView {
	view := &callView{Name: call.Name(), Status: call.Status, Parts: []part{}}
	add := func(label string, payload Payload) {
		if !payload.IsZero() {
			view.Parts = append(view.Parts, newPart(label, payload.Bytes, whole))
		}
	}
	if call.Index == nil {
		add("Request body", call.Args)
		add("Response body", call.Reply)
	} else {
		args, _ := soleObject(call.Args)
		add("Arguments", args)
		add("Reply", call.Reply)
	}
	add("Error", call.Error)
	add("Error data", call.ErrorData)
	return view
}

// soleObject returns the one object that nearly every tool is called with, or else the arguments as they are.
func soleObject(args Payload) (_ Payload, isSole bool) {
	const deep = 64
	items, err := jsonx.Split(args.Bytes, deep)
	if err != nil || len(items) != 1 || items[0][0] != '{' {
		return args, false
	}
	return newPayload(items[0], true), true
}

func newPart(label string, content []byte, whole bool) part {
	shown := content
	if !whole {
		shown = names.Cut(content, shownBytes)
	}
	p := part{Label: label, Bytes: len(content), IsCut: len(shown) < len(content)}
	if utf8.Valid(shown) {
		p.Text = Indent(shown)
	} else {
		p.Text = hex.Dump(shown)
	}
	return p
}
