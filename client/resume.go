package client

import (
	"context"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/daemonproto"
)

var _ codemode.Resumer = (*Client)(nil)

// Resume goes on with a run that the daemon keeps. Any client of the same identity may do that, on any daemon with the
// same store. See [codemode.Resumer].
func (c *Client) Resume(ctx context.Context, req codemode.Request, decisions ...codemode.Decision) (codemode.Result, error) {
	req.Code, req.Modules, req.Inputs, req.Session, req.RetryOf, req.RepeatWrites = "", nil, nil, "", "", ""
	return c.run(ctx, &req, func(params daemonproto.Execute) (string, any) {
		params.Code = nil
		sent, plan := daemonproto.DecisionsOf(decisions)
		plan.IsWanted = req.Plan
		return daemonproto.MethodResume, daemonproto.Resume{Execute: params, Decisions: sent, Plan: plan}
	})
}

// CloseSession ends a session. See [codemode.Resumer].
func (c *Client) CloseSession(ctx context.Context, session string) error {
	return c.send(ctx, func(on *connection, _ int64) error {
		_, err := on.exchange(ctx, daemonproto.MethodCloseSession, daemonproto.CloseSession{Session: session, Owner: daemonproto.OwnerOf(ctx)}, noSettings(), nil)
		return err
	})
}

// Cancel ends a run that the daemon keeps. See [codemode.Canceller].
func (c *Client) Cancel(ctx context.Context, runID string) (codemode.Result, error) {
	return c.run(ctx, &codemode.Request{RunID: runID}, func(params daemonproto.Execute) (string, any) {
		params.Code = nil
		return daemonproto.MethodResume, daemonproto.Resume{Execute: params, Cancel: true}
	})
}
