package mcptool

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/plan"
	"github.com/codemode/codemode/internal/toolkit/catalog"
	"github.com/codemode/codemode/toolkit"
)

// One question has at most maxCalls calls, and up to maxBoxes of them a box each.
const maxCalls, maxBoxes = 200, 20

const forRunKey = "allowForRun"

// work serves the call, and takes its run through each pause that the person can decide on.
func (e *exchange) work(ctx context.Context, name string, arguments json.RawMessage) (toolkit.Output, error) {
	var options []toolkit.Option
	if !e.takesForms() && !e.kit.CanWait() {
		options = append(options, withStage(catalog.RefuseApprovals("there is nobody to ask, which takes a client that supports elicitation, or a store")))
	}
	kit := e.kit.Relayed(toolkit.Relay{OnAnswer: e.delivery.expect, Follow: e.progress.follow, Elicit: e.relay, OpenedAt: func() time.Time { return *e.openedAt.Load() }})
	output, err := kit.Call(ctx, name, arguments, options...)
	for err == nil && len(output.Pending) > 0 && e.takesForms() {
		var decisions []toolkit.Decision
		if plan.HasLaterSteps(output.Plan) || output.Plan != nil && len(output.Pending) > maxBoxes {
			decisions = e.confirmPlan(ctx, output)
		} else {
			decisions = e.confirm(ctx, output.Pending[:min(len(output.Pending), maxCalls)])
		}
		if decisions == nil {
			err = ctx.Err()
			break
		}
		output, err = kit.Resume(ctx, output.RunID, decisions, options...)
	}
	if err != nil && len(output.Pending) > 0 && !e.kit.CanWait() {
		e.abandon(ctx, output)
	}
	return output, err
}

func withStage(stage codemode.Stage) toolkit.Option {
	return func(request *codemode.Request) { request.Stages = slices.Insert(request.Stages, 0, stage) }
}

// confirm asks about some calls in one question. It returns nil to leave the run paused.
func (e *exchange) confirm(ctx context.Context, pending []codemode.PendingCall) []toolkit.Decision {
	result, err := e.ask(ctx, &mcp.ElicitParams{Mode: "form", Message: questionAbout(pending), RequestedSchema: form(pending)})
	if refusal, isRefused := e.refusalOf(ctx, result, err); isRefused {
		return deny(pending, refusal)
	}
	decisions := deny(pending, "they declined")
	for i, call := range pending {
		if !hasBoxes(result) || !showsBoxes(pending) || result.Content[boxKey(i)] == true {
			decisions[i] = toolkit.Decision{Index: call.Index, Approve: true, ForRun: result.Content[forRunKey] == true}
		}
	}
	return decisions
}

// refusalOf returns why a question was not accepted. That is "" if the run should stay paused.
func (e *exchange) refusalOf(ctx context.Context, result *mcp.ElicitResult, err error) (reason string, isRefused bool) {
	switch {
	case ctx.Err() != nil || err != nil && e.kit.CanWait():
		return "", true
	case err != nil:
		return err.Error(), true
	case result.Action == "decline":
		return "they declined", true
	}
	return "they dismissed the question", result.Action != "accept"
}

// deny returns nil if there is no reason.
func deny(pending []codemode.PendingCall, reason string) []toolkit.Decision {
	if reason == "" {
		return nil
	}
	decisions := toolkit.DecideAll(pending, false)
	for i := range decisions {
		decisions[i].Reason = reason
	}
	return decisions
}

// hasBoxes is false of the answer of a client that shows no form.
func hasBoxes(result *mcp.ElicitResult) bool {
	for key := range result.Content {
		if key != forRunKey && key != exceptKey && key != showKey {
			return true
		}
	}
	return false
}

const boxAdvice = "\nIf you are shown a box for each, tick those that you allow. To allow none, decline."

func showsBoxes(pending []codemode.PendingCall) bool {
	return len(pending) > 1 && len(pending) <= maxBoxes
}

func questionAbout(pending []codemode.PendingCall) string {
	if showsBoxes(pending) {
		return toolkit.Question(pending) + boxAdvice
	}
	return toolkit.Question(pending)
}

func boxKey(i int) string { return fmt.Sprintf("call%d", i+1) }

// form has only optional boxes, so that a plain yes allows the calls that are shown and no others. The
// calls' boxes have no default, which SDKs would fill into an answer that leaves one out.
func form(pending []codemode.PendingCall) json.RawMessage {
	properties := &jsonx.Object{}
	var tools []string
	for i, call := range pending {
		tool := names.Spell(call.Provider, call.Tool)
		if showsBoxes(pending) {
			properties.Set(boxKey(i), map[string]any{"type": "boolean", "title": fmt.Sprintf("Allow call %d, %s", i+1, tool)})
		}
		if !slices.Contains(tools, tool) {
			tools = append(tools, tool)
		}
	}
	return formOf(properties, tools)
}

// abandon ends a paused run that nobody can come back to, which would else hold its memory and its session for ever. The
// writes that it has made still stop a repeat.
func (e *exchange) abandon(ctx context.Context, paused toolkit.Output) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	defer context.AfterFunc(e.life, cancel)()
	_, _ = e.kit.Cancel(ctx, paused.RunID) // nobody is left to tell
}

// formOf adds the box that allows the tools for the whole run.
func formOf(properties *jsonx.Object, tools []string) json.RawMessage {
	title := "Also allow every later call of " + strings.Join(tools, " and ") + " in this program, with any input"
	properties.Set(forRunKey, map[string]any{"type": "boolean", "title": title, "default": false})
	return json.RawMessage(`{"type":"object","properties":` + jsonx.Format(properties) + `}`)
}
