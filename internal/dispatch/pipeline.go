// Package dispatch is the one path of every call, and the one place that decides whether a write acted.
//
// A tool call passes these steps, in the pool and again in the Go client, whose tools the pool cannot see:
//
//	resolve the name → the request's stages → check the arguments → repeats → rules → approval → order → totals → pace → intent → send → outcome
//
// A fetch passes the check for repeats and the last three. Policy is a stage of the request's, or a provider's Find. Go functions, a daemon's
// callers, MCP servers and OpenAPI operations are all just tools at the end.
package dispatch

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/capacity"
	"github.com/codemode/codemode/internal/toolset"
)

// RawPrefix before a tool's name asks for [codemode.Call.Raw]. It is how codemode.raw takes the path of any other call.
const RawPrefix = "__codemode_raw_v1__:"

// A Pipeline serves the calls of one Execute or Invoke. Only Tools and Limits are needed.
type Pipeline struct {
	Tools *toolset.Set
	// Source is the program's text, which shows how it wrote its numbers.
	Source string

	// Limits has the bounds on a reply.
	Limits codemode.Limits
	// Rules is nil if there are none.
	Rules Rules

	// PacerOf is nil where calls are not paced. TimeLeft is what the run has before its deadline.
	PacerOf  func(provider string, isRemote bool) *Pacer
	TimeLeft func() time.Duration

	// CanPause says that a call can wait for approval. Otherwise one that needs it is denied.
	CanPause bool
	// WritesArriveInOrder says that a daemon has ordered them already.
	WritesArriveInOrder bool
	// Remote is nil unless some tools are those of a daemon's caller.
	Remote *Remote

	// Tracer makes a span for each call, and OnCall is told of each tool call that has ended.
	Tracer trace.Tracer
	OnCall func(took time.Duration, failed bool)

	// These serve [Warn], [HoldClock] and [Reserve].
	Warn      func(text string)
	HoldClock func() (release func())
	Replies   *capacity.Share

	numerals numerals
	notes    notes
	starts   Lane             // of all tool calls, each until it is on its way
	writes   map[string]*Lane // of each provider's writes, each until it has its reply
}

// A Remote is a caller in another process.
type Remote struct {
	// Serves reports whether a provider is the caller's.
	Serves func(provider string) bool
	// Call sends it a call. No later call begins before onWritten is called. That is how calls reach a connection in the
	// order made, though each is encoded on its own goroutine.
	Call func(ctx context.Context, call codemode.Call, onWritten func()) (json.RawMessage, error)
	// OnQueued is told the bytes of arguments that wait for an earlier call to be written, and later their negative.
	OnQueued func(bytes int)

	// Check, if not nil, asks the caller about a call without sending it.
	Check func(ctx context.Context, call codemode.Call) Forecast
}

// A Forecast says whether a caller's tool would ask for approval of a call. The zero Forecast is that it would not.
type Forecast string

// The forecasts, as the protocol has them.
const (
	WillAsk Forecast = "yes"
	// AsksItself is for a tool that decides while it runs, and has asked about another call.
	AsksItself Forecast = "inside"
)

// Forecast asks a caller whose tools decide for themselves which calls need approval.
func (p *Pipeline) Forecast(ctx context.Context, call codemode.Call) Forecast {
	if !p.isRemote(call.Provider) || p.Remote.Check == nil {
		return ""
	}
	return p.Remote.Check(ctx, call)
}

func (p *Pipeline) isRemote(provider string) bool {
	return p.Remote != nil && p.Remote.Serves(provider)
}

// Admit takes a tool call in. It does not block, and must be called for one call at a time, in the order made. The ticket
// must be finished.
func (p *Pipeline) Admit(call codemode.Call) *Ticket {
	spelt, isRaw := strings.CutPrefix(call.Tool, RawPrefix)
	call.Tool, call.Raw = spelt, call.Raw || isRaw
	t := &Ticket{Call: call, pipeline: p, spelt: spelt}
	t.provider, t.tool = p.Tools.Lookup(call.Provider, spelt)
	if t.tool != nil {
		t.Call.Tool, t.Call.ReadOnly = t.tool.Name, t.tool.ReadOnly
	}
	t.readOnly.Store(t.Call.ReadOnly)
	p.starts.join(&t.start)

	// What Find will say is not known yet, so each call of such a provider joins, and the reads leave again.
	isOrdered := t.provider != nil && t.provider.OrderWrites && !p.WritesArriveInOrder
	if isOrdered && (!t.Call.ReadOnly || t.provider.Find != nil) {
		p.writesOf(call.Provider).join(&t.write)
	}
	return t
}

func (p *Pipeline) writesOf(provider string) *Lane {
	if p.writes == nil {
		p.writes = map[string]*Lane{}
	}
	if p.writes[provider] == nil {
		p.writes[provider] = &Lane{}
	}
	return p.writes[provider]
}

// AdmitFetch takes a fetch in. The ticket must be finished.
func (p *Pipeline) AdmitFetch(readOnly bool) *Ticket {
	t := &Ticket{pipeline: p}
	t.readOnly.Store(readOnly)
	return t
}
