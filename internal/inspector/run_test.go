package inspector

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/runstore"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

func TestTheOutcomeOfACallWithoutAReply(t *testing.T) {
	read, write, held := runstore.CallDetail{}, runstore.CallDetail{Wrote: true}, runstore.CallDetail{Paused: true}
	sentOnceApproved := runstore.CallDetail{Paused: true, Wrote: true}
	approval := []runstore.Decision{{Decision: codemode.Decision{Approve: true}}}
	denial := []runstore.Decision{{}}
	for _, c := range []struct {
		run       string
		call      runstore.CallDetail
		decisions []runstore.Decision
		want      codemode.Outcome
	}{
		{"running", write, nil, OutcomeWaiting},
		{"interrupted", write, nil, codemode.OutcomeUnknown},
		{"failed", write, nil, codemode.OutcomeUnknown},
		{"failed", read, nil, OutcomeUnanswered},
		{"paused", read, nil, OutcomeWaiting},
		{"paused", held, nil, OutcomePending},
		{"paused", held, approval, OutcomeApproved},
		{"paused", held, denial, codemode.OutcomeDenied},
		{"failed", held, approval, OutcomeUnanswered},
		{"running", sentOnceApproved, approval, OutcomeWaiting},
		{"interrupted", sentOnceApproved, approval, codemode.OutcomeUnknown},
	} {
		var detail runstore.RunDetail
		detail.Outcome, detail.Story.Calls, detail.Decisions = c.run, []runstore.CallDetail{c.call}, c.decisions
		if got := NewRun(&detail).Calls[0].Outcome; got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestAPayloadIsAlwaysJSON(t *testing.T) {
	for _, c := range []struct {
		content string
		isJSON  bool
		want    string
	}{
		{`[12345678901234567890]`, true, `[12345678901234567890]`},
		{`[1`, true, `"[1"`},
		{`42`, false, `"42"`},
		{"\xff\x00", false, `{"base64":"/wA="}`},
	} {
		if got := string(jsonx.Marshal(newPayload([]byte(c.content), c.isJSON))); got != c.want {
			t.Errorf("%q: got %s, want %s", c.content, got, c.want)
		}
	}
}

func TestIndentingDoesNotMultiplyADeepValue(t *testing.T) {
	deep := strings.Repeat("[", 900) + strings.Repeat("]", 900)
	if got := Indent([]byte(deep)); got != deep {
		t.Errorf("it grew to %d bytes", len(got))
	}
}

func TestATraceKeepsSizesAndBeginnings(t *testing.T) {
	fail := func(context.Context, []json.RawMessage) (json.RawMessage, error) {
		return nil, &codemode.ToolError{Message: "no " + strings.Repeat("x", 5000), Data: json.RawMessage(`{"status":404}`)}
	}
	request := codemode.Request{
		Providers: []codemode.Provider{testbed.Echo, {Name: "other", Tools: []codemode.Tool{{Name: "fail", Call: fail}}}},
		Code:      "await tools.echo('é'.repeat(50000));\nconsole.log('four');\nawait other.fail().catch(() => 7)",
	}
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		trace, ctx := NewTrace(t.Context())
		result, err := testbed.New(t, pool.Config{Engine: engine}).Execute(ctx, request)
		run := trace.Run(&request, result, err)
		if run.Outcome != "ok" || len(run.Calls) != 2 {
			t.Fatalf("got %+v, %v", run, err)
		}
		echoed, failed := run.Calls[0], run.Calls[1]
		if echoed.Line != 1 || echoed.Reply.Size != 100002 || len(echoed.Reply.Bytes) > tracedBytes || echoed.Reply.Preview(4) != `"é…` {
			t.Errorf("the first call: line %d, %d of %d bytes", echoed.Line, len(echoed.Reply.Bytes), echoed.Reply.Size)
		}
		if failed.Line != 3 || failed.Outcome != codemode.OutcomeError || failed.Error.Preview(4) != "no x…" || failed.ErrorData.Preview(99) != `{"status":404}` {
			t.Errorf("the second call: line %d, %s, %s, %s", failed.Line, failed.Outcome, failed.Error.Preview(20), failed.ErrorData.Bytes)
		}
		if run.ReplyBytes < 105002 || run.OutputBytes != int64(len("four7")) {
			t.Errorf("%d bytes came in, and %d went out", run.ReplyBytes, run.OutputBytes)
		}
	})
}
