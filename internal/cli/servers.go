package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/display"
	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
	mcpserver "github.com/codemode/codemode/internal/mcp/server"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/providers/mcp"
)

// serverFlags are the flags of every command that takes MCP servers as providers.
type serverFlags struct {
	path         string
	policy       mcpconfig.Policy
	startTimeout time.Duration
	trustsEdits  bool

	warn   func(message string) // nil prints it
	elicit dispatch.Elicitor    // nil if there is nobody to ask
}

func (f *serverFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.path, "config", "", "make providers of the MCP servers and APIs in this `file`")
	flags.BoolVar(&f.policy.ReadOnly, "read-only", false, "allow only the tools of --config that are marked read-only")
	flags.StringSliceVar(&f.policy.Allow, "allow-tool", nil, "allow only the tools of --config that match this `[SERVER.]TOOL`, where * is any text (repeatable)")
	flags.StringSliceVar(&f.policy.Deny, "deny-tool", nil, "refuse the tools of --config that match this `[SERVER.]TOOL` (repeatable)")
	f.startTimeout = mcp.DefaultStartTimeout
	flags.Var(duration(&f.startTimeout), "start-timeout", "time for an MCP server to start and list its tools, or an API to load")
}

// addConfirmingTo adds the flags of a command that calls tools.
func (f *serverFlags) addConfirmingTo(command *cobra.Command) {
	flags := command.Flags()
	flags.StringSliceVar(&f.policy.Confirm, "confirm-tool", nil, "a person must approve each call of this `[SERVER.]TOOL` of --config (repeatable)")
	flags.BoolVar(&f.policy.ConfirmWrites, "confirm-writes", false, "the same, for each tool that is not marked read-only")
	flags.BoolVar(&f.trustsEdits, "trust-config-edits", false, "also follow edits of --config that add or loosen; only if no tool can write to it")
}

// trimmedPolicy drops the spaces that people type after commas, with which a pattern would deny nothing.
func (f *serverFlags) trimmedPolicy() mcpconfig.Policy {
	for _, patterns := range [][]string{f.policy.Allow, f.policy.Deny, f.policy.Confirm} {
		for i := range patterns {
			patterns[i] = strings.TrimSpace(patterns[i])
		}
	}
	return f.policy
}

// open starts the servers and waits for them, though not long for one that hangs. Without --config it returns nil. Its
// error is wrong usage.
func (f *serverFlags) open(command *cobra.Command) (*mcpserver.Gateway, error) {
	if !command.Flags().Changed("config") {
		return nil, nil
	}
	g, err := f.start(command, false)
	if err == nil {
		g.Settle(command.Context())
	}
	return g, err
}

// start does not wait. With relay, what the servers print goes to standard error.
func (f *serverFlags) start(command *cobra.Command, relay bool) (*mcpserver.Gateway, error) {
	if f.path == "" {
		return nil, errors.New("there are no servers: give --config FILE")
	}
	say := printer(command.ErrOrStderr())
	options := mcp.Options{Version: currentVersion(), StartTimeout: f.startTimeout, Policy: f.trimmedPolicy(), Watch: true, TrustEdits: f.trustsEdits,
		Elicit: f.elicit, OnWarning: f.warn}
	if f.warn == nil {
		options.OnWarning = func(message string) { say("codemode: " + message) }
	}
	if relay {
		options.OnOutput = func(server, line string) { say("[" + server + "] " + line) }
	}
	if payload := command.Flags().Lookup("max-payload"); payload != nil {
		options.Payload, _ = size.Parse(payload.Value.String()) // it has been parsed once
	}
	servers, err := mcp.Open(f.path, options)
	if err != nil {
		return nil, err
	}
	return mcpserver.New(servers, options), nil
}

// followTimeouts lengthens the default timeout of runs by what the file allows one call. Their time to compute stays as it was.
func followTimeouts(command *cobra.Command, g *mcpserver.Gateway, limits *codemode.Limits) {
	if longest := g.LongestTimeout(); longest > 0 && !command.Flags().Changed("timeout") {
		limits.ComputeTimeout = cmp.Or(limits.ComputeTimeout, limits.Timeout)
		limits.Timeout += longest
	}
}

// printer returns a function that prints a line of a stranger's, and may be called from many goroutines at once.
func printer(out io.Writer) func(string) {
	var mu sync.Mutex
	return func(line string) {
		mu.Lock()
		defer mu.Unlock()
		fmt.Fprintln(out, display.Harmless(line))
	}
}
