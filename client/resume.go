package client

import (
	"cmp"
	"context"
	"errors"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/daemonproto"
)

var _ codemode.Resumer = (*Client)(nil)

// Resume goes on with a run that the daemon keeps. Any client of the same identity may do that, on any daemon with the
// same store. See [codemode.Resumer].
func (c *Client) Resume(ctx context.Context, req codemode.Request, decisions ...codemode.Decision) (codemode.Result, error) {
	req.Code, req.Modules, req.Inputs, req.Session, req.RetryOf = "", nil, nil, "", ""
	return c.run(ctx, &req, func(on *connection, params daemonproto.Execute) (string, any, error) {
		params.Code = nil
		resume := daemonproto.Resume{Execute: params, Decisions: daemonproto.DecisionsOf(decisions)}
		return daemonproto.MethodResume, resume, on.need(daemonproto.FeatureResume, true)
	})
}

// CloseSession ends a session. See [codemode.Resumer].
func (c *Client) CloseSession(ctx context.Context, session string) error {
	return c.send(ctx, func(on *connection, _ int64) error {
		if err := on.need(daemonproto.FeatureSessions, true); err != nil {
			return err
		}
		_, err := on.exchange(ctx, daemonproto.MethodCloseSession, daemonproto.CloseSession{Session: session}, noSettings(), nil)
		if tooLarge, ok := errors.AsType[errTooLarge](err); ok {
			return tooLarge.Fault
		}
		return err
	})
}

// needToKeep refuses a request that names a run or a session, if the daemon keeps none.
func (c *connection) needToKeep(req *codemode.Request) error {
	return cmp.Or(
		c.need(daemonproto.FeatureRunID, req.RunID != ""),
		c.need(daemonproto.FeatureSessions, req.Session != ""),
		c.need(daemonproto.FeatureRetryOf, req.RetryOf != ""),
	)
}
