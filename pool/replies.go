package pool

import (
	"encoding/json"
	"strings"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/workerproto"
)

// A reply is the entry that answers a call.
type reply = journal.Entry

func refusal(message string) *reply {
	return &reply{Status: workerproto.ReplyError, Outcome: codemode.OutcomeError, Body: []byte(text(message))}
}

// unusable is the reply for a tool that has done its work, but whose answer the guest cannot have. Its outcome keeps a
// mended run from doing that work again.
func unusable(message string) *reply {
	answer := refusal(message)
	answer.Outcome = codemode.OutcomeUnknown
	return answer
}

func overPayload(limits *codemode.Limits) string {
	return "The reply is over the payload limit of " + size.Format(limits.Payload)
}

func failureReply(err error, limits *codemode.Limits) *reply {
	failure, outcome := dispatch.FailureOf(err, limits.Nesting)
	answer := refusal(failure.Message)
	if failure.Data != nil || failure.Code != 0 || failure.Outcome != "" {
		answer.Status, answer.Body = workerproto.ReplyFailure, jsonx.Marshal(failure)
	}
	if int64(len(answer.Body)) > limits.Payload {
		answer = refusal(overPayload(limits))
	}
	answer.Outcome = outcome
	return answer
}

func toolReply(value json.RawMessage, err error, limits *codemode.Limits) *reply {
	switch {
	case err != nil:
		return failureReply(err, limits)
	case len(value) == 0:
		return &reply{Status: workerproto.ReplyUndefined, Outcome: codemode.OutcomeOK}
	case int64(len(value)) > limits.Payload:
		return unusable(overPayload(limits))
	}
	checked, err := jsonx.Check(value, limits.Nesting)
	switch {
	case err != nil:
		return unusable("The reply cannot be passed on: " + err.Error())
	case checked.Rich:
		return &reply{Status: workerproto.ReplyRich, Outcome: codemode.OutcomeOK, Body: checked.Text}
	}
	return &reply{Status: workerproto.ReplyPlain, Outcome: codemode.OutcomeOK, Body: checked.Text}
}

func fetchReply(head string, body []byte, err error, limits *codemode.Limits) *reply {
	switch {
	case err != nil:
		return failureReply(err, limits)
	case int64(len(head)+len(body)) > limits.Payload:
		return unusable(overPayload(limits))
	}
	return &reply{Status: workerproto.ReplyResponse, Outcome: codemode.OutcomeOK, Head: head, Body: body}
}

func replyFrame(answer *reply) outFrame {
	head := []byte{byte(answer.Status)}
	if answer.Status == workerproto.ReplyResponse {
		head = append(head, workerproto.Encode(&workerproto.Head{JSON: answer.Head})...)
	}
	return outFrame{kind: workerproto.TypeReply, id: uint32(answer.ID), parts: [][]byte{head, answer.Body}}
}

func text(told string) string { return strings.ToValidUTF8(told, "\uFFFD") }
