package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/daemon"
	"github.com/codemode/codemode/internal/testbed"
)

func TestSpansContinueTheCallersTrace(t *testing.T) {
	recorder, config := tracetest.NewSpanRecorder(), withTokens(t)
	config.TracerProvider = sdk.NewTracerProvider(sdk.WithSpanProcessor(recorder))
	ctx, callers := sdk.NewTracerProvider().Tracer("caller").Start(t.Context(), "agent")
	inTool := make(chan trace.SpanContext, 2)
	must(embed(t, config).client("three").Execute(ctx, with("await t.call().catch(() => {}); t.call()", func(ctx context.Context) error {
		inTool <- trace.SpanContextFromContext(ctx)
		return errors.New("no")
	})))
	spans := recorder.Ended()
	if len(spans) != 3 {
		t.Fatalf("there are %d spans", len(spans))
	}
	request := spans[2]
	if request.Name() != "executor.request" || request.Parent().SpanID() != callers.SpanContext().SpanID() || request.Status().Code != codes.Error ||
		!slices.Contains(request.Attributes(), attribute.String("codemode.identity", "bob")) {
		t.Errorf("the request's span is %+v", tracetest.SpanStubFromReadOnlySpan(request))
	}
	for _, call := range spans[:2] {
		if !call.Parent().Equal(request.SpanContext()) || call.SpanContext().TraceID() != callers.SpanContext().TraceID() ||
			(<-inTool).SpanID() != call.SpanContext().SpanID() || !slices.Contains(call.Attributes(), attribute.String("codemode.tool", "call")) {
			t.Errorf("a call's span is %+v", tracetest.SpanStubFromReadOnlySpan(call))
		}
	}
}

func TestNothingSecretIsLoggedExportedOrWritten(t *testing.T) {
	exported := make(chan string, 100)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		exported <- r.URL.Path + " " + string(must(io.ReadAll(r.Body)))
	}))
	defer collector.Close()
	s := spawn(t, []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL, "OTEL_EXPORTER_OTLP_PROTOCOL=http/json", "OTEL_SERVICE_NAME=shop"},
		"--token-file", file(t, "ada:SECRET1"), "--log-level=debug")
	const traceID = "4bf92f3577b34da6a3ce929d0e0e4736"
	s.wantPost(`{"code":"console.log('SECRET'); 'SECRET'"}`, 200, "SECRET", "Authorization", "Bearer SECRET1", "Traceparent", "00-"+traceID+"-00f067aa0ba902b7-01")
	s.wantPost(`{"SECRET":1}`, 400, "SECRET", "Authorization", "Bearer SECRET1")
	s.wantPost(`{"code":"SECRET"}`, 401, "", "Authorization", "Bearer SECRET2")
	c := s.client("SECRET1")
	testbed.Execute(t, c, with("t.call()", func(context.Context) error { return errors.New("SECRET") }))
	testbed.Run(t, c, "await tools.echo('SECRET'); SECRET")
	execution := testbed.Execute(t, c, codemode.Request{Code: "[() => 1]", RetainHandles: true}).Execution
	must(c.Invoke(t.Context(), codemode.Invocation{Execution: execution, Handle: codemode.Handle{ID: 1}}))
	_, told := s.get("/metrics")
	if s.terminate(); testbed.Await(t, "the exit", s.exited) != nil {
		t.Fatalf("it failed: %q", s.log)
	}
	for len(exported) > 0 {
		told += <-exported
	}
	for _, line := range s.log {
		if told += line; !json.Valid([]byte(line)) {
			t.Errorf("a log is not JSON: %s", line)
		}
	}
	for _, want := range []string{
		`/v1/traces {`, `"name":"executor.request"`, `"name":"executor.tool_call"`, `"parentSpanId":"00f067aa0ba902b7"`, `{"stringValue":"shop"}`,
		`"identity":"ada","method":"execute","outcome":"throw"`, `"toolCalls":0,"traceId":"` + traceID, `"reason":"unauthorized"`,
	} {
		if !strings.Contains(told, want) {
			t.Errorf("nothing has %s", want)
		}
	}
	if strings.Contains(told, "SECRET") || strings.Contains(told, execution) {
		t.Errorf("a secret is in: %s", told)
	}
	if written := must(os.ReadDir(s.command.Dir)); len(written) > 0 {
		t.Errorf("the daemon wrote %v", written)
	}
}

func TestLogsThatNobodyReadsHoldUpNoRun(t *testing.T) {
	s := spawn(t, nil)
	p := s.socket()
	func() {
		s.mu.Lock() // which stops the reading of standard error
		defer s.mu.Unlock()
		for range 6000 {
			p.request(1, "invoke", "{}").want("UNKNOWN_EXECUTION")
		}
	}()
	eventually(t, "word of the records that were dropped", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return slices.ContainsFunc(s.log, func(line string) bool { return strings.Contains(line, "records were dropped") })
	})
}

func TestMetrics(t *testing.T) {
	s := embed(t, daemon.Config{})
	c := s.client("")
	for _, code := range []string{"tools.echo(1)", "tools.echo(2)", "__callTool('no', 'such')", "(("} {
		testbed.Run(t, c, code)
	}
	for name, want := range map[string]float64{
		`runs_total{outcome="ok"}`: 2, `runs_total{outcome="throw"}`: 1, `runs_total{outcome="syntax"}`: 1, `runs_total{outcome="timeout"}`: 0,
		`tool_calls_total{outcome="ok"}`: 2, `tool_calls_total{outcome="error"}`: 1,
		`run_duration_seconds_count`: 4, `run_duration_seconds_bucket{le="+Inf"}`: 4, `run_duration_seconds_bucket{le="60"}`: 4, `connections`: 1, `ready`: 1,
	} {
		if got := s.metric(name); got != want {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
	_, page := s.get("/metrics")
	manual := string(must(os.ReadFile(testbed.Root(t) + "/docs/daemon.md")))
	format := regexp.MustCompile(`^(?:# HELP codemode_\w+ .+|# TYPE codemode_(\w+) (?:counter|gauge|histogram)|codemode_\w+(?:\{\w+="[^"]*"(?:,\w+="[^"]*")*\})? [-+.e0-9]+)\n$`)
	for line := range strings.Lines(page) {
		if match := format.FindStringSubmatch(line); match == nil || !strings.Contains(manual, "`"+match[1]) {
			t.Errorf("this line is malformed, or not in the manual: %s", line)
		}
	}
}
