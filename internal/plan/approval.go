// Package plan makes a plan of a rehearsal, holds the real run to a plan that was approved, and words a plan for a person.
//
// Safety rests on [Approval] alone. A rehearsal that is wrong only costs another question.
package plan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/jsonx"
)

// An Approval follows a run through the plan that was decided. The run's lock guards it.
type Approval struct {
	steps    []codemode.Step
	decision *journal.Decision // nil if the latest plan is undecided

	// failed has the plans of which an approved step has failed, by id.
	failed map[string]bool

	// open has the steps that no call has claimed, and whose needs are met, by the digest of the call that they stand for.
	open map[string][]int

	// places has, by tool, each set of places that its steps mark.
	places map[[2]string][][]string

	replies    map[int]json.RawMessage // by step
	dependents map[int][]int
	isClaimed  map[int]bool
}

// NewApproval returns nil if the run has decided on no plan.
func NewApproval(past *journal.Run) *Approval {
	if past.PlanDecision == nil && !slices.ContainsFunc(past.Decisions, func(d *journal.Decision) bool { return d.Step != nil }) {
		return nil
	}
	a := &Approval{
		decision: past.PlanDecision, failed: map[string]bool{}, open: map[string][]int{}, places: map[[2]string][][]string{},
		replies: map[int]json.RawMessage{}, dependents: map[int][]int{}, isClaimed: map[int]bool{},
	}
	if a.decision != nil {
		a.steps = past.LatestPlan().Steps
	}
	for _, call := range past.Calls {
		if step, isStep := a.stepOf(call); isStep {
			a.isClaimed[step] = true
		}
	}
	for i := range a.steps {
		for _, need := range a.steps[i].Needs {
			a.dependents[need.Step] = append(a.dependents[need.Step], i)
		}
		a.offer(i)
	}
	for _, call := range past.Calls {
		if call.Reply != nil {
			a.Settle(call)
		}
	}
	return a
}

// stepOf returns the step of the decided plan that a call is.
func (a *Approval) stepOf(call *journal.Call) (int, bool) {
	if call.Decision == nil || a.decision == nil {
		return 0, false
	}
	if call.Decision.Step != nil {
		return *call.Decision.Step, call.Decision.Plan == a.decision.Plan
	}
	for _, step := range a.steps { // a pending call may have been decided by itself
		if step.Index == nil {
			break
		}
		if *step.Index == call.Place {
			return step.Step, true
		}
	}
	return 0, false
}

// offer opens a step, unless it waits for a reply. Only a short text or an integer can fill a place.
func (a *Approval) offer(i int) {
	step := &a.steps[i]
	if a.isClaimed[i] || step.Index != nil {
		return
	}
	args, places := jsonx.Join(step.Args), []string{}
	for _, need := range step.Needs {
		identifier := identifierAt(a.replies[need.Step], need.From)
		if identifier == nil {
			return
		}
		args, places = replace(args, need.At, identifier), append(places, need.At)
	}
	a.isClaimed[i] = true // so that it is not offered again
	tool := [2]string{step.Provider, step.Tool}
	if !slices.ContainsFunc(a.places[tool], func(known []string) bool { return slices.Equal(known, places) }) {
		a.places[tool] = append(a.places[tool], places)
	}
	key := keyOf(tool, places, args)
	a.open[key] = append(a.open[key], i)
}

func keyOf(tool [2]string, places []string, args json.RawMessage) string {
	return fmt.Sprintf("%q %q %s", tool, places, jsonx.Digest(args))
}

// identifierAt returns the identifier at a place as a JSON string, or nil. So 7 and "7" are the same one.
func identifierAt(value json.RawMessage, pointer string) json.RawMessage {
	const longest = 256
	found := at(value, pointer)
	switch {
	case len(found) == 0 || len(found) > longest || string(found) == `""`:
		return nil
	case found[0] == '"':
		return jsonx.Marshal(jsonx.Unquote(found))
	case len(bytes.Trim(found, "-0123456789")) == 0:
		return jsonx.Marshal(string(found))
	}
	return nil
}

// Claim uses up the step that a call is, and returns the decision on it. It returns nil if the call is no step.
func (a *Approval) Claim(call *journal.Call, tool string, sent []json.RawMessage) *journal.Decision {
	if a.decision == nil || a.failed[a.decision.Plan] {
		return nil
	}
	name := [2]string{call.Provider, tool}
	for _, places := range a.places[name] {
		args := jsonx.Join(sent)
		for _, place := range places {
			if identifier := identifierAt(args, place); identifier != nil {
				args = replace(args, place, identifier)
			}
		}
		key := keyOf(name, places, args)
		if open := a.open[key]; len(open) > 0 {
			a.open[key] = open[1:]
			return a.decision.ForStep(open[0], call)
		}
	}
	return nil
}

// Settle takes a call that has had its reply.
func (a *Approval) Settle(call *journal.Call) {
	if call.Decision == nil || !call.Decision.Approve {
		return
	}
	step, isStep := a.stepOf(call)
	switch {
	case call.Reply.Outcome != codemode.OutcomeOK && call.Reply.Outcome != codemode.OutcomeReused:
		if isStep {
			a.failed[a.decision.Plan] = true
		}
		a.failed[call.Decision.Plan] = true
	case isStep && a.dependents[step] != nil:
		a.replies[step] = call.Reply.Body
		for _, dependent := range a.dependents[step] {
			a.offer(dependent)
		}
	}
}

// HasLapsed reports whether a decision is for a step of a plan whose approval has ended.
func (a *Approval) HasLapsed(decision *journal.Decision) bool {
	return decision != nil && decision.Step != nil && a.failed[decision.Plan]
}
