package otlp

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
)

// descend returns the first length-delimited field at a path of field numbers.
func descend(data []byte, path ...uint64) []byte {
	for len(path) > 0 && len(data) > 0 {
		tag, n := binary.Uvarint(data)
		value, m := binary.Uvarint(data[n:])
		switch rest := data[n:]; {
		case tag&7 == 0:
			data = rest[m:]
		case tag&7 == 1:
			data = rest[8:]
		case tag>>3 == path[0]:
			data, path = rest[m:][:value], path[1:]
		default:
			data = rest[m:][value:]
		}
	}
	return data
}

func TestExport(t *testing.T) {
	for protocol, path := range map[string]string{
		"": "/base/v1/traces", overJSON: "/base/v1/traces", overGRPC: "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
	} {
		t.Run(protocol, func(t *testing.T) {
			bodies := make(chan []byte, 3)
			collector := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path != path || r.Header.Get("X-Key") != "a b=" || (r.ProtoMajor == 2) != (protocol == overGRPC) {
					t.Errorf("got %s %s with %v", r.Proto, r.URL, r.Header)
				}
				body, _ := io.ReadAll(r.Body)
				if bodies <- body; len(bodies) == 1 {
					w.WriteHeader(http.StatusServiceUnavailable)
				} else if protocol == overGRPC { // gRPC requires these of a server: its type, and a message, here an empty one
					w.Header().Set("Content-Type", "application/grpc")
					_, _ = w.Write(make([]byte, 5))
					w.(http.Flusher).Flush()
				}
				w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
			}))
			collector.Config.Protocols = &http.Protocols{}
			collector.Config.Protocols.SetHTTP1(true)
			collector.Config.Protocols.SetUnencryptedHTTP2(true)
			collector.Start()
			defer collector.Close()
			for name, value := range map[string]string{"ENDPOINT": collector.URL + "/base/", "PROTOCOL": protocol, "TRACES_HEADERS": "x-key=a%20b=", "COMPRESSION": "gzip"} {
				t.Setenv("OTEL_EXPORTER_OTLP_"+name, value)
			}
			provider, err := FromEnvironment("1", slog.Default())
			if err != nil {
				t.Fatal(err)
			}
			_, span := provider.Tracer("scope").Start(t.Context(), "work", trace.WithAttributes(attribute.Int("calls", 300)))
			span.End()
			if err := provider.ForceFlush(t.Context()); err != nil || len(bodies) != 2 {
				t.Fatalf("got %v after %d attempts", err, len(bodies))
			}
			_ = provider.Shutdown(t.Context())

			body, id := <-bodies, span.SpanContext().TraceID()
			if protocol == overGRPC {
				if body[0] != 1 || int(binary.BigEndian.Uint32(body[1:])) != len(body)-5 {
					t.Fatalf("the frame starts with %x", body[:5])
				}
				body = body[5:]
			}
			unpacked, err := gzip.NewReader(bytes.NewReader(body))
			if err != nil {
				t.Fatal(err)
			}
			if body, _ = io.ReadAll(unpacked); protocol == overJSON {
				if text := string(body); !strings.Contains(strings.ToLower(text), `"traceid":"`+id.String()) || !strings.Contains(text, `{"key":"calls","value":{"intValue":"300"}}`) {
					t.Errorf("got %s", text)
				}
			} else if got := descend(body, 1, 2, 2); !bytes.Equal(descend(got, 1), id[:]) || string(descend(got, 5)) != "work" || string(descend(got, 9, 2)) != "\x18\xac\x02" {
				t.Errorf("got %q", body)
			}
		})
	}
}

func TestExportIsOffUnlessAskedFor(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "")
	if provider, err := FromEnvironment("1", slog.Default()); provider != nil || err != nil {
		t.Errorf("got %v, %v", provider, err)
	}
}
