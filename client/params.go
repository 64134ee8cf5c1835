package client

import (
	"encoding/json"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/daemonproto"
	"github.com/codemode/codemode/internal/toolkit/policy"
	"github.com/codemode/codemode/internal/toolset"
)

// executeParams also returns the bytes of source. The error is an INVALID_REQUEST.
func (c *connection) executeParams(req *codemode.Request, granted *settings) (params daemonproto.Execute, source int64, err error) {
	params = daemonproto.Execute{
		Code: &req.Code, RawDispatch: req.Dispatch != nil, Modules: req.Modules, Limits: daemonproto.Limits(req.Limits),
		Outbound: daemonproto.Outbound{AllowHosts: req.Outbound.AllowHosts}, RichValues: req.RichValues, RetainHandles: req.RetainHandles,
		RecordCalls: req.RecordCalls, RunID: req.RunID, Session: req.Session, RetryOf: req.RetryOf,
		StopRepeats: req.StopRepeats, RepeatWrites: req.RepeatWrites, Plan: req.Plan,
	}
	if req.Outbound.Native {
		params.Outbound.Mode = daemonproto.OutboundNative
	} else if req.Outbound.Fetch != nil {
		params.Outbound.Mode = daemonproto.OutboundCaller
	}
	params.Files, err = withData(req.Files.Given)
	if err != nil {
		return params, 0, err
	}
	params.Inputs, err = toolset.Inputs(req, granted.limits(c).Nesting)
	source = int64(len(req.Code))
	for _, provider := range req.Providers {
		params.Providers = append(params.Providers, declare(&provider, len(req.Stages) > 0))
		source += int64(len(provider.Prelude))
	}
	for name, text := range req.Modules {
		source += int64(len(name) + len(text))
	}
	for name, value := range params.Inputs {
		source += int64(len(name) + len(value))
	}
	return params, source, err
}

// declare tells the daemon only what it needs to order a provider's calls, and to pause for them.
//
// If it knows which tools need approval, one pause covers all their calls. But stages and Find come before approval,
// and run here. So with either, this side's pipeline finds that out, and answers with a pause.
func declare(provider *codemode.Provider, hasStages bool) daemonproto.Provider {
	declared := daemonproto.Provider{Name: provider.Name, Prelude: provider.Prelude, Tools: make([]daemonproto.Tool, len(provider.Tools))}
	declared.OrderWrites, declared.Dynamic = provider.OrderWrites, provider.Find != nil
	declared.Restrictions, declared.RateLimit = policy.RestrictionsOf(provider), provider.RateLimit
	for i := range provider.Tools {
		tool, told := &provider.Tools[i], &declared.Tools[i]
		told.Name = tool.Name
		if tool.ReadOnly {
			told.ReadOnly = &tool.ReadOnly
		}
		told.NeedsApproval = tool.NeedsApproval && !hasStages && provider.Find == nil
		if told.NeedsApproval && tool.EnforceSchema && json.Valid(tool.InputSchema) { // nobody is asked about a wrong call
			told.EnforceSchema, told.InputSchema = true, tool.InputSchema
		}
	}
	return declared
}
