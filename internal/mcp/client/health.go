package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// probeTimeout is how long a server has to show that it is alive.
const probeTimeout = 5 * time.Second

var errHung = errors.New("it stopped answering, so it is restarted")

// suspect checks that a process still answers, after a call of it was given up. New calls wait for the verdict.
//
// A server is not probed while somebody still waits for it: many serve one request at a time, and are just busy. The
// probe is tools/list, since some servers ignore ping and the stateless revision has none.
func (c *connection) suspect() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.probe != nil {
		return
	}
	probe := make(chan struct{})
	c.probe = probe
	go func() {
		if !c.answersProbe() {
			c.end(errHung)
			c.close() // before the next one starts, which may want its files or its port
		}
		c.mu.Lock()
		c.probe = nil
		c.mu.Unlock()
		close(probe)
	}()
}

func (c *connection) answersProbe() bool {
	heard := c.heard.Load()
	ctx, cancel := context.WithCancel(c.life)
	defer cancel()
	go func() {
		defer cancel()
		c.awaitPending(ctx, func() bool {
			for _, e := range c.pending {
				if e.method != methodListTools && e.method != methodListen {
					return false
				}
			}
			return true
		})
		sleep(ctx, probeTimeout)
	}()
	_, _ = c.roundTrip(ctx, request{method: methodListTools}) // any message will do
	return c.heard.Load() > heard
}

// awaitProbe returns once the server is not under suspicion.
func (c *connection) awaitProbe(ctx context.Context) error {
	c.mu.Lock()
	probe := c.probe
	c.mu.Unlock()
	if probe == nil {
		return nil
	}
	select {
	case <-probe:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// subscribe keeps a stateless server's announcements coming, for as long as the connection lasts.
func (c *connection) subscribe() {
	listen := request{method: methodListen, params: object{"notifications": object{"toolsListChanged": true}}}
	c.keepOpen(func() bool {
		_, err := c.roundTrip(c.life, listen)
		refusal, ok := errors.AsType[*jsonrpc.Error](err)
		return !ok || refusal.Code != jsonrpc.CodeMethodNotFound
	})
}

// keepOpen runs a stream of announcements again whenever it ends, until it returns false. Proxies close idle streams,
// so an end says nothing of the server's health.
func (c *connection) keepOpen(stream func() (again bool)) {
	const steady = 5 * time.Second
	failures := 0
	for c.usable() {
		opened := time.Now()
		if !stream() {
			return
		}
		if time.Since(opened) > steady {
			failures = 0
		}
		if !sleep(c.life, backoff(min(failures, 4))) {
			return
		}
		failures++
		c.server.expireListing() // a change may have gone unheard
	}
}

// errSessionLost is why a connection is retired when its server no longer knows the session.
var errSessionLost = errors.New("it has forgotten our session")

// sessionIsLost reports whether a refusal was for want of a session. The specification says 404, but servers also use
// 400 and 503, which have other causes too. So a harmless request must meet with the same refusal.
func (c *connection) sessionIsLost(ctx context.Context, refusal *statusError) bool {
	if !refusal.mayMeanLostSession() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	_, err := c.roundTrip(ctx, request{method: methodListTools})
	again, ok := errors.AsType[*statusError](err)
	return ok && again.code == refusal.code
}

// send is roundTrip for a connection that is in use: it notices when the connection is no good any more.
func (c *connection) send(ctx context.Context, r request) (json.RawMessage, error) {
	result, err := c.roundTrip(ctx, r)
	refusal, ok := errors.AsType[*statusError](err)
	if !ok || !c.sessionIsLost(ctx, refusal) {
		return result, err
	}
	c.retire(errSessionLost)
	if r.isWrite { // the server may have acted first, whatever the status
		refusal.advice = "it has forgotten our session, and the next call gets a new one"
		return nil, err
	}
	return nil, undeliveredError{fmt.Errorf("%w (%w)", errSessionLost, err)}
}
