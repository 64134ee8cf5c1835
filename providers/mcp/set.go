package mcp

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/codemode/codemode"
	mcpclient "github.com/codemode/codemode/internal/mcp/client"
	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/toolkit/policy"
)

// idleTimeout is how long an identity's session outlasts its last use.
const idleTimeout = 15 * time.Minute

// A set is the state behind all views of some servers. Its lock is taken before a server's.
type set struct {
	options Options
	closing sync.WaitGroup
	watcher *mcpconfig.Watcher // nil unless the file is watched; its lock is taken before the set's

	mu      sync.Mutex
	entries []*entry
	open    map[*backend]bool // those of the entries, and the retired ones that still have calls
	changed chan struct{}
	warned  map[string]bool
	sweep   *time.Timer // not nil while there are sessions that can go idle
	closed  bool
}

// An entry is a configured server.
type entry struct {
	config   *Server
	backends map[string]*backend // by identity; only "" if all share one
}

func newSet(options Options) *set {
	return &set{options: options, open: map[*backend]bool{}, changed: make(chan struct{}), warned: map[string]bool{}}
}

func (s *set) update(servers []*Server) {
	configs := make([]*Server, len(servers))
	for i, server := range servers {
		configs[i] = new(*server)
		configs[i].Policies = append(slices.Clip(server.Policies), s.options.Policy)
	}
	nameProviders(configs)

	s.mu.Lock()
	old := s.entries
	s.entries = nil
	for _, config := range configs {
		e := &entry{backends: map[string]*backend{}}
		at := slices.IndexFunc(old, func(o *entry) bool { return reachedAlike(o.config, config) })
		if at >= 0 {
			e = old[at]
			old = slices.Delete(old, at, at+1)
		}
		e.config = config
		for _, b := range e.backends {
			b.config.Store(config)
		}
		s.entries = append(s.entries, e)
	}
	for _, e := range old {
		for _, b := range e.backends {
			s.retire(b)
		}
	}
	for _, e := range s.entries {
		if !s.perIdentity(e) {
			s.backendOf(e, "")
		}
	}
	s.mu.Unlock()
	s.announce(nil)
}

// nameProviders names those of servers that were made in Go. A file's have their names already.
func nameProviders(configs []*Server) {
	for _, config := range configs {
		if config.Provider != "" {
			continue
		}
		config.Provider = names.Identifier(config.Name)
		if names.Reserved(config.Provider) {
			config.Provider += "_"
		}
	}
}

// reachedAlike reports whether two entries differ at most in what is done with the server's tools.
func reachedAlike(a, b *Server) bool {
	connection := func(server Server) Server {
		server.Provider, server.Policies, server.ReadOnlyTools, server.Parallel = "", nil, nil, false
		return server
	}
	return reflect.DeepEqual(connection(*a), connection(*b))
}

func (s *set) perIdentity(e *entry) bool { return s.options.Credentials != nil && e.config.URL != "" }

// backendOf starts the backend if there is none. It needs the lock.
func (s *set) backendOf(e *entry, identity string) *backend {
	if !s.perIdentity(e) {
		identity = ""
	}
	b := e.backends[identity]
	if b == nil {
		b = newBackend(s, e.config, identity)
		e.backends[identity] = b
		if s.closed {
			b.server.Close() // so that its calls say that it has stopped
			return b
		}
		s.open[b] = true
		b.server.Wake()
	}
	b.used = time.Now()
	if s.perIdentity(e) && s.sweep == nil && !s.closed {
		s.sweep = time.AfterFunc(idleTimeout, s.retireIdle)
	}
	return b
}

func (s *set) backends(identity string) (backends []*backend) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.entries {
		backends = append(backends, s.backendOf(e, identity))
	}
	return backends
}

// acquire returns the backend that serves a call. It stays open until it is released.
func (s *set) acquire(ctx context.Context, provider string) (*backend, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := slices.IndexFunc(s.entries, func(e *entry) bool { return e.config.Provider == provider })
	if at < 0 {
		return nil, fmt.Errorf("Server %q is no longer in the configuration", provider)
	}
	b := s.backendOf(s.entries[at], codemode.Identity(ctx))
	b.users++
	return b, nil
}

func (s *set) release(b *backend) {
	s.mu.Lock()
	defer s.mu.Unlock()
	b.users--
	b.used = time.Now()
	if b.retired {
		s.retire(b)
	}
}

// retire closes a backend as soon as it has no users. It needs the lock.
func (s *set) retire(b *backend) {
	b.retired = true
	if b.users == 0 && s.open[b] {
		delete(s.open, b)
		s.closing.Go(b.server.Close)
	}
}

