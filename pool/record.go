package pool

import (
	"encoding/json"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/workerproto"
)

// previewBytes bounds the arguments and the reply in a record.
const previewBytes = 256

func preview[Text ~string | ~[]byte](whole Text) string {
	start := text(string(names.Cut(whole, previewBytes))) // a copy, so that it does not keep the whole alive
	if len(whole) > previewBytes {
		return start + "…"
	}
	return start
}

// compactStart returns enough of some JSON for a preview, without the white space between its tokens. Many tools indent
// their replies, which would leave room for little else.
func compactStart(value []byte) []byte {
	var start []byte
	inString, isEscaped := false, false
	for _, c := range value {
		if inString || c > ' ' {
			start = append(start, c)
		}
		if len(start) > previewBytes {
			break
		}
		inString = inString != (c == '"' && !isEscaped)
		isEscaped = c == '\\' && !isEscaped
	}
	return start
}

// callRecords become Result.Calls. A nil *callRecords keeps nothing. The run's lock guards them.
type callRecords struct {
	all  []codemode.CallRecord // in the order made; one without an outcome has no reply yet
	byID map[int]int           // the index of each of those
}

func (c *callRecords) made(call *journal.Entry) {
	if c == nil || call.Kind != journal.KindCall {
		return
	}
	if c.byID == nil {
		c.byID = map[int]int{}
	}
	c.byID[call.ID] = len(c.all)
	c.all = append(c.all, codemode.CallRecord{
		Index: call.Place, Provider: preview(call.Provider), Tool: preview(call.Name), Line: call.Line, Start: call.At, Args: preview(call.Body),
	})
}

func (c *callRecords) replied(reply *journal.Entry) {
	body := reply.Body
	if c != nil && reply.Status == workerproto.ReplyFailure {
		var failure journal.Failure
		_ = json.Unmarshal(body, &failure) // we wrote it
		body = []byte(failure.Message)
	}
	c.ended(reply.ID, reply.At, reply.Outcome, body)
}

func (c *callRecords) ended(id int, at time.Duration, outcome codemode.Outcome, reply []byte) {
	if c == nil {
		return
	}
	if i, open := c.byID[id]; open {
		delete(c.byID, id)
		record := &c.all[i]
		if outcome == codemode.OutcomeOK || outcome == codemode.OutcomeReused {
			reply = compactStart(reply)
		}
		record.Duration, record.Outcome, record.Reply = at-record.Start, outcome, preview(reply)
	}
}

// list returns the calls that have an outcome.
func (c *callRecords) list() []codemode.CallRecord {
	if c == nil {
		return nil
	}
	ended := make([]codemode.CallRecord, 0, len(c.all))
	for _, record := range c.all {
		if record.Outcome != "" {
			ended = append(ended, record)
		}
	}
	return ended
}
