package otlp

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdk "go.opentelemetry.io/otel/sdk/trace"
)

// A message is a protobuf message whose fields also have their names in JSON.
type message []field

type field struct {
	number uint64
	name   string
	value  any // a string, an enum, an int64, a time, an id, a message or a list of them
}

type enum uint64

// exportRequest returns an ExportTraceServiceRequest with what the daemon's spans have. They share one resource and
// one scope, and have neither events nor links.
func exportRequest(spans []sdk.ReadOnlySpan) message {
	list := make([]message, len(spans))
	for i, span := range spans {
		list[i] = spanMessage(span)
	}
	scope := message{{1, "scope", message{{1, "name", spans[0].InstrumentationScope().Name}}}, {2, "spans", list}}
	service := message{{1, "attributes", attributes(spans[0].Resource().Attributes())}}
	return message{{1, "resourceSpans", []message{{{1, "resource", service}, {2, "scopeSpans", []message{scope}}}}}}
}

func spanMessage(span sdk.ReadOnlySpan) message {
	traceID, spanID, parentID := span.SpanContext().TraceID(), span.SpanContext().SpanID(), span.Parent().SpanID()
	m := message{
		{1, "traceId", traceID[:]}, {2, "spanId", spanID[:]}, {3, "traceState", span.SpanContext().TraceState().String()},
		{5, "name", span.Name()}, {6, "kind", enum(span.SpanKind())},
		{7, "startTimeUnixNano", span.StartTime()}, {8, "endTimeUnixNano", span.EndTime()},
		{9, "attributes", attributes(span.Attributes())},
	}
	if parentID.IsValid() {
		m = append(m, field{4, "parentSpanId", parentID[:]})
	}
	if status := span.Status(); status.Code == codes.Error {
		const statusError enum = 2
		m = append(m, field{15, "status", message{{2, "message", status.Description}, {3, "code", statusError}}})
	}
	return m
}

func attributes(pairs []attribute.KeyValue) []message {
	list := make([]message, len(pairs))
	for i, pair := range pairs {
		value := field{1, "stringValue", pair.Value.String()}
		if pair.Value.Type() == attribute.INT64 {
			value = field{3, "intValue", pair.Value.AsInt64()}
		}
		list[i] = message{{1, "key", string(pair.Key)}, {2, "value", message{value}}}
	}
	return list
}

func (m message) protobuf(out []byte) []byte {
	const varint, fixed64, delimited = 0, 1, 2
	for _, f := range m {
		tag := func(wireType uint64) []byte { return binary.AppendUvarint(out, f.number<<3|wireType) }
		bytes := func(data []byte) []byte {
			return append(binary.AppendUvarint(tag(delimited), uint64(len(data))), data...)
		}
		switch value := f.value.(type) {
		case string:
			out = bytes([]byte(strings.ToValidUTF8(value, "\uFFFD")))
		case []byte:
			out = bytes(value)
		case enum:
			out = binary.AppendUvarint(tag(varint), uint64(value))
		case int64:
			out = binary.AppendUvarint(tag(varint), uint64(value))
		case time.Time:
			out = binary.LittleEndian.AppendUint64(tag(fixed64), uint64(value.UnixNano()))
		case message:
			out = bytes(value.protobuf(nil))
		case []message:
			for _, item := range value {
				out = bytes(item.protobuf(nil))
			}
		}
	}
	return out
}

func (m message) json() []byte {
	text, _ := json.Marshal(m.object()) // it has only strings, numbers, lists and objects
	return text
}

// object follows OTLP's JSON, where ids are in hex and integers of 64 bits are strings.
func (m message) object() map[string]any {
	object := make(map[string]any, len(m))
	for _, f := range m {
		switch value := f.value.(type) {
		case []byte:
			object[f.name] = hex.EncodeToString(value)
		case int64:
			object[f.name] = strconv.FormatInt(value, 10)
		case time.Time:
			object[f.name] = strconv.FormatInt(value.UnixNano(), 10)
		case message:
			object[f.name] = value.object()
		case []message:
			list := make([]any, len(value))
			for i, item := range value {
				list[i] = item.object()
			}
			object[f.name] = list
		default:
			object[f.name] = value
		}
	}
	return object
}
