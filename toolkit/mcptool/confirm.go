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
	"github.com/codemode/codemode/internal/toolkit/catalog"
	"github.com/codemode/codemode/toolkit"
)

// One question has at most maxCalls calls, and up to maxBoxes of them a box each.
const maxCalls, maxBoxes = 200, 20

const forRunKey = "allowForRun"

// work serves the call, and takes its run through each pause that the person can decide on.
func (e *exchange) work(ctx context.Context, name string, arguments json.RawMessage) (toolkit.Output, error) {
	options := []toolkit.Option{withStage(e.attend)}
	if !e.takesForms() && !e.kit.CanWait() {
		options = append(options, withStage(catalog.RefuseApprovals("there is nobody to ask, which takes a client that supports elicitation, or a store")))
	}
	kit := e.kit.Relayed(e.delivery.expect)
	output, err := kit.Call(ctx, name, arguments, options...)
	for err == nil && len(output.Pending) > 0 && e.takesForms() {
		decisions := e.confirm(ctx, output.Pending[:min(len(output.Pending), maxCalls)])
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
	switch {
	case ctx.Err() != nil || err != nil && e.kit.CanWait():
		return nil
	case err != nil:
		return deny(pending, err.Error())
	case result.Action == "decline":
		return deny(pending, "they declined")
	case result.Action != "accept":
		return deny(pending, "they dismissed the question")
	}
	decisions := deny(pending, "they declined")
	hasBoxes := false // a client that shows no form accepts with none
	for key := range result.Content {
		hasBoxes = hasBoxes || key != forRunKey
	}
	for i, call := range pending {
		if !hasBoxes || !showsBoxes(pending) || result.Content[boxKey(i)] == true {
			decisions[i] = toolkit.Decision{Index: call.Index, Approve: true, ForRun: result.Content[forRunKey] == true}
		}
	}
	return decisions
}

func deny(pending []codemode.PendingCall, reason string) []toolkit.Decision {
	decisions := toolkit.DecideAll(pending, false)
	for i := range decisions {
		decisions[i].Reason = reason
	}
	return decisions
}

func showsBoxes(pending []codemode.PendingCall) bool {
	return len(pending) > 1 && len(pending) <= maxBoxes
}

func questionAbout(pending []codemode.PendingCall) string {
	if showsBoxes(pending) {
		return toolkit.Question(pending) + "\nIf you are shown a box for each, tick those that you allow. To allow none, decline."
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
	title := "Also allow every later call of " + strings.Join(tools, " and ") + " in this program, with any input"
	properties.Set(forRunKey, map[string]any{"type": "boolean", "title": title, "default": false})
	return json.RawMessage(`{"type":"object","properties":` + jsonx.Format(properties) + `}`)
}

// abandon ends a paused run that nobody can come back to, which would else hold its memory and its session for ever. A mend
// that fails at once does that: no more of the program runs, and the writes that it has made still stop a repeat.
func (e *exchange) abandon(ctx context.Context, paused toolkit.Output) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	defer context.AfterFunc(e.life, cancel)()
	mend := jsonx.Marshal(map[string]string{"code": `throw new Error("The client left while a call awaited approval")`, "retryOf": paused.RunID})
	_, _ = e.kit.Relayed(e.delivery.expect).Call(ctx, "execute", mend) // nobody is left to tell
}
