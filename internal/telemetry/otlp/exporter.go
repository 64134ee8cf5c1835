package otlp

import (
	"cmp"
	"context"
	"net/http"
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
	options := []otlptracehttp.Option{otlptracehttp.WithEndpointURL(endpoint.String()), otlptracehttp.WithRetry(retry)}
	if protocol == overJSON {
		options = append(options, otlptracehttp.WithEncoding(otlptracehttp.EncodingJSON))
	}
	// Only a client of ours can change the body, and the exporter applies these settings only to its own.
	if protocol == overJSON && cmp.Or(setting("CERTIFICATE"), setting("CLIENT_CERTIFICATE"), setting("TIMEOUT"), setting("COMPRESSION")) == "" {
		options = append(options, otlptracehttp.WithHTTPClient(&http.Client{Transport: newLowerIDs(), Timeout: 10 * time.Second}))
	}
	return otlptracehttp.New(ctx, options...)
}
