package otlp

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The values of OTEL_EXPORTER_OTLP_PROTOCOL.
const (
	overProtobuf = "http/protobuf"
	overJSON     = "http/json"
	overGRPC     = "grpc"
)

// settings are the variables that the exporters do not read as the specification says. They read the headers well.
type settings struct {
	protocol string
	endpoint *url.URL
	timeout  time.Duration // zero for none
	gzip     bool
	tls      *tls.Config
}

// isWanted reports whether spans are to be exported.
func isWanted(logger *slog.Logger) bool {
	if strings.EqualFold(strings.TrimSpace(os.Getenv("OTEL_SDK_DISABLED")), "true") {
		return false
	}
	var exporters []string
	for name := range strings.SplitSeq(strings.ToLower(os.Getenv("OTEL_TRACES_EXPORTER")), ",") {
		name = strings.TrimSpace(name)
		if name != "" && name != "otlp" && name != "none" {
			warnIgnored(logger, "OTEL_TRACES_EXPORTER", name, "otlp or none")
		}
		exporters = append(exporters, name)
	}
	return slices.Contains(exporters, "otlp") || !slices.Contains(exporters, "none") && setting("ENDPOINT") != ""
}

func warnIgnored(logger *slog.Logger, variable, value, wanted string) {
	logger.Warn("a value of an OpenTelemetry variable is ignored", "variable", variable, "value", value, "wanted", wanted)
}

// variable returns the name of a setting's variable: its form for traces if that is set, and else its general one.
func variable(name string) string {
	if os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name) != "" {
		return "OTEL_EXPORTER_OTLP_TRACES_" + name
	}
	return "OTEL_EXPORTER_OTLP_" + name
}

func setting(name string) string { return strings.TrimSpace(os.Getenv(variable(name))) }

// choice reads a setting that has one of some values, in any case. The first is the default.
func choice(logger *slog.Logger, name string, values ...string) string {
	value := strings.ToLower(setting(name))
	if slices.Contains(values, value) {
		return value
	}
	if value != "" {
		warnIgnored(logger, variable(name), value, strings.Join(values, " or "))
	}
	return values[0]
}

func readSettings(logger *slog.Logger) (s settings, err error) {
	s.protocol = choice(logger, "PROTOCOL", overProtobuf, overJSON, overGRPC)
	s.gzip = choice(logger, "COMPRESSION", "none", "gzip") == "gzip"
	s.timeout = readTimeout(logger)
	s.endpoint, err = readEndpoint(s.protocol)
	if err != nil {
		return s, err
	}
	s.tls, err = readTLS()
	return s, err
}

func readTimeout(logger *slog.Logger) time.Duration {
	text := setting("TIMEOUT")
	milliseconds, err := strconv.ParseUint(text, 10, 31)
	if err == nil {
		return time.Duration(milliseconds) * time.Millisecond
	}
	if text != "" {
		warnIgnored(logger, variable("TIMEOUT"), text, "a number of milliseconds")
	}
	return 10 * time.Second
}

func readEndpoint(protocol string) (*url.URL, error) {
	text := setting("ENDPOINT")
	example := "http://localhost:4318"
	if protocol == overGRPC {
		example = "http://localhost:4317"
	}
	if protocol == overGRPC && text != "" && !strings.Contains(text, "://") { // gRPC's usual HOST:PORT
		scheme := "https://"
		if strings.EqualFold(setting("INSECURE"), "true") {
			scheme = "http://"
		}
		text = scheme + text
	}
	parsed, err := url.Parse(cmp.Or(text, example))
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New(variable("ENDPOINT") + " must be a URL such as " + example)
	}
	if variable("ENDPOINT") == "OTEL_EXPORTER_OTLP_ENDPOINT" { // the general form is the base of each signal's path
		parsed.Path = cmp.Or(parsed.Path, "/")
		parsed = parsed.JoinPath("v1/traces")
	}
	return parsed, nil
}

func readTLS() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if path := setting("CERTIFICATE"); path != "" {
		pem, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", variable("CERTIFICATE"), err)
		}
		config.RootCAs = x509.NewCertPool()
		found := config.RootCAs.AppendCertsFromPEM(pem)
		if !found {
			return nil, fmt.Errorf("%s: %s has no certificate", variable("CERTIFICATE"), path)
		}
	}
	if path := setting("CLIENT_CERTIFICATE"); path != "" {
		pair, err := tls.LoadX509KeyPair(path, setting("CLIENT_KEY"))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", variable("CLIENT_CERTIFICATE"), err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