func (s *set) retireIdle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sweep = nil
	for _, e := range s.entries {
		if !s.perIdentity(e) {
			continue
		}
		maps.DeleteFunc(e.backends, func(_ string, b *backend) bool {
			if b.users == 0 && time.Since(b.used) >= idleTimeout {
				s.retire(b)
			}
			return b.retired
		})
		if len(e.backends) > 0 && s.sweep == nil && !s.closed {
			s.sweep = time.AfterFunc(idleTimeout, s.retireIdle)
		}
	}
}

func (s *set) close() {
	if s.watcher != nil {
		s.watcher.Stop()
	}
	s.mu.Lock()
	s.closed = true
	if s.sweep != nil {
		s.sweep.Stop()
	}
	for b := range s.open {
		s.closing.Go(b.server.Close)
	}
	clear(s.open)
	s.mu.Unlock()
	s.closing.Wait()
}

// announce tells of a change of the entries, or of a backend's state, with the warnings that are new.
func (s *set) announce(b *backend) {
	var warnings, once []string
	s.mu.Lock()
	if b != nil {
		state := b.server.State()
		if state.Err != nil {
			warnings = append(warnings, state.Err.Error())
		} else if state.Listing != nil {
			once = slices.Clone(state.Listing.Dropped)
		}
	}
	s.findMisspelt()
	for other := range s.open {
		if err := other.misspelt.Load(); err != nil {
			once = append(once, (*err).Error())
		}
	}
	for _, warning := range append(once, s.idlePatterns()...) {
		if !s.warned[warning] && len(s.warned) < mostWarnings {
			s.warned[warning] = true
			warnings = append(warnings, warning)
		}
	}
	close(s.changed)
	s.changed = make(chan struct{})
	s.mu.Unlock()
	for _, warning := range warnings {
		s.options.OnWarning(warning)
	}
}

// mostWarnings bounds what a server with ever new tools can make us remember.
const mostWarnings = 1000

// idlePatterns warns of each pattern that matches nothing: a misspelt name in a deny list denies nothing. It needs the
// lock.
func (s *set) idlePatterns() (warnings []string) {
	used := map[string]bool{}
	var patterns []string
	for _, e := range s.entries {
		var listing *mcpclient.Listing
		if !s.perIdentity(e) && e.backends[""] != nil {
			listing = e.backends[""].server.State().Listing
		}
		own := slices.Clone(e.config.ReadOnlyTools)
		for _, p := range e.config.Policies {
			own = append(own, p.Patterns()...)
		}
		for _, pattern := range own {
			used[pattern] = used[pattern] || listing == nil || subjectOf(e.config, listing).HasMatch(pattern)
		}
		patterns = append(patterns, own...)
	}
	for _, pattern := range patterns {
		if !used[pattern] {
			warnings = append(warnings, fmt.Sprintf("The policy names %q, which matches no tool", pattern))
		}
	}
	return warnings
}

// findMisspelt keeps each server down whose policy most likely misspells one of its tools. It needs the lock.
func (s *set) findMisspelt() {
	subjects := map[*backend]policy.Subject{}
	for b := range s.open {
		if listing := b.server.State().Listing; listing != nil {
			subjects[b] = subjectOf(b.config.Load(), listing)
		}
	}
	all := slices.Collect(maps.Values(subjects))
	for b, subject := range subjects {
		var cause *error
		if err := subject.Misspelt(all); err != nil {
			cause = new(fmt.Errorf("Server %q is not used: %w", b.config.Load().Name, err))
		}
		b.misspelt.Store(cause)
	}
}

// listingOf returns a backend's listing, unless its policy keeps it down. announce may not have seen that listing yet.
func (s *set) listingOf(b *backend, listing *mcpclient.Listing) (*mcpclient.Listing, error) {
	if listing != nil && b.judged.Load() != listing {
		s.mu.Lock()
		s.findMisspelt()
		b.judged.Store(listing)
		s.mu.Unlock()
	}
	if err := b.misspelt.Load(); err != nil {
		return nil, *err
	}
	return listing, nil
}

func subjectOf(config *Server, listing *mcpclient.Listing) policy.Subject {
	subject := policy.Subject{Rules: config.Rules()}
	for _, tool := range listing.Tools {
		subject.Tools = append(subject.Tools, tool.Name)
	}
	if listing.Resources {
		subject.Tools = append(subject.Tools, resourceToolNames(listing)...)
	}
	return subject
}
