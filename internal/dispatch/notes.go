package dispatch

import (
	"context"
	"slices"
	"sync"
)

// notes are what the tools of one run have to say besides their replies.
type notes struct {
	mu        sync.Mutex
	warned    map[string]bool
	reminders []reminder
	settled   map[string]bool
}

type reminder struct{ key, text string }

// Warn adds a warn log to the call's run, within the console's limit. A loop of calls gives each text once.
func Warn(ctx context.Context, text string) {
	c := callOf(ctx)
	if c == nil || c.ticket.pipeline.Warn == nil {
		return
	}
	n := &c.ticket.pipeline.notes
	n.mu.Lock()
	isRepeat := n.warned[text]
	n.warned = with(n.warned, text)
	n.mu.Unlock()
	if !isRepeat {
		c.ticket.pipeline.Warn(text)
	}
}

// Remind has the run end with a warning, unless any of its calls, earlier or later, settles that key.
func Remind(ctx context.Context, key, text string) {
	if c := callOf(ctx); c != nil {
		n := &c.ticket.pipeline.notes
		n.mu.Lock()
		defer n.mu.Unlock()
		n.reminders = append(n.reminders, reminder{key, text})
	}
}

// Settle withdraws the reminders with that key.
func Settle(ctx context.Context, key string) {
	if c := callOf(ctx); c != nil {
		n := &c.ticket.pipeline.notes
		n.mu.Lock()
		defer n.mu.Unlock()
		n.settled = with(n.settled, key)
	}
}

// Reminders returns the first few that are not settled, for a run that has ended.
func (p *Pipeline) Reminders() (texts []string) {
	const most = 5
	n := &p.notes
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, r := range n.reminders {
		if !n.settled[r.key] && !slices.Contains(texts, r.text) && len(texts) < most {
			texts = append(texts, r.text)
		}
	}
	return texts
}

func with(set map[string]bool, member string) map[string]bool {
	if set == nil {
		set = map[string]bool{}
	}
	set[member] = true
	return set
}
