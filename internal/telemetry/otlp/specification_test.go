package otlp

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

type arrival struct {
	*http.Request
	body string
	at   time.Time
}

// export sends one span to a collector whose first answer is given, and returns what arrived and what was said.
func export(t *testing.T, first http.HandlerFunc, variables ...string) (arrivals []arrival, said string) {
	t.Helper()
	collector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		arrivals = append(arrivals, arrival{r, string(body), time.Now()})
		if len(arrivals) == 1 && first != nil {
			first(w, r)
		}
	}))
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	for _, pair := range variables {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, strings.ReplaceAll(value, "COLLECTOR", collector.Listener.Addr().String()))
	}
	var log bytes.Buffer
	provider, err := FromEnvironment("1", slog.New(slog.NewTextHandler(&log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	if provider != nil {
		_, span := provider.Tracer("scope").Start(t.Context(), "work")
		span.End()
		_ = provider.Shutdown(t.Context())
	}
	collector.Close()
	return arrivals, log.String()
}

func TestAnOddVariableIsAWarningAtMost(t *testing.T) {
	for _, c := range []struct{ variable, sent, warning string }{
		{"OTEL_TRACES_EXPORTER=otlp,console", "work", "value=console"},
		{"OTEL_TRACES_EXPORTER=OTLP", "work", ""},
		{"OTEL_TRACES_EXPORTER=None", "", ""},
		{"OTEL_EXPORTER_OTLP_PROTOCOL=HTTP/PROTOBUF", "\x04work", ""},
		{"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=HTTP/JSON", `"work"`, ""},
		{"OTEL_EXPORTER_OTLP_PROTOCOL=thrift", "\x04work", "variable=OTEL_EXPORTER_OTLP_PROTOCOL"},
		{"OTEL_EXPORTER_OTLP_COMPRESSION=gzip", "\x1f\x8b", ""},
		{"OTEL_EXPORTER_OTLP_COMPRESSION=zstd", "work", ""},
		{"OTEL_EXPORTER_OTLP_TIMEOUT=10s", "work", "parse duration"},
		{"OTEL_EXPORTER_OTLP_HEADERS=SECRET", "work", "headers"},
		{"OTEL_RESOURCE_ATTRIBUTES=team=payments,", "payments", "level=WARN"},
	} {
		t.Run(c.variable, func(t *testing.T) {
			arrivals, said := export(t, nil, c.variable)
			if (c.sent == "") != (len(arrivals) == 0) || c.sent != "" && !strings.Contains(arrivals[0].body, c.sent) {
				t.Errorf("got %v", arrivals)
			}
			if !strings.Contains(said, c.warning) || c.warning == "" && said != "" || strings.Contains(said, "SECRET") {
				t.Errorf("it said: %s", said)
			}
		})
	}
}

func TestACollectorsAnswers(t *testing.T) {
	answer := func(status int, body string, header ...string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			if header != nil {
				w.Header().Set(header[0], header[1])
			}
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}
	}
	arrivals, _ := export(t, answer(429, "", "Retry-After", "1"))
	if len(arrivals) != 2 || arrivals[1].at.Sub(arrivals[0].at) < time.Second {
		t.Errorf("Retry-After was not kept to: %v", arrivals)
	}
	for want, first := range map[string]http.HandlerFunc{
		"505":     answer(505, ""),
		"too old": answer(200, "\x0a\x0b\x08\x01\x12\x07too old", "Content-Type", "application/x-protobuf"),
		"too new": answer(200, `{"partialSuccess":{"rejectedSpans":"1","errorMessage":"too new"}}`, "Content-Type", "application/json"),
	} {
		if arrivals, said := export(t, first); len(arrivals) != 1 || !strings.Contains(said, want) {
			t.Errorf("%s: %d attempts, and it said: %s", want, len(arrivals), said)
		}
	}
}

func TestAKeyInTheEndpointIsSentAndNotLogged(t *testing.T) {
	refuse := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) }
	arrivals, said := export(t, refuse, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://COLLECTOR/SECRET")
	if len(arrivals) != 1 || !strings.Contains(said, "400") || strings.Contains(said, "SECRET") {
		t.Fatalf("%d attempts, and it said: %s", len(arrivals), said)
	}
	if arrivals[0].RequestURI != "/SECRET" {
		t.Errorf("got %s with %v", arrivals[0].RequestURI, arrivals[0].Header)
	}
}

func TestAnEndpointThatWouldBeChangedIsRefused(t *testing.T) {
	for _, endpoint := range []string{"SECRET", "http://ada:SECRET@127.0.0.1", "http://127.0.0.1?key=SECRET"} {
		t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint)
		if _, err := FromEnvironment("1", slog.Default()); err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: got %v", endpoint, err)
		}
	}
}
