package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/jsonx"
	mcpclient "github.com/codemode/codemode/internal/mcp/client"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/toolset"
)

// A backend is one process of a server, or one identity's session with it.
type backend struct {
	set     *set
	server  upstream
	client  *mcpclient.Server      // the same, if it is an MCP server that can be started
	config  atomic.Pointer[Server] // with the latest policy
	created time.Time
	writes  dispatch.Lane // of all runs

	// misspelt, if not nil, is why its policy keeps it down. That has been looked into for the listing judged.
	misspelt atomic.Pointer[error]
	judged   atomic.Pointer[mcpclient.Listing]

	// The set's lock guards these.
	users   int
	used    time.Time
	retired bool

	mu    sync.Mutex
	made  madeProvider
	forms map[string]mcpclient.Form // all that each tool's replies have had
}

// A madeProvider is a provider with what it was made of.
type madeProvider struct {
	codemode.Provider
	config  *Server
	listing *mcpclient.Listing
}

func newBackend(s *set, config *Server, identity string) *backend {
	b := &backend{set: s, created: time.Now()}
	b.config.Store(config)
	if config.API != nil || config.Problem != "" {
		b.server = newLoader(config, &s.options, func() { s.announce(b) })
		return b
	}
	b.client = mcpclient.New(config, mcpclient.Options{
		Version:      s.options.Version,
		StartTimeout: cmp.Or(config.StartTimeout, s.options.StartTimeout),
		MaxMessage:   3*s.options.Payload + 64<<10, // a result often has its value twice, once of them escaped
		OnOutput:     s.options.OnOutput,
		OnChange:     func(*mcpclient.Server) { s.announce(b) },
		Warn:         dispatch.Warn,
		Credentials:  credentialsOf(config, identity, &s.options),
		Elicit:       s.options.Elicit,
	})
	b.server = b.client
	return b
}

// provider returns what the policy leaves of a listing, which may be nil. Its Find knows that listing alone.
func (b *backend) provider(listing *mcpclient.Listing) codemode.Provider {
	config := b.config.Load()
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.made.config == config && b.made.listing == listing {
		return b.made.Provider
	}
	provider := codemode.Provider{Name: config.Provider, OrderWrites: !config.Parallel, RateLimit: config.RateLimit}
	if listing != nil {
		provider.Description = listing.Instructions
		for _, listed := range listing.Tools {
			provider.Tools = append(provider.Tools, b.set.toolOf(config, listed.Tool))
		}
		provider.Tools = append(provider.Tools, b.set.resourceTools(config, listing)...)
	}
	provider = config.Rules().Apply(provider)
	if provider.Find == nil {
		provider.Find = toolset.Finder(provider)
	}
	b.made = madeProvider{provider, config, listing}
	return provider
}

// find judges a name by the server's latest listing, whatever the guest was told.
func (s *set) find(ctx context.Context, provider, name string) (codemode.Tool, error) {
	b, err := s.acquire(ctx, provider)
	if err != nil {
		return codemode.Tool{}, err
	}
	defer s.release(b)
	listing, err := b.server.Ready(ctx)
	if err == nil {
		listing, err = s.listingOf(b, listing)
	}
	if err != nil {
		return codemode.Tool{}, err
	}
	tool, err := b.provider(listing).Find(ctx, name)
	if err == nil {
		return tool, nil
	}
	// The listing may have been a moment past its time, and the tool may be new.
	listing, err = b.server.Fresh(ctx)
	if err == nil {
		listing, err = s.listingOf(b, listing)
	}
	if err != nil {
		return codemode.Tool{}, err
	}
	return b.provider(listing).Find(ctx, name)
}

// A serveFunc serves a call on the backend of its identity.
type serveFunc func(ctx context.Context, b *backend, argument json.RawMessage) (json.RawMessage, error)

// callOf returns a tool's Call.
func (s *set) callOf(provider, tool string, serve serveFunc) func(context.Context, []json.RawMessage) (json.RawMessage, error) {
	return func(ctx context.Context, args []json.RawMessage) (json.RawMessage, error) {
		defer dispatch.SenderOf(ctx, tool).Defer(ctx)()
		argument, err := oneObject(jsonx.Plain(args)) // a server knows nothing of rich values
		if err != nil {
			return nil, dispatch.NotSent("Invalid argument for %s, which was not called: %w", names.Spell(provider, tool), err)
		}
		b, err := s.acquire(ctx, provider)
		if err != nil {
			return nil, dispatch.Failed(err, false)
		}
		defer s.release(b)
		if b.client == nil { // the file was edited after this tool was found
			return nil, dispatch.NotSent("Server %q is no longer as it was in the configuration", provider)
		}
		return serve(ctx, b, argument)
	}
}

