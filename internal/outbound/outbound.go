// Package outbound serves the guest's fetch, on the pool's side.
package outbound

import (
	"context"
	"errors"

	"github.com/codemode/codemode"
)

// A Gate is one run's way out.
type Gate struct{}

// New checks a request's outbound mode. It returns nil if that is disabled, and its error is an INVALID_REQUEST.
func New(mode codemode.Outbound, _ int64) (*Gate, error) {
	if mode.Fetch == nil && !mode.Native {
		return nil, nil
	}
	return &Gate{}, nil
}

// Exchange serves one fetch. head and body come from the worker, and are not trusted.
func (g *Gate) Exchange(_ context.Context, _ string, _ []byte) (replyHead string, replyBody []byte, err error) {
	return "", nil, errors.New("fetch is not available")
}

// Close frees what the run's fetches held. It must not block.
func (g *Gate) Close() {}
