package mcpserver

import (
	"encoding/json"
	"fmt"
	"sync"

	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/toolkit/excerpt"
)

// An outcome is how a call that was sent has ended.
type outcome int

const (
	unknownOutcome outcome = iota
	completed
	failed
)

// A ledger has the calls that a run sent, so that a model whose program failed does not repeat their effects. A nil
// *ledger keeps nothing.
type ledger struct {
	mu    sync.Mutex
	calls []sentCall
}

type sentCall struct {
	tool     *entry
	argument string // its start
	outcome  outcome
}

// open notes a call, and returns the function that notes its outcome.
func (l *ledger) open(tool *entry, argument json.RawMessage) func(outcome) {
	const shown = 120
	if l == nil {
		return func(outcome) {}
	}
	start := string(names.Cut(argument, shown))
	if len(argument) > shown {
		start += "…"
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	i := len(l.calls)
	l.calls = append(l.calls, sentCall{tool: tool, argument: start})
	return func(ended outcome) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.calls[i].outcome = ended
	}
}

// list returns a JSON array of the calls with an outcome, in at most room bytes, or nil if there are none. If they do
// not all fit, the earlier ones are only counted: the last show how far the program got.
func (l *ledger) list(wanted outcome, room int) json.RawMessage {
	l.mu.Lock()
	defer l.mu.Unlock()
	var calls []sentCall
	for _, call := range l.calls {
		if call.outcome == wanted {
			calls = append(calls, call)
		}
	}
	if calls == nil {
		return nil
	}
	for spelt := min(len(calls), 50); ; spelt /= 2 {
		var lines []string
		counts := map[string]int{}
		for _, call := range calls[:len(calls)-spelt] {
			name := call.tool.String()
			if counts[name]++; counts[name] == 1 {
				lines = append(lines, name)
			}
		}
		for i, name := range lines {
			lines[i] = fmt.Sprintf("%s × %d", name, counts[name])
		}
		for _, call := range calls[len(calls)-spelt:] {
			lines = append(lines, call.tool.String()+"("+call.argument+")")
		}
		if text := jsonx.Marshal(lines); len(text) <= room || spelt == 0 {
			return excerpt.Fit(text, room)
		}
	}
}
