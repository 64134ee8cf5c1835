// Package spans makes the spans of runs and calls, for a pool and for a daemon alike. A nil tracer makes none.
//
// A span holds no text that a program or a tool wrote, such as an error's message, because any might hold a secret.
// The one exception is the name of the tool that was called.
package spans

import (
	"context"
	"errors"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/names"
)

// Tracer returns the tracer of a provider that may be nil.
func Tracer(provider trace.TracerProvider) trace.Tracer {
	if provider == nil {
		return nil
	}
	return provider.Tracer("github.com/codemode/codemode/daemon")
}

// StartRequest starts the span of a run, whose identity is in ctx.
func StartRequest(ctx context.Context, tracer trace.Tracer, kind trace.SpanKind, method, engine string) (context.Context, trace.Span) {
	if tracer == nil {
		return ctx, nil
	}
	return tracer.Start(ctx, "executor.request", trace.WithSpanKind(kind), trace.WithAttributes(
		attribute.String("codemode.identity", codemode.Identity(ctx)),
		attribute.String("codemode.method", method),
		attribute.String("codemode.engine", engine),
	))
}

// Outcome returns one word for how a run ended: "ok", the kind of its error, or the code of its fault in lower case.
func Outcome(failure *codemode.Error, err error) string {
	fault, isFault := errors.AsType[*codemode.Fault](err)
	switch {
	case isFault:
		return strings.ToLower(string(fault.Code))
	case err != nil:
		return "cancelled"
	case failure != nil:
		return string(failure.Kind)
	}
	return "ok"
}

// EndRequest ends the span of a run.
func EndRequest(span trace.Span, outcome string, toolCalls int) {
	if span == nil {
		return
	}
	span.SetAttributes(attribute.String("codemode.outcome", outcome), attribute.Int("codemode.tool_calls", toolCalls))
	if outcome != "ok" && outcome != string(codemode.KindPaused) {
		span.SetStatus(codes.Error, outcome)
	}
	span.End()
}

// StartToolCall starts the span of a tool call.
func StartToolCall(ctx context.Context, tracer trace.Tracer, provider, tool string) (context.Context, trace.Span) {
	if tracer == nil {
		return ctx, nil
	}
	return tracer.Start(ctx, "executor.tool_call", trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		attribute.String("codemode.provider", names.Shorten(provider)),
		attribute.String("codemode.tool", names.Shorten(tool)),
	))
}

// StartFetch starts the span of a fetch.
func StartFetch(ctx context.Context, tracer trace.Tracer) (context.Context, trace.Span) {
	if tracer == nil {
		return ctx, nil
	}
	return tracer.Start(ctx, "executor.fetch", trace.WithSpanKind(trace.SpanKindClient))
}

// EndCall ends the span of a tool call or a fetch.
func EndCall(span trace.Span, failed bool) {
	if span == nil {
		return
	}
	if failed {
		span.SetStatus(codes.Error, "")
	}
	span.End()
}
