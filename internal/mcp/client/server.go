// Package mcpclient is the client's side of MCP: it starts a server, follows its list of tools, calls them, and starts
// it again when it has died.
package mcpclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
)

// Options are the same for all of a file's servers. None may be left out.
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
}

// A Server is one configured server, whether it is up or not. Its methods may be called from many goroutines at once.
type Server struct {
	Config  *mcpconfig.Server
	options Options
	secrets *strings.Replacer
	life    context.Context
	stop    context.CancelFunc
	work    sync.WaitGroup
	calls   atomic.Int64

	mu         sync.Mutex
	connection *connection   // nil while it is down
	attempt    chan struct{} // not nil while it is being started or listed; closed when that has ended
	began      time.Time     // when the latest attempt did
	stale      bool          // its tools have changed since the latest listing began
	failures   int           // starts that failed in a row
	retryAt    time.Time
	state      State
}

// State is what is known of a server.
type State struct {
	// Listing is nil until the server has been up. It is kept while the server is down, and is never changed in place.
	Listing *Listing

	// Err says why the server is down. It is nil while it is up, and during its first start.
	Err error
}

// New returns a server that is not yet started. It must be closed.
func New(config *mcpconfig.Server, options Options) *Server {
	var pairs []string
	for _, secret := range slices.SortedFunc(maps.Keys(config.Secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		pairs = append(pairs, secret, config.Secrets[secret])
	}
	s := &Server{Config: config, options: options, secrets: strings.NewReplacer(pairs...)}
	s.life, s.stop = context.WithCancel(context.Background())
	return s
}

// State returns at once.
func (s *Server) State() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// Wake starts the server if it is down, unless it has only just failed to start. It returns a channel that is closed
// when the start or the listing in progress has ended, or nil if there is none, and when that began.
func (s *Server) Wake() (<-chan struct{}, time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	attempt := s.wake()
	return attempt, s.began
}

func (s *Server) wake() <-chan struct{} {
	if s.connection != nil && s.connection.lost.Load() {
		s.connection = nil
	}
	due := s.connection == nil && !time.Now().Before(s.retryAt) || s.connection != nil && s.stale
	if due && s.attempt == nil && s.life.Err() == nil {
		c, attempt := s.connection, make(chan struct{})
		s.attempt, s.began, s.stale = attempt, time.Now(), false
		s.work.Go(func() {
			if s.refresh(c); s.life.Err() == nil {
				s.options.OnChange(s)
			}
			close(attempt)
		})
	}
	return s.attempt
}

// Ready returns the server's current tools, once it is up, or else why it is not.
func (s *Server) Ready(ctx context.Context) (*Listing, error) {
	_, listing, err := s.ready(ctx)
	return listing, err
}

func (s *Server) ready(ctx context.Context) (*connection, *Listing, error) {
	// A change may be announced during a listing, which then takes a second one. A server that never stops
	// announcing must still be called.
	for waits := 0; ; waits++ {
		s.mu.Lock()
		attempt := s.wake()
		c, state := s.connection, s.state
		s.mu.Unlock()
		switch {
		case attempt != nil && waits < 2:
		case c != nil:
			return c, state.Listing, nil
		default:
			return nil, nil, cmp.Or(state.Err, s.failure("is down", errors.New("it has stopped")))
		}
		select {
		case <-attempt:
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
}

// refresh lists the tools, over a new connection if c is nil.
func (s *Server) refresh(c *connection) {
	ctx, cancel := context.WithTimeoutCause(s.life, s.options.StartTimeout, fmt.Errorf("it did not answer within %v", s.options.StartTimeout))
	defer cancel()
	var listing *Listing
	var err error
	starting := c == nil
	if starting {
		c, err = s.connect(ctx)
	}
	if err == nil {
		if listing, err = c.list(ctx); err != nil && starting {
			c.close()
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.attempt = nil
	switch {
	case err == nil:
		s.connection, s.state, s.failures = c, State{Listing: listing}, 0
		if starting {
			s.work.Go(func() { s.watch(c) })
		}
		if s.stale {
			time.AfterFunc(100*time.Millisecond, func() { s.Wake() })
		}
	case starting:
		s.state.Err = s.failure("could not be started", err)
		s.retryAt = time.Now().Add(250 * time.Millisecond << min(s.failures, 6))
		s.failures++
	} // If only a later listing failed, the last one stands.
}

// watch waits for a connection's end, and clears up after it.
func (s *Server) watch(c *connection) {
	defer context.AfterFunc(s.life, c.close)()
	err := cmp.Or(c.session.Wait(), errors.New("the connection was closed"))
	c.lost.Store(true)
	err = s.failure("is down", c.explain(err))
	c.close()
	s.mu.Lock()
	current := s.connection == c && s.life.Err() == nil
	if current {
		s.connection, s.state.Err = nil, err
	}
	s.mu.Unlock()
	if current {
		s.options.OnChange(s)
	}
}

func (s *Server) toolsChanged() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stale = true; s.connection != nil {
		s.wake()
	}
}

func (s *Server) relay(line string) { s.options.OnOutput(s.Config.Name, s.secrets.Replace(line)) }

// failure makes a message that a guest may read.
func (s *Server) failure(what string, cause error) error {
	return fmt.Errorf("Server %q %s: %s", s.Config.Name, what, s.secrets.Replace(cause.Error()))
}

// Close returns once the server's processes are gone.
func (s *Server) Close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.work.Wait()
}
