package otlp

import (
	"context"
	"net/url"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdk "go.opentelemetry.io/otel/sdk/trace"
)

// retry starts sooner than the exporters' five seconds, which are more than a daemon that is stopping waits.
var retry = otlptracehttp.RetryConfig{
	Enabled: true, InitialInterval: 250 * time.Millisecond, MaxInterval: 5 * time.Second, MaxElapsedTime: 30 * time.Second,
}

// newExporter returns the exporter for a protocol. It reads the headers, timeout, compression and certificates itself.
func newExporter(ctx context.Context, protocol string, endpoint *url.URL) (sdk.SpanExporter, error) {
	if protocol == overGRPC {
		return otlptracegrpc.New(ctx, otlptracegrpc.WithEndpointURL(endpoint.String()), otlptracegrpc.WithRetry(otlptracegrpc.RetryConfig(retry)))
	}
	encoding := otlptracehttp.EncodingProtobuf
	if protocol == overJSON {
		encoding = otlptracehttp.EncodingJSON
	}
	return otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(endpoint.String()), otlptracehttp.WithRetry(retry), otlptracehttp.WithEncoding(encoding))
}
