package pool

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/workerproto"
)

// A replay is a guest catching up with its journal. Each call that it makes is compared with the record, and only then
// gets its recorded reply. Nothing is sent to a tool until it has caught up.
type replay struct {
	trace   []byte
	calls   []*journal.Entry // by id, from 1
	replies []*journal.Entry // those not yet fed to the guest, in order
	made    int              // the calls that the guest has made again

	resumes bool // the journal is an earlier attempt's, so the calls without a reply are still to be started
}

func newReplay(entries []journal.Entry) *replay {
	p := &replay{trace: journal.Trace(entries)}
	for i := range entries {
		switch entry := &entries[i]; entry.Kind {
		case journal.KindCall, journal.KindFetch:
			p.calls = append(p.calls, entry)
		case journal.KindReply:
			p.replies = append(p.replies, entry)
		}
	}
	return p
}

// loadPast puts the run's calls where an earlier attempt left them.
func (r *run) loadPast(past []journal.Entry) error {
	c := &r.calls
	c.inFlight = map[int]*call{}
	for i := range past {
		entry := &past[i]
		open := c.inFlight[entry.ID]
		switch entry.Kind {
		case journal.KindCall, journal.KindFetch:
			c.made++
			if entry.ID != c.made {
				return fault.Invalid("the run's journal is damaged: call %d is out of turn", entry.ID)
			}
			c.inFlight[entry.ID] = &call{entry: *entry}
			if entry.Kind == journal.KindCall && entry.Name != "" {
				c.toolCalls++
				c.records.made(entry)
			}
		case journal.KindReply, journal.KindPending:
			if open == nil {
				return fault.Invalid("the run's journal is damaged: call %d is not in flight", entry.ID)
			}
			if entry.Kind == journal.KindPending {
				open.shown = entry.Body
				break
			}
			delete(c.inFlight, entry.ID)
			c.records.replied(entry)
		case journal.KindLog:
			r.logsSeen = max(r.logsSeen, entry.ID)
		}
	}
	r.places = c.toolCalls
	r.replay = newReplay(past)
	r.replay.resumes = true
	if _, err := workerproto.ReadTrace(r.replay.trace); err != nil {
		return fault.Invalid("the run's journal is damaged: %v", err)
	}
	return nil
}

// replayCall compares a call with the record, and feeds the guest the replies that are then due.
func (r *run) replayCall(id int, made *journal.Entry) {
	p := r.replay
	if id != p.made+1 || p.made == len(p.calls) {
		r.mismatch("it called "+describe(made), made.Line)
		return
	}
	recorded := p.calls[p.made]
	if made.Kind != recorded.Kind || made.Provider != recorded.Provider || made.Tool != recorded.Tool ||
		made.Head != recorded.Head || !bytes.Equal(made.Body, recorded.Body) {
		r.mismatch("it called "+describe(made), made.Line)
		return
	}
	p.made++
	r.feed()
}

func (r *run) feed() {
	p := r.replay
	posted := false
	for len(p.replies) > 0 && p.replies[0].ID <= p.made {
		r.guest.post(replyFrame(p.replies[0]))
		p.replies, posted = p.replies[1:], true
	}
	if posted {
		go r.guest.flush() // not on the reader's goroutine, which the worker may be waiting for
	}
}

// caughtUp goes on from where the journal ends.
func (r *run) caughtUp() {
	p := r.replay
	if p.made < len(p.calls) {
		r.mismatch("it made no such call", 0)
		return
	}
	r.replay = nil
	if r.movesAtEveryWait() && !r.replayOnly {
		r.guest.post(outFrame{kind: workerproto.TypeWake})
		go r.guest.flush()
	}
	if !p.resumes || r.replayOnly {
		return
	}
	r.clock.goOnFrom(r.spent)
	if r.clock.expired() {
		r.timeOut()
		return
	}
	for _, id := range slices.Sorted(maps.Keys(r.calls.inFlight)) {
		if made := r.calls.inFlight[id]; !r.ended {
			made.split(r.limits.Nesting)
			r.admit(made)
			r.start(made, nil)
		}
	}
}

// mismatch ends a run whose guest has not done what its journal says.
func (r *run) mismatch(what string, line int) {
	expected := "no further call"
	if p := r.replay; p != nil && p.made < len(p.calls) {
		recorded := p.calls[p.made]
		expected = fmt.Sprintf("%s as call %d", describe(recorded), p.made+1)
		if line == 0 {
			line = recorded.Line
		}
	}
	r.said.kept = false
	r.end(&codemode.Error{
		Kind: codemode.KindMismatch, Name: "Error", Line: line, Column: min(line, 1),
		Message: fmt.Sprintf("The run does not replay as it was recorded, so no tool was called. Its journal has %s, but %s", expected, what),
	}, nil)
}

func describe(call *journal.Entry) string {
	if call.Kind == journal.KindFetch {
		return "fetch(" + preview(call.Head) + ")"
	}
	args := bytes.TrimSuffix(bytes.TrimPrefix(call.Body, []byte("[")), []byte("]"))
	return names.Spell(call.Provider, call.Tool) + "(" + preview(args) + ")"
}

// split reads a tool call's arguments.
func (c *call) split(nesting int) {
	if c.entry.Kind == journal.KindCall {
		c.args, c.unfit = jsonx.Split(c.entry.Body, nesting)
	}
}
