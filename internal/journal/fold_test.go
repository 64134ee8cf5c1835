package journal

import (
	"strings"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/workerproto"
)

var (
	made     = Entry{Kind: KindCall, ID: 1, Provider: "shop", Name: "refund", Body: []byte("[5]")}
	intent   = Entry{Kind: KindIntent, ID: 1}
	unsent   = Entry{Kind: KindUnsent, ID: 1}
	pending  = Entry{Kind: KindPending, ID: 1, Body: []byte("[5]")}
	replied  = Entry{Kind: KindReply, ID: 1, Outcome: codemode.OutcomeOK}
	approved = (&Decision{Decision: codemode.Decision{Approve: true}}).Entry(1)
	denied   = (&Decision{}).Entry(1)
)

func TestTheOutcomeOfACall(t *testing.T) {
	for i, c := range []struct {
		run    Liveness
		events []Entry
		want   codemode.Outcome
	}{
		{Running, []Entry{intent}, OutcomeWaiting},
		{Suspended, []Entry{intent}, codemode.OutcomeUnknown},
		{Finished, []Entry{intent}, codemode.OutcomeUnknown},
		{Finished, []Entry{intent, unsent}, OutcomeUnanswered},
		{Finished, []Entry{intent, replied}, codemode.OutcomeOK},
		{Finished, nil, OutcomeUnanswered},
		{Suspended, nil, OutcomeWaiting},
		{Suspended, []Entry{pending}, OutcomePending},
		{Suspended, []Entry{intent, pending}, OutcomePending},
		{Suspended, []Entry{pending, approved}, OutcomeApproved},
		{Suspended, []Entry{pending, denied}, codemode.OutcomeDenied},
		{Finished, []Entry{pending, approved}, OutcomeUnanswered},
		{Running, []Entry{pending, approved, intent}, OutcomeWaiting},
		{Suspended, []Entry{pending, approved, intent}, codemode.OutcomeUnknown},
	} {
		run, err := Fold(append([]Entry{made}, c.events...))
		if err != nil || run.Calls[0].Outcome(c.run) != c.want {
			t.Errorf("row %d: got %s (%v), want %s", i, run.Calls[0].Outcome(c.run), err, c.want)
		}
	}
}

func TestAJournalThatContradictsItself(t *testing.T) {
	for want, entries := range map[string][]Entry{
		"out of order":     {made, made},
		"there is no call": {replied},
		"two replies":      {made, replied, replied},
		"cannot be read":   {made, {Kind: KindDecision, ID: 1, Body: []byte("null")}},
		"unknown kind":     {made, {Kind: 99, ID: 1}},
	} {
		if _, err := Fold(entries); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestKeepCutsPayloadsAndNotTheirSizes(t *testing.T) {
	long := strings.Repeat("é", 500)
	call, reply := made, *Failure{Message: long, Code: 7}.Reply(codemode.OutcomeUnknown)
	call.Body, reply.ID = []byte(`["`+long+`"]`), 1
	run := Run{Keep: 51}
	if run.Apply(call) != nil || run.Apply(reply) != nil {
		t.Fatal("the entries were refused")
	}
	kept := run.Calls[0]
	failure := kept.Reply.Failure()
	if len(kept.Args) != 50 || kept.ArgsSize != 1004 || kept.Reply.Status != workerproto.ReplyFailure || failure.Message != long[:50] || failure.Code != 7 {
		t.Errorf("got %+v, and %+v", kept, failure)
	}
}
