package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/inspector"
	"github.com/codemode/codemode/internal/runstore"
)

type runsFlags struct {
	store    storeFlags
	query    runstore.Query
	identity string
	json     bool
	full     bool
}

// runOutcomes are the values of --outcome: the states of a run, and then the ways to fail.
var runOutcomes = []string{
	"ok", "failed", "paused", "running", "interrupted",
	string(codemode.KindSyntax), string(codemode.KindThrow), string(codemode.KindTimeout), string(codemode.KindMemory),
	string(codemode.KindPayload), string(codemode.KindValue), string(codemode.KindStalled), string(codemode.KindAbandoned),
	string(codemode.KindRepeat),
}

func newRunsCommand() *cobra.Command {
	f := runsFlags{query: runstore.Query{Limit: 50}}
	command := &cobra.Command{
		Use:   "runs [RUN]",
		Short: "List the runs in a store, or show what one did",
		Long: `List the runs in a store, newest first.

With a run's id, show its program with each call under its line, its logs and its ending.`,
		Example: `  codemode runs --store runs.db
  codemode runs --store runs.db --outcome failed --tool github.create_issue
  codemode runs 3f9c0a7be1d24c58a6b0 --store runs.db
  codemode runs 3f9c0a7be1d24c58a6b0 --store runs.db --json`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.store.path, "store", "", "the SQLite `FILE` or postgres:// URL that has the runs")
	flags.StringVar(&f.query.Outcome, "outcome", "", "list only runs with this `outcome`: ok, failed, paused, running, interrupted, or an error's kind such as timeout")
	flags.StringVar(&f.query.Session, "session", "", "list only the runs of the session with this `name`")
	flags.StringVar(&f.query.Tool, "tool", "", "list only runs that called this `[PROVIDER.]TOOL`, or fetch")
	flags.StringVar(&f.identity, "identity", "", "only the runs of the daemon's caller with this `name` (default: everyone's)")
	flags.Var(count(&f.query.Limit), "limit", "list at most so many runs")
	flags.BoolVar(&f.full, "full", false, "with a run's id, show every call, and whole arguments and replies")
	flags.BoolVar(&f.json, "json", false, "print a JSON list of runs, or the one run with all that it holds")
	_ = command.RegisterFlagCompletionFunc("outcome", cobra.FixedCompletions(runOutcomes, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return command
}

func (f *runsFlags) isFiltered() bool {
	return f.query.Outcome != "" || f.query.Session != "" || f.query.Tool != ""
}

func (f *runsFlags) run(command *cobra.Command, args []string) error {
	switch {
	case f.query.Outcome != "" && !slices.Contains(runOutcomes, f.query.Outcome):
		return fmt.Errorf("there is no outcome %q: use one of %s", f.query.Outcome, strings.Join(runOutcomes, ", "))
	case len(args) > 0 && f.isFiltered():
		return errors.New("--outcome, --session and --tool filter the list, so give either them or a run's id")
	case len(args) == 0 && f.full:
		return errors.New("--full needs a run's id")
	}
	if err := f.store.checkExists(); err != nil {
		return err
	}
	if command.Flags().Changed("identity") {
		f.query.Identity = &f.identity
	}
	err := f.print(command, args)
	if _, isFault := errors.AsType[*codemode.Fault](err); isFault && f.json {
		return printJSON(command.OutOrStdout(), codemode.Result{}, err)
	}
	return err
}

func (f *runsFlags) print(command *cobra.Command, args []string) error {
	store, err := f.store.openStore(command.Context())
	if err != nil {
		return err
	}
	defer store.Close()
	if len(args) == 0 {
		return f.list(command, store)
	}
	return f.show(command.Context(), command.OutOrStdout(), store, args[0])
}

func (f *runsFlags) list(command *cobra.Command, store runstore.Store) error {
	query := f.query
	query.Limit = min(query.Limit, 1<<30) + 1 // one more tells whether there are more
	found, err := runstore.ListRuns(command.Context(), store, query)
	if err != nil {
		return err
	}
	runs := inspector.Summarize(found[:min(len(found), f.query.Limit)])
	switch {
	case f.json:
		err = encodeJSON(command.OutOrStdout(), runs)
	case len(runs) > 0:
		err = printRunList(command.OutOrStdout(), runs)
	case f.isFiltered() || query.Identity != nil:
		fmt.Fprintln(command.ErrOrStderr(), "No run matches. Leave out a filter to see more.")
	default:
		fmt.Fprintf(command.ErrOrStderr(), "There are no runs yet. To record them, give --store %s to run, serve or mcp.\n", f.store.shown())
	}
	if err == nil && len(found) > len(runs) {
		fmt.Fprintf(command.ErrOrStderr(), "These are the newest %d. Raise --limit for older ones.\n", len(runs))
	}
	return err
}

func (f *runsFlags) show(ctx context.Context, out io.Writer, store runstore.Store, id string) (err error) {
	if f.query.Identity == nil {
		f.identity, err = findIdentity(ctx, store, id)
		if err != nil {
			return err
		}
	}
	detail, err := runstore.Inspect(ctx, store, f.identity, id)
	if err != nil {
		return err
	}
	run := inspector.NewRun(detail)
	if f.json {
		return encodeJSON(out, run)
	}
	printer := newRunPrinter(out, run, f.full)
	printer.printBody()
	printer.printEnding(&f.store)
	return printer.flush()
}
