package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/codemode/codemode"
	mcpclient "github.com/codemode/codemode/internal/mcp/client"
	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
	"github.com/codemode/codemode/providers/openapi"
)

// An API is what a [Server] has for an entry of "apis". Package openapi serves it.
type API = mcpconfig.API

// An upstream is where a backend gets its list of tools. [mcpclient.Server] describes the methods.
type upstream interface {
	State() mcpclient.State
	Wake() (attempt <-chan struct{}, began time.Time)
	Ready(ctx context.Context) (*mcpclient.Listing, error)
	Fresh(ctx context.Context) (*mcpclient.Listing, error)
	Close()
}

// A loader is the upstream of an entry that has no connection to keep: an API, whose tools are loaded once, or a
// server that the file does not let us start. A load that failed is tried again when the tools are next needed.
type loader struct {
	config   *Server
	options  *Options
	onChange func()
	life     context.Context
	stop     context.CancelFunc
	work     sync.WaitGroup
	isLoaded atomic.Bool

	mu      sync.Mutex
	state   mcpclient.State
	attempt chan struct{} // not nil during a load
	began   time.Time
	retryAt time.Time
}

// retryDelay keeps a loop of calls from fetching a spec that is not there, again and again.
const retryDelay = time.Second

func newLoader(config *Server, options *Options, onChange func()) *loader {
	l := &loader{config: config, options: options, onChange: onChange}
	l.life, l.stop = context.WithCancel(context.Background())
	return l
}

func (l *loader) State() mcpclient.State {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state
}

func (l *loader) Wake() (<-chan struct{}, time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.attempt == nil && l.state.Listing == nil && l.life.Err() == nil && !time.Now().Before(l.retryAt) {
		attempt := make(chan struct{})
		l.attempt = attempt
		l.began = time.Now()
		l.work.Go(func() {
			defer close(attempt)
			if l.finish(l.load()) && l.life.Err() == nil {
				l.onChange()
			}
		})
	}
	return l.attempt, l.began
}

// finish reports whether the state has changed.
func (l *loader) finish(listing *mcpclient.Listing, err error) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.state.Err
	l.state = mcpclient.State{Listing: listing, Err: err}
	l.attempt = nil
	l.retryAt = time.Now().Add(retryDelay)
	return before == nil || err == nil || before.Error() != err.Error()
}

func (l *loader) Ready(ctx context.Context) (*mcpclient.Listing, error) {
	if attempt, _ := l.Wake(); attempt != nil {
		select {
		case <-attempt:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	state := l.State()
	if state.Listing == nil && state.Err == nil {
		return nil, l.failure(errors.New("it has stopped"))
	}
	return state.Listing, state.Err
}

func (l *loader) Fresh(ctx context.Context) (*mcpclient.Listing, error) { return l.Ready(ctx) }

func (l *loader) Close() {
	l.mu.Lock()
	l.stop()
	l.mu.Unlock()
	l.work.Wait()
}

func (l *loader) failure(cause error) error {
	if l.config.API == nil {
		return fmt.Errorf("Server %q could not be started: %w", l.config.Name, cause)
	}
	return fmt.Errorf("API %q could not be loaded: %s", l.config.Name, l.config.Secrets.Hide(cause.Error()))
}

func (l *loader) load() (*mcpclient.Listing, error) {
	if l.config.Problem != "" {
		return nil, l.failure(errors.New(l.config.Problem))
	}
	timeout := cmp.Or(l.config.StartTimeout, l.options.StartTimeout)
	ctx, cancel := context.WithTimeout(l.life, timeout)
	defer cancel()

	api := l.config.API
	listing := &mcpclient.Listing{}
	config := openapi.Config{
		Name:              "api", // the backend names the provider
		Spec:              api.Spec,
		Refs:              api.Refs,
		BaseURL:           api.BaseURL,
		TrustedOrigins:    api.TrustedOrigins,
		Headers:           l.config.Headers,
		Credentials:       api.Credentials,
		IdempotencyHeader: api.IdempotencyHeader,
		MaxResponse:       l.options.Payload,
		OnWarning: func(message string) {
			listing.Dropped = append(listing.Dropped, fmt.Sprintf("API %q: %s", l.config.Name, l.config.Secrets.Hide(message)))
		},
	}
	tokens := newAPITokens(l.config)
	switch {
	case l.options.Credentials != nil:
		config.Authorize = l.authorize
	case api.Client.ID != "":
		config.Authorize = tokens.authorize
	}
	provider, err := openapi.Load(ctx, config)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("its spec did not arrive within %v", timeout)
	}
	if err != nil {
		return nil, l.failure(err)
	}
	l.isLoaded.Store(true)
	listing.Instructions = provider.Description
	for _, tool := range provider.Tools {
		tool.EnforceSchema = !api.Unchecked
		if api.Client.ID != "" {
			tool.Call = tokens.watch(tool.Call)
		}
		listing.Tools = append(listing.Tools, mcpclient.Tool{Tool: tool})
	}
	return listing, nil
}

func (l *loader) authorize(request *http.Request) error {
	ctx := request.Context()
	if !l.isLoaded.Load() { // the description belongs to no identity
		return nil
	}
	headers, err := l.options.Credentials(ctx, codemode.Identity(ctx), l.config.Name)
	for name, values := range headers {
		request.Header[http.CanonicalHeaderKey(name)] = values
	}
	return err
}