// oneObject is needed besides the check against the schema, since that may allow any value and MCP does not.
func oneObject(args []json.RawMessage) (json.RawMessage, error) {
	for len(args) > 0 && string(args[len(args)-1]) == "null" { // undefined
		args = args[:len(args)-1]
	}
	if len(args) == 0 {
		return json.RawMessage("{}"), nil
	}
	if len(args) > 1 || len(args[0]) == 0 || args[0][0] != '{' {
		return nil, errors.New("it takes one object")
	}
	return args[0], nil
}

func (s *set) toolOf(config *Server, tool codemode.Tool) codemode.Tool {
	tool.ReadOnly = tool.ReadOnly || config.Matches(config.ReadOnlyTools, tool.Name)
	tool.Direct = config.Matches(config.Direct, tool.Name)
	if config.API != nil {
		tool.Call = within(config, tool.Call)
		return tool
	}
	tool.EnforceSchema = true
	if !tool.ReadOnly && !config.Parallel {
		tool.Acquire = func(ctx context.Context) (func(), error) { return s.awaitOtherRuns(ctx, config.Provider, tool.Name) }
	}
	tool.Call = s.callOf(config.Provider, tool.Name, func(ctx context.Context, b *backend, argument json.RawMessage) (json.RawMessage, error) {
		return b.call(ctx, &tool, argument)
	})
	tool.Call = within(config, tool.Call)
	return tool
}

// within holds a call to its server's ToolTimeout.
func within(config *Server, call callFunc) callFunc {
	if config.ToolTimeout == 0 {
		return call
	}
	return func(ctx context.Context, args []json.RawMessage) (json.RawMessage, error) {
		bounded, cancel := context.WithTimeout(ctx, config.ToolTimeout)
		defer cancel()
		reply, err := call(bounded, args)
		if err != nil && bounded.Err() != nil && ctx.Err() == nil {
			err = fmt.Errorf("%q did not answer within %v, which is its timeout in the configuration: %w", config.Name, config.ToolTimeout, err)
		}
		return reply, err
	}
}

// awaitOtherRuns waits for their writes to a server. A long wait is logged, or a run that times out here would not know why.
func (s *set) awaitOtherRuns(ctx context.Context, provider, tool string) (release func(), err error) {
	b, err := s.acquire(ctx, provider)
	if err != nil {
		return nil, err
	}
	long := time.AfterFunc(2*time.Second, func() {
		dispatch.Warn(ctx, names.Spell(provider, tool)+" is queued behind another run's call: tools that are not marked read-only run one at a time on each server")
	})
	leave, err := b.writes.Enter(ctx)
	long.Stop()
	if err != nil {
		s.release(b)
		return nil, err
	}
	return func() {
		leave()
		s.release(b)
	}, nil
}

func (b *backend) call(ctx context.Context, tool *codemode.Tool, argument json.RawMessage) (json.RawMessage, error) {
	config := b.config.Load()
	sender := dispatch.SenderOf(ctx, tool.Name)
	result, err := b.client.Call(ctx, tool, argument, sender)
	if err != nil {
		return nil, err
	}
	call, _ := codemode.CallFrom(ctx)
	if call.Raw {
		if mcpclient.IsError(result) {
			sender.Report(codemode.OutcomeError)
		}
		return result, nil
	}
	reply, err := mcpclient.Value(result, tool.OutputSchema != nil)
	name := names.Spell(config.Provider, names.Shorten(tool.Name))
	if reply.Omitted != "" {
		dispatch.Warn(ctx, fmt.Sprintf("%s returned %s content besides its value. codemode.raw(%s, input) has all of it", name, reply.Omitted, jsonx.Format(name)))
	}
	if b.sendsListsOfOne(tool.Name, reply.Form) {
		dispatch.Warn(ctx, name+" sends a list item by item, so a list of one arrives as that item, and an empty one as null. [reply ?? []].flat() is always an array")
	}
	return reply.Value, err
}

// sendsListsOfOne notes the form of a reply. It reports whether that, or an earlier one, is most likely a list that does not
// look like one.
func (b *backend) sendsListsOfOne(tool string, form mcpclient.Form) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	before := b.forms[tool]
	if b.forms == nil {
		b.forms = map[string]mcpclient.Form{}
	}
	b.forms[tool] |= form
	isFirstList := form == mcpclient.SeveralBlocks && before == mcpclient.FewBlocks
	return isFirstList || form == mcpclient.FewBlocks && before&mcpclient.SeveralBlocks != 0
}
