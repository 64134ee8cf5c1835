package daemon

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/daemon"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

func TestRichValuesReachAGrantedToolAsPlainOnes(t *testing.T) {
	type query struct {
		Limit int       `json:"limit,omitempty"`
		Since time.Time `json:"since"`
		Any   any       `json:"any,omitempty"`
	}
	find := codemode.NewTool("find", "", func(_ context.Context, q query) (query, error) { return q, nil })
	s := embed(t, daemon.Config{Grant: func(_ context.Context, request *codemode.Request) {
		request.Providers = append(request.Providers, codemode.Provider{Name: "house", Tools: []codemode.Tool{find}})
	}})
	s.wantPost(`{"code":"house.find({ limit: undefined, since: new Date(0) })","richValues":true}`, 200, `"result":{"since":"1970-01-01T00:00:00Z"}`)
	s.wantPost(`{"code":"(await house.find({ since: '1970-01-01T00:00:00Z', any: new Set([1]) })).any","richValues":true}`, 200, `"result":[1]`)
}

func TestANestedRunsSlotCountsInTheOneQueue(t *testing.T) {
	s := embed(t, daemon.Config{Pool: pool.Config{MaxRuns: 2, QueueTimeout: 200 * time.Millisecond}})
	c, began := s.client(""), make(chan struct{})
	inner := with("t.call()", func(ctx context.Context) error { close(began); <-ctx.Done(); return nil })
	go func() {
		_, _ = c.Execute(t.Context(), with("t.call()", func(ctx context.Context) error { _, err := c.Execute(ctx, inner); return err }))
	}()
	testbed.Await(t, "the nested run", began)
	s.wantPost(`{"code":"1"}`, 429, "within 200ms")
	if running, waits := s.metric("runs_in_progress"), s.metric("queue_wait_seconds_count"); running != 2 || waits != 3 {
		t.Errorf("%v runs are in progress, and %v have been through the queue", running, waits)
	}
}

func TestTheProtocolDescribesCalls(t *testing.T) {
	p := embed(t, daemon.Config{}).stream()
	p.request(1, "initialize", `{}`).want(`"features":["calls","inputs","recordCalls"`)
	p.request(2, "execute", `{"code":"t.get(n).catch((e) => [e.data, e.code])","inputs":{"n":4},"recordCalls":true,"providers":[{"name":"t","orderWrites":true,`+
		`"tools":[{"name":"get","title":"Get","annotations":{"readOnlyHint":true,"laterHint":1}}]}]}`)
	var call struct {
		ID     json.RawMessage
		Params struct{ Key, RunID string }
	}
	if err := json.Unmarshal([]byte(p.want(`"args":[4],"index":0`)), &call); err != nil || call.Params.Key == "" || call.Params.RunID == "" {
		t.Fatal(call, err)
	}
	p.send(`{"jsonrpc":"2.0","id":` + string(call.ID) + `,"error":{"code":-32000,"message":"no","data":{"status":429}}}`)
	p.want(`"result":[{"status":429},null]`)
}

func TestAPoolMakesTheDaemonsSpans(t *testing.T) {
	recorder := tracetest.NewSpanRecorder()
	executor := testbed.New(t, pool.Config{TracerProvider: sdk.NewTracerProvider(sdk.WithSpanProcessor(recorder))})
	testbed.Execute(t, executor, codemode.Request{
		Code: "await tools.echo(1); await fetch('https://a.test')", Providers: []codemode.Provider{testbed.Echo},
		Outbound: codemode.Outbound{Fetch: func(context.Context, codemode.FetchRequest) (codemode.FetchResponse, error) {
			return codemode.FetchResponse{Status: 204}, nil
		}},
	})
	spans := recorder.Ended()
	for i, name := range []string{"executor.tool_call", "executor.fetch", "executor.request"} {
		if len(spans) != 3 || spans[i].Name() != name || i < 2 && !spans[i].Parent().Equal(spans[2].SpanContext()) {
			t.Fatalf("%+v", tracetest.SpanStubsFromReadOnlySpans(spans))
		}
	}
}
