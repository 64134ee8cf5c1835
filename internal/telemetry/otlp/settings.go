package otlp

import (
	"cmp"
	"errors"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"
)

// The values of OTEL_EXPORTER_OTLP_PROTOCOL.
const (
	overProtobuf = "http/protobuf"
	overJSON     = "http/json"
	overGRPC     = "grpc"
)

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

func readProtocol(logger *slog.Logger) string {
	protocol := strings.ToLower(setting("PROTOCOL"))
	if protocol == overProtobuf || protocol == overJSON || protocol == overGRPC {
		return protocol
	}
	if protocol != "" {
		warnIgnored(logger, variable("PROTOCOL"), protocol, "http/protobuf, http/json or grpc")
	}
	return overProtobuf
}

// readEndpoint refuses what the exporters would replace or shorten without a word.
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
	if parsed.User != nil || parsed.RawQuery != "" {
		return nil, errors.New(variable("ENDPOINT") + " cannot have a user or a query: put credentials in OTEL_EXPORTER_OTLP_HEADERS")
	}
	if variable("ENDPOINT") == "OTEL_EXPORTER_OTLP_ENDPOINT" { // the general form is the base of each signal's path
		parsed.Path = cmp.Or(parsed.Path, "/")
		parsed = parsed.JoinPath("v1/traces")
	}
	return parsed, nil
}
