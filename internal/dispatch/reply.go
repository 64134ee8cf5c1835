package dispatch

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/display"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/workerproto"
)

// Fail returns the reply to a call that ends with an error.
func (t *Ticket) Fail(err error) *journal.Entry {
	limits := &t.pipeline.Limits
	failure := journal.Failure{Message: display.Valid(fmt.Sprint(err))} // Sprint survives an Error method that panics
	if told, _ := errors.AsType[*codemode.ToolError](err); told != nil {
		failure.Code = told.Code
		if len(told.Data) > 0 {
			checked, err := jsonx.Check(told.Data, limits.Nesting)
			if err != nil {
				failure.Message += " (the error's data cannot be passed on: " + err.Error() + ")"
			} else {
				failure.Data = checked.Text
			}
		}
	}
	outcome := t.outcome(err)
	reply := failure.Reply(outcome)
	if int64(len(reply.Body)) > limits.Payload {
		return journal.Failure{Message: t.overPayload().Error()}.Reply(outcome)
	}
	return reply
}

func (t *Ticket) overPayload() error {
	return errors.New("The reply is over the payload limit of " + size.Format(t.pipeline.Limits.Payload))
}

func (t *Ticket) toolReply(value json.RawMessage, err error) *journal.Entry {
	reply := &journal.Entry{Kind: journal.KindReply, Status: workerproto.ReplyUndefined, Outcome: t.outcome(nil)}
	switch {
	case err != nil:
		return t.Fail(err)
	case len(value) == 0:
		return reply
	case int64(len(value)) > t.pipeline.Limits.Payload:
		return t.Fail(t.overPayload())
	}
	checked, err := jsonx.Check(value, t.pipeline.Limits.Nesting)
	if err != nil {
		return t.Fail(errors.New("The reply cannot be passed on: " + err.Error()))
	}
	reply.Status, reply.Body = workerproto.ReplyPlain, checked.Text
	if checked.Rich {
		reply.Status = workerproto.ReplyRich
	}
	return reply
}

func (t *Ticket) fetchReply(head string, body []byte, err error) *journal.Entry {
	switch {
	case err != nil:
		return t.Fail(err)
	case int64(len(head)+len(body)) > t.pipeline.Limits.Payload:
		return t.Fail(t.overPayload())
	}
	return &journal.Entry{Kind: journal.KindReply, Status: workerproto.ReplyResponse, Outcome: t.outcome(nil), Head: head, Body: body}
}
