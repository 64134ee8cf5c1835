package pool

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/limits"
	"github.com/codemode/codemode/internal/workerproc"
	"github.com/codemode/codemode/internal/workerproto"
)

// An Engine is what runs a pool's programs.
type Engine string

// The engines.
const (
	// QuickJS is embedded: it needs no cgo and no other file, and has the cheapest runs.
	QuickJS Engine = "quickjs"

	// V8 is much faster at computing, and needs the worker codemode-v8.
	V8 Engine = "v8"

	// Auto begins each run on QuickJS, and moves it to V8 if it computes or needs that engine. Without a V8 worker it is QuickJS.
	Auto Engine = "auto"
)

// Config shapes a pool. The zero Config is a good one, and a zero field means its default.
type Config struct {
	// Engine is Auto by default, or QuickJS if WorkerPath is set.
	Engine Engine

	// WorkerPath names the worker's executable.
	//
	// For V8, the default is what the variable CODEMODE_V8_WORKER names, else codemode-v8 beside this executable.
	//
	// For QuickJS and Auto it is this executable, which becomes a worker before main starts. Packages that do not import this
	// one may have run their inits by then. If that must not happen, name another program that imports this package,
	// such as the codemode command.
	WorkerPath string

	// WorkerEnv, as NAME=VALUE, is what a worker's environment has besides TZ=UTC and what the pool needs there.
	// Nothing is inherited.
	WorkerEnv []string

	// Packages are installed npm packages that every program may import, such as "lodash" or "date-fns/fp". New finds
	// them as Node would from PackageDir, by default the working directory, and bundles them. Nothing is downloaded.
	Packages   []string
	PackageDir string

	v8Path  string               // under Auto
	bundles []workerproto.Source // of Packages
	digests map[string]string    // of the bundles, by package

	// Confinement is [ConfineAvailable] by default. [RequireLayers] makes further settings.
	Confinement Confinement

	// Limits hold for requests that do not set their own.
	Limits codemode.Limits

	// MemoryBudget is the bytes that this process's runs and all its workers may hold together. The default is three
	// quarters of the machine's or the container's. A run that computes counts at its worst case, which is twice its
	// memory limit and 32 MiB, and a run that waits at its real size. Near the budget, runs wait for each other.
	MemoryBudget int64

	// MaxRuns is the number of runs in progress, waiting ones included. By default only the budget bounds them.
	MaxRuns int

	// MaxWorkers is the number of runs that compute at once, each in its own process. The default is as many as fit in
	// the budget, from 1 to 256. A run that waits gives up its worker when another needs it. Unless this is set, on Linux, runs that
	// compute for long take turns too.
	MaxWorkers int

	// MinWorkers are started by New, and kept however long they idle. Others start on demand.
	MinWorkers int

	// IdleTimeout is how long any other worker is kept without a run. The default is one minute.
	IdleTimeout time.Duration

	// QueueSize is the number of callers that may wait for room to begin, 1,024 by default, and
	// QueueTimeout is how long each may wait, 30 seconds by default. Past either, a caller gets QUEUE_OVERFLOW.
	// A negative QueueSize means that nobody waits.
	QueueSize    int
	QueueTimeout time.Duration

	// MaxDepth is how deep runs may nest in tool calls, 4 by default. One run beyond MaxRuns is allowed for
	// each depth, so that a full pool cannot deadlock.
	MaxDepth int

	// RetireAfter is the number of runs after which a worker is replaced, 10,000 by default. It serves on until its
	// replacement is ready.
	RetireAfter int

	// RetireMemory is the resident bytes that a worker may have gained, between runs, before it is replaced in the same way,
	// 64 MiB by default.
	RetireMemory int64

	// MaxRetained is the number of retained executions. One more ends the one that has been unused for longest, as
	// does a run that needs its memory. The default is a quarter of MaxWorkers, and at least 4.
	MaxRetained int

	// RetainTimeout is how long a retained execution is kept without an invocation. The default is one minute.
	RetainTimeout time.Duration

	// TracerProvider, if not nil, makes a span for each run and for each of its calls, as a daemon does.
	TracerProvider trace.TracerProvider

	// OnWorkerExit, if not nil, is told of each worker that has ended. It may be called from several goroutines at
	// once. Close waits for it, so it must not call Close.
	OnWorkerExit func(WorkerExit)
}

