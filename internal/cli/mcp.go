package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/display"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/files"
	mcpserver "github.com/codemode/codemode/internal/mcp/server"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/toolkit"
	"github.com/codemode/codemode/toolkit/mcptool"
)

type mcpFlags struct {
	poolFlags
	grants
	listening listenFlags
	store     storeFlags
	capacity  pool.Config // only what addCapacityFlags sets
	options   toolkit.Config
	asking    mcptool.Options
	page      pageFlags
	plan      bool
	files     fileFlags
}

func newMCPCommand() *cobra.Command {
	var f mcpFlags
	command := &cobra.Command{
		Use:   "mcp --config FILE [--listen HOST:PORT]",
		Short: "Offer an MCP client search and execute in place of all its servers' tools",
		Long: `Be an MCP server with three tools. search finds the tools of the servers in the file, execute
runs a program that calls them, and resume waits for a long run, goes on with a paused one, or stops one.

A call that needs confirming is put to the person by the client. If the client cannot ask, the
call is refused. With --store the run pauses instead, until 'codemode approve' has decided.
With --ui it pauses too, and the person decides on a page.

The file is the one that MCP clients use, with "mcpServers" or "servers". The gateway speaks
over standard input and output, or with --listen over streamable HTTP.`,
		Example: `  codemode mcp --config mcp.json
  codemode mcp --config mcp.json --read-only
  codemode mcp --config mcp.json --confirm-tool 'github.delete_*' --listen 127.0.0.1:8080`,
		Args: cobra.NoArgs,
		RunE: f.run,
	}
	f.grants.addTo(command)
	flags := command.Flags()
	f.options = toolkit.Config{OutputTokens: toolkit.DefaultOutputTokens, InlineTokens: toolkit.DefaultInlineTokens}
	f.asking.ConfirmTimeout = mcptool.DefaultConfirmTimeout
	flags.Var(duration(&f.asking.ConfirmTimeout), "confirm-timeout", "time that one run may wait for a person, beyond its timeout")
	flags.Var(count(&f.options.OutputTokens), "max-output-tokens", "text of one answer to the model; the rest is cut")
	flags.Var(count(&f.options.InlineTokens).orZero(), "max-inline-tokens", "declarations that are listed with execute; more must be searched for")
	flags.BoolVar(&f.plan, "plan", true, "at a pause, rehearse the rest of the run, and ask about all of it at once")
	f.options.YieldAfter = mcpserver.DefaultYieldAfter
	flags.Var(duration(&f.options.YieldAfter), "yield-after", "time after which the model is told that a run goes on, and can wait for it or stop it")
	flags.StringSliceVar(&f.options.Direct, "direct", nil, "also list the tools that match this `PATTERN` as ordinary tools (repeatable)")
	f.files.addTo(command)
	f.page.addTo(command)
	f.listening.addTo(command, "")
	f.store.addTo(command)
	f.poolFlags.addTo(command)
	f.limits.Timeout, f.limits.ComputeTimeout = mcpserver.DefaultTimeout, mcpserver.DefaultComputeTimeout
	for _, name := range []string{"timeout", "compute-timeout"} {
		flag := flags.Lookup(name)
		flag.DefValue = flag.Value.String()
		flag.Usage, _, _ = strings.Cut(flag.Usage, " (default")
	}
	addCapacityFlags(flags, &f.capacity)
	return command
}

func (f *mcpFlags) run(command *cobra.Command, _ []string) error {
	config, err := f.config()
	switch {
	case err != nil:
		return err
	case f.options.OutputTokens < toolkit.MinOutputTokens:
		return fmt.Errorf("--max-output-tokens must be at least %d", toolkit.MinOutputTokens)
	case f.listening.address == "" && (f.listening.tokenFile != "" || f.listening.certificate != ""):
		return errors.New("--token-file and --tls-cert need --listen")
	}
	f.options.Limits, f.options.NoPlans = config.Limits, !f.plan
	f.options.InlineTokens = max(f.options.InlineTokens, 1) // zero would be the default
	f.options.Outbound, err = f.outbound()
	if err != nil {
		return err
	}
	f.options.Files, err = f.files.settle(files.DefaultDir())
	if err != nil {
		return err
	}
	policy, err := f.listening.policy(command)
	if err != nil {
		return err
	}
	config.MemoryBudget, config.MaxRuns = f.capacity.MemoryBudget, f.capacity.MaxRuns
	keepGarbageInBudget(&config)
	workers, err := pool.New(config)
	if err != nil {
		return asUsage(err)
	}
	executor, closeAll, err := f.store.open(command.Context(), workers)
	if err != nil {
		return err
	}
	defer closeAll()
	if f.store.path != "" {
		f.options.HowToApprove = f.howToApprove
	}

	// A client may leave, or never read standard error. Neither may keep us from stopping the servers.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	stderr := command.ErrOrStderr()
	logs := newLogBuffer(stderr)
	late, end := context.WithCancel(command.Context())
	defer func() {
		logs.flush()
		end()
		command.SetErr(&deadlineWriter{out: stderr, late: late}) // for the error that this returns
	}()
	command.SetErr(logs)
	stopPage, err := f.page.start(command, executor.Store(), &f.store)
	if err != nil {
		return err
	}
	defer stopPage()
	if f.page.server != nil {
		f.options.HowToApprove = f.page.howToApprove
	}
	f.servers.elicit = mcptool.Elicit
	g, err := f.servers.start(command, true)
	if err != nil {
		return err
	}
	defer g.Close()
	followTimeouts(command, g, &f.options.Limits)

	server, err := g.NewServer(executor, f.options, f.asking)
	if err != nil {
		return asUsage(err)
	}
	if f.listening.address == "" {
		return server.ServeStdio(command.Context(), command.InOrStdin(), command.OutOrStdout())
	}
	listener, err := policy.Listen()
	if err != nil {
		return adviseOnExposure(err)
	}
	scheme := "http"
	if policy.TLS != nil {
		scheme = "https"
	}
	fmt.Fprintf(command.ErrOrStderr(), "codemode: listening on %s://%s/mcp\n", scheme, listener.Addr())
	if err := server.Serve(command.Context(), listener, policy); err != nil {
		return fault.New(codemode.FaultUnavailable, "the listener failed: %v", err)
	}
	return nil
}

// howToApprove is read by the model, so it leaves out a store's URL, which may have a password.
func (f *mcpFlags) howToApprove(runID string) string {
	store := f.store
	if !store.isPostgres() {
		store.path, _ = filepath.Abs(store.path) // it was opened, so there is a working directory
	}
	return fmt.Sprintf("Tell them what is pending, and that they can run `codemode approve %s --store %s`, with `--deny` to refuse. "+
		"With `--show` that prints all that the run plans, and `--plan` decides on all of it. Never run that yourself.", display.ShellWord(runID), store.shown())
}
