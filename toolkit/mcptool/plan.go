package mcptool

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/display"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/plan"
	"github.com/codemode/codemode/toolkit"
)

const exceptKey, showKey = "except", "show"

// confirmPlan asks about a whole plan. The person can have steps shown in full, and is then asked again. It returns nil to
// leave the run paused.
func (e *exchange) confirmPlan(ctx context.Context, paused toolkit.Output) []toolkit.Decision {
	const mostAsked = 20 // for a client that gives the same wrong answer each time
	made, more := paused.Plan, ""
	question := toolkit.PlanQuestion(made)
	if len(made.Steps) <= maxBoxes {
		question += boxAdvice
	}
	for range mostAsked {
		result, err := e.ask(ctx, &mcp.ElicitParams{Mode: "form", Message: question + more, RequestedSchema: planForm(paused)})
		if refusal, isRefused := e.refusalOf(ctx, result, err); isRefused && refusal == "" {
			return nil
		} else if isRefused {
			return []toolkit.Decision{made.Deny(refusal)}
		}
		except, exceptErr := leftOut(result, made)
		shown, showErr := stepsIn(result, showKey, made)
		if err := cmp.Or(exceptErr, showErr); err != nil {
			more = "\n\nNothing was decided: " + display.Visible(err.Error())
			continue
		}
		if shown == nil {
			return append(allowForRun(result, paused.Pending, except), made.Approve(except...))
		}
		more = "\n" + spell(made, shown)
	}
	return []toolkit.Decision{made.Deny("their answer could not be read")}
}

// leftOut returns the steps that an answer does not allow. Once it has any box, only those that are ticked are allowed.
func leftOut(result *mcp.ElicitResult, made *codemode.Plan) ([]int, error) {
	except, err := stepsIn(result, exceptKey, made)
	if hasBoxes(result) {
		for step := range made.Steps {
			if result.Content[boxKey(step)] != true {
				except = append(except, step)
			}
		}
	}
	return except, err
}

func stepsIn(result *mcp.ElicitResult, key string, made *codemode.Plan) ([]int, error) {
	if result.Content[key] == nil {
		return nil, nil
	}
	return plan.ReadSteps(fmt.Sprint(result.Content[key]), made)
}

// allowForRun follows that box, unless steps were struck out, which it would let through.
func allowForRun(result *mcp.ElicitResult, pending []codemode.PendingCall, except []int) []toolkit.Decision {
	if result.Content[forRunKey] != true || except != nil {
		return nil
	}
	decisions := toolkit.DecideAll(pending, true)
	for i := range decisions {
		decisions[i].ForRun = true
	}
	return decisions
}

func spell(made *codemode.Plan, steps []int) (text string) {
	const room = 16 << 10
	for i, step := range steps {
		if len(text) > room {
			return text + fmt.Sprintf("\n%d more do not fit here.", len(steps)-i)
		}
		text += "\n" + plan.Line(&made.Steps[step], room)
	}
	return text
}

// planForm has only optional fields, so that a plain yes allows the steps and nothing else.
func planForm(paused toolkit.Output) json.RawMessage {
	properties := &jsonx.Object{}
	if steps := paused.Plan.Steps; len(steps) > maxBoxes {
		properties.Set(exceptKey, map[string]any{"type": "string", "title": "Steps to leave out, such as 3,7-9. The program gets an error for each"})
	} else {
		for i, step := range steps {
			properties.Set(boxKey(i), map[string]any{"type": "boolean", "title": fmt.Sprintf("Allow step %d, %s", i, names.Spell(step.Provider, step.Tool))})
		}
	}
	properties.Set(showKey, map[string]any{"type": "string", "title": fmt.Sprintf("Steps to see in full before you decide, from 0 to %d", len(paused.Plan.Steps)-1)})
	var tools []string
	for _, call := range paused.Pending {
		if tool := names.Spell(call.Provider, call.Tool); !slices.Contains(tools, tool) {
			tools = append(tools, tool)
		}
	}
	return formOf(properties, tools)
}
