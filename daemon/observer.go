package daemon

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/codemode/codemode/internal/daemonproto"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/telemetry/metrics"
	"github.com/codemode/codemode/pool"
)

// The reasons of codemode_rejections_total.
const (
	rejectedUnauthorized = "unauthorized"
	rejectedForbidden    = "forbidden"
	rejectedDraining     = "draining"
	rejectedConnections  = "too_many_connections"
	rejectedMalformed    = "malformed"
	rejectedOversized    = "oversized"
	rejectedHalfSent     = "half_sent"
	rejectedSlowReader   = "slow_reader"
)

// An observer makes the daemon's spans, metrics and logs. It is given no text that a program or a tool wrote, such as
// an error's message, because any might hold a secret. The one exception is the name that a tool call's span has.
type observer struct {
	config *Config
	tracer trace.Tracer

	runs, toolCalls, rejected       metrics.Counts
	durations, waits, toolDurations metrics.Histogram
}

func newObserver(config *Config) *observer {
	o := &observer{config: config, tracer: config.TracerProvider.Tracer("github.com/codemode/codemode/daemon")}
	o.runs.Declare("ok", "syntax", "throw", "timeout", "memory", "payload", "value", "stalled",
		"worker_crashed", "queue_overflow", "unavailable", "invalid_request", "unknown_execution", "cancelled")
	o.toolCalls.Declare("ok", "error")
	o.rejected.Declare(rejectedUnauthorized, rejectedForbidden, rejectedDraining, rejectedConnections,
		rejectedMalformed, rejectedOversized, rejectedHalfSent, rejectedSlowReader)
	return o
}

func (o *observer) reject(reason string, attributes ...any) {
	o.rejected.Increment(reason)
	o.config.Logger.Warn("rejected", append(attributes, "reason", reason)...)
}

func (o *observer) startRun(ctx context.Context, r *run) (context.Context, func(outcome)) {
	ctx, span := o.tracer.Start(ctx, "executor.request", trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(
		attribute.String("codemode.identity", r.caller.identity),
		attribute.String("codemode.method", r.method),
		attribute.String("codemode.engine", string(o.config.Pool.Engine)),
	))
	return ctx, func(ended outcome) {
		word, level, stats := "ok", slog.LevelInfo, ended.result.Stats
		if fault := ended.failure.Fault; fault != nil {
			if word = strings.ToLower(string(fault.Code)); fault.Retryable {
				level = slog.LevelWarn
			}
		} else if ended.result.Error != nil {
			word = string(ended.result.Error.Kind)
		}
		o.runs.Increment(word)
		if stats.Duration > 0 {
			o.durations.Observe(stats.Duration.Seconds())
		}
		span.SetAttributes(attribute.String("codemode.outcome", word), attribute.Int("codemode.tool_calls", stats.ToolCalls))
		if word != "ok" {
			span.SetStatus(codes.Error, word)
		}
		span.End()

		record := []slog.Attr{
			slog.String("identity", r.caller.identity), slog.String("method", r.method), slog.String("outcome", word),
			slog.Float64("durationMs", float64(daemonproto.MillisOf(stats.Duration.Round(time.Microsecond)))), slog.Int("toolCalls", stats.ToolCalls),
		}
		if span.SpanContext().HasTraceID() {
			record = append(record, slog.String("traceId", span.SpanContext().TraceID().String()))
		}
		o.config.Logger.LogAttrs(ctx, level, "run", record...)
	}
}

func (o *observer) startToolCall(ctx context.Context, provider, tool string) (context.Context, func(error)) {
	started := time.Now()
	ctx, span := o.tracer.Start(ctx, "executor.tool_call", trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		attribute.String("codemode.provider", names.Shorten(provider)), attribute.String("codemode.tool", names.Shorten(tool)),
	))
	return ctx, func(err error) {
		o.toolDurations.Observe(time.Since(started).Seconds())
		o.toolCalls.Increment(endSpan(span, err))
	}
}

func (o *observer) startFetch(ctx context.Context) (context.Context, func(error)) {
	ctx, span := o.tracer.Start(ctx, "executor.fetch", trace.WithSpanKind(trace.SpanKindClient))
	return ctx, func(err error) { endSpan(span, err) }
}

func endSpan(span trace.Span, err error) (word string) {
	defer span.End()
	if err == nil {
		return "ok"
	}
	span.SetStatus(codes.Error, "")
	return "error"
}

func (o *observer) workerExited(exit pool.WorkerExit) {
	level, record := slog.LevelDebug, []any{"reason", exit.Reason, "pid", exit.PID, "runs", exit.Runs}
	switch exit.Reason {
	case pool.ExitStartFailed: // it has seen no program, so what it printed can be shown
		level, record = slog.LevelError, append(record, "detail", exit.Detail)
	case pool.ExitCrashed, pool.ExitProtocol:
		level = slog.LevelWarn
	}
	o.config.Logger.Log(context.Background(), level, "a worker ended", record...)
	if o.config.Pool.OnWorkerExit != nil {
		o.config.Pool.OnWorkerExit(exit)
	}
}
