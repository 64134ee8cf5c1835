// Package otlp exports spans as OpenTelemetry's standard variables ask.
//
// The exporters are the official ones. This package chooses among them, which the Go SDK leaves to its user, and sends
// their complaints to the daemon's log.
package otlp

import (
	"context"
	"errors"
	"log/slog"
	"strings"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"

	"github.com/codemode/codemode/internal/names"
)

// FromEnvironment returns a provider, which must be shut down, or nil if the variables name no endpoint or exporter.
//
// A value that cannot be read is a warning in logger, and its default holds. But a bad endpoint is an
// error, since its default would send spans to someone else. Failures to export go to logger too.
func FromEnvironment(version string, logger *slog.Logger) (*sdk.TracerProvider, error) {
	if !isWanted(logger) {
		return nil, nil
	}
	protocol := readProtocol(logger)
	endpoint, err := readEndpoint(protocol)
	if err != nil {
		return nil, err
	}
	otel.SetLogger(logr.FromSlogHandler(sdkLog{logger.Handler()}))
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		// An error may quote the endpoint, whose path can hold a key, and a collector's whole answer.
		text := strings.ReplaceAll(err.Error(), endpoint.String(), endpoint.Host)
		logger.Warn("tracing failed", "error", names.Cut(text, 1024))
	}))
	exporter, err := newExporter(context.Background(), protocol, endpoint)
	if err != nil {
		return nil, err
	}
	defaults := resource.WithAttributes(attribute.String("service.name", "codemode"), attribute.String("service.version", version))
	service, err := resource.New(context.Background(), resource.WithTelemetrySDK(), defaults, resource.WithFromEnv())
	if err != nil && !errors.Is(err, resource.ErrPartialResource) { // of which the provider warns
		return nil, err
	}
	return sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(service)), nil
}

// sdkLog turns the SDK's own errors, which are mostly about variables, into warnings. It leaves out their details,
// since those quote the values, and an endpoint may hold a key.
type sdkLog struct{ slog.Handler }

func (l sdkLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelError }

func (l sdkLog) Handle(ctx context.Context, record slog.Record) error {
	if !l.Handler.Enabled(ctx, slog.LevelWarn) {
		return nil
	}
	warning := slog.NewRecord(record.Time, slog.LevelWarn, "OpenTelemetry failed at a step", record.PC)
	warning.AddAttrs(slog.String("step", record.Message))
	return l.Handler.Handle(ctx, warning)
}
