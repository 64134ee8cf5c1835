package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os/user"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/display"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/plan"
	"github.com/codemode/codemode/internal/runstore"
)

type approveFlags struct {
	store      storeFlags
	identity   string
	deny       bool
	reason     string
	indexes    []int
	plan, show bool
	except     string
}

func newApproveCommand() *cobra.Command {
	var f approveFlags
	command := &cobra.Command{
		Use:   "approve RUN",
		Short: "Approve or deny the calls that a paused run awaits",
		Long: `Record a decision on the calls that a paused run awaits, and print them.

It calls nothing. The run goes on when it is resumed: by 'codemode resume', or by the program or
agent that started it. An approval holds for exactly the arguments that are printed. A denial is
an error that the program can catch. A call can be decided only once.

With --plan it decides on all that the run would go on to ask about, as its rehearsal found. Any
other call pauses the run again. --show prints that plan with every step, and decides nothing.`,
		Example: `  codemode approve 3f9c0a7be1d24c58a6b0 --store runs.db
  codemode approve 3f9c0a7be1d24c58a6b0 --store runs.db --plan --except 3,7-9
  codemode approve 3f9c0a7be1d24c58a6b0 --store runs.db --index 4 --deny --reason 'refunded already'`,
		Args: cobra.ExactArgs(1),
		RunE: f.run,
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.store.path, "store", "", "the SQLite `FILE` or postgres:// URL that has the run")
	flags.BoolVar(&f.deny, "deny", false, "deny the calls")
	flags.StringVar(&f.reason, "reason", "", "record this `text`; with --deny, the program's error has it")
	flags.IntSliceVar(&f.indexes, "index", nil, "decide only the call with this `number` (repeatable; default: all that await a decision)")
	flags.BoolVar(&f.plan, "plan", false, "decide on the run's whole plan")
	flags.StringVar(&f.except, "except", "", "with --plan, deny these `STEPS`, such as 3,7-9")
	flags.BoolVar(&f.show, "show", false, "print the plan with every step, and decide nothing")
	command.MarkFlagsMutuallyExclusive("plan", "index")
	flags.StringVar(&f.identity, "identity", "", "the `name` of the daemon's caller whose run it is, if several have a run with this id")
	return command
}

func (f *approveFlags) run(command *cobra.Command, args []string) error {
	ctx, id := command.Context(), args[0]
	if command.Flags().Changed("except") && !f.plan {
		return errors.New("--except needs --plan")
	}
	if err := f.store.checkExists(); err != nil {
		return err
	}
	store, err := f.store.openStore(ctx)
	if err != nil {
		return err
	}
	defer store.Close()
	if !command.Flags().Changed("identity") {
		f.identity, err = findIdentity(ctx, store, id)
		if err != nil {
			return err
		}
	}
	run, err := runstore.Inspect(ctx, store, f.identity, id)
	if err != nil {
		return err
	}

	if f.plan || f.show {
		return f.decidePlan(command, store, run)
	}
	calls, indexes := run.Undecided(), f.indexes
	if len(indexes) == 0 {
		for _, call := range calls {
			indexes = append(indexes, call.Index)
		}
	}
	if len(indexes) == 0 && run.Liveness() == journal.Running {
		return runstore.InProgress(id)
	}
	if len(indexes) == 0 {
		return errNothingToDecide(run)
	}
	var decisions []codemode.Decision
	for _, index := range indexes {
		decisions = append(decisions, codemode.Decision{Index: index, Approve: !f.deny, Reason: f.reason})
	}
	if err := runstore.Decide(ctx, store, f.identity, id, userName(), decisions...); err != nil {
		return err
	}

	verdict := "Approved"
	if f.deny {
		verdict = "Denied"
	}
	for _, call := range calls {
		if slices.Contains(indexes, call.Index) {
			fmt.Fprintln(command.OutOrStdout(), verdict, describePending(call))
		}
	}
	return nil
}

func (f *approveFlags) decidePlan(command *cobra.Command, store runstore.Store, run *runstore.RunDetail) error {
	out, made := command.OutOrStdout(), run.OpenPlan()
	switch {
	case made == nil && run.Undecided() == nil:
		return errNothingToDecide(run)
	case made == nil:
		return fault.Invalid("run %q has no plan, since it was not rehearsed: decide on its pending calls without --plan", run.ID)
	}
	if f.show {
		for i := range made.Steps {
			fmt.Fprintln(out, plan.Line(&made.Steps[i], math.MaxInt32))
		}
		fmt.Fprintln(out, display.VisibleLines(strings.Join(plan.Notes(made), "\n")))
		return nil
	}
	except, err := plan.ReadSteps(f.except, made)
	if err != nil {
		return fmt.Errorf("--except: %w", err)
	}
	decision := codemode.Decision{Plan: made.ID, Approve: !f.deny, Except: except, Reason: f.reason}
	if err := runstore.Decide(command.Context(), store, f.identity, run.ID, userName(), decision); err != nil {
		return err
	}
	verdict := map[bool]string{false: "Approved", true: "Denied"}[f.deny]
	fmt.Fprintf(out, "%s the plan of %d steps:\n%s\n", verdict, len(made.Steps), plan.Text(made))
	for _, step := range except {
		fmt.Fprintln(out, "Denied", plan.Line(&made.Steps[step], 400))
	}
	return nil
}

// findIdentity returns whose run an id is. Whoever can open a store can read all of it, and so need not say.
func findIdentity(ctx context.Context, store runstore.Store, id string) (string, error) {
	if id == "" {
		return "", errors.New("the run's id is empty")
	}
	runs, err := runstore.ListRuns(ctx, store, runstore.Query{ID: id})
	if err != nil {
		return "", err
	}
	var identities []string
	for _, run := range runs {
		identities = append(identities, fmt.Sprintf("%q", run.Identity))
	}
	switch len(runs) {
	case 0:
		return "", runstore.UnknownRun(id)
	case 1:
		return runs[0].Identity, nil
	}
	return "", fmt.Errorf("several identities have a run %q: choose %s with --identity", id, strings.Join(identities, " or "))
}

func errNothingToDecide(run *runstore.RunDetail) error {
	decisions := run.Journal.Decisions
	if len(decisions) == 0 {
		return fault.Invalid("run %q has no call that awaits a decision", run.ID)
	}
	last := decisions[len(decisions)-1]
	return fault.Invalid("run %q has no call that awaits a decision: call %d was already %v", run.ID, last.Index, last)
}

// userName returns who is at the terminal, as far as the system knows.
func userName() string {
	current, err := user.Current()
	if err != nil {
		return ""
	}
	return current.Username
}
