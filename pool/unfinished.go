package pool

import (
	"fmt"
	"strings"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/journal"
)

// withdrawCalls keeps the calls that have not been sent from ever leaving.
func (r *run) withdrawCalls() {
	if len(r.calls.inFlight) == 0 {
		return
	}
	for _, left := range r.calls.inOrder() {
		if left.state == served && left.ticket != nil && !r.mayBeSent(left) && left.ticket.Withdraw() {
			r.markUnsent(left)
		}
	}
}

func (r *run) markUnsent(left *call) {
	left.state = withdrawn
	if left.ticket.IsQueued() {
		left.state = withdrawnQueued
	}
	if left.Wrote {
		r.record(&journal.Entry{Kind: journal.KindUnsent, ID: left.ID})
	}
}

// cancelCalls ends the tools' context, and warns of the calls that are left. Those that are held for a pause are not lost.
func (r *run) cancelCalls() {
	c := &r.calls
	if c.stop != nil {
		c.stop()
	}
	c.arguments.Close()
	c.replies.Close()
	for _, reminder := range c.pipeline.Reminders() {
		r.log("warn", reminder, 0)
	}
	if len(c.inFlight)+c.backlog == 0 || c.ctx == nil { // with no pipeline, the run has only replayed
		return
	}

	byState := map[callState][]string{}
	for _, left := range c.inOrder() {
		byState[left.state] = append(byState[left.state], left.Name())
		if left.state == served && r.records != nil {
			_ = r.records.Apply(journal.Entry{Kind: journal.KindReply, ID: left.ID, At: r.now(), Outcome: codemode.OutcomeUnknown})
		}
	}
	var warning strings.Builder
	list := func(what string, state callState) {
		if calls := byState[state]; calls != nil {
			fmt.Fprintf(&warning, " %s: %s.", what, countNames(calls))
		}
	}
	list("Cancelled, with unknown outcome", served)
	list("Not sent", withdrawn)
	list("Not sent, because calls of tools that are not marked read-only queue, and go one at a time", withdrawnQueued)
	if r.result.Pending == nil {
		list("Not sent, for want of approval", held)
		if c.backlog > 0 {
			fmt.Fprintf(&warning, " Never started: %d more.", c.backlog)
		}
	}
	if warning.Len() > 0 {
		r.log("warn", "The run ended with calls unfinished."+warning.String(), 0)
	}
}

// countNames lists each name once, with how often it comes.
func countNames(all []string) string {
	const shown = 20
	var order []string
	counts := map[string]int{}
	for _, name := range all {
		counts[name]++
		if counts[name] == 1 {
			order = append(order, name)
		}
	}
	for i, name := range order {
		if counts[name] > 1 {
			order[i] = fmt.Sprintf("%s (%d calls)", name, counts[name])
		}
	}
	if len(order) > shown {
		order = append(order[:shown], fmt.Sprintf("%d more tools", len(order)-shown))
	}
	return strings.Join(order, ", ")
}
