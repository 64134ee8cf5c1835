package pool

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/outbound"
	"github.com/codemode/codemode/internal/workerproto"
)

// settings are what a request allows, checked. A retained execution's invocations share it.
type settings struct {
	limits      codemode.Limits // ComputeTimeout is zero if it cannot run out first
	tools       *dispatch.Tools
	outbound    codemode.Outbound
	retain      bool
	inputs      map[string]json.RawMessage
	recordCalls bool

	runID  string
	places int
}

func newSettings(req *codemode.Request, defaults codemode.Limits) (_ *settings, err error) {
	g := &settings{outbound: req.Outbound, retain: req.RetainHandles, recordCalls: req.RecordCalls}
	if req.RunID != "" || req.Session != "" || req.RetryOf != "" {
		return nil, dispatch.Invalid("a pool keeps no runs: for RunID, Session or RetryOf, wrap it with durable.New")
	}
	if g.limits, err = dispatch.Limits(req.Limits, defaults); err != nil {
		return nil, err
	}
	if g.limits.ComputeTimeout >= g.limits.Timeout {
		g.limits.ComputeTimeout = 0
	}
	if _, err := outbound.New(req.Outbound, g.limits.Payload); err != nil {
		return nil, err
	}
	for name := range req.Modules {
		if name == "" || name == "program" {
			return nil, dispatch.Invalid("a module may not be called %q", name)
		}
	}
	if g.inputs, err = dispatch.Inputs(req, g.limits.Nesting); err != nil {
		return nil, err
	}
	g.tools, err = dispatch.NewTools(req)
	return g, err
}

func (g *settings) mayFetch() bool { return g.outbound.Fetch != nil || g.outbound.Native }

// runMessage returns the frame that starts a request, or false if its source is over the payload bound.
func (g *settings) runMessage(req *codemode.Request, spin bool) ([]byte, bool) {
	l := &g.limits
	message := workerproto.Run{
		Memory: l.Memory, Payload: l.Payload, Console: l.Console, Nesting: l.Nesting, Calls: l.Calls, CallsInFlight: l.CallsInFlight,
		CryptoKeys: l.CryptoKeys, RandomBytes: l.RandomBytes, Drain: l.Drain,
		ReportIdle: l.ComputeTimeout > 0, Outbound: g.mayFetch(), Retain: g.retain, Rich: req.RichValues, Spin: spin,
		Code: req.Code, Providers: g.tools.Declarations(),
	}
	message.Lines = g.recordCalls
	if g.inputs != nil {
		message.Inputs = string(jsonx.Marshal(g.inputs))
	}
	total := len(req.Code) + len(message.Inputs)
	for _, provider := range req.Providers {
		if provider.Prelude != "" {
			message.Preludes = append(message.Preludes, workerproto.Source{Name: provider.Name, Text: provider.Prelude})
			total += len(provider.Prelude)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(req.Modules)) {
		message.Modules = append(message.Modules, workerproto.Source{Name: name, Text: req.Modules[name]})
		total += len(name) + len(req.Modules[name])
	}
	if int64(total) > l.Payload {
		return nil, false
	}
	return workerproto.Encode(&message), true
}
