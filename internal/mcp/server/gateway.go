// Package mcpserver makes providers of MCP servers, and offers code mode over them as an MCP server of its own.
package mcpserver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/codemode/codemode"
	mcpclient "github.com/codemode/codemode/internal/mcp/client"
	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
)

// Options shape a gateway. A zero field means its default.
type Options struct {
	// Version is what servers and clients are told.
	Version string

	// StartTimeout is how long a server has to start and list its tools.
	StartTimeout time.Duration

	// Payload is the executor's limit on a reply.
	Payload int64

	// OnWarning is told when a server goes down, and of patterns that match no tool. OnOutput gets each line that a
	// server prints outside the protocol. Both may be called from many goroutines at once.
	OnWarning func(message string)
	OnOutput  func(server, line string)
}

// DefaultStartTimeout leaves a call to a hung server time to fail, and say why, within the default timeout of a run.
const DefaultStartTimeout = 30 * time.Second

// patience is how long others are kept waiting for a server's first start. Its own calls wait longer.
const patience = 8 * time.Second

// A Gateway holds a file's servers. Its methods may be called from many goroutines at once.
type Gateway struct {
	options  Options
	backends []*backend
	opened   time.Time
	parsing  sync.Mutex // see parse

	mu       sync.Mutex
	catalog  *catalog
	warned   map[string]bool
	onChange func()
}

// A backend is a server with the gateway's state for it.
type backend struct {
	*mcpclient.Server
	writing chan struct{} // held during a call that may write, by whichever run
	shelf   *shelf        // of the latest listing; the gateway's lock guards it
	warning string        // likewise
}

// Open starts the servers, all at once, and does not wait for them. The gateway must be closed.
func Open(servers []*mcpconfig.Server, options Options) *Gateway {
	options.Payload = cmp.Or(options.Payload, codemode.DefaultLimits().Payload)
	if options.OnWarning == nil {
		options.OnWarning = func(string) {}
	}
	if options.OnOutput == nil {
		options.OnOutput = func(string, string) {}
	}
	g := &Gateway{options: options, opened: time.Now(), warned: map[string]bool{}}
	for _, config := range servers {
		server := mcpclient.New(config, mcpclient.Options{
			Version:      options.Version,
			StartTimeout: cmp.Or(options.StartTimeout, DefaultStartTimeout),
			MaxMessage:   3*options.Payload + 64<<10, // a result often has its value twice, once of them escaped
			OnOutput:     options.OnOutput,
			OnChange:     g.changed,
		})
		g.backends = append(g.backends, &backend{Server: server, writing: make(chan struct{}, 1)})
	}
	for _, b := range g.backends {
		b.Wake()
	}
	return g
}

// Settle waits, but not for long, until the servers' tools are known. It also has those that are down tried again.
func (g *Gateway) Settle(ctx context.Context) {
	const brief = 500 * time.Millisecond // enough for a new listing, or for a server that has come back
	var waits sync.WaitGroup
	for _, b := range g.backends {
		if attempt, began := b.Wake(); attempt != nil {
			waits.Go(func() {
				select {
				case <-attempt:
				case <-time.After(max(patience-time.Since(g.opened), brief-time.Since(began))):
				case <-ctx.Done():
				}
			})
		}
	}
	waits.Wait()
}

// Declarations waits until each server has started or failed to, and declares the tools of those that have.
func (g *Gateway) Declarations(ctx context.Context) (text string, complete bool) {
	var waits sync.WaitGroup
	for _, b := range g.backends {
		waits.Go(func() { _, _ = b.Ready(ctx) }) // the catalogue has the errors
	}
	waits.Wait()
	c := g.current()
	return c.declarations(), len(c.absent) == 0
}

func (g *Gateway) changed(server *mcpclient.Server) {
	var warnings []string
	g.mu.Lock()
	g.catalog = nil
	b := g.backends[slices.IndexFunc(g.backends, func(b *backend) bool { return b.Server == server })]
	if err := server.State().Err; err == nil {
		b.warning = ""
	} else if b.warning != err.Error() {
		b.warning = err.Error()
		warnings = append(warnings, b.warning)
	}
	warnings = append(warnings, g.idlePatterns()...)
	onChange := g.onChange
	g.mu.Unlock()
	for _, warning := range warnings {
		g.options.OnWarning(warning)
	}
	if onChange != nil {
		onChange()
	}
}

// idlePatterns warns, once, of each pattern that matches nothing: a misspelt name in a deny list denies nothing.
func (g *Gateway) idlePatterns() (warnings []string) {
	used := map[string]bool{}
	var patterns []string
	for _, b := range g.backends {
		listing := b.State().Listing
		for _, policy := range b.Config.Policies {
			for _, pattern := range slices.Concat(policy.Allow, policy.Deny, policy.Confirm) {
				matches := func(tool mcpclient.Tool) bool { return b.Config.Matches([]string{pattern}, tool.Name) }
				used[pattern] = used[pattern] || listing == nil || slices.ContainsFunc(listing.Tools, matches)
				patterns = append(patterns, pattern)
			}
		}
	}
	for _, pattern := range patterns {
		if !used[pattern] && !g.warned[pattern] {
			g.warned[pattern] = true
			warnings = append(warnings, fmt.Sprintf("The policy names %q, which matches no tool", pattern))
		}
	}
	return warnings
}

// Close returns once every server's processes are gone. It returns nil.
func (g *Gateway) Close() error {
	var closing sync.WaitGroup
	for _, b := range g.backends {
		closing.Go(b.Close)
	}
	closing.Wait()
	return nil
}
