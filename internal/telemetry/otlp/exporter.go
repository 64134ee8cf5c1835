package otlp

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

// retry starts sooner than the exporters' five seconds, which are more than a daemon that is stopping waits.
var retry = otlptracehttp.RetryConfig{
	Enabled: true, InitialInterval: 250 * time.Millisecond, MaxInterval: 5 * time.Second, MaxElapsedTime: 30 * time.Second,
}

func (s settings) newExporter(ctx context.Context) (sdk.SpanExporter, error) {
	if s.protocol == overGRPC {
		return otlptracegrpc.New(ctx, s.grpcOptions()...)
	}
	return otlptracehttp.New(ctx, s.httpOptions()...)
}

func (s settings) grpcOptions() []otlptracegrpc.Option {
	security := insecure.NewCredentials()
	if s.endpoint.Scheme == "https" {
		security = credentials.NewTLS(s.tls)
	}
	options := []otlptracegrpc.Option{
		otlptracegrpc.WithEndpoint(s.endpoint.Host),
		otlptracegrpc.WithTLSCredentials(security),
		otlptracegrpc.WithTimeout(s.timeout),
		otlptracegrpc.WithRetry(otlptracegrpc.RetryConfig(retry)),
	}
	if s.gzip {
		options = append(options, otlptracegrpc.WithCompressor("gzip"))
	}
	return options
}

func (s settings) httpOptions() []otlptracehttp.Option {
	shown := url.URL{Scheme: s.endpoint.Scheme, Host: s.endpoint.Host}
	if s.tls.RootCAs != nil || s.tls.Certificates != nil {
		shown.Scheme = "https" // the exporter would refuse to start with certificates that the endpoint does not need
	}
	var transport http.RoundTripper = &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: s.tls, IdleConnTimeout: time.Minute}
	encoding, compression := otlptracehttp.EncodingProtobuf, otlptracehttp.NoCompression
	if s.protocol == overJSON {
		encoding = otlptracehttp.EncodingJSON
		transport = newLowerIDs(transport, s.gzip)
	} else if s.gzip {
		compression = otlptracehttp.GzipCompression
	}
	return []otlptracehttp.Option{
		otlptracehttp.WithEndpointURL(shown.String()),
		otlptracehttp.WithHTTPClient(&http.Client{Transport: toEndpoint{s.endpoint, transport}, Timeout: s.timeout}),
		otlptracehttp.WithRetry(retry),
		otlptracehttp.WithEncoding(encoding),
		otlptracehttp.WithCompression(compression),
	}
}

// toEndpoint sends a request to the whole URL of the endpoint. The exporter is told only its host: it would drop the
// query and the credentials, and quote the path, which may hold a key, in its errors.
type toEndpoint struct {
	endpoint  *url.URL
	transport http.RoundTripper
}

func (t toEndpoint) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Response != nil { // a redirect
		return t.transport.RoundTrip(request)
	}
	request = request.Clone(request.Context())
	request.URL = t.endpoint
	if user := t.endpoint.User; user != nil && request.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	return t.transport.RoundTrip(request)
}
