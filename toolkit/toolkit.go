// Package toolkit gives a model a code tool. From an executor and some providers it makes the tools that the model gets,
// execute and search, and serves the model's calls of them with text and images that are fit for it.
//
// It checks each call's arguments, keeps writes in order, applies a policy, and holds the calls that need a person's
// approval. It tells the model the shapes of replies that have no schema, and how to mend a failed program without
// repeating its writes. Package [github.com/codemode/codemode/toolkit/mcptool] adds a toolkit to an MCP server.
package toolkit

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/runner"
	"github.com/codemode/codemode/internal/runstore"
	"github.com/codemode/codemode/internal/toolkit/catalog"
	"github.com/codemode/codemode/internal/toolkit/policy"
	"github.com/codemode/codemode/internal/toolkit/shape"
	"github.com/codemode/codemode/internal/toolset"
)

// Config sets up a [Toolkit]. A zero field means its default.
type Config struct {
	// Providers are what programs can call. Each tool's InputSchema is enforced, and each provider's writes go one at
	// a time, in the order made. A nil slice or map in the reply of a [codemode.NewTool] arrives as [] or {}.
	Providers []codemode.Provider

	// Sources add providers that change over time. Those are taken as they are, but for the Policy.
	Sources []Source

	// Parallel lets the writes of Providers overlap, unless a provider has OrderWrites itself.
	Parallel bool

	// Policy hides and refuses tools, and says which need approval besides those with NeedsApproval.
	Policy Policy

	// Approve asks a person about the calls that a run has paused on, and returns their decisions: see [Question] and
	// [DecideAll]. It is called again for as long as calls are pending. If it is nil or decides nothing, the run stays
	// paused, [Output.Pending] has the calls, and [Toolkit.Resume] goes on.
	Approve func(ctx context.Context, pending []codemode.PendingCall) ([]Decision, error)

	// ApprovePlan, if not nil, is asked first about a pause that has a plan: see [PlanQuestion] and [codemode.Plan.Approve].
	// With only Approve, no run is rehearsed.
	ApprovePlan func(ctx context.Context, plan *codemode.Plan) ([]Decision, error)

	// NoPlans keeps runs from being rehearsed when they pause.
	NoPlans bool

	// HowToApprove, if not nil, returns a sentence that tells the model how a person can decide on a paused run, for
	// it to pass on.
	HowToApprove func(runID string) string

	// NoSessions keeps the model from naming a session. Sessions belong to a [codemode.Conversation], so set this if
	// the calls of several people have the same identity and no conversation.
	NoSessions bool

	// YieldAfter, if not zero, is how long a call waits for its run. The run then goes on by itself, and the model is told to wait for it
	// with resume, or to cancel it. End such runs with [Toolkit.Interrupt].
	YieldAfter time.Duration

	// Direct has patterns, as a [Policy] does, of the tools that the model also gets as ordinary ones.
	Direct []string

	// Limits, Outbound, Modules, Stages and Files are those of each [codemode.Request].
	Files    codemode.Files
	Limits   codemode.Limits
	Outbound codemode.Outbound
	Modules  map[string]string
	Stages   []codemode.Stage

	// OutputTokens bounds the text of one output, at four bytes to a token. It is at least MinOutputTokens.
	OutputTokens int

	// InlineTokens is the most that all declarations may take to be put in the description of execute. Past it, the
	// description has the tools' names, and the model searches for declarations. With 1 the whole description has
	// at most 1,024 characters.
	InlineTokens int
}

// The defaults of a Config, and its one lower bound.
const (
	DefaultOutputTokens = 6000
	DefaultInlineTokens = 4000
	MinOutputTokens     = 250
)

// bytesPerToken is the usual estimate. Each model has a tokenizer of its own.
const bytesPerToken = 4

// A Policy says which tools a program may call. A pattern is TOOL or PROVIDER.TOOL, and * in it stands for any text.
type Policy struct {
	// Allow, unless it is nil, has the only tools that may be called.
	Allow []string

	// Deny wins over Allow.
	Deny []string

	// ReadOnly denies the tools that are not marked read-only.
	ReadOnly bool

	// Confirm has the tools of which a person must approve each call. ConfirmWrites adds all that are not read-only.
	Confirm       []string
	ConfirmWrites bool

	// Rules deny calls, or have them confirmed, by their arguments and their totals. All hold at once.
	Rules []Rule
}

// A Rule bounds the calls of some tools. docs/plans.md has its fields.
type Rule = policy.Rule

