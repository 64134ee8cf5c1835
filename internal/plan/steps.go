package plan

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/alike"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
)

// Plan returns what the rehearsal has found, once it is over. It is complete unless [Rehearsal.End] was given a reason.
func (r *Rehearsal) Plan() *codemode.Plan {
	r.mu.Lock()
	defer r.mu.Unlock()
	plan := &codemode.Plan{ID: rand.Text(), Stopped: r.stopped}
	stepAt := map[int]int{} // by the call's place
	for _, call := range r.gated() {
		step := codemode.Step{Step: len(plan.Steps), Provider: call.Provider, Tool: call.Tool, Args: append([]json.RawMessage{}, call.Args...), Rule: dispatch.RuleOf(call.Pause)}
		if call.IsPending {
			step.Index = new(call.Place)
		} else if !r.bind(&step, stepAt) || len(call.Doubts.Lost) > 0 {
			plan.Stopped = dependsOnAReply(&step)
			break
		}
		stepAt[call.Place] = step.Step
		plan.Steps = append(plan.Steps, step)
	}
	for key, isChoice := range r.standIns.read {
		if isChoice {
			plan.Assumes = append(plan.Assumes, cmp.Or(key, "the whole reply"))
		}
	}
	slices.Sort(plan.Assumes)
	plan.Complete = plan.Stopped == ""
	return plan
}

func dependsOnAReply(step *codemode.Step) string {
	return "the next call of " + names.Spell(step.Provider, step.Tool) + " has a value that only a real reply can give"
}

// gated returns the calls that need approval: the pending ones, and then the others in the order made.
func (r *Rehearsal) gated() (calls []*dispatch.Rehearsed) {
	slices.SortFunc(r.calls, func(a, b *dispatch.Rehearsed) int { return cmp.Compare(a.Place, b.Place) })
	var later []*dispatch.Rehearsed
	for _, call := range r.calls {
		switch {
		case call.IsPending:
			calls = append(calls, call)
		case call.Pause != nil, !call.Approved && r.asksItself[[2]string{call.Provider, call.Tool}]:
			later = append(later, call)
		}
	}
	return append(calls, later...)
}

// bind marks the places that hold an identifier from an earlier step's reply. It reports whether nothing else was made up.
func (r *Rehearsal) bind(step *codemode.Step, stepAt map[int]int) bool {
	args := jsonx.Join(step.Args)
	if !r.standIns.isIn(args) {
		return true
	}
	leaves("", args, func(pointer string, part json.RawMessage, _ bool) bool {
		from, isMadeUp := r.standIns.origins[string(part)]
		earlier, isStep := stepAt[from.place]
		if isMadeUp && isStep && isIdentifier(cmp.Or(keyAt(from.pointer), keyAt(pointer), "id")) && !isBlankCheque(keyAt(pointer)) {
			step.Needs = append(step.Needs, codemode.Need{At: pointer, Step: earlier, From: from.pointer})
		}
		return !isMadeUp || pointer == ""
	})
	for _, need := range step.Needs {
		args = replace(args, need.At, []byte("null"))
	}
	step.Args, _ = jsonx.Split(args, jsonx.ValueDepth) // they were split before
	return !r.standIns.isIn(args)
}

// MayHaveDerived reports whether the program reads a part of a stand-in that the plan does not account for. It may then have
// computed an argument from it, or branched on it.
func (r *Rehearsal) MayHaveDerived(plan *codemode.Plan) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	unbound := maps.Clone(r.standIns.read)
	for _, step := range plan.Steps {
		for _, need := range step.Needs {
			delete(unbound, keyAt(need.From))
		}
	}
	return len(unbound) > 0 && HasLaterSteps(plan)
}

// Amend ends a plan before the first step that this second pass gave other arguments. If it took another way, the plan says so.
func (r *Rehearsal) Amend(plan *codemode.Plan) {
	r.mu.Lock()
	defer r.mu.Unlock()
	varied := r.gated()
	for i := range plan.Steps {
		step := &plan.Steps[i]
		if i >= len(varied) || varied[i].Provider != step.Provider || varied[i].Tool != step.Tool {
			r.noteBranch(plan)
			return
		}
		args := jsonx.Join(varied[i].Args)
		for _, need := range step.Needs {
			args = replace(args, need.At, []byte("null"))
		}
		isSame := step.Index != nil || jsonx.Digest(args) == jsonx.Digest(jsonx.Join(step.Args))
		if !isSame {
			plan.Steps, plan.Complete, plan.Stopped = plan.Steps[:i], false, dependsOnAReply(step)
			return
		}
	}
	if len(varied) > len(plan.Steps) && plan.Complete {
		r.noteBranch(plan)
	}
}

func (r *Rehearsal) noteBranch(plan *codemode.Plan) {
	for key := range r.standIns.read {
		plan.Assumes = append(plan.Assumes, cmp.Or(key, "the whole reply"))
	}
	plan.Assumes = slices.Compact(slices.Sorted(slices.Values(plan.Assumes)))
}

// HasLaterSteps reports whether a plan, which may be nil, has more than the pending calls.
func HasLaterSteps(plan *codemode.Plan) bool {
	return plan != nil && len(plan.Steps) > 0 && plan.Steps[len(plan.Steps)-1].Index == nil
}

// MayHoldATime reports whether a step that is still to be made may have a reading of the clock.
func MayHoldATime(plan *codemode.Plan) bool {
	return slices.ContainsFunc(plan.Steps, func(step codemode.Step) bool {
		return step.Index == nil && alike.Of(&journal.Call{Args: jsonx.Join(step.Args)}, nil).MayHoldATime()
	})
}
