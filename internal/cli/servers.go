package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/codemode/codemode"
	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
	mcpserver "github.com/codemode/codemode/internal/mcp/server"
	"github.com/codemode/codemode/internal/size"
)

// serverFlags are the flags of every command that takes MCP servers as providers.
type serverFlags struct {
	path         string
	policy       mcpconfig.Policy
	startTimeout time.Duration

	warn func(message string) // nil prints it
}

func (f *serverFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.path, "config", "", "make providers of the MCP servers in this `file`")
	flags.BoolVar(&f.policy.ReadOnly, "read-only", false, "allow only the MCP tools that are marked read-only")
	flags.StringSliceVar(&f.policy.Allow, "allow-tool", nil, "allow only the MCP tools that match this `[SERVER.]TOOL`, where * is any text (repeatable)")
	flags.StringSliceVar(&f.policy.Deny, "deny-tool", nil, "refuse the MCP tools that match this `[SERVER.]TOOL` (repeatable)")
	f.startTimeout = mcpserver.DefaultStartTimeout
	flags.Var(duration(&f.startTimeout), "start-timeout", "time for an MCP server to start and list its tools")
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

// servers are a command's MCP servers. Without --config there are none, and the methods do nothing.
type servers struct{ gateway *mcpserver.Gateway }

// Grant adds the servers to a request that is about to run. See [mcpserver.Gateway.Grant].
func (s servers) Grant(req *codemode.Request) {
	if s.gateway != nil {
		s.gateway.Grant(req)
	}
}

// Close returns once the servers' processes are gone.
func (s servers) Close() error {
	if s.gateway == nil {
		return nil
	}
	return s.gateway.Close()
}

// open starts the servers and waits for them, though not long for one that hangs. Its error is wrong usage.
func (f *serverFlags) open(command *cobra.Command) (servers, error) {
	if !command.Flags().Changed("config") {
		return servers{}, nil
	}
	g, err := f.start(command, false)
	if err == nil {
		g.Settle(command.Context())
	}
	return servers{g}, err
}

// ancestry lists, in a server's environment, the files of the gateways that it runs under.
const ancestry = "CODEMODE_MCP_ANCESTRY"

// start does not wait. With relay, what the servers print goes to standard error.
func (f *serverFlags) start(command *cobra.Command, relay bool) (*mcpserver.Gateway, error) {
	if f.path == "" {
		return nil, errors.New("there are no servers: give --config FILE")
	}
	configs, err := mcpconfig.Load(f.path)
	if err != nil {
		return nil, err
	}
	// A client's own file lists the gateway beside the servers, and it must not start itself without end.
	path, _ := filepath.Abs(f.path) // it was read, so there is a working directory
	above := filepath.SplitList(os.Getenv(ancestry))
	if slices.Contains(above, path) {
		return nil, fmt.Errorf("%s lists a server that is this gateway itself", f.path)
	}
	configs = slices.DeleteFunc(configs, func(config *mcpconfig.Server) bool { return isGatewayOver(config, path) })
	for _, config := range configs {
		config.Policies = append(config.Policies, f.trimmedPolicy())
		config.Env[ancestry] = strings.Join(append(above, path), string(filepath.ListSeparator))
	}

	say := printer(command.ErrOrStderr())
	options := mcpserver.Options{Version: currentVersion(), StartTimeout: f.startTimeout, OnWarning: f.warn}
	if f.warn == nil {
		options.OnWarning = func(message string) { say("codemode: " + message) }
	}
	if relay {
		options.OnOutput = func(server, line string) { say("[" + server + "] " + line) }
	}
	if payload := command.Flags().Lookup("max-payload"); payload != nil {
		options.Payload, _ = size.Parse(payload.Value.String()) // it has been parsed once
	}
	return mcpserver.Open(configs, options), nil
}

func isGatewayOver(config *mcpconfig.Server, path string) bool {
	file, err := os.Stat(path)
	return err == nil && len(config.Args) > 0 && config.Args[0] == "mcp" && strings.HasPrefix(filepath.Base(config.Command), "codemode") &&
		slices.ContainsFunc(config.Args, func(arg string) bool {
			named, err := os.Stat(strings.TrimPrefix(arg, "--config="))
			return err == nil && os.SameFile(file, named)
		})
}

// printer returns a function that prints a line of a stranger's, and may be called from many goroutines at once.
func printer(out io.Writer) func(string) {
	var mu sync.Mutex
	return func(line string) {
		mu.Lock()
		defer mu.Unlock()
		fmt.Fprintln(out, harmless(line))
	}
}