func (p Policy) internal() policy.Policy {
	return policy.Policy{Allow: p.Allow, Deny: p.Deny, ReadOnly: p.ReadOnly, Confirm: p.Confirm, ConfirmWrites: p.ConfirmWrites, Rules: p.Rules}
}

// A Source has providers that change over time, as the MCP servers of package providers/mcp do. Its methods are called
// from many goroutines at once.
type Source interface {
	// Providers returns them at once. While a provider's list is unchanged, its Tools should be the same slice, so that
	// it is prepared only once.
	Providers() []codemode.Provider

	// Unavailable says, by provider's name and in a whole sentence, why the tools of some are not known.
	Unavailable() map[string]string

	// Changed returns a channel that is closed at the next change of either.
	Changed() <-chan struct{}

	// Settle waits, but not for long, until the tools are known.
	Settle(ctx context.Context)
}

// A Toolkit may be used from many goroutines at once. It holds nothing that needs closing. Runs and observed shapes belong
// to the [codemode.Identity] of a call's context. Sessions, hints and the stopping of repeats belong to its
// [codemode.Conversation].
type Toolkit struct {
	config   Config
	executor codemode.Executor
	resumer  codemode.Resumer // the same executor, or nil if it cannot keep runs
	packages []string
	isStored bool
	// hasStrangers says that a call without a conversation shares nothing with any other.
	hasStrangers bool
	relay        *Relay // nil unless a server passes the calls on
	hidesPaths   bool

	// session, if not empty, has the only runs that can be named. Shapes are kept apart for it, or else for conversation.
	session, conversation string

	catalog *catalog.Catalog
	shapes  *shape.Memory
	jobs    *jobs
	paused  *lru.Cache[runKey, *run]
	history *lru.Cache[runKey, *history] // by identity, and by conversation and the caller's session
}

// The bounds of what a toolkit remembers. Past them, only hints and early logs are lost.
const (
	maxPausedRuns = 256
	maxIdentities = 256
)

// New returns a toolkit that runs programs on executor, which stays the caller's to close. Over a bare pool, sessions
// and paused runs are kept in memory. To keep them in a store, pass an executor of package durable, or a daemon's
// client. The error is a *[codemode.Fault].
func New(executor codemode.Executor, config Config) (*Toolkit, error) {
	config.OutputTokens = cmp.Or(config.OutputTokens, DefaultOutputTokens)
	config.InlineTokens = cmp.Or(config.InlineTokens, DefaultInlineTokens)
	switch {
	case executor == nil:
		return nil, fault.Invalid("a toolkit needs an executor")
	case config.OutputTokens < MinOutputTokens || config.OutputTokens > 1<<24 || config.InlineTokens > 1<<24:
		return nil, fault.Invalid("a toolkit's bounds are from %d to %d tokens", MinOutputTokens, 1<<24)
	}
	if _, err := toolset.New(&codemode.Request{Providers: config.Providers, Stages: config.Stages}); err != nil {
		return nil, err
	}

	if err := checkPatterns(&config); err != nil {
		return nil, err
	}

	paused, _ := lru.New[runKey, *run](maxPausedRuns) // fails only for a size below 1
	histories, _ := lru.New[runKey, *history](maxIdentities)
	ended, _ := lru.New[runKey, *job](maxEndedJobs)
	k := &Toolkit{
		jobs:    &jobs{running: map[*job]bool{}, ended: ended},
		config:  config,
		catalog: newCatalog(&config),
		paused:  paused,
		history: histories,
	}
	if offering, ok := executor.(interface{ Packages() []string }); ok {
		k.packages = offering.Packages()
	}
	_, canResume := executor.(codemode.Resumer)
	if !canResume && runner.Of(executor) != nil {
		inMemory, err := durable.New(executor, durable.Config{})
		if err != nil {
			return nil, err
		}
		executor = inMemory
	}
	k.executor = executor
	k.resumer, _ = executor.(codemode.Resumer)
	if config.YieldAfter < 0 || config.YieldAfter > 0 && k.resumer == nil {
		return nil, fault.Invalid("YieldAfter may not be negative, and needs a pool or a Resumer")
	}

	k.shapes = shape.NewMemory(nil)
	if keeping, ok := executor.(interface{ Store() runstore.Store }); ok {
		k.shapes = shape.NewMemory(notes{keeping.Store()})
		k.isStored = !runstore.IsMemory(keeping.Store())
	}
	return k, nil
}

func newCatalog(config *Config) *catalog.Catalog {
	var fixed catalog.Fixed
	for _, provider := range config.Providers {
		fixed = append(fixed, catalog.Strict(provider, config.Parallel, withEmptyForNil))
	}
	sources := []catalog.Source{fixed}
	for _, source := range config.Sources {
		sources = append(sources, source)
	}
	return catalog.New(config.Policy.internal(), sources...)
}

