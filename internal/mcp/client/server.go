// Package mcpclient is the client's side of MCP: it starts a server, follows its list of tools, calls them, and starts
// it again when it has died.
//
// It exchanges messages itself, and not through the SDK's session, which decodes each result, ends at the first odd
// message or closed stream, and does not say whether a failed request was delivered.
//
// A Server's lock and a connection's lock are never held together.
package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/codemode/codemode/internal/dispatch"
	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
)

// Options shape a Server. Only the last three may be left out.
type Options struct {
	// Version is ours, as servers are told it.
	Version string

	// StartTimeout bounds starting a server and listing its tools.
	StartTimeout time.Duration

	// MaxMessage is the bytes of one message from a server, and of its whole list of tools.
	MaxMessage int64

	// OnOutput gets each line that a server prints outside the protocol.
	OnOutput func(server, line string)

	// OnChange is called when a server's State has changed, with no lock held.
	OnChange func(*Server)

	// Warn adds a warning to the run that a call's context belongs to.
	Warn func(ctx context.Context, text string)

	// Credentials are for a remote server.
	Credentials Credentials

	// Elicit answers the server's questions. If it is nil, the server is told not to ask.
	Elicit dispatch.Elicitor
}

// A Server is one configured server, whether it is up or not. Its methods may be called from many goroutines at once.
type Server struct {
	Config  *mcpconfig.Server
	options Options
	tokens  sentTokens
	life    context.Context
	stop    context.CancelFunc
	work    sync.WaitGroup

	mu         sync.Mutex
	state      State
	connection *connection   // nil while it is down
	attempt    chan struct{} // not nil while it is being started or listed; closed when that has ended
	began      time.Time     // when the latest attempt did
	changed    bool          // the server has announced a change since the latest listing began
	expires    time.Time     // when the listing goes stale; zero if it does not
	failures   int           // starts that failed in a row
	retryAt    time.Time
	stamp      string // that of the credentials when the latest attempt began
}

// State is what is known of a server.
type State struct {
	// Listing is nil until the server has been up. It is kept while the server is down, and is never changed in place.
	// It stays the same pointer for as long as the server lists the same.
	Listing *Listing

	// Err says why the server is down. It is nil while it is up, and during its first start.
	Err error
}

// callTolerance is how long past its time a listing still serves calls. Many servers give lists no time to live at
// all, and a loop of calls must not fetch the list for each.
const callTolerance = time.Second

// New returns a server that is not yet started. It must be closed.
func New(config *mcpconfig.Server, options Options) *Server {
	s := &Server{Config: config, options: options}
	s.life, s.stop = context.WithCancel(context.Background())
	return s
}

// State returns at once.
func (s *Server) State() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// Wake starts the server if it is down, unless it has only just failed to start, and lists its tools again if the list
// is stale. It returns a channel that is closed when the start or the listing in progress has ended, or nil if there
// is none, and when that began.
func (s *Server) Wake() (<-chan struct{}, time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	attempt := s.wake(time.Now())
	return attempt, s.began
}

// wake needs the lock. A listing counts as stale if it expired before staleAt.
func (s *Server) wake(staleAt time.Time) <-chan struct{} {
	if s.connection != nil && !s.connection.usable() {
		s.connection = nil
	}
	if s.attempt != nil || s.life.Err() != nil || !s.isDue(staleAt) {
		return s.attempt
	}
	c, attempt := s.connection, make(chan struct{})
	s.attempt, s.began, s.changed, s.stamp = attempt, time.Now(), false, s.credentialsStamp()
	s.work.Go(func() {
		defer close(attempt)
		changed := s.refresh(c)
		if changed && s.life.Err() == nil {
			s.options.OnChange(s)
		}
	})
	return attempt
}

func (s *Server) isDue(staleAt time.Time) bool {
	if s.connection == nil {
		return !time.Now().Before(s.retryAt) || s.stamp != s.credentialsStamp()
	}
	return s.changed || !s.expires.IsZero() && s.expires.Before(staleAt)
}

func (s *Server) credentialsStamp() string {
	if s.options.Credentials == nil {
		return ""
	}
	return s.options.Credentials.Stamp()
}

// Ready returns the server's tools, once it is up, or else why it is not. The list may be a moment past its time.
func (s *Server) Ready(ctx context.Context) (*Listing, error) {
	_, listing, err := s.ready(ctx, callTolerance)
	return listing, err
}

// Fresh is like Ready, but the list is not past its time.
func (s *Server) Fresh(ctx context.Context) (*Listing, error) {
	_, listing, err := s.ready(ctx, 0)
	return listing, err
}

