// Package otlp exports spans as OpenTelemetry's standard variables ask.
//
// Sampling, batching and the resource are the SDK's. The exporter is ours, because the official one brings gRPC and
// protobuf, whose work at package init every embedded worker would pay for.
package otlp

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
)

// The values of OTEL_EXPORTER_OTLP_PROTOCOL.
const (
	overProtobuf = "http/protobuf"
	overJSON     = "http/json"
	overGRPC     = "grpc"
)

// FromEnvironment returns a provider, which must be shut down, or nil if the variables name no endpoint or exporter.
// Failures to export go to logger.
func FromEnvironment(version string, logger *slog.Logger) (*sdk.TracerProvider, error) {
	switch kind := os.Getenv("OTEL_TRACES_EXPORTER"); {
	case strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true"), kind == "none", kind == "" && setting("ENDPOINT") == "":
		return nil, nil
	case kind != "" && kind != "otlp":
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER may be otlp or none, not %q", kind)
	}
	e, err := newExporter()
	if err != nil {
		return nil, err
	}
	service, err := resource.New(context.Background(), resource.WithTelemetrySDK(),
		resource.WithAttributes(attribute.String("service.name", "codemode"), attribute.String("service.version", version)), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { logger.Warn("tracing failed", "error", err) }))
	return sdk.NewTracerProvider(sdk.WithBatcher(e), sdk.WithResource(service)), nil
}

// setting prefers a variable's form for traces to its general one.
func setting(name string) string {
	return strings.TrimSpace(cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name)))
}

type exporter struct {
	client   http.Client
	protocol string
	url      string
	header   http.Header
	gzip     bool
}

func newExporter() (_ *exporter, err error) {
	e := &exporter{protocol: cmp.Or(setting("PROTOCOL"), overProtobuf), header: http.Header{}, gzip: setting("COMPRESSION") == "gzip"}
	if e.url, err = endpoint(e.protocol); err != nil {
		return nil, err
	}
	for pair := range strings.SplitSeq(setting("HEADERS"), ",") {
		name, value, found := strings.Cut(pair, "=")
		if value, err = url.PathUnescape(strings.TrimSpace(value)); found && err == nil {
			e.header.Add(strings.TrimSpace(name), value)
		} else if strings.TrimSpace(pair) != "" {
			return nil, errors.New("OTEL_EXPORTER_OTLP_HEADERS must be NAME=VALUE pairs, with commas between them")
		}
	}
	timeout, err := strconv.ParseUint(cmp.Or(setting("TIMEOUT"), "10000"), 10, 31)
	if err != nil {
		return nil, errors.New("OTEL_EXPORTER_OTLP_TIMEOUT must be a number of milliseconds")
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute}
	e.client = http.Client{Transport: transport, Timeout: time.Duration(timeout) * time.Millisecond}
	compression := "Content-Encoding"
	switch e.protocol {
	case overProtobuf:
		e.header.Set("Content-Type", "application/x-protobuf")
	case overJSON:
		e.header.Set("Content-Type", "application/json")
	case overGRPC:
		e.header.Set("Content-Type", "application/grpc")
		e.header.Set("Te", "trailers")
		compression, transport.Protocols = "Grpc-Encoding", &http.Protocols{}
		transport.Protocols.SetHTTP2(true)
		transport.Protocols.SetUnencryptedHTTP2(true)
	default:
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL may be %s, %s or %s, not %q", overProtobuf, overJSON, overGRPC, e.protocol)
	}
	if e.gzip {
		e.header.Set(compression, "gzip")
	}
	transport.TLSClientConfig, err = tlsConfig()
	return e, err
}

func endpoint(protocol string) (string, error) {
	text, port := setting("ENDPOINT"), "4318"
	if protocol == overGRPC {
		if port = "4317"; text != "" && !strings.Contains(text, "://") && strings.EqualFold(setting("INSECURE"), "true") {
			text = "http://" + text
		} else if text != "" && !strings.Contains(text, "://") {
			text = "https://" + text
		}
	}
	parsed, err := url.Parse(cmp.Or(text, "http://localhost:"+port))
	switch {
	case err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https":
		return "", errors.New("OTEL_EXPORTER_OTLP_ENDPOINT must be a URL such as http://localhost:" + port)
	case protocol == overGRPC:
		parsed.Path = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
	case os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") == "":
		parsed = parsed.JoinPath("v1/traces")
	}
	return parsed.String(), nil
}

func tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if path := setting("CERTIFICATE"); path != "" {
		pem, err := os.ReadFile(path)
		if config.RootCAs = x509.NewCertPool(); err == nil && !config.RootCAs.AppendCertsFromPEM(pem) {
			err = fmt.Errorf("%s has no certificate", path)
		}
		if err != nil {
			return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_CERTIFICATE: %w", err)
		}
	}
	if path := setting("CLIENT_CERTIFICATE"); path != "" {
		pair, err := tls.LoadX509KeyPair(path, setting("CLIENT_KEY"))
		if err != nil {
			return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// ExportSpans tries three times, if the trouble is one that may pass.
func (e *exporter) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	if len(spans) == 0 {
		return nil
	}
	body := e.encode(exportRequest(spans))
	for attempt := 1; ; attempt++ {
		mayPass, err := e.post(ctx, body)
		if !mayPass || attempt == 3 {
			return err
		}
		select {
		case <-time.After(time.Duration(attempt) * 250 * time.Millisecond):
		case <-ctx.Done():
			return err
		}
	}
}

func (e *exporter) encode(request message) []byte {
	var body []byte
	if e.protocol == overJSON {
		body = request.json()
	} else {
		body = request.protobuf(nil)
	}
	var flags byte
	if e.gzip {
		var packed bytes.Buffer
		writer := gzip.NewWriter(&packed)
		_, _ = writer.Write(body) // a buffer takes all
		_ = writer.Close()
		body, flags = packed.Bytes(), 1
	}
	if e.protocol == overGRPC {
		body = append(binary.BigEndian.AppendUint32([]byte{flags}, uint32(len(body))), body...)
	}
	return body
}

func (e *exporter) post(ctx context.Context, body []byte) (mayPass bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return false, err
	}
	request.Header = e.header.Clone()
	response, err := e.client.Do(request)
	if err != nil {
		return true, fmt.Errorf("the collector was not reached: %w", errors.Unwrap(err)) // without the URL, which may hold a key
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, io.LimitReader(response.Body, 1<<20)) // trailers come after it
	if code := response.StatusCode; code/100 != 2 {
		return code == http.StatusTooManyRequests || code >= http.StatusBadGateway, fmt.Errorf("the collector answered %s", response.Status)
	}
	const grpcOK, grpcUnavailable = "0", "14"
	if status := cmp.Or(response.Trailer.Get("Grpc-Status"), response.Header.Get("Grpc-Status")); e.protocol == overGRPC && status != grpcOK {
		return status == grpcUnavailable, fmt.Errorf("the collector answered with the gRPC status %q", status)
	}
	return false, nil
}

func (e *exporter) Shutdown(context.Context) error {
	e.client.CloseIdleConnections()
	return nil
}
