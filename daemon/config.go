package daemon

import (
	"cmp"
	"context"
	"crypto/tls"
	"log/slog"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/capacity"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/identity"
	"github.com/codemode/codemode/internal/limits"
	"github.com/codemode/codemode/internal/outbound"
	"github.com/codemode/codemode/pool"
)

// Config shapes a daemon. The zero Config is a good one for loopback, and a zero field means its default.
type Config struct {
	// Pool shapes the daemon's pool. Its Limits are ceilings: a request may lower them, and no more.
	Pool pool.Config

	// Durable says where runs and sessions are kept, and for how long. By default that is in bounded memory. Whoever
	// sets its Store closes that, after the daemon.
	Durable durable.Config

	// Files says where runs save, and what all of them can load. With the zero Files, only a request that gives files has any.
	Files codemode.Files

	// Grant, if not nil, gives each run providers that the daemon serves itself. It gets a request with nothing but the
	// caller's Providers, and appends to those. It may set Stages, which see all calls, and may not set Dispatch. No other
	// field that it sets has an effect. [codemode.Identity] works on ctx, and on that of the calls. Grant is also called
	// when a caller initializes its connection, to name those providers.
	Grant func(ctx context.Context, request *codemode.Request)

	// OnConnection, if not nil, returns the identity behind a WebSocket or a POST. Its error rejects the caller with
	// 401, and is shown to it. [TokenFile] makes one. Without it, every caller is "anonymous".
	OnConnection func(*http.Request) (identity string, err error)

	// AllowUnauthenticated lets the daemon listen elsewhere than on loopback although OnConnection is nil.
	AllowUnauthenticated bool

	// TrustedOrigins are the origins whose web pages may connect. Any other page gets 403.
	TrustedOrigins []string

	// TrustedHosts are the names, besides localhost, that a Host header may have on loopback. Any other gets 403.
	TrustedHosts []string

	// TLS, if not nil, is for the callers' listener. The admin listener never has it.
	TLS *tls.Config

	// AllowPublicHosts lets a request ask for native outbound to any public address. AllowHosts lets it ask for
	// those hosts, each as HOST or HOST:PORT. With neither, native outbound is off.
	AllowPublicHosts bool
	AllowHosts       []string

	// MaxMessage is the bytes of one message from a caller. The default is twice the payload limit, and 1 MiB.
	MaxMessage int64

	// MaxResponse is the bytes of a result as JSON, its logs included. The default is the same as MaxMessage's default.
	MaxResponse int64

	// MaxBacklog is the bytes of requests that may wait for a worker, and the bytes of output that may wait for all
	// callers to read it. Past the latter, connections that have stopped reading are dropped, and past four times it
	// the one that is furthest behind. The default is 128 MiB, or a sixteenth of the pool's memory budget if that is
	// less, but at least twice the larger of the two above.
	MaxBacklog int64

	// MaxConnections is the number of WebSockets and POSTs at once, 4,096 by default. Others get QUEUE_OVERFLOW.
	MaxConnections int

	// IOTimeout is how long a caller may take to send a message that it has begun, and how long it may read nothing
	// while output waits. The default is 30 seconds.
	IOTimeout time.Duration

	// Logger, if not nil, gets a record of each run. No record holds code, values, error messages or tokens.
	Logger *slog.Logger

	// TracerProvider, if not nil, makes a span for each run and for each of its calls.
	TracerProvider trace.TracerProvider

	// Version is reported to callers and in the metrics.
	Version string
}

// settled returns the configuration with its defaults filled in, and those of the pool that the daemon acts on.
func (c Config) settled() (_ Config, err error) {
	c.Pool.Limits, err = limits.Settle(c.Pool.Limits, codemode.DefaultLimits())
	if err != nil {
		return c, err
	}
	c.Pool.QueueSize = cmp.Or(c.Pool.QueueSize, limits.DefaultQueueSize)
	c.Pool.QueueTimeout = cmp.Or(c.Pool.QueueTimeout, limits.DefaultQueueTimeout)
	c.Pool.RetainTimeout = cmp.Or(c.Pool.RetainTimeout, limits.DefaultRetainTimeout)

	roomy := 2*c.Pool.Limits.Payload + 1<<20 // escapes and Base64 make a payload longer
	c.MaxMessage, c.MaxResponse = cmp.Or(c.MaxMessage, roomy), cmp.Or(c.MaxResponse, roomy)
	if min(c.MaxMessage, c.MaxResponse) < 1<<10 || max(c.MaxMessage, c.MaxResponse) > 4<<30 {
		return c, fault.Invalid("the limits on a message and on a response must be from 1 KiB to 4 GiB")
	}
	if c.MaxBacklog < 0 || c.MaxConnections < 0 || c.IOTimeout < 0 {
		return c, fault.Invalid("MaxBacklog, MaxConnections and IOTimeout may not be negative")
	}
	budget := cmp.Or(c.Pool.MemoryBudget, capacity.DefaultBudget())
	c.MaxBacklog = cmp.Or(c.MaxBacklog, max(min(128<<20, budget/16), 2*c.MaxMessage, 2*c.MaxResponse))
	c.MaxConnections = cmp.Or(c.MaxConnections, 4096)
	c.IOTimeout = cmp.Or(c.IOTimeout, 30*time.Second)
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	if c.Durable.OnError == nil {
		c.Durable.OnError = func(err error) { c.Logger.Warn("trouble with the store", "error", err) }
	}
	if c.TracerProvider == nil {
		c.TracerProvider = c.Pool.TracerProvider
	}
	_, err = outbound.New(codemode.Outbound{Native: true, AllowHosts: c.AllowHosts}, c.Pool.Limits.Payload)
	return c, err
}

// TokenFile reads a file with a NAME:TOKEN on each line, and returns the [Config.OnConnection] that admits a caller
// who sends `Authorization: Bearer TOKEN`, as NAME. Blank lines and those that start with # are skipped.
func TokenFile(path string) (func(*http.Request) (string, error), error) {
	return identity.TokenFile(path)
}