func (s *Server) ready(ctx context.Context, tolerance time.Duration) (*connection, *Listing, error) {
	staleAt := time.Now().Add(-tolerance)
	s.mu.Lock()
	c := s.connection
	s.mu.Unlock()
	if c != nil && c.awaitProbe(ctx) != nil {
		return nil, nil, ctx.Err()
	}
	// A change may be announced during a listing, which then takes a second one. A server that never stops
	// announcing must still be called.
	const mostWaits = 2
	for waits := 0; ; waits++ {
		s.mu.Lock()
		attempt := s.wake(staleAt)
		c, state := s.connection, s.state
		s.mu.Unlock()
		switch {
		case attempt != nil && (waits < mostWaits || c == nil && state.Err == nil):
		case c != nil:
			return c, state.Listing, nil
		case state.Err != nil:
			return nil, nil, state.Err
		default:
			return nil, nil, s.failure("is down", errors.New("it has stopped"))
		}
		select {
		case <-attempt:
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
}

// refresh lists the tools, over a new connection if c is nil. It reports whether the State has changed.
func (s *Server) refresh(c *connection) bool {
	timeout := s.options.StartTimeout
	ctx, cancel := context.WithTimeoutCause(s.life, timeout, fmt.Errorf("it did not answer within %v", timeout))
	defer cancel()
	if c != nil {
		listing, expires, err := c.listTools(ctx)
		if err != nil {
			listing, expires = s.State().Listing, time.Now().Add(probeTimeout) // the last one stands for now
		}
		return s.listed(c, listing, expires)
	}

	up, err := s.start(ctx)
	if err != nil {
		return s.failedToStart(err)
	}
	defer s.work.Go(func() { s.watch(up.connection) })
	return s.listed(up.connection, up.listing, up.expires)
}

func (s *Server) listed(c *connection, listing *Listing, expires time.Time) (changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.state
	if before.Listing != nil && before.Listing.digest == listing.digest {
		listing = before.Listing
	}
	s.attempt, s.connection, s.expires, s.failures = nil, c, expires, 0
	s.state = State{Listing: listing}
	if s.changed {
		time.AfterFunc(100*time.Millisecond, func() { s.Wake() })
	}
	return before.Err != nil || before.Listing != listing
}

func (s *Server) failedToStart(err error) (changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.state.Err
	s.attempt = nil
	s.state.Err = s.failure("could not be started", err)
	s.retryAt = time.Now().Add(backoff(s.failures))
	s.failures++
	if isDenial(err) && s.options.Credentials != nil {
		began := s.began
		s.work.Go(func() { s.awaitSignIn(began) })
	}
	return before == nil || before.Error() != s.state.Err.Error()
}

// awaitSignIn starts the server as soon as its credentials change, so that its tools appear without anybody asking. It
// gives way to any attempt after the one that began then.
func (s *Server) awaitSignIn(began time.Time) {
	for current := true; current && sleep(s.life, time.Second); {
		s.mu.Lock()
		current = s.began.Equal(began)
		if current && s.stamp != s.credentialsStamp() {
			s.wake(time.Now())
		}
		s.mu.Unlock()
	}
}

// watch waits for a connection's end, and clears up after it.
func (s *Server) watch(c *connection) {
	defer c.close()
	select {
	case <-c.life.Done():
	case <-s.life.Done():
		return
	}
	cause := context.Cause(c.life)
	_, retired := errors.AsType[retiredError](cause)
	if retired {
		return
	}
	err := s.failure("is down", c.explain(cause))
	s.mu.Lock()
	replaced := s.connection != nil && s.connection != c
	if !replaced {
		s.connection, s.state.Err = nil, err
	}
	s.mu.Unlock()
	if !replaced && s.life.Err() == nil {
		s.options.OnChange(s)
	}
}

func (s *Server) toolsChanged() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changed = true
	if s.connection != nil {
		s.wake(time.Now())
	}
}

// expireListing has the tools listed again when they are next used.
func (s *Server) expireListing() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.expires.IsZero() || s.expires.After(time.Now()) {
		s.expires = time.Now()
	}
}

func (s *Server) relay(line string) { s.options.OnOutput(s.Config.Name, s.Config.Secrets.Hide(line)) }

// failure makes a message that a guest may read.
func (s *Server) failure(what string, cause error) error {
	return fmt.Errorf("Server %q %s: %s", s.Config.Name, what, s.Config.Secrets.Hide(cause.Error()))
}

// warnRun tells a run why its server was refused something, since the server's own error seldom does.
func (s *Server) warnRun(ctx context.Context, err error) {
	if s.options.Warn != nil {
		s.options.Warn(ctx, s.failure("needs input", err).Error())
	}
}

// Close returns once the server's processes are gone.
func (s *Server) Close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.work.Wait()
	if renewing, ok := s.options.Credentials.(interface{ Close() }); ok {
		renewing.Close()
	}
}
