package mcp

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/codemode/codemode"
)

// patience is how long others are kept waiting for a server's first start. Its own calls wait longer.
const patience = 8 * time.Second

// Servers are running MCP servers. The methods may be called from many goroutines at once.
type Servers struct {
	set      *set
	identity string // whose lists of tools it has
}

// Start starts the servers, all at once, and does not wait for them. One that cannot start fails only its own calls,
// and is tried again when it is needed. The result must be closed.
func Start(servers []*Server, options Options) *Servers {
	options.Payload = cmp.Or(options.Payload, codemode.DefaultLimits().Payload)
	options.StartTimeout = cmp.Or(options.StartTimeout, DefaultStartTimeout)
	options.Version = cmp.Or(options.Version, "unknown")
	if options.OnWarning == nil {
		options.OnWarning = func(string) {}
	}
	if options.OnOutput == nil {
		options.OnOutput = func(string, string) {}
	}
	s := &Servers{set: newSet(options)}
	s.Update(servers)
	return s
}

// For returns the same servers with the tools that they list for an identity, which matters only with
// [Options.Credentials]. Whichever list a program was given, its calls are made for its own run's identity.
func (s *Servers) For(identity string) *Servers { return &Servers{s.set, identity} }

// Update replaces the servers, as when their file was edited. Those that are reached as before keep running, under their
// new policy. The others stop once their calls in flight have ended. Runs in progress follow the change.
func (s *Servers) Update(servers []*Server) { s.set.update(servers) }

// Providers returns at once, with a provider for each server. One whose tools are not known yet lists none, but a call
// of it waits for the server. A provider's Tools stay the same slice until they change, and must not be modified.
func (s *Servers) Providers() []codemode.Provider {
	var providers []codemode.Provider
	for _, b := range s.set.backends(s.identity) {
		listing, _ := s.set.listingOf(b, b.server.State().Listing) // Unavailable says why there is none
		provider := b.provider(listing)
		name := provider.Name
		provider.Find = func(ctx context.Context, tool string) (codemode.Tool, error) { return s.set.find(ctx, name, tool) }
		providers = append(providers, provider)
	}
	return providers
}

// Unavailable says why, for each provider whose tools are not known.
func (s *Servers) Unavailable() map[string]string {
	reasons := map[string]string{}
	for _, b := range s.set.backends(s.identity) {
		state, config := b.server.State(), b.config.Load()
		_, misspelt := s.set.listingOf(b, state.Listing)
		switch {
		case misspelt != nil:
			reasons[config.Provider] = misspelt.Error()
		case state.Listing != nil:
		case state.Err != nil:
			reasons[config.Provider] = state.Err.Error()
		default:
			reasons[config.Provider] = fmt.Sprintf("Server %q is still starting", config.Name)
		}
	}
	return reasons
}

// LongestTimeout returns the longest that the configuration lets any server take to start and then answer one call, or zero if
// it does not say. A run needs a longer timeout to follow that.
func (s *Servers) LongestTimeout() (longest time.Duration) {
	s.set.mu.Lock()
	defer s.set.mu.Unlock()
	for _, e := range s.set.entries {
		longest = max(longest, e.config.StartTimeout+e.config.ToolTimeout)
	}
	return longest
}

// Changed returns a channel that is closed at the next change of Providers or Unavailable.
func (s *Servers) Changed() <-chan struct{} {
	s.set.mu.Lock()
	defer s.set.mu.Unlock()
	return s.set.changed
}

// Settle waits, but not for long, until the servers' tools are known and current. It also has those that are down tried
// again.
func (s *Servers) Settle(ctx context.Context) {
	const brief = 500 * time.Millisecond // enough for a new listing, or for a server that has come back
	if s.set.watcher != nil {
		s.set.watcher.Check()
	}
	var waits sync.WaitGroup
	for _, b := range s.set.backends(s.identity) {
		attempt, began := b.server.Wake()
		if attempt == nil {
			continue
		}
		waits.Go(func() {
			select {
			case <-attempt:
			case <-time.After(max(patience-time.Since(b.created), brief-time.Since(began))):
			case <-ctx.Done():
			}
		})
	}
	waits.Wait()
}

// Wait returns once each server has started or failed to, or ctx has ended. Unavailable then says which have failed.
func (s *Servers) Wait(ctx context.Context) {
	var waits sync.WaitGroup
	for _, b := range s.set.backends(s.identity) {
		waits.Go(func() { _, _ = b.server.Fresh(ctx) })
	}
	waits.Wait()
}

// Close returns once every server's processes are gone, for all identities. It returns nil.
func (s *Servers) Close() error {
	s.set.close()
	return nil
}
