// Package testbed is what the project's tests share: pools on each engine, the command, and cases kept as data.
//
// With nothing but Go, tests run on QuickJS and skip what needs more. `make verify` sets CODEMODE_V8_WORKER and
// CODEMODE_NODE, and CODEMODE_VERIFY, with which nothing may be skipped for want of them.
package testbed

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/pool"
)

// Echo declares tools.echo, which returns its first argument.
var Echo = codemode.Provider{Name: "tools", OrderWrites: true, Tools: []codemode.Tool{{
	Name: "echo",
	Call: func(_ context.Context, args []json.RawMessage) (json.RawMessage, error) {
		return append(args, nil)[0], nil
	},
}}}

// Need returns an environment variable. If it is not set, the test is skipped, or fails under `make verify`.
func Need(tb testing.TB, variable string) string {
	tb.Helper()
	value := os.Getenv(variable)
	if value == "" && os.Getenv("CODEMODE_VERIFY") != "" {
		tb.Fatalf("%s is not set", variable)
	} else if value == "" {
		tb.Skipf("%s is not set: `make verify` runs this", variable)
	}
	return value
}

// Engines are both engines.
var Engines = []pool.Engine{pool.QuickJS, pool.V8}

// Each runs a test on each engine.
func Each(t *testing.T, test func(t *testing.T, engine pool.Engine)) {
	t.Helper()
	for _, engine := range Engines {
		t.Run(string(engine), func(t *testing.T) {
			if engine == pool.V8 {
				Need(t, "CODEMODE_V8_WORKER")
			}
			test(t, engine)
		})
	}
}

// Config makes a pool's configuration fit for a test.
func Config(tb testing.TB, config pool.Config) pool.Config {
	tb.Helper()
	config.Engine = cmp.Or(config.Engine, pool.QuickJS) // whether or not a V8 worker is installed
	// The race detector slows the interpreter twentyfold and rules out the kernel's cap, and the races that it can
	// find are on the pool's side.
	if Race && config.Engine != pool.V8 && config.WorkerPath == "" {
		config.WorkerPath = Command(tb)
	}
	return config
}

// New returns a pool that is closed with the test.
func New(tb testing.TB, config pool.Config) *pool.Pool {
	tb.Helper()
	executor, err := pool.New(Config(tb, config))
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = executor.Close() })
	return executor
}

// Run runs a program with [Echo], and fails the test on a fault.
func Run(tb testing.TB, executor codemode.Executor, code string) codemode.Result {
	tb.Helper()
	return Execute(tb, executor, codemode.Request{Code: code, Providers: []codemode.Provider{Echo}})
}

// Execute runs a request, and fails the test on a fault.
func Execute(tb testing.TB, executor codemode.Executor, request codemode.Request) codemode.Result {
	tb.Helper()
	result, err := executor.Execute(tb.Context(), request)
	if err != nil {
		tb.Fatalf("fault: %v", err)
	}
	return result
}

// Root returns the module's folder.
func Root(tb testing.TB) string {
	tb.Helper()
	folder, err := os.Getwd()
	for ; err == nil && folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "go.mod")); err == nil {
			return folder
		}
	}
	tb.Fatalf("there is no go.mod above the test (%v)", err)
	return ""
}

var command struct {
	once   sync.Once
	path   string
	output []byte
	err    error
}

// Command returns the codemode command: the one that CODEMODE_COMMAND names, or else one that it builds.
func Command(tb testing.TB) string {
	tb.Helper()
	if path := os.Getenv("CODEMODE_COMMAND"); path != "" {
		return path
	}
	root := Root(tb)
	command.once.Do(func() {
		// Each test binary has its own, since they run at once.
		command.path = filepath.Join(root, ".cache", "test", strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe"), "codemode")
		if runtime.GOOS == "windows" {
			command.path += ".exe"
		}
		build := exec.Command("go", "build", "-o", command.path, "./cmd/codemode")
		build.Dir = root
		command.output, command.err = build.CombinedOutput()
	})
	if command.err != nil {
		tb.Fatalf("building the command: %v\n%s", command.err, command.output)
	}
	return command.path
}
