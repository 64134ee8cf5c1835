// Package client is the [codemode.Resumer] that runs programs on a daemon. Tools, and the credentials that they use,
// stay in this process. It links no engine.
//
// It behaves as a pool does, but for what a network adds. The daemon's limits are ceilings. A dropped connection ends
// its runs with UNAVAILABLE, and the next run connects again. A run that a daemon is known not to have begun, because
// it was draining, is sent again; no other is.
package client

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/daemonproto"
	"github.com/codemode/codemode/internal/fault"
)

// Config says how to reach a daemon. Only URL is needed.
type Config struct {
	// URL is that of the daemon, such as ws://127.0.0.1:8780. The schemes wss, http and https work too, and without a
	// path it is /v1/ws.
	URL string

	// Token, if not empty, is sent as a bearer token.
	Token string

	// Header, if not nil, is sent with each connection.
	Header http.Header

	// HTTPClient, if not nil, makes the connections, for a proxy or for TLS settings.
	HTTPClient *http.Client

	// ConnectTimeout is how long a run may try to reach a daemon that will take it, 5 seconds by default.
	ConnectTimeout time.Duration
}

// A Client runs programs on a daemon, all over one connection. Its methods may be called from many goroutines at once.
type Client struct {
	config   Config
	ctx      context.Context // ends with Close
	close    context.CancelFunc
	retained retained
	packages []string

	mu      sync.Mutex
	current *attempt
}

// An attempt is one try at connecting, which all who need a connection wait for.
type attempt struct {
	done       chan struct{}
	connection *connection
	err        error
}

var _ codemode.Executor = (*Client)(nil)

// Dial connects to a daemon, so that a wrong address or token shows at once. ctx is for that alone. The client must be
// closed. The error is a *[codemode.Fault] or ctx's; a daemon that rejects the caller is an INVALID_REQUEST.
func Dial(ctx context.Context, config Config) (*Client, error) {
	parsed, err := url.Parse(config.URL)
	if err != nil || parsed.Host == "" || !slices.Contains([]string{"ws", "wss", "http", "https"}, parsed.Scheme) {
		return nil, fault.Invalid("the daemon's URL must be one such as ws://127.0.0.1:8780")
	}
	if config.ConnectTimeout < 0 {
		return nil, fault.Invalid("ConnectTimeout is negative")
	}
	if parsed.Path == "" || parsed.Path == "/" {
		parsed.Path = daemonproto.PathSocket
	}
	config.URL, config.ConnectTimeout = parsed.String(), cmp.Or(config.ConnectTimeout, 5*time.Second)
	config.Header = config.Header.Clone()
	if config.Header == nil {
		config.Header = http.Header{}
	}
	if config.Token != "" {
		config.Header.Set("Authorization", "Bearer "+strings.TrimSpace(config.Token))
	}
	c := &Client{config: config}
	c.ctx, c.close = context.WithCancel(context.Background())
	first, err := c.connect(ctx)
	if err != nil {
		c.close()
		return nil, err
	}
	c.packages = first.daemon.Packages
	return c, nil
}

// connect returns a connection that takes new runs.
func (c *Client) connect(ctx context.Context) (*connection, error) {
	c.mu.Lock()
	if c.current == nil || c.current.isSpent() {
		next := &attempt{done: make(chan struct{})}
		c.current = next
		go func() {
			defer close(next.done)
			next.connection, next.err = dial(c)
		}()
	}
	current := c.current
	c.mu.Unlock()
	select {
	case <-current.done:
		return current.connection, current.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (a *attempt) isSpent() bool {
	select {
	case <-a.done:
		return a.err != nil || !a.connection.takesRuns()
	default:
		return false
	}
}

// A notBegun is a fault after which it is certain that nothing has run, and that another connection may do better.
type notBegun struct{ *codemode.Fault }

// send makes a request on a connection that takes it, and tries again for as long as that is safe and allowed.
func (c *Client) send(ctx context.Context, try func(on *connection, parent int64) error) (err error) {
	defer func() {
		if tooLarge, ok := errors.AsType[errTooLarge](err); ok {
			err = tooLarge.Fault
		}
	}()
	if c.ctx.Err() != nil {
		return errClosed()
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if parent, ok := ctx.Value(parentKey{c}).(parentCall); ok {
		if err := try(parent.connection, parent.id); !isNotBegun(err) {
			return err
		}
	}
	var deadline time.Time
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		on, err := c.connect(ctx)
		if err == nil {
			err = try(on, 0)
		}
		refusal, mayRetry := errors.AsType[notBegun](err)
		if fault, ok := errors.AsType[*codemode.Fault](err); ok && on == nil { // others have the same one
			refusal, mayRetry = notBegun{new(*fault)}, fault.Code == codemode.FaultUnavailable
			err = refusal.Fault
		}
		if !mayRetry {
			return err
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(c.config.ConnectTimeout)
		}
		if time.Until(deadline) < pause {
			return refusal.Fault
		}
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
			return ctx.Err()
		case <-c.ctx.Done():
			return errClosed()
		}
	}
}

func isNotBegun(err error) bool {
	_, is := errors.AsType[notBegun](err)
	return is
}

func errClosed() *codemode.Fault { return fault.New(codemode.FaultClosed, "the client is closed") }

// Close ends the runs in progress with CLOSED, and closes the connection. It cancels the contexts of tools that are
// still running, but does not wait for them. Retained executions stay on the daemon until they idle out. It may be
// called more than once, and returns nil.
func (c *Client) Close() error {
	c.close()
	return nil
}

// Packages returns the names of the npm packages that programs can import, as the daemon gave them when [Dial]
// connected.
func (c *Client) Packages() []string { return slices.Clone(c.packages) }
