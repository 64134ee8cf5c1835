package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/inspector"
	"github.com/codemode/codemode/internal/runstore"
)

type uiFlags struct {
	store   storeFlags
	address string
}

func newUICommand() *cobra.Command {
	var f uiFlags
	command := &cobra.Command{
		Use:   "ui --store FILE",
		Short: "Serve a page that shows runs, and on which you can approve their calls",
		Long: `Serve a page that shows the runs in a store as they happen: each one's program, calls,
replies and logs. Calls that await a decision can be approved or denied there.

It listens on loopback, and prints a link with a token. Whoever has that link can read every run
and approve calls until the command ends, so never give it to a model.`,
		Example: `  codemode ui --store runs.db
  codemode ui --store postgres://localhost/codemode --listen 127.0.0.1:8790`,
		Args: cobra.NoArgs,
		RunE: f.run,
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.store.path, "store", "", "the SQLite `FILE` or postgres:// URL that has the runs")
	flags.StringVar(&f.address, "listen", inspector.DefaultAddress, "serve the page on this loopback `HOST:PORT`; port 0 is any free one")
	return command
}

func (f *uiFlags) run(command *cobra.Command, _ []string) error {
	missing := f.store.checkExists()
	if f.store.path == "" {
		return missing
	}
	store, err := f.store.openStore(command.Context())
	if err != nil {
		return err
	}
	defer store.Close()
	page, err := listenForPage(f.address, store, &f.store)
	if err != nil {
		return err
	}
	fmt.Fprintln(command.OutOrStdout(), page.SecretURL())
	if missing != nil { // the page may be started before the agent, but the name may also be mistyped
		fmt.Fprintf(command.ErrOrStderr(), "codemode: there was no store %s, so an empty one was made\n", f.store.path)
	}
	if isTerminal(command.OutOrStdout()) {
		fmt.Fprintln(command.ErrOrStderr(), "Open this link in a browser. It can approve calls, so keep it to yourself. Ctrl-C stops the page.")
	}
	if err := page.Serve(command.Context()); err != nil {
		return fault.New(codemode.FaultUnavailable, "the listener failed: %v", err)
	}
	return nil
}

func listenForPage(address string, store runstore.Store, flags *storeFlags) (*inspector.Server, error) {
	name := flags.path
	if flags.isPostgres() {
		name = "postgres://…" // it may have a password
	}
	user := strings.TrimSpace(userName() + " (page)")
	return inspector.Listen(inspector.Config{Store: store, StoreName: name, CheckStore: watchFile(flags.path), Address: address, User: user})
}

// watchFile returns what notices that a file was removed or replaced, after which SQLite goes on with the old one. It returns nil
// for what is no file.
func watchFile(path string) func() error {
	opened, err := os.Stat(path)
	if err != nil {
		return nil
	}
	return func() error {
		now, err := os.Stat(path)
		if err != nil || !os.SameFile(opened, now) {
			return fault.Invalid("the file %s was removed or replaced: start codemode again to see the new one", path)
		}
		return nil
	}
}

// pageFlags let a command that runs programs serve the page too.
type pageFlags struct {
	enabled bool
	address string

	// server is nil unless start has started it.
	server *inspector.Server
}

func (f *pageFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&f.enabled, "ui", false, "serve the page of 'codemode ui' too, and print its link on standard error")
	flags.StringVar(&f.address, "ui-listen", inspector.DefaultAddress, "serve that page on this loopback `HOST:PORT` (implies --ui)")
}

// start serves the page, if the flags ask for it, until stop is called.
func (f *pageFlags) start(command *cobra.Command, store runstore.Store, flags *storeFlags) (stop func(), err error) {
	if !f.enabled && !command.Flags().Changed("ui-listen") {
		return func() {}, nil
	}
	f.server, err = listenForPage(f.address, store, flags)
	if err != nil {
		return nil, err
	}
	stderr := command.ErrOrStderr()
	fmt.Fprintln(stderr, "codemode: see and approve runs at", f.server.SecretURL())
	ctx, cancel := context.WithCancel(command.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if err := f.server.Serve(ctx); err != nil {
			fmt.Fprintln(stderr, "codemode: the page has stopped:", err)
		}
	}()
	return func() {
		cancel()
		<-stopped
	}, nil
}

// howToApprove is read by the model, so its link has no token.
func (f *pageFlags) howToApprove(runID string) string {
	return "Tell them what is pending, and that they can approve or deny it at " + f.server.RunURL(runID) + " in their browser."
}