// settled returns the configuration with its defaults filled in.
func (c Config) settled() (_ Config, sized sizing, err error) {
	c.Limits, err = limits.Settle(c.Limits, codemode.DefaultLimits())
	if err == nil {
		err = c.check()
	}
	if err != nil {
		return c, sized, err
	}
	c.settleEngine()
	sized, err = c.size()
	if err != nil {
		return c, sized, err
	}
	if c.MinWorkers > c.MaxWorkers {
		return c, sized, fault.Invalid("MinWorkers is %d, which is more than MaxWorkers, %d", c.MinWorkers, c.MaxWorkers)
	}
	c.Confinement = cmp.Or(c.Confinement, ConfineAvailable)
	if err := c.bundlePackages(); err != nil {
		return c, sized, err
	}
	c.WorkerEnv = slices.Clone(c.WorkerEnv)
	c.IdleTimeout = cmp.Or(c.IdleTimeout, limits.DefaultIdleTimeout)
	c.QueueSize = max(cmp.Or(c.QueueSize, limits.DefaultQueueSize), 0)
	c.QueueTimeout = cmp.Or(c.QueueTimeout, limits.DefaultQueueTimeout)
	c.MaxDepth = cmp.Or(c.MaxDepth, limits.DefaultMaxDepth)
	c.RetireAfter = cmp.Or(c.RetireAfter, limits.DefaultRetireAfter)
	c.RetireMemory = cmp.Or(c.RetireMemory, limits.DefaultRetireMemory)
	c.MaxRetained = cmp.Or(c.MaxRetained, max(c.MaxWorkers/4, 4))
	c.RetainTimeout = cmp.Or(c.RetainTimeout, limits.DefaultRetainTimeout)
	c.WorkerPath, err = findWorker(c.firstEngine(), c.WorkerPath)
	return c, sized, err
}

// settleEngine leaves Auto only if there is a V8 worker.
func (c *Config) settleEngine() {
	if c.Engine == Auto || c.Engine == "" && c.WorkerPath == "" {
		c.v8Path, _ = findWorker(V8, "") // it is optional
		c.Engine = ""
	}
	if c.v8Path != "" {
		c.Engine = Auto
	}
	c.Engine = cmp.Or(c.Engine, QuickJS)
}

// firstEngine is the one on which a new run begins.
func (c *Config) firstEngine() Engine {
	if c.Engine == Auto {
		return QuickJS
	}
	return c.Engine
}

func (c *Config) check() error {
	counts := min(c.MaxWorkers, c.MinWorkers, c.MaxRuns, c.MaxDepth, c.RetireAfter, c.MaxRetained)
	if counts < 0 || min(c.IdleTimeout, c.QueueTimeout, c.RetainTimeout) < 0 || min(c.RetireMemory, c.MemoryBudget) < 0 {
		return fault.Invalid("of a pool's settings, only QueueSize may be negative")
	}
	if _, err := workerproto.RequiredLayers(string(cmp.Or(c.Confinement, ConfineAvailable))); err != nil {
		if !strings.HasPrefix(string(c.Confinement), "required:") {
			return fault.Invalid("confinement is %q, %q or %q, not %q", ConfineAvailable, ConfineRequired, ConfineOff, c.Confinement)
		}
		return fault.Invalid("%v", err)
	}
	for _, pair := range c.WorkerEnv {
		if strings.Index(pair, "=") < 1 {
			return fault.Invalid("a worker's variable is NAME=VALUE, not %q", pair)
		}
	}
	return nil
}

func findWorker(engine Engine, path string) (string, error) {
	advice := ""
	switch {
	case engine == QuickJS && path == "":
		return workerproc.OwnExecutable()
	case engine == V8:
		advice = ". With npm or pip, install the V8 package too. Otherwise build it with `make v8`, or take it from a release bundle; then keep it beside this executable, or name it in CODEMODE_V8_WORKER"
		path = cmp.Or(path, os.Getenv("CODEMODE_V8_WORKER"))
		if path == "" {
			self, err := os.Executable()
			if err != nil {
				return "", fault.New(codemode.FaultUnavailable, "the V8 worker was not found: %v%s", err, advice)
			}
			path = filepath.Join(filepath.Dir(self), "codemode-v8")
		}
	case engine != QuickJS:
		return "", fault.Invalid("there is no engine %q: use %q, %q or %q", engine, Auto, QuickJS, V8)
	}
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		err = fmt.Errorf("%s is a folder", path)
	}
	if err != nil {
		return "", fault.New(codemode.FaultUnavailable, "the %s worker was not found (%v)%s", engine, err, advice)
	}
	return filepath.Abs(path)
}
