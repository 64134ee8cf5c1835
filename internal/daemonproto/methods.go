package daemonproto

import (
	"cmp"
	"context"
	"encoding/json"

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

// Features are what a [Description] lists. A daemon refuses parameters that it does not know, so a client may ask first.
var Features = []string{"calls", "inputs", "recordCalls", "resume", "runId", "retryOf", "sessions", "toolkit", "outcomes", "owners", "repeats", "plans", "files", "cancel", "rateLimit"}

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
	Features         []string `json:"features"`
	Limits           Ceilings `json:"limits"`
	MaxMessageBytes  int64    `json:"maxMessageBytes"`
	MaxResponseBytes int64    `json:"maxResponseBytes"`
	RetainTimeoutMs  Millis   `json:"retainTimeoutMs"`
	NativeOutbound   bool     `json:"nativeOutbound"`
	Providers        []string `json:"providers"`
	Packages         []string `json:"packages"`
}

// An Owner says for whom a caller asks, and in which of their conversations.
type Owner struct {
	// Identity, if not empty, is one under the caller's own.
	Identity     string `json:"identity,omitempty"`
	Conversation string `json:"conversation,omitempty"`
}

// OwnerOf returns the one that a context has.
func OwnerOf(ctx context.Context) Owner {
	return Owner{codemode.Identity(ctx), codemode.Conversation(ctx)}
}

// Delivery are the parameters that execute and invoke share.
type Delivery struct {
	Owner
	StreamLogs bool  `json:"streamLogs,omitempty"`
	Parent     int64 `json:"parent,omitempty"`
	Trace      Trace `json:"trace,omitzero"`
}

// Execute are the parameters of execute.
type Execute struct {
	Code          *string                       `json:"code,omitempty"`
	Providers     []Provider                    `json:"providers,omitempty"`
	RawDispatch   bool                          `json:"rawDispatch,omitempty"`
	Modules       map[string]string             `json:"modules,omitempty"`
	Limits        Limits                        `json:"limits,omitzero"`
	Outbound      Outbound                      `json:"outbound,omitzero"`
	RichValues    bool                          `json:"richValues,omitempty"`
	RetainHandles bool                          `json:"retainHandles,omitempty"`
	Inputs        map[string]json.RawMessage    `json:"inputs,omitempty"`
	RecordCalls   bool                          `json:"recordCalls,omitempty"`
	RunID         string                        `json:"runId,omitempty"`
	Session       string                        `json:"session,omitempty"`
	RetryOf       string                        `json:"retryOf,omitempty"`
	StopRepeats   bool                          `json:"stopRepeats,omitempty"`
	RepeatWrites  string                        `json:"repeatWrites,omitempty"`
	Plan          bool                          `json:"plan,omitempty"`
	Files         map[string]codemode.GivenFile `json:"files,omitempty"`
	Delivery
}

// A Provider is declared by the caller, who serves its tools.
type Provider struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Prelude     string `json:"prelude,omitempty"`
	Tools       []Tool `json:"tools,omitempty"`
	OrderWrites bool   `json:"orderWrites,omitempty"`
	RateLimit   string `json:"rateLimit,omitempty"`

	// Restrictions are those of [codemode.Provider].
	Restrictions []json.RawMessage `json:"restrictions,omitempty"`

	// Dynamic has the calls of names that are not declared sent too.
	Dynamic bool `json:"dynamic,omitempty"`
}

// A Tool is a provider's member.
type Tool struct {
	Name          string          `json:"name"`
	Description   string          `json:"description,omitempty"`
	InputSchema   json.RawMessage `json:"inputSchema,omitempty"`
	OutputSchema  json.RawMessage `json:"outputSchema,omitempty"`
	ReadOnly      *bool           `json:"readOnly,omitempty"`
	NeedsApproval bool            `json:"needsApproval,omitempty"`
	EnforceSchema bool            `json:"enforceSchema,omitempty"`

	// Title and Annotations are MCP's. Of the annotations, readOnlyHint and title stand in for the fields above.
	Title       string      `json:"title,omitempty"`
	Annotations Annotations `json:"annotations,omitzero"`
}

// Annotations are the hints of an MCP tool.
type Annotations struct {
	Title        string `json:"title,omitempty"`
	ReadOnlyHint bool   `json:"readOnlyHint,omitempty"`
}

// UnmarshalJSON ignores the other hints, even where unknown keys are refused: MCP adds to them.
func (a *Annotations) UnmarshalJSON(data []byte) error {
	type plain Annotations
	return json.Unmarshal(data, (*plain)(a))
}

// Native returns the tool without its function.
func (t *Tool) Native() codemode.Tool {
	readOnly := t.Annotations.ReadOnlyHint
	if t.ReadOnly != nil {
		readOnly = *t.ReadOnly
	}
	return codemode.Tool{
		Name: t.Name, Title: cmp.Or(t.Title, t.Annotations.Title), Description: t.Description, InputSchema: t.InputSchema, OutputSchema: t.OutputSchema,
		ReadOnly: readOnly, NeedsApproval: t.NeedsApproval, EnforceSchema: t.EnforceSchema,
	}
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
	Owner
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
	Index    int               `json:"index"` // the [codemode.Call.Place]
	Key      string            `json:"key"`
	RunID    string            `json:"runId"`
	Approved bool              `json:"approved,omitempty"`
	Raw      bool              `json:"raw,omitempty"`
	Doubts   string            `json:"doubts,omitempty"` // for the Go client, which checks arguments itself
	Trace    Trace             `json:"trace,omitzero"`
}

// A Reply is the result of callTool.
type Reply struct {
	Value json.RawMessage `json:"value,omitempty"`

	// Outcome, if not empty, is that of a call whose value does not say that it acted, as a raw response may not.
	Outcome codemode.Outcome `json:"outcome,omitempty"`
	// Pause is [codemode.ErrPause].
	Pause bool `json:"pause,omitempty"`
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
