package toolkit

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/toolkit/excerpt"
	"github.com/codemode/codemode/internal/toolset"
)

// A Decision approves or denies a pending call. An approval holds for exactly the arguments that were shown.
type Decision struct {
	// Index is that of the [codemode.PendingCall].
	Index   int  `json:"index"`
	Approve bool `json:"approve"`

	// Reason is in the error that the program gets for a denial.
	Reason string `json:"reason,omitempty"`

	// ForRun, with Approve, also allows every later call of this tool in this run, whatever its arguments. Another
	// process does not know of it, and asks again.
	ForRun bool `json:"forRun,omitempty"`
}

// DecideAll returns the same decision for each of some calls.
func DecideAll(pending []codemode.PendingCall, approve bool) []Decision {
	decisions := make([]Decision, len(pending))
	for i, call := range pending {
		decisions[i] = Decision{Index: call.Index, Approve: approve}
	}
	return decisions
}

// Resume goes on with a paused run after recording some decisions, and returns as [Toolkit.Call] does for execute. With
// a store, the run may be one that another toolkit or process began.
func (k *Toolkit) Resume(ctx context.Context, runID string, decisions []Decision, options ...Option) (Output, error) {
	r, isKnown := k.paused.Get(runKey{codemode.Identity(ctx), runID})
	if !isKnown {
		r = newRun("", "")
	}
	a := k.newAttempt(ctx, r, options)
	if k.resumer == nil {
		return a.conclude(ctx, codemode.Result{}, fault.Invalid("this executor cannot pause a run, so none can be resumed"))
	}
	if !isKnown && slices.ContainsFunc(decisions, func(d Decision) bool { return d.ForRun }) {
		// Only the pending calls say which tools are meant.
		result, err := a.resume(ctx, runID, nil)
		if err != nil || !isPaused(result) {
			return a.conclude(ctx, result, err)
		}
		a.pause(ctx, &result)
	}
	result, err := a.resume(ctx, runID, decisions)
	return a.conclude(ctx, result, err)
}

func (a *attempt) resume(ctx context.Context, runID string, decisions []Decision) (codemode.Result, error) {
	before := a.run.allow(decisions)
	plain := make([]codemode.Decision, len(decisions))
	for i, d := range decisions {
		plain[i] = codemode.Decision{Index: d.Index, Approve: d.Approve, Reason: d.Reason}
	}
	request := a.request(codemode.Request{})
	request.RunID, request.Session, request.RetryOf, request.Modules, request.Inputs = runID, "", "", nil, nil // the journal has those
	result, err := a.resumer.Resume(ctx, request, plain...)
	if err != nil { // the decisions may have been refused
		a.run.mu.Lock()
		a.run.allowed = before
		a.run.mu.Unlock()
	}
	return result, err
}

// allow notes the tools that some decisions allow for the rest of the run, and returns those that were allowed before.
func (r *run) allow(decisions []Decision) map[toolKey]bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := maps.Clone(r.allowed)
	for _, d := range decisions {
		i := slices.IndexFunc(r.pending, func(call codemode.PendingCall) bool { return call.Index == d.Index })
		if d.Approve && d.ForRun && i >= 0 {
			r.allowed[toolKey{r.pending[i].Provider, r.pending[i].Tool}] = true
		}
	}
	return before
}

// waive takes NeedsApproval off the tools that are allowed for the rest of the run, so that a loop over one of them is
// not paused and replayed for each call. Calls that are pending already still need their decisions.
func (r *run) waive(providers []codemode.Provider) {
	r.mu.Lock()
	allowed := maps.Clone(r.allowed)
	r.mu.Unlock()
	if len(allowed) == 0 {
		return
	}
	for i, provider := range providers {
		find := provider.Find
		if find == nil {
			find = toolset.Finder(provider)
		}
		providers[i].Find = func(ctx context.Context, name string) (codemode.Tool, error) {
			tool, err := find(ctx, name)
			tool.NeedsApproval = tool.NeedsApproval && !allowed[toolKey{provider.Name, tool.Name}]
			return tool, err
		}
	}
}

// decide returns what has been or is now decided on some pending calls, which may be nothing.
func (a *attempt) decide(ctx context.Context, pending []codemode.PendingCall) ([]Decision, error) {
	a.run.mu.Lock()
	isAllowed := func(call codemode.PendingCall) bool { return a.run.allowed[toolKey{call.Provider, call.Tool}] }
	allowed := slices.DeleteFunc(slices.Clone(pending), func(call codemode.PendingCall) bool { return !isAllowed(call) })
	a.run.mu.Unlock()
	if len(allowed) > 0 || a.config.Approve == nil {
		return DecideAll(allowed, true), nil
	}
	return a.config.Approve(ctx, pending)
}

// Question words pending calls for the person who decides on them. It shows each input as it will be sent. A long one
// keeps its shape, so that one value cannot push the others out of sight, and characters that do not show are spelt out.
func Question(pending []codemode.PendingCall) string {
	const room, least = 4000, 400
	if len(pending) == 1 {
		call := pending[0]
		return spellOut(fmt.Sprintf("Allow %s with this input?\n%s", names.Spell(call.Provider, call.Tool), showInput(call, room, true)))
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Allow these %d calls?", len(pending))
	for i, call := range pending {
		fmt.Fprintf(&text, "\n%d. %s %s", i+1, names.Spell(call.Provider, call.Tool), showInput(call, max(2*room/len(pending), least), false))
	}
	return spellOut(text.String())
}

// input returns a call's one argument, or the array of them.
func input(call codemode.PendingCall) json.RawMessage {
	if len(call.Args) == 1 {
		return call.Args[0]
	}
	return jsonx.Marshal(append([]json.RawMessage{}, call.Args...))
}

func showInput(call codemode.PendingCall, room int, mayIndent bool) string {
	const short = 80
	var whole, indented bytes.Buffer
	if json.Compact(&whole, input(call)) != nil {
		return "(an input that is not JSON)"
	}
	shown := excerpt.Fit(whole.Bytes(), room)
	if mayIndent && len(shown) > short && json.Indent(&indented, shown, "", "  ") == nil && indented.Len() <= 2*room {
		shown = indented.Bytes()
	}
	if whole.Len() > room {
		return fmt.Sprintf("%s\nThe input has %d bytes, and only a part is shown.", shown, whole.Len())
	}
	return string(shown)
}

func spellOut(text string) string {
	var spelt strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) || r == '\n' {
			spelt.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&spelt, `\u%04x`, unit)
		}
	}
	return spelt.String()
}
