package daemonproto

import (
	"context"
	"encoding/json"
	"math"
	"time"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/codemode/codemode"
)

// Version is the protocol's.
const Version = 1

// The paths of the daemon's listener.
const (
	PathSocket  = "/v1/ws"
	PathExecute = "/v1/execute"
)

// The methods.
const (
	MethodInitialize = "initialize"
	MethodExecute    = "execute"
	MethodInvoke     = "invoke"
	MethodRelease    = "release"
	MethodCallTool   = "callTool"
	MethodFetch      = "fetch"
	MethodLog        = "log"
	MethodCancel     = "cancel"
	MethodDraining   = "draining"
)

// Initialize are the parameters of initialize.
type Initialize struct {
	Protocol int `json:"protocol"`
}

// A Description is the result of initialize.
type Description struct {
	Protocol         int      `json:"protocol"`
	Version          string   `json:"version"`
	Engine           string   `json:"engine"`
	Identity         string   `json:"identity"`
	Limits           Limits   `json:"limits"`
	MaxMessageBytes  int64    `json:"maxMessageBytes"`
	MaxResponseBytes int64    `json:"maxResponseBytes"`
	RetainTimeoutMs  Millis   `json:"retainTimeoutMs"`
	NativeOutbound   bool     `json:"nativeOutbound"`
	Providers        []string `json:"providers"`
}

// Delivery are the parameters that execute and invoke share.
type Delivery struct {
	StreamLogs bool  `json:"streamLogs,omitempty"`
	Parent     int64 `json:"parent,omitempty"`
	Trace      Trace `json:"trace,omitzero"`
}

// Execute are the parameters of execute.
type Execute struct {
	Code          *string           `json:"code"`
	Providers     []Provider        `json:"providers,omitempty"`
	RawDispatch   bool              `json:"rawDispatch,omitempty"`
	Modules       map[string]string `json:"modules,omitempty"`
	Limits        Limits            `json:"limits,omitzero"`
	Outbound      Outbound          `json:"outbound,omitzero"`
	RichValues    bool              `json:"richValues,omitempty"`
	RetainHandles bool              `json:"retainHandles,omitempty"`
	Delivery
}

// A Provider is declared by the caller, who serves its tools.
type Provider struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Prelude     string `json:"prelude,omitempty"`
	Tools       []Tool `json:"tools,omitempty"`
}

// A Tool is a provider's member.
type Tool struct {
	Name         string          `json:"name"`
	Description  string          `json:"description,omitempty"`
	InputSchema  json.RawMessage `json:"inputSchema,omitempty"`
	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
}

// The modes of outbound.
const (
	OutboundDisabled = "disabled"
	OutboundCaller   = "caller"
	OutboundNative   = "native"
)

// Outbound says what the guest's fetch does.
type Outbound struct {
	Mode       string   `json:"mode,omitempty"`
	AllowHosts []string `json:"allowHosts,omitempty"`
}

// Invoke are the parameters of invoke.
type Invoke struct {
	Execution string            `json:"execution"`
	Handle    int               `json:"handle"`
	Args      []json.RawMessage `json:"args,omitempty"`
	Delivery
}

// Release are the parameters of release.
type Release struct {
	Execution string `json:"execution"`
}

// Cancel are the parameters of cancel.
type Cancel struct {
	ID json.RawMessage `json:"id"`
}

// CallTool are the parameters of callTool.
type CallTool struct {
	Run      json.RawMessage   `json:"run"`
	Provider string            `json:"provider"`
	Tool     string            `json:"tool"`
	Args     []json.RawMessage `json:"args"`
	Trace    Trace             `json:"trace,omitzero"`
}

// A Reply is the result of callTool.
type Reply struct {
	Value json.RawMessage `json:"value,omitempty"`
}

// Fetch are the parameters of fetch. Its result is a [codemode.FetchResponse].
type Fetch struct {
	Run     json.RawMessage       `json:"run"`
	Request codemode.FetchRequest `json:"request"`
	Trace   Trace                 `json:"trace,omitzero"`
}

// Log are the parameters of log.
type Log struct {
	Run  json.RawMessage `json:"run"`
	Logs []codemode.Log  `json:"logs"`
}

// A Trace is a W3C trace context.
type Trace struct {
	Parent string `json:"traceparent"`
	State  string `json:"tracestate,omitempty"`
}

// TraceOf returns the trace context of ctx's span, which is zero if there is none.
func TraceOf(ctx context.Context) Trace {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return Trace{}
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return Trace{carrier["traceparent"], carrier["tracestate"]}
}

// Continue returns a context in which new spans continue the trace. One that is not valid is ignored, as W3C asks.
func (t Trace) Continue(ctx context.Context) context.Context {
	if t.Parent == "" {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": t.Parent, "tracestate": t.State})
}

// Millis is a time in milliseconds.
type Millis float64

// MillisOf converts a duration.
func MillisOf(d time.Duration) Millis { return Millis(d) / Millis(time.Millisecond) }

// Duration converts it back. What is out of range stays large, and what is not zero stays so, since zero is a default.
func (m Millis) Duration() time.Duration {
	if m == 0 {
		return 0
	}
	return time.Duration(math.Copysign(min(max(math.Round(math.Abs(float64(m))*float64(time.Millisecond)), 1), 1<<62), float64(m)))
}

// Limits are [codemode.Limits].
type Limits struct {
	Timeout        Millis `json:"timeoutMs,omitempty"`
	ComputeTimeout Millis `json:"computeTimeoutMs,omitempty"`
	Grace          Millis `json:"graceMs,omitempty"`
	Drain          Millis `json:"drainMs,omitempty"`
	Memory         int64  `json:"memoryBytes,omitempty"`
	Payload        int64  `json:"payloadBytes,omitempty"`
	Console        int64  `json:"consoleBytes,omitempty"`
	Nesting        int    `json:"nesting,omitempty"`
	Calls          int    `json:"calls,omitempty"`
	CallsInFlight  int    `json:"callsInFlight,omitempty"`
	CryptoKeys     int    `json:"cryptoKeys,omitempty"`
	RandomBytes    int    `json:"randomBytes,omitempty"`
}

// LimitsOf converts limits for sending.
func LimitsOf(l codemode.Limits) Limits {
	return Limits{
		MillisOf(l.Timeout), MillisOf(l.ComputeTimeout), MillisOf(l.Grace), MillisOf(l.Drain),
		l.Memory, l.Payload, l.Console, l.Nesting, l.Calls, l.CallsInFlight, l.CryptoKeys, l.RandomBytes,
	}
}

// Native converts them back.
func (l Limits) Native() codemode.Limits {
	return codemode.Limits{
		Timeout: l.Timeout.Duration(), ComputeTimeout: l.ComputeTimeout.Duration(), Grace: l.Grace.Duration(), Drain: l.Drain.Duration(),
		Memory: l.Memory, Payload: l.Payload, Console: l.Console, Nesting: l.Nesting, Calls: l.Calls, CallsInFlight: l.CallsInFlight,
		CryptoKeys: l.CryptoKeys, RandomBytes: l.RandomBytes,
	}
}
