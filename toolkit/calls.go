package toolkit

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/display"
	"github.com/codemode/codemode/internal/httpx"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/plan"
	"github.com/codemode/codemode/internal/toolkit/excerpt"
)

// listCalls returns a JSON array of the calls with some outcomes, in at most room bytes, or nil if there are none. If they
// do not all fit, the earlier reads and then the earlier writes are only counted: the last show how far the program got.
func (a *attempt) listCalls(all []codemode.CallRecord, room int, outcomes ...codemode.Outcome) json.RawMessage {
	const maxSpelt = 50
	calls := slices.DeleteFunc(slices.Clone(all), func(call codemode.CallRecord) bool { return !slices.Contains(outcomes, call.Outcome) })
	if len(calls) == 0 {
		return nil
	}
	var writes, reads []int // positions, the latest first
	for i, call := range slices.Backward(calls) {
		if a.isWrite(call) {
			writes = append(writes, i)
		} else {
			reads = append(reads, i)
		}
	}
	byWorth := slices.Concat(writes, reads)

	for spelt := min(len(calls), maxSpelt); ; spelt /= 2 {
		lines := a.countCalls(calls, byWorth[spelt:])
		for _, i := range slices.Sorted(slices.Values(byWorth[:spelt])) {
			lines = append(lines, a.spellCall(calls[i]))
		}
		list := jsonx.Marshal(lines)
		if len(list) <= room || spelt == 0 {
			return excerpt.Fit(list, room)
		}
	}
}

func (a *attempt) countCalls(calls []codemode.CallRecord, positions []int) (lines []string) {
	var order []toolKey
	counts := map[toolKey]int{}
	for _, i := range slices.Sorted(slices.Values(positions)) {
		key := toolKey{calls[i].Provider, calls[i].Tool}
		if counts[key] == 0 {
			order = append(order, key)
		}
		counts[key]++
	}
	for _, key := range order {
		lines = append(lines, fmt.Sprintf("%s × %d", a.spell(key), counts[key]))
	}
	return lines
}

// spellCall writes a call with the start of its arguments and of its reply. A write's reply is the longer, since it may
// have the only copy of a new id.
func (a *attempt) spellCall(call codemode.CallRecord) string {
	const short = 120
	args := strings.TrimSuffix(strings.TrimPrefix(call.Args, "["), "]")
	line := a.spell(toolKey{call.Provider, call.Tool}) + "(" + display.Preview(args, short) + ")"
	switch {
	case call.Reply == "":
		return line
	case !hasReplied(call) && call.Provider != "":
		return line + " threw " + display.Preview(call.Reply, short)
	case a.isWrite(call):
		return line + " → " + call.Reply
	}
	return line + " → " + display.Preview(call.Reply, short)
}

// spell returns a tool's name as a program writes it. A fetch has no provider, and its method for a tool.
func (a *attempt) spell(key toolKey) string {
	if key.provider == "" {
		return "fetch " + key.tool
	}
	return a.snapshot.Spell(key.provider, key.tool)
}

func (a *attempt) isWrite(call codemode.CallRecord) bool {
	if call.Provider == "" {
		return !httpx.IsSafe(call.Tool)
	}
	entry := a.snapshot.Entry(call.Provider, call.Tool)
	return entry == nil || !entry.ReadOnly
}

// countWrites counts the calls that have changed something, or may have.
func (a *attempt) countWrites(calls []codemode.CallRecord) (n int) {
	for _, call := range calls {
		if a.isWrite(call) && (hasReplied(call) || call.Outcome == codemode.OutcomeUnknown) {
			n++
		}
	}
	return n
}

// listPending returns a JSON array of pending calls in at most room bytes, or nil if there are none.
func (a *attempt) listPending(pending []codemode.PendingCall, room int) json.RawMessage {
	if len(pending) == 0 {
		return nil
	}
	pending = slices.Clone(pending)
	for i, call := range pending {
		pending[i].Args = nil
		for _, arg := range call.Args {
			pending[i].Args = append(pending[i].Args, excerpt.Fit(arg, max(min(room/len(pending), 1000), excerpt.Smallest)))
		}
	}
	return excerpt.Fit(jsonx.Marshal(pending), room)
}

// outline tells the model what a person is asked about, or returns nil if that is only the pending calls.
func outline(made *codemode.Plan) json.RawMessage {
	if !plan.HasLaterSteps(made) {
		return nil
	}
	var counts []string
	for _, group := range plan.Summarize(made.Steps) {
		counts = append(counts, fmt.Sprintf("%s × %d", group.Tool, len(group.Steps)))
	}
	return jsonx.Marshal(map[string]any{"id": made.ID, "complete": made.Complete, "steps": counts})
}