// notes keeps shapes beside the runs.
type notes struct{ store runstore.Store }

func (n notes) Load(ctx context.Context) (map[string]string, error) {
	return runstore.Notes(ctx, n.store, codemode.Identity(ctx))
}

func (n notes) Save(ctx context.Context, changed map[string]string) error {
	return runstore.SetNotes(ctx, n.store, codemode.Identity(ctx), changed)
}

// An Output is what a model gets from one of its tools.
type Output struct {
	// Text is for the model, whatever happened. That of execute and resume is one JSON object.
	Text string

	// Images were in the program's value. Text refers to them by number.
	Images []Image

	// IsError says that the call or its program failed, or has paused.
	IsError bool

	// IsRunning says that the run has outlasted [Config.YieldAfter], and goes on.
	IsRunning bool

	// Files are those that the run has saved, and its value if that had to be cut.
	Files []codemode.File

	// RunID is the id of the run, if it is kept.
	RunID string

	// Session is the unique name of the session that the model named, if that differs from its own.
	Session string

	// Pending are the calls that await a decision, if the run has paused.
	Pending []codemode.PendingCall

	// Plan has those calls and the later ones that would need approval, unless the run was not rehearsed.
	Plan *codemode.Plan

	// Result is the executor's own, before it was cut to fit. It is zero if no program ran.
	Result codemode.Result

	// Fault is the executor's own trouble, if it had any. Text has it too.
	Fault *codemode.Fault
}

// An Image is a PNG, JPEG, GIF or WebP image.
type Image struct {
	MIMEType string `json:"mimeType"`
	Data     []byte `json:"data"`
}

// An Option changes the request of one call, after the toolkit has filled it in.
type Option func(request *codemode.Request)

// WithSession runs the program in a session, so that the turns of a conversation share their top-level names without
// the model asking. A session that the model names is kept apart under this one.
func WithSession(session string) Option {
	return func(request *codemode.Request) {
		if request.Session == "" || session == "" {
			request.Session += session
			return
		}
		request.Session = session + "/" + request.Session
	}
}

// Call serves a model's call of one of [Toolkit.Tools]. Whatever goes wrong with it, such as a wrong name or argument, is
// in the output, for the model to read. The error is ctx's, or that of [Config.Approve].
func (k *Toolkit) Call(ctx context.Context, name string, arguments json.RawMessage, options ...Option) (Output, error) {
	switch {
	case name == executeName:
		return k.execute(ctx, arguments, options)
	case name == searchName:
		return k.search(ctx, arguments)
	case name == resumeName && k.resumer != nil:
		var input struct {
			RunID  string
			Cancel bool
		}
		if err := catalog.Decode(ctx, resumeSchema, arguments, &input); err != nil {
			return invalidArgument(name, err), ctx.Err()
		}
		if input.Cancel {
			return k.Cancel(ctx, input.RunID)
		}
		return k.Resume(ctx, input.RunID, nil, options...) // with no decisions: a model can never approve
	}
	return k.callDirectly(ctx, name, arguments, options)
}

func invalidArgument(tool string, err error) Output {
	return Output{Text: fmt.Sprintf("Invalid argument for %s: %v", tool, err), IsError: true}
}

func (k *Toolkit) search(ctx context.Context, arguments json.RawMessage) (Output, error) {
	var query catalog.Query
	if err := catalog.Decode(ctx, catalog.QuerySchema, arguments, &query); err != nil {
		return invalidArgument(searchName, err), ctx.Err()
	}
	text, err := k.catalog.Settle(ctx).Answer(query, k.knownShapes(ctx), k.config.OutputTokens*bytesPerToken)
	if err != nil {
		return invalidArgument(searchName, err), ctx.Err()
	}
	return Output{Text: text}, ctx.Err()
}

// Watch calls onChange whenever a [Source] has changed, and so [Toolkit.Tools] may have, until ctx ends. It returns at
// once.
func (k *Toolkit) Watch(ctx context.Context, onChange func()) { k.catalog.Watch(ctx, onChange) }

func (k *Toolkit) hasSessions() bool { return k.resumer != nil && !k.config.NoSessions }

// CanWait reports whether a person can decide on a paused run from outside this program, since the executor has a store
// or [Config.HowToApprove] is set.
func (k *Toolkit) CanWait() bool {
	return k.resumer != nil && (k.isStored || k.config.HowToApprove != nil)
}
