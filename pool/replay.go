package pool

import (
	"fmt"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/plan"
	"github.com/codemode/codemode/internal/runner"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/workerproto"
)

// A replay is a guest catching up with its journal. Each call that it makes is compared with the record, and only then
// gets its recorded reply. Nothing is sent to a tool until it has caught up.
type replay struct {
	trace   []byte
	calls   []*journal.Call
	replies []outFrame // those not yet fed to the guest, in order
	made    int        // the calls that the guest has made again

	resumes bool // the journal is an earlier attempt's, so the calls without a reply are still to be started
}

func newReplay(past *journal.Run) *replay {
	p := &replay{trace: past.Trace, calls: past.Calls}
	for _, reply := range past.Replies {
		p.replies = append(p.replies, replyFrame(reply))
	}
	return p
}

// resumeFrom puts the run where an earlier attempt left it.
func (r *run) resumeFrom(past *journal.Run) {
	c := &r.calls
	c.made, c.inFlight = len(past.Calls), map[int]*call{}
	for _, made := range past.Calls {
		if made.HasPlace() {
			c.toolCalls++
		}
		if made.Reply == nil {
			c.inFlight[made.ID] = &call{Call: *made}
		}
	}
	for _, log := range past.Logs {
		r.logsSeen = max(r.logsSeen, log.Number)
	}
	r.places, r.precedents = c.toolCalls, past.Precedents
	if r.rehearsal == nil { // its plan has all that is still to be approved
		r.approval = plan.NewApproval(past)
	}
	r.spent, r.waited = past.Elapsed, past.Waited
	r.replay = newReplay(past)
	r.replay.resumes = true
}

// replayCall compares a call with the record, and feeds the guest the replies that are then due.
func (r *run) replayCall(made *journal.Call) {
	p := r.replay
	if made.ID != p.made+1 || p.made == len(p.calls) || !made.Repeats(p.calls[p.made]) {
		r.mismatch("it called "+made.String(), made.Line)
		return
	}
	p.made++
	r.feed()
}

func (r *run) feed() {
	p := r.replay
	posted := false
	for len(p.replies) > 0 && int(p.replies[0].id) <= p.made {
		r.guest.post(p.replies[0])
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
	r.moveTo(running)
	if r.movesAtEveryWait() && !r.replayOnly {
		r.guest.post(outFrame{kind: workerproto.TypeWake})
		go r.guest.flush()
	}
	if !p.resumes || r.replayOnly {
		r.holdTimers() // the isolate that knew was dropped
		return
	}
	r.startUnanswered()
}

// startUnanswered takes up the calls that an earlier attempt left without a reply.
func (r *run) startUnanswered() {
	r.clock.goOnFrom(r.spent)
	if r.clock.expired() {
		r.timeOut()
		return
	}
	for _, made := range r.calls.inOrder() {
		if !r.isOver() {
			made.split(r.limits.Nesting)
			r.admit(made)
			r.start(made, nil)
		}
	}
}

// mismatch ends a run whose guest has not done what its journal says.
func (r *run) mismatch(what string, line int) {
	if r.state == replaying && r.triesOtherEngine() {
		return
	}
	expected := "no further call"
	if p := r.replay; p != nil && p.made < len(p.calls) {
		next := p.calls[p.made]
		expected = fmt.Sprintf("%s as call %d", next, p.made+1)
		if line == 0 {
			line = next.Line
		}
	}
	r.said.kept = false
	r.end(&codemode.Error{
		Kind: codemode.KindMismatch, Name: "Error", Line: line, Column: min(line, 1),
		Message: fmt.Sprintf("The run does not replay as it was recorded, so no tool was called. Its journal has %s, but %s", expected, what),
	}, nil)
}

// checkReplay returns why an earlier run of a session would not leave the same values as it did, or nil.
func (c *Config) checkReplay(spec *runner.Spec, recorded *settings) *codemode.Error {
	mismatch := func(format string, args ...any) *codemode.Error {
		return &codemode.Error{Kind: codemode.KindMismatch, Name: "Error", Message: fmt.Sprintf(format, args...)}
	}
	for name, digest := range recorded.program.Packages {
		if c.digests[name] != digest {
			return mismatch("it had the package %q, which has changed or is not offered now", name)
		}
	}
	if granted := max(spec.Request.Limits.Memory, c.Limits.Memory); spec.Execution == "" && recorded.limits.Memory > granted {
		return mismatch("it had a memory limit of %s, and only %s is granted now", size.Format(recorded.limits.Memory), size.Format(granted))
	}
	return nil
}
