package inspector

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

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
		run, _, err := Trace(t.Context(), testbed.New(t, pool.Config{Engine: engine}).Runner(), request)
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
