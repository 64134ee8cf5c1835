package daemon

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/codemode/codemode/internal/daemonproto"
	"github.com/codemode/codemode/internal/telemetry/metrics"
	"github.com/codemode/codemode/internal/telemetry/spans"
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
// an error's message, because any might hold a secret.
type observer struct {
	config *Config
	tracer trace.Tracer // nil if there are no spans

	startFailed atomic.Bool // a worker could not start, and none is known to have started since

	runs, toolCalls, rejected       metrics.Counts
	durations, waits, toolDurations metrics.Histogram
}

func newObserver(config *Config) *observer {
	o := &observer{config: config, tracer: spans.Tracer(config.TracerProvider)}
	o.runs.Declare("ok", "syntax", "throw", "timeout", "memory", "payload", "value", "stalled", "paused", "mismatch", "abandoned", "repeat",
		"unknown_run", "run_in_progress", "session_expired", "store_unavailable", "store_full", "store_damaged",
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
	ctx, span := spans.StartRequest(ctx, o.tracer, trace.SpanKindServer, r.method, string(o.config.Pool.Engine))
	return ctx, func(ended outcome) {
		word, level, stats := spans.Outcome(ended.result.Error, nil), slog.LevelInfo, ended.result.Stats
		if fault := ended.failure.Fault; fault != nil {
			word = spans.Outcome(nil, fault)
			if fault.Retryable {
				level = slog.LevelWarn
			}
		}
		o.runs.Increment(word)
		if stats.Duration > 0 {
			o.durations.Observe(stats.Duration.Seconds())
		}
		spans.EndRequest(span, word, stats.ToolCalls)
		if !o.config.Logger.Enabled(ctx, level) {
			return
		}

		record := []slog.Attr{
			slog.String("identity", r.caller.identity), slog.String("method", r.method), slog.String("outcome", word),
			slog.Float64("durationMs", float64(daemonproto.MillisOf(stats.Duration.Round(time.Microsecond)))), slog.Int("toolCalls", stats.ToolCalls),
		}
		if traced := trace.SpanContextFromContext(ctx); traced.HasTraceID() {
			record = append(record, slog.String("traceId", traced.TraceID().String()))
		}
		o.config.Logger.LogAttrs(ctx, level, "run", record...)
	}
}

func (o *observer) admitted(waited time.Duration) { o.waits.Observe(waited.Seconds()) }

func (o *observer) toolCallEnded(took time.Duration, failed bool) {
	o.toolDurations.Observe(took.Seconds())
	if failed {
		o.toolCalls.Increment("error")
	} else {
		o.toolCalls.Increment("ok")
	}
}

func (o *observer) workerExited(exit pool.WorkerExit) {
	level, record := slog.LevelDebug, []any{"reason", exit.Reason, "pid", exit.PID, "runs", exit.Runs}
	switch exit.Reason {
	case pool.ExitStartFailed: // it has seen no program, so what it printed can be shown
		o.startFailed.Store(true)
		level, record = slog.LevelError, append(record, "detail", exit.Detail)
	case pool.ExitCrashed, pool.ExitProtocol:
		level = slog.LevelWarn
	}
	o.config.Logger.Log(context.Background(), level, "a worker ended", record...)
	if o.config.Pool.OnWorkerExit != nil {
		o.config.Pool.OnWorkerExit(exit)
	}
}
