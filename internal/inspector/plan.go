package inspector

import (
	"bytes"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/plan"
)

// manyCalls is from how many pending calls they are shown in groups, as a plan is.
const manyCalls = 9

// A planView is a plan, or many pending calls in the form of one. Those have no ID.
type planView struct {
	ID     string       `json:"id"`
	Groups []plan.Group `json:"groups"`
	Steps  []stepView   `json:"steps"`
	Notes  []string     `json:"notes"`
}

type stepView struct {
	// Number is that of the step, or else the index of the call.
	Number  int      `json:"number"`
	Preview string   `json:"preview"`
	Args    []string `json:"args"`
}

// newPlanView returns nil if the pending calls are few, and all that there is to decide.
func newPlanView(run *Run) *planView {
	made := run.Plan
	view := &planView{Notes: []string{}}
	switch {
	case plan.HasLaterSteps(made):
		view.ID, view.Notes = made.ID, plan.Notes(made)
	case len(run.Pending) >= manyCalls:
		made = &codemode.Plan{}
		for i, call := range run.Pending {
			made.Steps = append(made.Steps, codemode.Step{Step: i, Index: &call.Index, Provider: call.Provider, Tool: call.Tool, Args: call.Args})
		}
	default:
		return nil
	}
	view.Groups = plan.Summarize(made.Steps)
	for i := range made.Steps {
		args := plan.Shown(&made.Steps[i])
		step := stepView{Number: i, Preview: newPayload(bytes.Trim(jsonx.Marshal(args), "[]"), false).Preview(2 * rowBytes), Args: []string{}}
		if view.ID == "" {
			step.Number = *made.Steps[i].Index
		}
		for _, arg := range args {
			step.Args = append(step.Args, Indent(arg))
		}
		view.Steps = append(view.Steps, step)
	}
	return view
}
