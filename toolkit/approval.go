package toolkit

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/display"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/plan"
	"github.com/codemode/codemode/internal/toolkit/excerpt"
)

// A Decision approves or denies a pending call.
type Decision = codemode.Decision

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
	key := runKey{codemode.Identity(ctx), runID}
	if j := k.jobs.find(key); j != nil && len(decisions) == 0 {
		return k.await(ctx, j, nil)
	}
	return k.perform(ctx, runID, "", func(ctx context.Context, view *Toolkit, option Option) (Output, error) {
		return view.newAttempt(ctx, k.runOf(key), append(slices.Clip(options), option)).goOn(ctx, runID, decisions)
	})
}

func (k *Toolkit) runOf(key runKey) *run {
	if r, isKnown := k.paused.Get(key); isKnown {
		return r
	}
	return newRun("", "")
}

func (a *attempt) goOn(ctx context.Context, runID string, decisions []Decision) (Output, error) {
	const pollInterval = 250 * time.Millisecond
	if a.resumer == nil {
		return a.conclude(ctx, codemode.Result{}, fault.Invalid("this executor cannot pause a run, so none can be resumed"))
	}
	if err := a.checkOwnRuns(ctx, runID); err != nil {
		return a.conclude(ctx, codemode.Result{}, err)
	}
	result, err := a.resume(ctx, runID, decisions)
	// Another process has the run, or had it when it died. To the model it still runs.
	for a.config.YieldAfter > 0 && len(decisions) == 0 && fault.Is(err, codemode.FaultRunInProgress) && ctx.Err() == nil {
		time.Sleep(pollInterval)
		result, err = a.resume(ctx, runID, nil)
	}
	return a.conclude(ctx, result, err)
}

func (a *attempt) resume(ctx context.Context, runID string, decisions []Decision) (codemode.Result, error) {
	request := a.request(codemode.Request{})
	request.RunID, request.Session, request.RetryOf, request.RepeatWrites, request.Modules, request.Inputs = runID, "", "", "", nil, nil // the journal has those
	return a.resumer.Resume(ctx, request, decisions...)
}

// Question words pending calls for the person who decides on them. It shows each input as it will be sent. A long one
// keeps its shape, so that one value cannot push the others out of sight, and characters that do not show are spelt out.
func Question(pending []codemode.PendingCall) string {
	var rules []string
	for _, call := range pending {
		if rule := "\nRule: " + display.Visible(call.Rule) + "."; call.Rule != "" && !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	return askAbout(pending) + strings.Join(rules, "")
}

func askAbout(pending []codemode.PendingCall) string {
	const room, least = 4000, 400
	if len(pending) == 1 {
		call := pending[0]
		return display.VisibleLines(fmt.Sprintf("Allow %s with this input?\n%s", names.Spell(call.Provider, call.Tool), showInput(call, room, true)))
	}
	var question strings.Builder
	fmt.Fprintf(&question, "Allow these %d calls?", len(pending))
	for i, call := range pending {
		fmt.Fprintf(&question, "\n%d. %s %s", i+1, names.Spell(call.Provider, call.Tool), showInput(call, max(2*room/len(pending), least), false))
	}
	return display.VisibleLines(question.String())
}

// PlanQuestion words a plan for the person who decides on it: by tool, with what the steps share, what differs, the totals of
// numbers and the unusual steps. Give them a way to see every step too.
func PlanQuestion(made *codemode.Plan) string {
	return fmt.Sprintf("Allow these %d calls?\n%s", len(made.Steps), plan.Text(made))
}

// input returns a call's one argument, or the array of them.
func input(call codemode.PendingCall) json.RawMessage {
	if len(call.Args) == 1 {
		return call.Args[0]
	}
	return jsonx.Join(call.Args)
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
